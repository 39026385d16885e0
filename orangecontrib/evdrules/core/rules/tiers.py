"""The default way to weigh rules: sound ones first, then supporting ones, each with its test."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..correction import PAPER_BETA, correct_lrs
from ..targets import Classes
from .candidates import Source
from .null import Null
from .options import RuleOptions, tests_soundness
from .pricing import Prices
from .search import Found, Search
from .selection import Selection
from .soundness import Chance, judge
from .steps import CUT
from .weighting import MANY_CLASSES, Model

# Sound rules are tested under a weak ridge, or two would gain by sharing one rule's weight.
# The stronger one keeps supporting rules of a few rows out.
_SOUND_RIDGE, _RIDGE = 0.1, 0.25
_OPTIMISM_PENALTY = 0.8  # per unit of weight: times optimism, times the unexplained share
# The log-likelihood by which rules found whole must beat those built up from simple ones.
# Each rule counts as much, so that of equal models the one with fewer lines wins.
_MARGIN = 3
# Without `alpha`, nothing is called sound, but the rules are still chosen in two tiers.
_NOMINAL_ALPHA = 0.05


class Weighted(NamedTuple):
    weights: dict[Found, float]  #: in the order for reading
    p_values: dict[Found, float]  #: given the rules before; empty if soundness is not tested
    intercepts: np.ndarray
    unexplained: float  #: the share of the prior's log-loss that the first tier leaves
    probabilities: dict[int, np.ndarray]  #: by class: each row's, after the first tier


@dataclass
class Tiers:
    """What the steps share."""

    target: Classes
    present: Sequence[int]
    targets: Sequence[int]
    search: Search
    source: Source
    null: Null | None
    options: RuleOptions
    tick: Callable[[], None]

    def run(self, anchor: Found | None = None) -> Weighted:
        """`anchor` is a rule to start from and never drop."""
        options, chance = self.options, None
        selection = self._start(anchor)
        if self.null and options.covering == "keep":
            chance = Chance(self.null, options.alpha or _NOMINAL_ALPHA, len(self.present))
            selection = self._sound_tier(selection, chance, anchor)
        model = selection.model
        unexplained = model.unexplained()
        probabilities = {} if self.target.groups is None else model.probabilities()
        selection.frozen.update(model.rules)
        model.set_ridge(_RIDGE)
        selection.run(Prices(self.search.bins, model), self._lengths(model))
        if not model.rules:  # whether to have rules at all is for `alpha` to say
            selection.add_free_rule()

        evidence = self._evidence(model)
        rules = _reading_order({rule: lrs for rule, (lrs, _) in evidence.items() if lrs > 0})
        p_values = {}
        if chance and tests_soundness(options):
            empty = self._start(None).model
            p_values = judge(rules, selection.frozen, empty, chance, self.source, self.tick)
            rules = [r for r, p in p_values.items() if p <= chance.alpha or not options.sound_only]
        for rule in model.rules:
            if rule not in rules:
                model.keep(model.score(model.owner(rule.target)).without_rule(rule))
        if self.null:
            share = _OPTIMISM_PENALTY * unexplained
            model.penalties = {r: share * _optimism(r, *evidence[r], self.null) for r in rules}
        model.refit(1e-4 * model.prior_loss, self.tick)
        weights = model.weights
        weights = {rule: weights[rule] for rule in rules if weights[rule] > 1e-6}
        return Weighted(weights, p_values, model.intercepts, unexplained, probabilities)

    def _start(self, anchor: Found | None) -> Selection:
        model = Model(self.target, self.present, _SOUND_RIDGE)
        limit = self.options.max_rules
        selection = Selection(model, self.source, self.search, self.targets, limit, self.tick)
        if anchor:
            score = model.score(model.owner(anchor.target))
            model.keep(score.with_rule(anchor, score.trial(anchor)))
            selection.frozen.add(anchor)
        return selection

    def _lengths(self, model: Model) -> list[int]:
        """Simple rules come first; except that one class among many is seldom simple."""
        longest = self.search.max_length
        if len(model.owners) > MANY_CLASSES or self.options.covering != "keep":
            return [longest]
        return sorted({1, min(2, longest), longest})

    def _sound_tier(self, simple: Selection, chance: Chance, anchor: Found | None) -> Selection:
        """Building up from simple rules can end in a patchwork, so whole ones get a try too."""
        prices, lengths = (
            Prices(self.search.bins, simple.model, chance),
            self._lengths(simple.model),
        )
        simple.run(prices, lengths)
        rules = simple.model.rules
        is_additive = len(rules) > 8 * (1 + sum(len(rule.steps) > 1 for rule in rules))
        if len(lengths) == 1 or is_additive:
            return simple
        whole = self._start(anchor)
        whole.run(prices, lengths[-1:])

        def cost(model: Model) -> float:
            ridge = model.ridge * sum(weight**2 for weight in model.weights.values()) / 2
            price = sum(_MARGIN + sum(prices.conditions(rule)) for rule in model.rules)
            return model.log_loss() + ridge + price

        return whole if cost(whole.model) < cost(simple.model) - _MARGIN else simple

    def _evidence(self, model: Model) -> dict[Found, tuple[float, float]]:
        """Per rule, given all the others: roughly its LRS, and the variance of its weight."""
        evidence = {}
        for score in map(model.score, model.owners):
            for rule, worth, variance in zip(
                score.rules, score.worths(), score.variances(), strict=True
            ):
                evidence[rule] = 2 * float(worth), float(variance)
        return evidence


def _reading_order(strengths: dict[Found, float]) -> list[Found]:
    """Short before long, strong before weak; and the steps on one feature together, rising."""

    def family(rule: Found) -> object:
        return rule.steps[0, 0] if len(rule.columns) == 1 else rule

    totals: dict[object, float] = {}
    for rule, strength in strengths.items():
        totals[family(rule)] = totals.get(family(rule), 0) + strength
    families = sorted(totals, key=lambda each: -round(totals[each], 3))
    return sorted(
        strengths,
        key=lambda r: (len(r.columns), families.index(family(r)), r.steps[0, CUT]),
    )


def _optimism(rule: Found, lrs: float, variance: float, null: Null) -> float:
    """The positives that the search's luck accounts for, by the paper's steps on this LRS."""
    mu = null.paper_mus(rule.target)[len(rule.steps) - 1] + sum(rule.freedoms)
    return (math.sqrt(lrs) - math.sqrt(correct_lrs(lrs, mu, PAPER_BETA))) / math.sqrt(variance)
