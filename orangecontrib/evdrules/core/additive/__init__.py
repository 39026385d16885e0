"""The default model: a generalised linear model whose columns are rules and trends."""
