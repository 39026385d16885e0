"""Beam search for one rule: packs the inputs of the kernel in `beam.py`, and reads its output."""

import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..data.dataset import Features
from ..intrinsics import popcount
from ..jit import kernel
from ..model.conditions import Condition
from . import beam, measures
from .binning import RUN_END, Bins
from .measures import LOW
from .steps import (
    ABOVE,
    AT_MOST,
    BIN,
    COLUMN,
    EQUAL,
    IN,
    KNOWN,
    MAX_IN_SETS,
    MISSING,
    NOT_IN,
    STATED,
    TEST,
    TREND,
    UNEQUAL,
    apply_step,
    freedom,
    halving,
    opposite,
)

if TYPE_CHECKING:
    from ..rules.given import Given
    from .trends import Trends

KNOT_FREEDOM = 2.0
_MAX_HALVED = 50
_CACHED_WORDS = 2_000_000


class Pairs(NamedTuple):
    """Two numbers a row, in fixed point, packed as the kernel sums them."""

    packed: np.ndarray
    unit: float
    total: int

    def where(self, positive: np.ndarray) -> "Pairs":
        """These pairs, with the first number zeroed outside the mask `positive`."""
        packed = np.empty_like(self.packed)
        return Pairs(packed, self.unit, _keep_first(self.packed, positive, packed))


@kernel
def _keep_first(pairs: np.ndarray, keep: np.ndarray, result: np.ndarray) -> int:
    total = 0
    for row in range(len(pairs)):
        result[row] = pairs[row] & ((-np.int64(keep[row]) << 32) | LOW)
        total += result[row]
    return total


def pack(first: np.ndarray, second: np.ndarray) -> Pairs:
    """Pack a signed number and one that is not negative. Whole numbers stay exact."""
    largest_sum = max(np.abs(first).sum(), second.sum(), 1e-30)
    unit = 2.0 ** (math.ceil(math.log2(largest_sum)) - 30)
    packed = np.empty(len(first), dtype=np.int64)
    return Pairs(packed, unit, _pack(first, second, 1 / unit, packed))


@kernel
def _pack(first: np.ndarray, second: np.ndarray, scale: float, packed: np.ndarray) -> int:
    total = 0
    for row in range(len(packed)):
        packed[row] = np.int64(np.rint(first[row] * scale)) << 32
        packed[row] += np.int64(np.rint(second[row] * scale))
        total += packed[row]
    return total


def unpack(packed: Any, unit: float) -> tuple[Any, Any]:
    """The two numbers of a pair, or of an array of pairs."""
    return (packed >> 32) * unit, (packed & LOW) * unit


class Sums(NamedTuple):
    """What a search sums, and the measure that it makes of that."""

    measure: int
    stats: Pairs
    sizes: Pairs | None = None


class Beams(NamedTuple):
    """The best rules of each length, indexed [length - 1, place]."""

    scores: np.ndarray  #: -inf where there is no rule
    steps: np.ndarray
    covers: np.ndarray  #: bitsets of rows
    sums: np.ndarray  #: each rule's sum of the `stats` pairs, and of the `sizes` pairs
    root: np.ndarray  #: per stored bin: the sum of the `stats` pairs of all the rows searched

    def found(self, target: int, index: int, place: int) -> "Found":
        steps = self.steps[index, place, : index + 1]
        return Found(target, steps.copy(), self.covers[index, place].copy())

    def ranked(self) -> list[tuple[int, int]]:
        """The rules' indices, best first; of equal ones, the shortest first."""
        order = np.argsort(-self.scores, axis=None, kind="stable")
        found = order[: np.count_nonzero(self.scores > -math.inf)]
        return [divmod(int(each), self.scores.shape[1]) for each in found]


