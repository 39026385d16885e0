"""Decision trees: growth, significance and pruning."""
