"""What predicts: small, immutable, and apart from the record of how it was fitted."""