@dataclass(frozen=True, eq=False)
class Found:
    """A rule as the search returns it."""

    target: int
    steps: np.ndarray
    cover: np.ndarray  #: the bitset of its rows
    #: Class counts of its rows, and of all rows, that were left at its turn; None without removal.
    turn: tuple[np.ndarray, np.ndarray] | None = None
    given: "Given | None" = None  #: if the user brought it
    knots: int = 0  #: how many ends of a trend's range were chosen within the column's

    @cached_property
    def is_trend(self) -> bool:
        return len(self.steps) == 1 and int(self.steps[0, TEST]) == TREND

    @cached_property
    def code(self) -> bytes:
        """The same for rules of the same steps."""
        return self.steps.tobytes()

    @property
    def length(self) -> int:
        """The steps of the search that found it; 0 for a rule that was written in advance."""
        return self.given.steps if self.given else len(self.steps)

    @cached_property
    def columns(self) -> set[int]:
        return set(self.steps[:, 0].tolist())

    @cached_property
    def freedoms(self) -> list[float]:
        """Per step: the LRS that the choice of a set or a range accounts for."""
        if self.knots:
            return [KNOT_FREEDOM * self.knots]
        tests = enumerate(self.steps[:, TEST].tolist())  # most steps are not worth a call
        return [0.0 if AT_MOST <= test < IN else freedom(self.steps[at]) for at, test in tests]

    @cached_property
    def size(self) -> int:
        """The number of its rows."""
        return count_rows(self.cover)

    @cached_property
    def key(self) -> tuple[int, int]:
        """The same for rules of one class and the same rows."""
        return self.target, zlib.crc32(self.code if self.is_trend else self.cover.data)


