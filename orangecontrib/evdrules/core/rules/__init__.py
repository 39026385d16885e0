"""Rule learning: search, null, covering, weighting and prediction, each on its own."""
