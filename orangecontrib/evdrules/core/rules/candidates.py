"""Where the next rule may come from: a search of the model's residuals, or a fixed pool."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from ..dataset import Dataset
from ..tasks import Progress
from . import beam
from .covering import Found, is_richer
from .search import Search, pack, unpack


class Candidates(NamedTuple):
    """Rules for one class, as parallel arrays."""

    steps: np.ndarray  #: each rule's length
    positives: np.ndarray
    covered: np.ndarray
    excess: np.ndarray  #: its positives beyond what the model expects
    variance: np.ndarray  #: of that excess, once the intercept is refitted
    lrs: np.ndarray  #: twice the log-likelihood that it would add
    fetch: Callable[[int], tuple[Found, np.ndarray]]  #: a rule and the mask of its rows


#: Given a class and each row's probability of it, proposes rules.
Source = Callable[[int, np.ndarray], Candidates]


def from_residuals(search: Search, data: Dataset) -> Source:
    """Covering that keeps all rows: rows count for as much as the model gets them wrong."""
    weights = pack(data.weights, data.weights)

    def propose(target: int, probabilities: np.ndarray) -> Candidates:
        positive = data.target.classes == target
        stats, sizes = pack(*_residuals(data, positive, probabilities)), weights.where(positive)
        beams = search.run(beam.RESIDUAL, stats, sizes)
        index, place = np.nonzero(beams.scores > 0)
        excess, variance = unpack(beams.sums[index, place, 0], stats.unit)
        positives, covered = unpack(beams.sums[index, place, 1], sizes.unit)
        variance *= 1 - variance / unpack(stats.total, stats.unit)[1]

        def fetch(which: int) -> tuple[Found, np.ndarray]:
            cell = index[which], place[which]
            return Found(target, beams.rule_steps(*cell)), search.mask(beams.covers[cell])

        lrs = beams.scores[index, place]
        return Candidates(index + 1, positives, covered, excess, variance, lrs, fetch)

    return propose


def from_pool(search: Search, data: Dataset, pool: Sequence[Found], progress: Progress) -> Source:
    """The rules that another covering found, if they speak for their class on all rows."""
    rules: dict[int, list[Found]] = {}
    rows: dict[int, list[np.ndarray]] = {}
    for done, found in enumerate(pool):
        progress(done / len(pool))
        covered = np.flatnonzero(search.cover(found.steps))
        if is_richer(data.target.counts(covered), data.target.totals, found.target):
            rules.setdefault(found.target, []).append(found)
            rows.setdefault(found.target, []).append(covered)

    def propose(target: int, probabilities: np.ndarray) -> Candidates:
        own, own_rows = rules.get(target, []), rows.get(target, [])
        starts = np.cumsum([0, *map(len, own_rows)])
        indices = np.concatenate([np.empty(0, int), *own_rows])
        covers = sp.csr_array((np.ones(len(indices)), indices, starts), (len(own), data.n_rows))
        positive = data.target.classes == target
        residuals, variances = _residuals(data, positive, probabilities)
        excess, variance = np.maximum(covers @ residuals, 0), covers @ variances
        variance = np.maximum(variance * (1 - variance / variances.sum()), 1e-12)
        return Candidates(
            steps=np.array([len(found.steps) for found in own], dtype=int),
            positives=covers @ (data.weights * positive),
            covered=covers @ data.weights,
            excess=excess,
            variance=variance,
            lrs=excess**2 / variance,
            fetch=lambda which: (own[which], search.cover(own[which].steps)),
        )

    return propose


def _residuals(
    data: Dataset, positive: np.ndarray, probabilities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's weighted residual, and its variance."""
    expected = data.weights * probabilities
    return data.weights * positive - expected, expected * (1 - probabilities)
