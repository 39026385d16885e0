"""The measures of a rule's quality. Each is an estimate of its class's probability."""

import math
from dataclasses import dataclass

import numpy as np

from ..correction import (
    PAPER_BETA,
    Correction,
    correct,
    correct_lrs,
    likelihood_ratio,
    log_gumbel_tail,
)
from . import beam
from .null import Null
from .search import Beams, Pairs, Search

QUALITIES = ("evd", "m-estimate", "laplace", "relative-frequency")


@dataclass(frozen=True)
class Quality:
    """One of `QUALITIES`. All but "evd" are m-estimates (the paper's equation 2)."""

    name: str
    m: float
    prior: np.ndarray  #: of the whole table
    null: Null | None = None  #: for "evd"
    mu_share: float = 1.0  #: how much of the null's μ applies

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
        if self.null is None:
            m_estimate = self.m_estimate(target)
            return search.run(beam.M_ESTIMATE, stats, sizes, rows=rows, m_estimate=m_estimate)
        return search.run(beam.EVD, stats, sizes, rows=rows, mu=self._mu(self.null, target))

    def estimate(
        self, counts: np.ndarray, totals: np.ndarray, target: int, steps: int
    ) -> tuple[float, Correction | None]:
        """The probability of `target` under a rule that covers `counts` of `totals`."""
        positives, covered = float(counts[target]), math.fsum(counts)
        if self.null is None:
            m, prior = self.m_estimate(target)
            return (positives + m * prior) / (covered + m), None
        mu = float(self._mu(self.null, target)[steps - 1])
        chain = correct(positives, covered, float(totals[target]), math.fsum(totals), mu)
        return chain.probability, chain

    def optimism(
        self,
        positives: np.ndarray,
        covered: np.ndarray,
        totals: np.ndarray,
        target: int,
        steps: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """Of many rules: positives beyond the estimate, the paper's P, μ, and μ at length 1.

        The first is approximate, as it takes √LRS to be linear in the positives.
        """
        if self.null is None:
            m, prior = self.m_estimate(target)
            zeros = np.zeros(len(steps))
            return m * (positives - covered * prior) / (covered + m), zeros, zeros, 0.0
        by_length = self._mu(self.null, target)
        mu, table = by_length[steps - 1], (float(totals[target]), float(totals.sum()))
        cells = zip(positives.tolist(), covered.tolist(), strict=True)
        lrs = np.array([likelihood_ratio(*cell, *table) for cell in cells]) + 1e-12
        believed = np.sqrt(correct_lrs(lrs, mu, PAPER_BETA) / lrs)
        paper_p = np.exp(log_gumbel_tail((lrs - mu) / PAPER_BETA))
        return (
            (positives - covered * self.prior[target]) * (1 - believed),
            paper_p,
            mu,
            by_length[0],
        )

    def _mu(self, null: Null, target: int) -> np.ndarray:
        return self.mu_share * null.paper_mu[null.classes.index(target)]
