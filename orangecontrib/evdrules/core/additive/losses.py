"""The loss that rule weights minimise, for the rows of one cell."""

import math

from ..jit import helper


@helper
def loss_terms(score: float, hits: float, weight: float) -> tuple[float, float, float]:
    """At these log-odds: the negative log-likelihood, the probability, and its variance."""
    small = math.exp(-abs(score))
    likelier = 1 / (1 + small)
    # Most rows of a table with many classes are far from the class, and need no logarithm.
    softplus = small * (1 - small * (0.5 - small / 3)) if small < 1e-3 else math.log1p(small)
    loss = weight * (softplus + max(score, 0.0)) - hits * score
    return loss, likelier if score > 0 else small * likelier, small * likelier * likelier
