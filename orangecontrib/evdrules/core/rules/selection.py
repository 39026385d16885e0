"""Choosing a few rules: add the one that gains most, drop those that stop paying their way.

A rule must raise the penalised log-likelihood by more than its *price*. doc/method.md explains
the terms. The constants sit on a plateau, found on real and synthetic tables together.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..dataset import Dataset
from ..tasks import Mapper, Progress
from .candidates import Source
from .covering import Found, is_richer
from .quality import Quality
from .weighting import WeightedRules

_BASE_PRICE = 0.1  # in log-likelihood
_SHARE_PRICE = 0.0006  # as a share of the prior's loss; it keeps models of large tables short
_SHARE_PER_STEP = 0.1  # what each further condition adds to that
_LENGTH_PRICE = 0.45  # times what the null's μ grows by, from one condition to the rule's length
_CHANCE_PRICE = 0.2  # times μ, times the paper's P
_BREADTH_PRICE = 0.1  # times the share of rows covered: of a test and its opposite, the narrow one
_OPTIMISM_PENALTY = 0.8  # per unit of weight: times optimism, times the unexplained share
_RIDGE = 0.25
_MAX_OVERLAP = 0.8  # Jaccard index above which two rules say the same
_MAX_TRIES = 3


class _Offer(NamedTuple):
    profit: float  # the estimated gain, less the price
    price: float
    penalty: float
    which: int
    fetch: Callable[[int], tuple[Found, np.ndarray]]


class Selection:
    """Forward selection. After `run`, `rules` and `model` hold the result."""

    def __init__(
        self,
        data: Dataset,
        quality: Quality,
        source: Source,
        min_covered: float,
        anchor: tuple[Found, np.ndarray] | None = None,
    ) -> None:
        """`anchor` is a rule, with its mask, to start from and never drop."""
        self._data, self._quality, self._source = data, quality, source
        self._min_covered, self._totals = min_covered, data.target.totals
        self.model = WeightedRules(data)
        self._prior_loss = self.model.loss
        self._share_price = _SHARE_PRICE * self.model.loss / math.sqrt(self.model.n_classes - 1)
        self._tolerance = (_BASE_PRICE + self._share_price) / 20
        self.rules: list[Found] = []
        self._prices: list[float] = []
        if anchor:
            self.model = self.model.with_rule(anchor[0].target, anchor[1], 0.0, _RIDGE).fit()
            self.rules, self._prices = [anchor[0]], [-math.inf]

    @property
    def unexplained(self) -> float:
        """The share of the prior's log-loss that the rules leave."""
        return min(1.0, self.model.log_loss / self._prior_loss)

    def run(
        self, targets: Sequence[int], max_rules: int | None, apply: Mapper, progress: Progress
    ) -> "Selection":
        """Add rules for `targets` until none is worth its price."""
        profits = dict.fromkeys(targets, math.inf)
        most = 0

        def tick() -> None:  # the number of rules is not known in advance
            progress(1 - 0.5 ** (most / (5 * len(targets))))

        while len(self.rules) < (max_rules or math.inf) and self._add(profits, apply, tick):
            self._drop(tick)
            most = max(most, len(self.rules))
        self.model.fit(tick=tick)
        while idle := [i for i, w in enumerate(self.model.rule_weights) if not w > 1e-9]:
            self._remove(idle[0], self.model.without_rule(idle[0]).fit())
        return self

    def _add(self, profits: dict[int, float], apply: Mapper, tick: Callable[[], None]) -> bool:
        """Add one rule, if any pays. Classes are searched in order of their last `profits`."""
        ranked = list(profits)
        waiting = sorted(ranked, key=lambda target: -profits[target])
        offers: list[_Offer] = []
        while waiting:
            tick()
            batch, waiting = sorted(waiting[:2], key=ranked.index), waiting[2:]
            for target, own in zip(batch, apply(self._offers, batch), strict=True):
                profits[target] = own[0].profit if own else -math.inf
                offers += own
            offers.sort(key=lambda offer: -offer.profit)
            if waiting and not (offers and offers[0].profit >= max(profits[waiting[0]], 0)):
                continue
            if self._accept_one(offers, tick):
                return True
            offers = []
        return False

    def _accept_one(self, offers: Sequence[_Offer], tick: Callable[[], None]) -> bool:
        """Refit with the best offers in turn, and keep the first that is worth its price."""
        tries = 0
        # With no error left, rephrasing a rule would still gain, by spreading its weight under the
        # ridge. Only another feature can add evidence then.
        spent = {column for rule in self.rules for column in rule.columns}
        if not self.model.is_flawless():
            spent = set()
        for offer in offers:
            found, mask = offer.fetch(offer.which)
            if found.columns <= spent or not self._is_new(found.target, mask):
                continue
            tick()
            model = self.model.with_rule(found.target, mask, offer.penalty, _RIDGE)
            model.fit(self._tolerance, tick)
            # Whether to have rules at all is for `alpha` to say, so the first one is free.
            if self.model.loss - model.loss > (offer.price if self.rules else 0):
                self.model = model
                self.rules.append(found)
                self._prices.append(offer.price)
                return True
            tries += 1
            if tries == _MAX_TRIES:
                break
        return False

    def _offers(self, target: int) -> list[_Offer]:
        """The source's rules for `target`, most profitable first."""
        rules = self._source(target, self.model.row_probabilities(target))
        if not len(rules.steps):
            return []
        optimism, paper_p, mu, first_mu = self._quality.optimism(
            rules.positives, rules.covered, self._totals, target, rules.steps
        )
        penalty = _OPTIMISM_PENALTY * self.unexplained * np.maximum(optimism, 0)
        price = (
            _BASE_PRICE
            + self._share_price * (1 + _SHARE_PER_STEP * (rules.steps - 1))
            + _LENGTH_PRICE * (mu - first_mu)
            + _CHANCE_PRICE * np.maximum(mu, 0) * paper_p
            + _BREADTH_PRICE * rules.covered / self._data.n_rows
        )
        believed = np.clip(1 - penalty / np.maximum(rules.excess, 1e-12), 0, 1)
        gain = rules.lrs / 2 * believed**2 * rules.variance / (rules.variance + _RIDGE)
        # Rounded, so that ties go by the documented order and not by floating-point noise.
        profit = np.round(gain - price, 3)
        order = np.argsort(-profit, kind="stable")
        order = order[gain[order] > 0]
        columns = (profit[order], price[order], penalty[order], order)
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return [_Offer(a, b, c, which, rules.fetch) for a, b, c, which in rows]

    def _is_new(self, target: int, mask: np.ndarray) -> bool:
        """Whether a rule is within the limits, and says something that no chosen rule does."""
        counts = self._data.target.counts(mask)
        if math.fsum(counts) < self._min_covered or not is_richer(counts, self._totals, target):
            return False
        n_rows, size = len(mask), np.count_nonzero(mask)
        for rule, both, other in zip(self.rules, *self.model.overlaps(mask), strict=True):
            either = size + other - both
            if rule.target == target:
                if both > _MAX_OVERLAP * either:
                    return False
            elif self.model.n_classes == 2:  # "not A, so not B" repeats "A, so B"
                agree, differ = min(size, other) - both, both + n_rows - either
                if agree > _MAX_OVERLAP * (agree + differ):
                    return False
        return True

    def _drop(self, tick: Callable[[], None]) -> None:
        """Remove earlier rules that later ones have made not worth their price."""
        while len(self.rules) > 1:
            margins = (self.model.worth() - self._prices)[:-1]
            rule = int(np.argmin(margins))
            if margins[rule] > 0:
                return
            model = self.model.without_rule(rule).fit(self._tolerance, tick)
            if model.loss - self.model.loss >= self._prices[rule]:
                return
            self._remove(rule, model)

    def _remove(self, rule: int, model: WeightedRules) -> None:
        self.model = model
        del self.rules[rule], self._prices[rule]
