"""The Gumbel fit, the paper's correction, intervals and resampling."""
