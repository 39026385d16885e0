"""Beam search for one rule: packs the inputs of the kernel in `beam.py`, and reads its output."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..dataset import Features
from ..jit import lean_kernel
from ..model.conditions import Condition
from . import beam
from .binning import RUN_END, Bins

_LOW = (1 << 32) - 1


class Pairs(NamedTuple):
    """Two numbers a row, in fixed point, packed as the kernel sums them."""

    packed: np.ndarray
    unit: float
    total: int

    def where(self, positive: np.ndarray) -> "Pairs":
        """These pairs, with the first number zeroed outside the mask `positive`."""
        packed = np.empty_like(self.packed)
        return Pairs(packed, self.unit, _keep_first(self.packed, positive, packed))


@lean_kernel
def _keep_first(pairs: np.ndarray, keep: np.ndarray, result: np.ndarray) -> int:
    total = 0
    for row in range(len(pairs)):
        result[row] = pairs[row] & ((-np.int64(keep[row]) << 32) | _LOW)
        total += result[row]
    return total


def pack(first: np.ndarray, second: np.ndarray) -> Pairs:
    """Pack a signed number and one that is not negative. Whole numbers stay exact."""
    largest_sum = max(np.abs(first).sum(), second.sum(), 1e-30)
    unit = 2.0 ** (math.ceil(math.log2(largest_sum)) - 30)
    packed = np.rint(first / unit).astype(np.int64) << 32
    packed += np.rint(second / unit).astype(np.int64)
    return Pairs(packed, unit, int(packed.sum()))


def unpack(packed: Any, unit: float) -> tuple[Any, Any]:
    """The two numbers of a pair, or of an array of pairs."""
    return (packed >> 32) * unit, (packed & _LOW) * unit


class Beams(NamedTuple):
    """The best rules of each length, indexed [length - 1, place]."""

    scores: np.ndarray  #: -inf where there is no rule
    steps: np.ndarray
    covers: np.ndarray  #: bitsets of rows
    sums: np.ndarray  #: each rule's sum of the `stats` pairs, and of the `sizes` pairs

    def rule_steps(self, index: int, place: int) -> np.ndarray:
        return self.steps[index, place, : index + 1].copy()

    def ranked(self) -> list[tuple[int, int]]:
        """The rules' indices, best first; of equal ones, the shortest first."""
        order = np.argsort(-self.scores, axis=None, kind="stable")
        found = order[: np.count_nonzero(self.scores > -math.inf)]
        return [divmod(int(each), self.scores.shape[1]) for each in found]


@dataclass(frozen=True)
class Search:
    """One table's search, with its limits. The null and the learner share it."""

    bins: Bins
    beam_width: int
    max_length: int
    min_covered: float
    allow_unequal: bool

    @property
    def n_rows(self) -> int:
        return len(self.bins.row_start) - 1

    def run(
        self,
        measure: int,
        stats: Pairs,
        sizes: Pairs | None = None,
        *,
        rows: np.ndarray | None = None,
        m_estimate: tuple[float, float] = (0.0, 0.0),
        mu: np.ndarray | None = None,
    ) -> Beams:
        """Search among `rows` (a mask; the others' pairs must be zero).

        `m_estimate` is m and its prior, and `mu` is the null's μ by length, for those measures.
        """
        n_kinds, sizes = (1, stats) if sizes is None else (2, sizes)
        width, length = self.beam_width, self.max_length
        first, total = unpack(stats.total, stats.unit)
        prior = first / total if total else 0.0
        spread = 1.0 if measure == beam.RESIDUAL else prior * (1 - prior)
        goal = beam.Goal(
            measure, stats.unit, sizes.unit, stats.total, sizes.total, total, prior, spread,
            float(self.min_covered), float(m_estimate[0]), float(m_estimate[1]), self.allow_unequal,
        )  # fmt: skip
        mu = np.zeros(length) if mu is None else mu
        covers = np.empty((length + 1, width + 1, (self.n_rows + 63) // 64), dtype=np.uint64)
        covers[0, 0] = self._all_rows if rows is None else self._bitset(rows)
        sums = np.empty((2, width, n_kinds, len(self.bins.value)), dtype=np.int64)
        # The shortlist is longer than the beam, since rules with the same rows count once.
        scratch = (
            np.empty(3 * width),
            np.empty((3 * width, 7), dtype=np.int64),
            np.empty((length + 1, width, 2), dtype=np.int64),
            np.empty(self.n_rows, dtype=np.uint32),
        )
        steps = np.empty((length, width, length, 4), dtype=np.int64)
        scores = np.full((length, width), -math.inf)
        beam.beam_search(
            self.bins, stats.packed, sizes.packed, goal, mu,
            covers, sums, scratch, steps, scores,
        )  # fmt: skip
        return Beams(scores, steps, covers[1:], scratch[2][1:])

    def is_large_enough(self, counts: np.ndarray) -> bool:
        """The exact test of `min_covered`; the kernel's sums of weights are rounded."""
        return math.fsum(counts) >= self.min_covered

    def mask(self, bitset: np.ndarray) -> np.ndarray:
        """A bitset of rows as a mask."""
        return np.unpackbits(bitset.view(np.uint8), count=self.n_rows, bitorder="little").view(bool)

    def cover(self, steps: np.ndarray) -> np.ndarray:
        """The mask of all the rows that pass `steps`."""
        bitset = self._all_rows
        for step in steps:
            parent, bitset = bitset, np.empty_like(bitset)
            beam.apply_step(self.bins, step, parent, bitset)
        return self.mask(bitset)

    def condition(self, step: np.ndarray, features: Features) -> Condition:
        """A step in real units."""
        column, test, bin_, cut = map(int, step)
        value = float(self.bins.value[bin_])
        if test == beam.MISSING:
            return Condition(column, categories=frozenset(), missing=True)
        if test == beam.KNOWN:
            return Condition(column)
        if test == beam.EQUAL:
            return Condition(column, categories=frozenset([int(value)]))
        if test == beam.UNEQUAL:
            others = frozenset(range(features.n_values[column])) - {int(value)}
            return Condition(column, categories=others, missing=True)
        if cut < self.bins.bin_start[bin_ + 1]:
            row = int(self.bins.order[cut - 1]) % RUN_END
            value = float(features.subset(np.array([row])).column(column)[0])
        return Condition(column, high=value) if test == beam.AT_MOST else Condition(column, value)

    @cached_property
    def _all_rows(self) -> np.ndarray:
        return self._bitset(np.ones(self.n_rows, dtype=bool))

    def _bitset(self, rows: np.ndarray) -> np.ndarray:
        bitset = np.zeros((self.n_rows + 63) // 64, dtype=np.uint64)
        packed = np.packbits(rows, bitorder="little")
        bitset.view(np.uint8)[: len(packed)] = packed
        return bitset
