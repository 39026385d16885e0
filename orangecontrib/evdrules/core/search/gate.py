"""The test of the whole model: does the null's own search find more in the real outcomes?"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from ..additive.candidates import refinements
from ..data.targets import Numbers
from ..stats.means import mean_lrs
from ..tasks import Mapper, Progress, collect
from .null import Null, null_sums
from .search import Found, Search, pack

BEYOND_DOUBT = 1e-6  #: a p-value that needs no closer look

Tested = tuple[float, Found]


@dataclass
class Gate:
    """`outcomes` are those that the null shuffled."""

    search: Search
    outcomes: Any
    null: Null

    def __post_init__(self) -> None:
        self._weights = pack(self.outcomes.weights, self.outcomes.weights)

    def strongest(
        self, targets: Sequence[int], with_pairs: bool, apply: Mapper, stage: Callable[[], Progress]
    ) -> tuple[float, Found | None]:
        """The model's p-value, which is a permutation test, and the rule that has it."""
        best: tuple[float, Found | None] = 1.0, None
        for search in [self._beam, self._pairs][: 1 + with_pairs]:
            if best[0] > BEYOND_DOUBT:
                found = collect(apply(search, targets), len(targets), stage())
                best = min([best, *chain(*found)], key=lambda pair: pair[0])
        return best

    def _beam(self, target: int) -> list[Tested]:
        sums = null_sums(self.outcomes, target, self._weights)
        beams = self.search.run(*sums, target=target)
        found = [
            (beams.found(target, index, place), lrs)
            for index, place in enumerate(beams.scores.argmax(axis=1))
            if (lrs := beams.scores[index, place]) > 0
        ]
        if self.search.trends:
            found += self.search.trends.best(beams, sums.stats, target, 1)
        return [self._test(rule, lrs) for rule, lrs in found]

    def _pairs(self, target: int) -> list[Tested]:
        """The null never tries the halves, so they pay for their number as well."""
        halves, sums = self.search.halves(target), null_sums(self.outcomes, target, self._weights)
        extra = 4 * math.log(max(len(halves), 1))
        return [
            self._test(rule, 2 * gain - sum(rule.freedoms), extra)
            for half in halves
            for rule, gain in refinements(self.search, half, sums)
        ]

    def _test(self, rule: Found, lrs: float, extra: float = 0.0) -> Tested:
        if isinstance(self.outcomes, Numbers):  # shuffling hides that some rows vary more
            own = mean_lrs(self.outcomes, self.search.column(rule))
            lrs = min(lrs, own - sum(rule.freedoms))
        return self.null.p_value(lrs - extra, rule.target, len(rule.steps)), rule
