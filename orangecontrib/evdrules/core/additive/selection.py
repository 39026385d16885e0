"""Choosing a few rules: simple ones first, each worth its price, and looking back at the rest."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..search.search import Found, Search
from .candidates import Lead, Source
from .pricing import Prices
from .restating import restates
from .scores import Fit, Model, Score, worths

_SCREENED = 8  # of the leads
_LEADS_PER_TICK = 24
# A rough gain may be this far below the true one.
_DOUBT = 0.6
_LOOKS_BACK = 2
# A rule is looked at again once its weight has changed by this share.
_STALE = 0.15
# A variant must gain this much more than the rule that it replaces.
_IMPROVEMENT = 0.05


class _Choice(NamedTuple):
    profit: float
    rule: Found
    trial: Fit


class Selection:
    """Changes `model`, one class's score after another."""

    def __init__(
        self,
        model: Model,
        source: Source,
        search: Search,
        targets: Sequence[int],
        max_rules: int | None,
        tick: Callable[[], None],
    ) -> None:
        self.model, self._source, self._search, self._tick = model, source, search, tick
        self._max_rules = max_rules or math.inf
        self._targets: dict[int, list[int]] = {}
        for target in targets:
            self._targets.setdefault(model.owner(target), []).append(target)
        self.frozen: set[Found] = set()
        self._looked: dict[Found, tuple[float, bool]] = {}  #: its weight, and if it could grow

    def run(self, prices: Prices, lengths: Sequence[int]) -> None:
        """Add rules of at most each of `lengths` in turn."""
        self._prices, self._gone = prices, set[tuple[int, int]]()
        for self._length in lengths:
            self._add_all()
            for _ in range(0 if self.model.is_thinned else _LOOKS_BACK):
                if not [owner for owner in self._targets if self._look_back(owner)]:
                    break
                self._add_all()

    def add_free_rule(self) -> None:
        """Add the single best rule, whatever its price."""
        for owner, targets in self._targets.items():
            score = self.model.score(owner)
            leads = self._source.leads(score, targets, self._length)
            for rule, _ in sorted(leads, key=lambda lead: self._prices.rule(lead[0]) - lead[1]):
                if self._search.is_large_enough(*score.screen(rule)[1:]):
                    return self.model.keep(score.with_rule(rule, score.trial(rule)))

    def _add_all(self) -> list[int]:
        """Add rules until none pays, and return the classes that gained any.

        The class whose last offer was best is searched next. It may take its new one if that is
        nearly as good as the others' last; with many classes, the order matters less.
        """
        profits, changed = dict.fromkeys(self._targets, math.inf), {}
        patience = min(1.0, 3 / max(len(profits), 1))
        while profits and len(self.model.rules) < self._max_rules:
            self._tick()
            owner = max(profits, key=profits.__getitem__)
            score = self.model.score(owner)
            leads = self._source.leads(score, self._targets[owner], self._length)
            choice = self._best(score, leads, 0)
            if choice is None and self._length == 2 and self._prices.chance:
                choice = self._best(score, self._pairs(score, owner), 0)
            if choice is None:
                del profits[owner]
                continue
            profits[owner] = round(choice.profit, 2)
            if profits[owner] >= patience * max(profits.values()):
                self.model.keep(self._drop_idle(score.with_rule(choice.rule, choice.trial)))
                changed[owner] = True
        return list(changed)

    def _pairs(self, score: Score, owner: int) -> list[Lead]:
        """These take a search for each half of each column, so they can be cancelled midway."""
        leads = []
        for lead in self._source.pairs(score, self._targets[owner]):
            leads.append(lead)
            if len(leads) % _LEADS_PER_TICK == 0:
                self._tick()
        return leads

    def _best(self, score: Score, leads: list[Lead], floor: float) -> _Choice | None:
        """The most profitable of `leads`, if its profit is above `floor`."""
        price, screened, seen = self._prices.rule, [], set(self._gone)
        # Rounded, so that ties go by the documented order and not by floating-point noise.
        for rule, _ in sorted(leads, key=lambda lead: round(price(lead[0]) - lead[1], 3)):
            if rule.key in seen or restates(rule, score, self._search.n_rows):
                continue
            seen.add(rule.key)
            if len(rule.steps) == len(self.model.owners) == 1:  # its opposite says the same
                other = sum(self.model.present) - rule.target
                seen.add(Found(other, rule.steps, rule.cover ^ self._search.all_rows).key)
            gain, positives, covered = score.screen(rule)
            if self._search.is_large_enough(positives, covered):
                screened.append((round(price(rule) - gain, 3), gain, rule))
            if len(screened) == _SCREENED:
                break
        best = None
        for _, gain, rule in sorted(screened, key=lambda each: each[0])[: self.model.refits]:
            is_hopeful = gain > (_DOUBT if best is None else 1) * (price(rule) + floor)
            if is_hopeful and (choice := self._settle(score, rule, floor)):
                best, floor = choice, choice.profit + 1e-3
        return best

    def _settle(
        self, score: Score, rule: Found, floor: float, trial: Fit | None = None
    ) -> _Choice | None:
        """`rule` less the conditions that do not pay, if its profit is then above `floor`."""
        trial = trial or score.trial(rule)
        while (gain := score.loss - trial.loss) > floor:
            shorter, least = self._source.shortened(rule) if len(rule.steps) > 1 else [], 0.0
            weakest = None
            inflations = [score.inflation(rule, other) for other in shorter]
            for other, price in zip(
                shorter, self._prices.conditions(rule, inflations), strict=True
            ):
                if score.screen(other)[0] >= (1 if self.model.is_thinned else _DOUBT) * (
                    gain - price
                ):
                    refit = score.trial(other)
                    if (margin := refit.loss - trial.loss - price) <= least:
                        least, weakest = margin, (other, refit)
            if weakest is None:
                if (profit := gain - self._prices.rule(rule)) > floor:
                    profit = gain - self._prices.rule(rule, score.inflation(rule))
                return _Choice(profit, rule, trial) if profit > floor else None
            rule, trial = weakest
            if rule.key in self._gone or restates(rule, score, self._search.n_rows):
                break
        return None

    def _drop_idle(self, score: Score) -> Score:
        """Remove earlier rules that later ones have made not worth their price."""
        while True:
            margins = [
                (worth - self._prices.rule(rule), rule)
                for rule, worth in zip(score.rules[:-1], worths(score).tolist(), strict=False)
                if rule not in self.frozen
            ]
            margin, rule = min(margins, key=lambda each: each[0], default=(1.0, None))
            if rule is None or margin > 0:
                return score
            rest = score.without_rule(rule)
            if rest.loss - score.loss >= self._prices.rule(rule):
                return score
            self._gone.add(rule.key)
            score = rest

    def _look_back(self, owner: int) -> bool:
        """Put the best of itself, its variants and nothing in each rule's place. Did any change?"""
        score = start = self.model.score(owner)
        for rule in start.rules:
            if rule in self.frozen or rule not in score.rules:
                continue
            weight, can_grow = (
                score.weights[score.rules.index(rule)],
                len(rule.steps) < self._length,
            )
            before, could_grow = self._looked.get(rule, (math.inf, False))
            if abs(weight - before) < _STALE * weight and could_grow >= can_grow:
                continue  # the rules since then have left it as it was
            self._looked[rule] = weight, can_grow
            self._tick()
            rest = score.without_rule(rule)
            itself = self._settle(rest, rule, 0, score.fit)
            floor = itself.profit + _IMPROVEMENT if itself else 0
            variants = [
                lead
                for lead in self._source.variants(rest, rule, self._length)
                if lead[0].key != rule.key
            ]
            choice = self._best(rest, variants, floor) or itself
            if choice is None or choice.rule is not rule:
                self._gone.add(rule.key)
                score = (
                    self._drop_idle(rest.with_rule(choice.rule, choice.trial)) if choice else rest
                )
        self.model.keep(score)
        return score is not start
