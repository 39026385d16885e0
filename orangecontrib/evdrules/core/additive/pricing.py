"""What a line, and each of its conditions, must gain: in deviance over dispersion, halved."""

import math

import numpy as np

from ..search.binning import Bins
from ..search.search import Found
from ..search.steps import NOT_IN, UNEQUAL
from .constants import CONJUNCTION, LUCK, WIDE, WORDING
from .model import Model
from .soundness import Chance

_ROUNDING = 1e-6  # of the prior's deviance: a gain that single precision cannot vouch for
_AKAIKE = 1.0  # what any weight must gain to help on new rows, even if nobody searched for it
_PLACES = 20  # a set's freedom that is as hard to read as one more condition


class Prices:
    """Enough to make it likely that a line helps on new rows; with `chance`, to make it sound."""

    def __init__(self, bins: Bins, model: Model, brevity: float, chance: Chance | None) -> None:
        self.chance, self._model, self._n_rows = chance, model, len(bins.row_start) - 1
        n_tests, crowd = np.maximum(np.diff(bins.first_bin) - 2, 1), len(model.loss.sides) / 2
        columns = math.log(len(n_tests)) + (1 / LUCK - 1) * math.log(max(len(n_tests) / WIDE, 1))
        self._choices = (np.log(n_tests) + columns).tolist()
        self._trend_choices = columns  # the knots within a column are its freedom
        # A class among many needs more conditions to tell it apart, so they cost it less.
        self._brevity, self._further = brevity / math.sqrt(crowd), 2 / crowd
        self._known: dict[tuple[bytes, int], tuple[float, float, float, float]] = {}
        self.update()

    def update(self) -> None:
        """Follow the model: the more it explains, the more a further line must add."""
        model = self._model
        left = model.unexplained()
        share = self._brevity * (1 - left) * math.sqrt(left) + _ROUNDING
        self._per_line = share * model.prior_deviance / model.dispersion

    def condition(self, rule: Found, at: int, inflation: float = 1.0) -> float:
        """What the step `at` must add to the rule's gain."""
        luck, listing = self._steps(rule)[at]
        needed = self.chance.needed_by_condition(rule, at) if self.chance else 0.0
        brevity = self._per_line * self._further * (1 + listing)
        return max(luck * inflation + brevity, needed * inflation)

    def line(self, line: Found, inflation: float = 1.0) -> float:
        """The part that guards against luck goes with `inflation`; that for brevity does not."""
        key = line.code, line.target
        if key not in self._known:
            lucks, listings = zip(*self._steps(line), strict=True)
            tests = line.tests
            factor = CONJUNCTION if len(tests) > 1 else 1
            negations = tests.count(UNEQUAL) + tests.count(NOT_IN)
            self._known[key] = (
                factor * sum(lucks),
                1 + self._further * (len(tests) - 1 + factor * sum(listings)),
                self.chance.needed(line) if self.chance else 0.0,
                WORDING * (line.size / self._n_rows + negations / 2) * (not line.is_trend),
            )
        luck, lines, needed, wording = self._known[key]
        return max(luck * inflation + lines * self._per_line, needed * inflation) + wording

    def _steps(self, line: Found) -> list[tuple[float, float]]:
        """Per step: its price for luck, and how many further conditions its listing counts as."""
        choices = (
            [self._trend_choices] if line.is_trend else [self._choices[at] for at in line.columns]
        )
        pairs = zip(choices, line.freedoms, strict=True)
        return [(max(LUCK * (each + free), _AKAIKE), free / _PLACES) for each, free in pairs]
