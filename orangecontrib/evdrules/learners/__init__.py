"""Orange learners and models. Saved models name these modules, so classes never move."""
