"""The measures of a rule's quality. Each is an estimate of its class's probability."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..additive.weighting import MANY_CLASSES
from ..search import measures
from ..search.null import Null
from ..search.search import Beams, Found, Pairs, Search
from ..stats.correction import Correction, correct

QUALITIES = ("evd", "m-estimate", "laplace", "relative-frequency")
# A sound rule would have been found without luck, and a supporting one only with it.
_SOUND_MU, _SUPPORTING_MU = 0.6, 1.1
_MU_PER_CLASSES = 3.4  # times ln(classes / 4): with many, it is the luckiest that get rules


@dataclass(frozen=True)
class Quality:
    """One of `QUALITIES`. All but "evd" are m-estimates (the paper's equation 2)."""

    name: str
    m: float
    prior: np.ndarray  #: of the whole table
    null: Null | None = None  #: for "evd"
    unexplained: float | None = None  #: for rules found on residuals: the share of the log-loss

    def m_estimate(self, target: int) -> tuple[float, float]:
        """The measure's m, and the probability that it pulls towards."""
        if self.name == "laplace":
            n_classes = int(np.count_nonzero(self.prior))
            return n_classes, 1 / n_classes
        return (self.m if self.name == "m-estimate" else 0.0), float(self.prior[target])

    def search(
        self, search: Search, target: int, stats: Pairs, sizes: Pairs | None, rows: np.ndarray
    ) -> Beams:
        """Search for the rules with the highest estimate."""
        run = partial(search.run, stats=stats, sizes=sizes, target=target, rows=rows)
        if self.null is None:
            return run(measures.M_ESTIMATE, m_estimate=self.m_estimate(target))
        return run(measures.EVD, mu=self.null.paper_mus(target))

    def estimate(
        self, counts: np.ndarray, totals: np.ndarray, rule: Found, is_sound: bool
    ) -> tuple[float, Correction | None]:
        """The probability of its class under a rule that covers `counts` of `totals`."""
        positives, covered = float(counts[rule.target]), math.fsum(counts)
        if (mu := self.mu(rule, is_sound)) is None:
            m, prior = self.m_estimate(rule.target)
            return (positives + m * prior) / (covered + m), None
        chain = correct(positives, covered, float(totals[rule.target]), math.fsum(totals), mu)
        return chain.probability, chain

    def mu(self, rule: Found, is_sound: bool) -> float | None:
        """The luck that the correction allows for; None if there is no search to correct."""
        if self.null is None or not rule.length:
            return None
        if rule.given and not math.isnan(rule.given.mu):
            return rule.given.mu
        mu = self.null.luck(rule.target, rule.length)
        if self.unexplained is not None:
            mu += _MU_PER_CLASSES * math.log(max(np.count_nonzero(self.prior) / MANY_CLASSES, 1))
            # The null takes all variation in the target for noise, which is too strict for rules
            # found on residuals. The unexplained share is itself optimistic, so go halfway.
            mu *= (1 + self.unexplained) / 2 * (_SOUND_MU if is_sound else _SUPPORTING_MU)
        return mu + sum(rule.freedoms)
