"""Where the next rule may come from: a search of the model's residuals, or a fixed pool."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

import numpy as np

from ..search.search import Found, Search, Sums
from ..search.steps import opposite
from ..tasks import Mapper
from .scores import Score

#: A rule, and roughly what it would gain if the other weights stayed as they are.
Lead = tuple[Found, float]
# Single conditions cost no histograms of their own, so more of them are looked at.
_SINGLES, _VARIANTS, _TRENDS = 8, 2, 6
_LEAST_LRS = 0.5


class Source(Protocol):
    def leads(self, score: Score, targets: Sequence[int], max_length: int) -> list[Lead]:
        """New rules for `targets`."""

    def pairs(self, score: Score, targets: Sequence[int]) -> Iterable[Lead]:
        """Rules of two conditions that matter only together, which a beam passes over."""

    def variants(self, score: Score, rule: Found, max_length: int) -> list[Lead]:
        """Rules that might take the place of `rule`, which `score` lacks."""

    def shortened(self, rule: Found) -> list[Found]:
        """The rule without each of its conditions in turn; none if it must stay as it is."""


class Residuals:
    """Covering that keeps all rows: rows count for as much as the model gets them wrong."""

    def __init__(self, search: Search, targets: Sequence[int], apply: Mapper) -> None:
        self._search, self._targets, self._apply = search, targets, apply

    def leads(self, score: Score, targets: Sequence[int], max_length: int) -> list[Lead]:
        shape = _SINGLES if max_length == 1 else self._search.beam_width, max_length

        def search(target: int) -> list[Lead]:
            stem = Found(target, np.zeros((0, 4), dtype=np.int64), self._search.all_rows)
            return refinements(self._search, stem, score.sums(target), score.rows, shape)

        return [lead for leads in self._apply(search, targets) for lead in leads]

    def pairs(self, score: Score, targets: Sequence[int]) -> Iterator[Lead]:
        for target in targets:
            yield from self._refine(score, self._search.halves(target))

    def variants(self, score: Score, rule: Found, max_length: int) -> list[Lead]:
        """One condition is replaced, or one is added."""
        can_grow = len(rule.steps) < max_length and not rule.is_trend
        leads = list(self._refine(score, self.shortened(rule) + [rule] * can_grow))
        if len(rule.steps) == 1 and can_grow:
            # With two classes, the rule also stands for its opposite.
            for other in self._targets:
                if other != rule.target and score.holds(other):
                    leads += self._refine(
                        score, [self._search.found(other, [opposite(rule.steps[0])])]
                    )
        return leads

    def _refine(self, score: Score, stems: list[Found]) -> Iterator[Lead]:
        """The best conditions to add to each of `stems`, which share a class."""
        if not stems:
            return
        sums = score.sums(stems[0].target)

        def refine(stem: Found) -> list[Lead]:
            return refinements(self._search, stem, sums, score.rows)

        for leads in self._apply(refine, stems):
            yield from leads

    def shortened(self, rule: Found) -> list[Found]:
        parts = (rule.steps[others] for others in ~np.eye(len(rule.steps), dtype=bool))
        return [self._search.found(rule.target, steps) for steps in parts]


def refinements(
    search: Search,
    stem: Found,
    sums: Sums,
    rows: np.ndarray | None = None,
    shape: tuple[int, int] = (_VARIANTS, 1),
) -> list[Lead]:
    """The best ways to add conditions to `stem`, as far as the bitset `rows` shows."""
    within = stem.cover if rows is None else stem.cover & rows
    start = None if within is search.all_rows else within
    beams = search.run(*sums, target=stem.target, within=start, shape=shape)
    leads = []
    if search.trends and not len(stem.steps):
        leads = [
            (r, (lrs + sum(r.freedoms)) / 2)
            for r, lrs in search.trends.best(beams, sums.stats, stem.target, _TRENDS)
        ]
    for index, place in np.argwhere(beams.scores > _LEAST_LRS).tolist():
        steps = np.concatenate([stem.steps, beams.steps[index, place, : index + 1]])
        cover = beams.covers[index, place].copy() if rows is None else search.cover(steps)
        rule = Found(stem.target, steps, cover)
        spent = sum(rule.freedoms[len(stem.steps) :])  # the search took it off, but prices do too
        leads.append((rule, (beams.scores[index, place].item() + spent) / 2))
    return leads


class Pool:
    """The rules that another covering found. They are taken or left, and never changed."""

    def __init__(self, rules: Sequence[Found]) -> None:
        self._rules = rules

    def leads(self, score: Score, targets: Sequence[int], max_length: int) -> list[Lead]:
        return [(rule, score.screen(rule)[0]) for rule in self._rules if rule.target in targets]

    def pairs(self, score: Score, targets: Sequence[int]) -> list[Lead]:
        return []

    def variants(self, score: Score, rule: Found, max_length: int) -> list[Lead]:
        return []

    def shortened(self, rule: Found) -> list[Found]:
        return []
