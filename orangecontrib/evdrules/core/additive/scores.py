"""What the selection asks of a loss. `weighting` answers for classes, and `squares` for numbers."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol, Self

import numpy as np

from ..search.search import Found, Sums


class Fit(Protocol):
    @property
    def loss(self) -> float:
        """The negative log-likelihood, with the penalties."""


class Score(Protocol):
    """An intercept, and rules whose weights are not negative. Changes return a new object."""

    rules: list[Found]
    fit: Any
    rows: np.ndarray | None  #: the bitset of the rows that it is fitted on; None for all

    @property
    def loss(self) -> float: ...

    @property
    def weights(self) -> np.ndarray: ...

    def screen(self, rule: Found) -> tuple[float, float, float]:
        """Roughly what `rule` would gain; and the weight of its positives and of its rows."""

    def trial(self, rule: Found) -> Fit:
        """The fit with one more rule."""

    def inflation(self, rule: Found, beside: Found | None = None) -> float:
        """By what factor the gain of `rule`, `beside` another, overstates the evidence for it."""

    def with_rule(self, rule: Found, trial: Any) -> Self: ...

    def without_rule(self, rule: Found) -> Self: ...

    def variances(self) -> np.ndarray:
        """Of each rule's weight, with the others refitted."""

    def is_flawless(self) -> bool:
        """Whether no training row is left to get right."""

    def sums(self, target: int) -> Sums:
        """What the search for another rule of `target` sums."""

    def holds(self, target: int) -> bool:
        """Whether the rules of `target` belong to this score."""


def worths(score: Score) -> np.ndarray:
    """Roughly how much the loss would rise if each rule were dropped."""
    return score.weights**2 / score.variances() / 2


class Model(Protocol):
    """All the rules and weights. `score` opens some for changes, and `keep` takes them."""

    target: Any
    present: list[int]  #: the classes that occur, or the two directions
    owners: list[int]  #: those with a score of their own
    ridge: float
    penalties: Mapping[Found, float]  #: per unit of weight
    is_thinned: bool
    refits: int  #: how many of the screened leads deserve a full fit

    @property
    def prior_loss(self) -> float:
        """All that there was to explain, in today's units of loss."""

    @property
    def rules(self) -> list[Found]: ...

    @property
    def weights(self) -> dict[Found, float]: ...

    def unexplained(self) -> float:
        """The share of the prior's loss that the rules leave."""

    def predictions(self) -> dict[int, np.ndarray]:
        """Each row's, as the target's `residual_correlation` takes them."""

    def log_loss(self) -> float: ...

    def owner(self, target: int) -> int:
        """The class whose score holds the rules of `target`."""

    def score(self, owner: int) -> Score: ...

    def keep(self, score: Any) -> None:
        """`score` must derive from the one that was opened last."""

    def set_ridge(self, ridge: float) -> None: ...

    def refit(self, tolerance: float, tick: Callable[[], None]) -> None:
        """Fit all the weights closely, with the `penalties`."""
