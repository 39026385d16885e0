"""Where a score's mean differs from the overall one: between arms, periods, or from a model."""
