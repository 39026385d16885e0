"""Choosing a few lines: simple ones first, each worth its price, and looking back at the rest."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..search.search import Found, Lead, Search
from .candidates import Supply
from .constants import MANY_ROWS
from .fitter import Fit, Score
from .limits import Limits, restates
from .model import Model
from .pricing import Prices

# These bound the work, and hardly change the model.
_SCREENED, _TRIED = 8, 2  # of the leads: how many get a rough gain, and how many a fit
_DOUBT = 0.6  # a rough gain may be this far below the true one
_BOOST = 4  # and the search's this far, where other lines say much the same
_LOOKS_BACK = 2
_STALE = 0.3  # a line is looked at again once its weight has changed by this share
_IMPROVEMENT = 0.05  # a variant must gain this much more than the line that it replaces
_LEADS_PER_TICK = 24


class _Choice(NamedTuple):
    profit: float
    line: Found
    trial: Fit


@dataclass
class Setting:
    """What all the selections of one fit share."""

    search: Search
    supply: Supply
    sides: Sequence[int]  #: those to search for, if any
    limits: Limits
    max_lines: int | None
    tick: Callable[[], None]


class Selection:
    """Changes `model`, one score after another."""

    def __init__(self, model: Model, setting: Setting) -> None:
        self.model, self._supply, self._search = model, setting.supply, setting.search
        self._limits, self._tick = setting.limits, setting.tick
        self.max_lines = setting.max_lines or math.inf
        # On many rows, rough gains are close to the true ones, and a line is seldom badly chosen.
        is_sure = self._search.n_rows >= MANY_ROWS
        self._screened = _SCREENED // 2 if is_sure or model.is_thinned else _SCREENED
        self._looks_back = 0 if model.is_thinned else 1 if is_sure else _LOOKS_BACK
        self._sides: dict[int, list[int]] = {}
        for side in setting.sides:
            self._sides.setdefault(model.owner(side), []).append(side)
        self.frozen: set[Found] = set()
        self._looked: dict[Found, tuple[float, bool]] = {}  #: its weight, and if it could grow

    def run(self, prices: Prices, lengths: Sequence[int], looks_back: bool = True) -> None:
        """Add lines of at most each of `lengths` in turn."""
        self._prices, self._gone = prices, set[tuple[int, int]]()
        for self._length in lengths:
            self._paired: dict[int, list[Lead]] = {}
            self._add_all()
            for _ in range(self._looks_back * looks_back):
                if not [owner for owner in self._sides if self._look_back(owner)]:
                    break
                self._add_all()

    def add_free_line(self) -> None:
        """Add the single best line, whatever its price."""
        for owner, sides in self._sides.items():
            leads = self._supply.leads(self.model.score(owner), sides, self._length)
            for line, _ in sorted(leads, key=lambda lead: self._prices.line(lead[0]) - lead[1]):
                if self._limits.admit(line):
                    return self.model.add(line)

    def _add_all(self) -> None:
        """Add lines until none pays.

        The class whose last offer was best is searched next. It may take its new one if that is
        nearly as good as the others' last; with many classes, the order matters less.
        """
        profits = dict.fromkeys(self._sides, math.inf)
        patience = min(1.0, 3 / max(len(profits), 1))
        while profits and len(self.model.lines) < self.max_lines:
            self._tick()
            owner = max(profits, key=profits.__getitem__)
            score = self.model.score(owner)
            self._prices.update()
            choice = self._best(score, self._supply.leads(score, self._sides[owner], self._length))
            if choice is None and self._length == 2 and self._prices.chance:
                choice = self._best_pair(score)
            if choice is None:
                del profits[owner]
                continue
            profits[owner] = round(choice.profit, 2)
            if profits[owner] >= patience * max(profits.values()):
                self.model.keep(self._with(score, choice))

    def _best_pair(self, score: Score) -> _Choice | None:
        """These take a search for each half of each column, so the last leads are tried first.

        Once a search has given nothing, it is not repeated.
        """
        owner = score.owner
        if (leads := self._paired.get(owner)) == []:
            return None
        if leads and (choice := self._best(score, leads)):
            return choice
        leads = self._paired[owner] = []
        for count, (line, gain) in enumerate(self._supply.pairs(score, self._sides[owner])):
            if _BOOST * gain > self._prices.line(line):  # each holds its rows, so few are kept
                leads.append((line, gain))
            if count % _LEADS_PER_TICK == 0:
                self._tick()
        if (choice := self._best(score, leads)) is None:
            leads.clear()
        return choice

    def _best(
        self, score: Score, leads: list[Lead], floor: float = 0, doubt: float = _DOUBT
    ) -> _Choice | None:
        """The most profitable of `leads`, if its profit is above `floor`."""
        price, screened, seen = self._prices.line, [], set(self._gone)
        # Rounded, so that ties go by the documented order and not by floating-point noise.
        ranked = [
            (round(cost - gain, 3), line)
            for line, gain in leads
            if _BOOST * gain > (cost := price(line))
        ]
        for _, line in sorted(ranked, key=lambda each: each[0]):
            if line.key in seen or not self._may_join(line, score):
                continue
            seen.add(line.key)
            if len(line.steps) == len(self.model.loss.owners) == 1 and not line.is_trend:
                other = sum(self.model.loss.sides) - line.target  # its opposite says the same
                seen.add(Found(other, line.steps, line.cover ^ self._search.all_rows).key)
            gain = score.screen(line)
            screened.append((round(price(line) - gain, 3), gain, line))
            if len(screened) == self._screened:
                break
        best, tries = None, 1 if self.model.is_thinned else _TRIED
        for _, gain, line in sorted(screened, key=lambda each: each[0]):
            if tries and gain > (doubt if best is None else max(doubt, 1)) * (price(line) + floor):
                # One that the rows do not bear out must not use up the others' turn.
                if price(line, score.trust(line).inflation(gain)) * _DOUBT > gain:
                    continue
                tries -= 1
                if choice := self._settle(score, line, floor, score.trial(line)):
                    best, floor = choice, choice.profit + 1e-3
        return best

    def _may_join(self, line: Found, score: Score) -> bool:
        return self._limits.admit(line) and not restates(line, score, self._search.n_rows)

    def _settle(self, score: Score, line: Found, floor: float, trial: Fit) -> _Choice | None:
        """`line` less the conditions that do not pay, if its profit is then above `floor`."""
        prices, doubt = self._prices, 1 if self.model.is_thinned else _DOUBT
        while (gain := score.gain(trial, line)) > floor:
            weakest, least = None, 0.0
            for at, rest in enumerate(self._supply.shortened(line) if len(line.steps) > 1 else ()):
                rough, trust = score.screen(rest), score.trust(line, rest)
                if rough >= doubt * (
                    gain - prices.condition(line, at, trust.inflation(gain - rough))
                ):
                    added = gain - score.gain(refit := score.trial(rest), rest)
                    if (
                        margin := added - prices.condition(line, at, trust.inflation(added))
                    ) <= least:
                        least, weakest = margin, (rest, refit)
            if weakest is None:
                if (profit := gain - prices.line(line)) > floor:
                    profit = gain - prices.line(line, score.trust(line).inflation(gain))
                return _Choice(profit, line, trial) if profit > floor else None
            line, trial = weakest
            if line.key in self._gone or not self._may_join(line, score):
                break
        return None

    def _with(self, score: Score, choice: _Choice) -> Score:
        """With the chosen line, and without earlier ones that are no longer worth their price."""
        score, price = score.with_line(choice.line, choice.trial).settled(), self._prices.line
        while True:
            margins = [
                (worth - price(line), line)
                for line, worth in zip(score.lines[:-1], score.worths().tolist(), strict=False)
                if line not in self.frozen
            ]
            margin, line = min(margins, key=lambda each: each[0], default=(1.0, None))
            if line is None or margin > 0:
                return score
            rest, whole = score.without(line)
            if rest.gain(whole, line) >= price(line):
                return score
            self._gone.add(line.key)
            score = rest

    def _look_back(self, owner: int) -> bool:
        """Put the best of itself, its variants and nothing in each line's place. Did any change?"""
        score = start = self.model.score(owner)
        for line in start.lines:
            if line in self.frozen or line not in score.lines:
                continue
            weight = score.weights[score.lines.index(line)]
            can_grow = len(line.steps) < self._length and not line.is_trend
            before, could_grow = self._looked.get(line, (math.inf, False))
            if abs(weight - before) < _STALE * weight and could_grow >= can_grow:
                continue  # the lines since then have left it as it was
            self._looked[line] = weight, can_grow
            self._tick()
            rest, whole = score.without(line)
            itself = self._settle(rest, line, 0, whole)
            variants = self._supply.variants(rest, line, self._sides[owner], self._length)
            variants = [lead for lead in variants if lead[0].key != line.key]
            if itself and itself.line is line:  # its variants' rough gains are off as its own is
                doubt = rest.screen(line) / rest.gain(whole, line)
                choice = self._best(rest, variants, itself.profit + _IMPROVEMENT, doubt)
            else:
                choice = self._best(rest, variants, itself.profit + _IMPROVEMENT if itself else 0)
            if (choice := choice or itself) is None or choice.line is not line:
                self._gone.add(line.key)
                score = self._with(rest, choice) if choice else rest
        self.model.keep(score)
        return score is not start
