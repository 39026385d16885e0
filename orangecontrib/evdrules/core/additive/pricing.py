"""What a rule, and each of its conditions, must gain in log-likelihood.

doc/method.md explains the terms. The constants sit on a plateau, found on real and made-up tables.
"""

import math
from collections.abc import Sequence
from itertools import repeat

import numpy as np

from ..data.targets import Numbers
from ..search.binning import Bins
from ..search.search import Found
from ..search.steps import COLUMN, NOT_IN, TEST, UNEQUAL
from .scores import Model
from .soundness import Chance
from .weighting import MANY_CLASSES

_BASE_PRICE = 0.3
_COLUMNS_PRICE = 0.25  # times ln(columns)
_TESTS_PRICE = 0.35  # times ln(the column's possible tests)
_FREEDOM_PRICE = 0.35  # times a set's freedom
_CLASSES_PRICE = 1.5  # times ln(classes / 4)
_NEWCOMER_PRICE = 1.5  # times ln(unused columns for each used one / 4)
_SHARE_PRICE = 0.001  # of the prior's loss; it keeps models of large tables short
_FURTHER_STEPS = 2  # times that, over the number of scores, for each further condition
_LISTING = 0.05  # times a further condition's, times a set's freedom: long sets are hard to read
_CONJUNCTION_FACTOR = 1.5
_WORDING_PRICE = 0.1  # of a test and its opposite, the narrow one wins, or the one without ≠
# For a numeric target, these multiply the prices. Least squares has no ridge to keep rules of a
# few rows out, a trend has few forms to choose from, and there is more to explain.
_AMOUNT_LUCK, _TREND_LUCK, _AMOUNT_SHARE = 1.6, 0.5, 0.4


class Prices:
    """Enough to make it likely that a rule helps on new rows; with `chance`, to make it sound."""

    def __init__(
        self, bins: Bins, model: Model, chance: Chance | None = None, is_pool: bool = False
    ) -> None:
        """A covering's pool has no sound tier before it, so every column would be new."""
        self.chance, self._model = chance, model
        n_tests, n_scores = np.maximum(np.diff(bins.first_bin) - 2, 1), len(model.owners)
        prices = _BASE_PRICE + _TESTS_PRICE * np.log(n_tests)
        prices += _COLUMNS_PRICE * math.log(len(n_tests))
        # A class among many needs more conditions to tell it apart, so they cost it less.
        self._is_numeric = isinstance(model.target, Numbers)
        self._per_rule = (
            _SHARE_PRICE / math.sqrt(n_scores) * (_AMOUNT_SHARE if self._is_numeric else 1)
        )
        self._per_step = self._per_rule * _FURTHER_STEPS / n_scores
        self._for_classes = 0.0
        if not chance:  # which allows for both of these in its own way
            self._for_classes = _CLASSES_PRICE * math.log(max(n_scores / MANY_CLASSES, 1))
        if not (chance or is_pool):
            # Where sound rules need few of the columns, most of the others are noise.
            is_new = np.ones(len(n_tests), dtype=bool)
            is_new[[column for rule in model.rules for column in rule.columns]] = False
            odds = is_new.sum() / (np.sum(~is_new) + 1)
            prices += _NEWCOMER_PRICE * math.log(max(odds / 4, 1)) * is_new
        self._of_column = prices.tolist()
        self._known: dict[tuple[bytes, int], tuple[float, float, float, float]] = {}

    def conditions(self, rule: Found, inflations: Sequence[float]) -> list[float]:
        """Per step that has an inflation: what it must add to the rule's gain."""
        per_step, pairs = (
            self._per_step * self._model.prior_loss,
            zip(*self._steps(rule), strict=True),
        )
        needs = self.chance.needed_by_conditions(rule) if self.chance else repeat(0.0)
        return [
            max(luck * inflation + per_step * (1 + listing), needed * inflation)
            for (luck, listing), needed, inflation in zip(pairs, needs, inflations, strict=False)
        ]

    def rule(self, rule: Found, inflation: float = 1.0) -> float:
        """The part that guards against luck goes with `inflation`; that for brevity does not."""
        key = rule.code, rule.target
        if key not in self._known:
            (lucks, listings), tests = self._steps(rule), rule.steps[:, TEST].tolist()
            factor = _CONJUNCTION_FACTOR if len(tests) > 1 else 1
            negations = tests.count(UNEQUAL) + tests.count(NOT_IN)
            self._known[key] = (
                factor * sum(lucks) + self._for_classes,
                self._per_rule + self._per_step * (len(tests) - 1 + factor * sum(listings)),
                self.chance.needed(rule) if self.chance else 0.0,
                _WORDING_PRICE * (rule.size / len(self._model.target.weights) + negations / 2),
            )
        luck, share, needed, wording = self._known[key]
        return max(luck * inflation + share * self._model.prior_loss, needed * inflation) + wording

    def _steps(self, rule: Found) -> tuple[list[float], list[float]]:
        """Per step: its price for luck, and how many further conditions its listing counts as."""
        steps = zip(rule.steps[:, COLUMN].tolist(), rule.freedoms, strict=True)
        lucks = [self._of_column[column] + _FREEDOM_PRICE * freedom for column, freedom in steps]
        if self._is_numeric:
            lucks = [luck * (_TREND_LUCK if rule.is_trend else _AMOUNT_LUCK) for luck in lucks]
        return lucks, [_LISTING * freedom for freedom in rule.freedoms]
