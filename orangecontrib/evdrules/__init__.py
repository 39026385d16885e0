"""Readable rules and trees, corrected with extreme value distributions."""