@dataclass(frozen=True)
class Search:
    """One table's search, with its limits. The null and the learner share it."""

    bins: Bins
    beam_width: int
    max_length: int
    min_covered: float
    allow_unequal: bool
    allow_sets: bool = False
    min_positives: float = 0
    rising: Mapping[int, int] = field(default_factory=dict)  #: by monotone column: its class
    trends: "Trends | None" = None
    _passing: dict[bytes, np.ndarray] = field(default_factory=dict, repr=False)  #: by step
    _stated: list[np.ndarray] = field(default_factory=list, repr=False)

    @property
    def n_rows(self) -> int:
        return len(self.bins.row_start) - 1

    def run(
        self,
        measure: int,
        stats: Pairs,
        sizes: Pairs | None = None,
        *,
        target: int = 0,
        rows: np.ndarray | None = None,
        within: np.ndarray | None = None,
        shape: tuple[int, int] | None = None,
        m_estimate: tuple[float, float] = (0.0, 0.0),
        mu: np.ndarray | None = None,
    ) -> Beams:
        """Search among `rows` (a mask; the others' pairs must be zero).

        `target` is the rules' class, which matters only to monotone columns.
        `within` is the bitset of a rule to refine, and `shape` another width and length.
        `m_estimate` is m and its prior, and `mu` is the null's μ by length, for those measures.
        """
        n_kinds, sizes = (1, stats) if sizes is None else (2, sizes)
        width, length = shape or (self.beam_width, self.max_length)
        first, total = unpack(stats.total, stats.unit)
        prior = first / total if total else 0.0
        spread = 1.0 if measure in (measures.MEAN, measures.RESIDUAL) else prior * (1 - prior)
        goal = measures.Goal(
            measure, stats.unit, sizes.unit, stats.total, sizes.total, total, prior, spread,
            float(self.min_covered), float(self.min_positives), float(m_estimate[0]),
            float(m_estimate[1]), self.allow_unequal, self.allow_sets,
        )  # fmt: skip
        mu = np.zeros(length) if mu is None else mu
        covers = np.empty((length + 1, width + 1, (self.n_rows + 63) // 64), dtype=np.uint64)
        start = within if rows is None else bitset_of(rows)
        covers[0, 0] = self.all_rows if start is None else start
        sums = np.empty((beam.ROOT + 1, width, n_kinds, len(self.bins.value)), dtype=np.int64)
        # The shortlist is longer than the beam, since rules with the same rows count once.
        scratch = (
            np.empty(3 * width),
            np.empty((3 * width, 7), dtype=np.int64),
            np.empty((length + 1, width, 2), dtype=np.int64),
            np.empty(self.n_rows, dtype=np.uint32),
            np.empty((length + 1, width)),
            np.empty((MAX_IN_SETS + 1, 4), dtype=np.int64),
        )
        steps = np.empty((length, width, length, 4), dtype=np.int64)
        scores = np.full((length, width), -math.inf)
        beam.beam_search(
            self.bins, self._banned(target), stats.packed, sizes.packed, goal, mu,
            within is not None, covers, sums, scratch, steps, scores,
        )  # fmt: skip
        return Beams(scores, steps, covers[1:], scratch[2][1:], sums[beam.ROOT, 0, 0])

    def _banned(self, target: int) -> np.ndarray:
        """A class's score may only rise with its own monotone columns, and fall with the others."""
        banned = np.full(len(self.bins.categorical), -1, dtype=np.int8)
        for column, rising in self.rising.items():
            banned[column] = AT_MOST if rising == target else ABOVE
        return banned

    def is_large_enough(self, positives: float, covered: float) -> bool:
        """The exact test of the limits; the kernel's sums of weights are rounded."""
        return covered >= self.min_covered and positives >= self.min_positives - 1e-9

    def mask(self, bitset: np.ndarray) -> np.ndarray:
        """A bitset of rows as a mask."""
        return np.unpackbits(bitset.view(np.uint8), count=self.n_rows, bitorder="little").view(bool)

    def column(self, rule: Found) -> np.ndarray:
        """Per row: whether the rule covers it, or how far along its range a trend is."""
        if self.trends and rule.is_trend:
            return self.trends.column(rule.code)
        return self.mask(rule.cover)

    def cover(self, steps: np.ndarray) -> np.ndarray:
        """The bitset of all the rows that pass `steps`."""
        bitset = self.all_rows
        for step in steps:
            if step[TEST] == STATED:
                bitset = bitset & self._stated[step[BIN]]
                continue
            passing = self._passing.get(key := step.tobytes())
            if passing is None:
                if len(self._passing) * len(bitset) > _CACHED_WORDS:
                    self._passing.clear()
                apply_step(self.bins, step, self.all_rows, passing := np.empty_like(bitset))
                self._passing[key] = passing
            bitset = bitset & passing
        return bitset

    def found(self, target: int, steps: Any) -> Found:
        return Found(target, np.asarray(steps), self.cover(steps))

    def stated(self, column: int, mask: np.ndarray, freedom: float) -> list[int]:
        """A step for a condition that passes the rows of `mask`."""
        self._stated.append(bitset_of(mask))
        return [column, STATED, len(self._stated) - 1, round(1000 * freedom)]

    def halves(self, target: int) -> list[Found]:
        """Both halves of each column, as rules. The work grows with the square of the columns."""
        banned = self._banned(target)
        allowed = (h for h in self._halves if h.steps[0, TEST] != banned[h.steps[0, COLUMN]])
        return [replace(half, target=target) for half in allowed]

    @cached_property
    def _halves(self) -> list[Found]:
        n_columns = len(self.bins.categorical)
        if self.max_length < 2 or not 2 <= n_columns <= _MAX_HALVED:
            return []
        steps = [
            step for column in range(n_columns) if (step := halving(self.bins, column)) is not None
        ]
        steps += [opposite(step) for step in steps if self.allow_unequal or step[TEST] == AT_MOST]
        return [self.found(0, [step]) for step in steps]

    def condition(self, step: np.ndarray, features: Features) -> Condition:
        """A step in real units."""
        column, test, bin_, cut = map(int, step)
        value = float(self.bins.value[0 if test >= IN else bin_])
        if test == MISSING:
            return Condition(column, categories=frozenset(), missing=True)
        if test == KNOWN:
            return Condition(column)
        if test in (IN, NOT_IN):
            places = [place for place in range(MAX_IN_SETS) if cut >> place & 1]
            listed = frozenset(map(int, self.bins.value[self.bins.first_bin[column] + places]))
            kept = listed if test == IN else frozenset(range(features.n_values[column])) - listed
            return Condition(column, categories=kept, missing=test == NOT_IN)
        if test == EQUAL:
            return Condition(column, categories=frozenset([int(value)]))
        if test == UNEQUAL:
            others = frozenset(range(features.n_values[column])) - {int(value)}
            return Condition(column, categories=others, missing=True)
        if cut < self.bins.bin_start[bin_ + 1]:
            row = int(self.bins.order[cut - 1]) % RUN_END
            value = float(features.subset(np.array([row])).column(column)[0])
        return Condition(column, high=value) if test == AT_MOST else Condition(column, value)

    @cached_property
    def all_rows(self) -> np.ndarray:
        return bitset_of(np.ones(self.n_rows, dtype=bool))


def bitset_of(mask: np.ndarray) -> np.ndarray:
    bitset = np.zeros((len(mask) + 63) // 64, dtype=np.uint64)
    packed = np.packbits(mask, bitorder="little")
    bitset.view(np.uint8)[: len(packed)] = packed
    return bitset


@kernel
def count_rows(bitset: np.ndarray) -> int:
    count = 0
    for word in bitset:
        count += int(np.int64(popcount(word)))
    return count
