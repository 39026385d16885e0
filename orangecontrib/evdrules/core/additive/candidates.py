"""Where the next line may come from: a search of the model's residuals, or a fixed pool."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

import numpy as np

from ..search.search import Found, Lead, Search, bitset_of
from ..search.steps import opposite
from ..search.sums import Sums
from ..tasks import Mapper
from .fitter import Score

# Single conditions cost no histograms of their own, so more of them are looked at.
_SINGLES = 8


class Supply(Protocol):
    def leads(self, score: Score, sides: Sequence[int], max_length: int) -> list[Lead]:
        """New lines for `sides`."""

    def pairs(self, score: Score, sides: Sequence[int]) -> Iterable[Lead]:
        """Rules of two conditions that matter only together, which a beam passes over."""

    def variants(
        self, score: Score, line: Found, sides: Sequence[int], max_length: int
    ) -> list[Lead]:
        """Lines that might take the place of `line`, which `score` lacks."""

    def shortened(self, rule: Found) -> list[Found]:
        """The rule without each of its conditions in turn; none if it must stay as it is."""


class Residuals:
    """Covering that keeps all rows: rows count for as much as the model gets them wrong."""

    def __init__(self, search: Search, apply: Mapper) -> None:
        self._search, self._apply = search, apply

    def leads(self, score: Score, sides: Sequence[int], max_length: int) -> list[Lead]:
        shape = _SINGLES if max_length == 1 else self._search.beam_width, max_length
        stems = [self._search.found(side, np.zeros((0, 4), dtype=np.int64)) for side in sides]
        return list(self._refine(score, stems, shape=shape))

    def pairs(self, score: Score, sides: Sequence[int]) -> Iterator[Lead]:
        return self._refine(score, [half for side in sides for half in self._search.halves(side)])

    def variants(
        self, score: Score, line: Found, sides: Sequence[int], max_length: int
    ) -> list[Lead]:
        """One condition is replaced, or one is added."""
        stems = self.shortened(line)
        if len(line.steps) < max_length and not line.is_trend:
            stems.append(line)
            if len(line.steps) == 1:  # with two sides, it also stands for its opposite
                others = [side for side in sides if side != line.target]
                stems += [self._search.found(side, [opposite(line.steps[0])]) for side in others]
        return list(self._refine(score, stems))

    def shortened(self, rule: Found) -> list[Found]:
        parts = (rule.steps[others] for others in ~np.eye(len(rule.steps), dtype=bool))
        return [self._search.found(rule.target, steps) for steps in parts]

    def _refine(self, score: Score, stems: list[Found], **shape: tuple[int, int]) -> Iterator[Lead]:
        """The best conditions to add to each of `stems`."""
        sums = {side: self._sums(score, side) for side in {stem.target for stem in stems}}
        held, rows = [line for line in score.lines if line.is_trend], None
        if score.loss.rows is not None:
            mask = np.zeros(self._search.n_rows, dtype=bool)
            mask[score.loss.rows] = True
            rows = bitset_of(mask)

        def refine(stem: Found) -> list[Lead]:
            return self._search.refinements(stem, sums[stem.target], rows, held=held, **shape)

        for leads in self._apply(refine, stems):
            yield from leads

    def _sums(self, score: Score, side: int) -> Sums:
        sums, rows, n_rows = score.sums(side), score.loss.rows, self._search.n_rows
        if rows is None:
            return sums
        sizes = sums.sizes and sums.sizes.placed(rows, n_rows)
        return sums._replace(stats=sums.stats.placed(rows, n_rows), sizes=sizes)


class Pool:
    """The rules that another covering found. They are taken or left, and never changed."""

    def __init__(self, rules: Sequence[Found]) -> None:
        self._rules = rules

    def leads(self, score: Score, sides: Sequence[int], max_length: int) -> list[Lead]:
        return [(rule, score.screen(rule)) for rule in self._rules if rule.target in sides]

    def pairs(self, score: Score, sides: Sequence[int]) -> list[Lead]:
        return []

    def variants(
        self, score: Score, line: Found, sides: Sequence[int], max_length: int
    ) -> list[Lead]:
        return []

    def shortened(self, rule: Found) -> list[Found]:
        return []
