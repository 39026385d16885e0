"""The fitter's design matrix, and its compiled sums.

A line's column runs from 0 to 1, and is held in 16 bits. Vectors over the rows are in single
precision. BLAS is not used, since its sums depend on its threads.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..jit import kernel
from ..search.search import Found, Search

_ONE = np.iinfo(np.uint16).max
_BLOCK = 2048  # rows that stay in the cache, and whose sum keeps its precision
_SPARE_CELLS, _MOST_SPARE = 4_000_000, 256

vectorised = partial(kernel, fastmath={"reassoc", "contract"})


class Columns:
    """The columns of the lines that were asked for last. Slot 0 is the intercept's."""

    def __init__(self, fill: Callable[[Found, np.ndarray], None], n_rows: int) -> None:
        self._fill, self._slots = fill, dict[bytes, int]()
        self._spare = min(_SPARE_CELLS // n_rows, _MOST_SPARE) + 2
        self._matrix = np.empty((1 + self._spare, n_rows), dtype=np.uint16)
        self._matrix[0], self._scratch = _ONE, np.empty(_BLOCK, dtype=np.float32)

    @classmethod
    def of(cls, search: Search) -> "Columns":
        def fill(line: Found, out: np.ndarray) -> None:
            if line.is_trend:
                np.add(search.column(line) * np.float32(_ONE), 0.5, out=out, casting="unsafe")
            else:
                np.multiply(search.column(line), np.uint16(_ONE), out=out)

        return cls(fill, search.n_rows)

    def slot(self, line: Found, kept: Sequence[Found] = ()) -> int:
        """Its place, which holds for as long as it is `kept`."""
        known = self._slots
        if line.code not in known:
            if len(kept) + 2 > len(self._matrix):
                shape = len(kept) + self._spare + 4, self._matrix.shape[1]
                self._matrix.resize(shape, refcheck=False)
            slot = len(known) + 1
            if slot == len(self._matrix):
                codes = {each.code for each in kept}
                slot = known.pop(next(code for code in known if code not in codes))
            known[line.code] = slot
            self._fill(line, self._matrix[slot])
        return known[line.code]

    def slots(self, lines: Sequence[Found]) -> np.ndarray:
        """The intercept's and these lines' places. They hold until the next call."""
        get = self._slots.get
        return np.array([0, *[get(line.code) or self.slot(line, lines) for line in lines]])

    def among(self, rows: Any) -> "Columns":
        """The same columns over some of the rows."""

        def fill(line: Found, out: np.ndarray) -> None:
            slot = self.slot(line)
            self._matrix[slot].take(rows, out=out, mode="clip")

        return Columns(fill, len(rows))

    def combined(self, slots: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """Per row: the sum of the columns, each times its amount."""
        result = np.zeros(self._matrix.shape[1], dtype=np.float32)
        _combine(self._matrix, slots, amounts, result)
        return result

    def sums(self, slots: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """For each of two vectors: its sum along each column."""
        result = np.zeros((2, len(slots)))
        _sums(self._matrix, slots, first, second, result)
        return result

    def products(self, slots: np.ndarray, vector: np.ndarray, count: int) -> np.ndarray:
        """Of the last `count` columns with those up to themselves, weighted by `vector`."""
        result = np.zeros((count, len(slots)))
        _products(self._matrix, slots, vector, self._scratch, result)
        return result

    def gram(self, slots: np.ndarray, vector: np.ndarray) -> np.ndarray:
        lower = self.products(slots, vector, len(slots))
        return np.maximum(lower, lower.T)


@vectorised
def _combine(matrix: np.ndarray, slots: np.ndarray, amounts: np.ndarray, out: np.ndarray) -> None:
    for start in range(0, len(out), _BLOCK):
        rows = range(np.uint64(start), np.uint64(min(start + _BLOCK, len(out))))
        for at in range(len(slots)):
            slot, amount = np.uint64(slots[at]), np.float32(amounts[at] / _ONE)
            for row in rows:
                out[row] += amount * np.float32(matrix[slot, row])


@vectorised
def _sums(
    matrix: np.ndarray, slots: np.ndarray, first: np.ndarray, second: np.ndarray, out: np.ndarray
) -> None:
    for start in range(0, len(first), _BLOCK):
        rows = range(np.uint64(start), np.uint64(min(start + _BLOCK, len(first))))
        for at in range(len(slots)):
            slot, one, other = np.uint64(slots[at]), np.float32(0), np.float32(0)
            for row in rows:
                one += first[row] * np.float32(matrix[slot, row])
                other += second[row] * np.float32(matrix[slot, row])
            out[0, at] += np.float64(one) / _ONE
            out[1, at] += np.float64(other) / _ONE


@vectorised
def _products(
    matrix: np.ndarray, slots: np.ndarray, vector: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    for first in range(0, len(vector), _BLOCK):
        start, size = np.uint64(first), np.uint64(min(_BLOCK, len(vector) - first))
        for line in range(len(out)):
            last = len(slots) - len(out) + line
            slot = np.uint64(slots[last])
            for row in range(size):
                scratch[row] = vector[start + row] * np.float32(matrix[slot, start + row])
            for at in range(last + 1):
                slot, total = np.uint64(slots[at]), np.float32(0)
                for row in range(size):
                    total += scratch[row] * np.float32(matrix[slot, start + row])
                out[line, at] += np.float64(total) / _ONE / _ONE


@vectorised
def dot(first: np.ndarray, second: np.ndarray) -> float:
    """Of two vectors in single precision, summed in double."""
    total = 0.0
    for row in range(len(first)):
        total += np.float64(first[row]) * np.float64(second[row])
    return total
