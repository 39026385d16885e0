"""The default way to weigh rules: sound ones first, then supporting ones, each with its test."""

import math
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..rules.options import SearchOptions, method_of, tests_soundness
from ..search.null import Null
from ..search.search import Found, Search
from ..search.steps import CUT
from ..stats.correction import PAPER_BETA, correct_lrs
from .candidates import Source
from .pricing import Prices
from .rewording import reword
from .scores import Model, worths
from .selection import Selection
from .soundness import Chance, judge
from .squares import LeastSquares
from .weighting import MANY_CLASSES

# Sound rules are tested under a weak ridge, or two would gain by sharing one rule's weight.
# The stronger one keeps supporting rules of a few rows out.
_SOUND_RIDGE, _RIDGE = 0.1, 0.25
_OPTIMISM_PENALTY = 0.8  # per unit of weight: times optimism, times the unexplained share
# The log-likelihood by which rules found whole must beat those built up from simple ones.
# Each rule counts as much, so that of equal models the one with fewer lines wins.
_MARGIN = 3
# Without `alpha`, nothing is called sound, but the rules are still chosen in two tiers.
_NOMINAL_ALPHA = 0.05
_LEAST_LRS = 1  # for a given rule to count: its weight is then one standard error above zero


class Weighted(NamedTuple):
    model: Any  #: the final one
    weights: dict[Found, float]  #: in the order for reading; 0 only for a given rule
    p_values: dict[Found, float]  #: given the rules before; empty if soundness is not tested
    unexplained: float  #: the share of the prior's loss that the first tier leaves
    predictions: dict[int, np.ndarray]  #: after the first tier, if the rows are in groups


@dataclass
class Tiers:
    """What the steps share."""

    empty_model: Callable[[float], Model]  #: for a ridge
    targets: Sequence[int]  #: the classes to search for, if any
    search: Search
    source: Source
    null: Null | None
    options: SearchOptions
    tick: Callable[[], None]

    def run(self, anchors: Sequence[Found] = ()) -> Weighted:
        """`anchors` are rules to start from, which the selection never changes or drops."""
        options, chance = self.options, None
        selection, given = self._start(anchors), [rule for rule in anchors if rule.given]
        if (method := method_of(options)).quality == "evd" and method.covering == "keep":
            written = sum(rule.given.tries for rule in anchors if rule.given and not rule.length)
            counts = len(selection.model.present), written
            chance = Chance(self.null, options.alpha or _NOMINAL_ALPHA, *counts)
            if self.targets:
                selection = self._sound_tier(selection, chance, anchors)
        model = selection.model
        unexplained = model.unexplained()
        predictions = {} if model.target.groups is None else model.predictions()
        selection.frozen.update(model.rules)
        model.set_ridge(_RIDGE)
        prices = Prices(self.search.bins, model, is_pool=method.covering != "keep")
        selection.run(prices, self._lengths(model))
        if not model.rules:  # whether to have rules at all is for `alpha` to say
            selection.add_free_rule()

        if isinstance(model, LeastSquares):
            reword(model, self.search, selection.frozen)

        held: Container[Found] = ()
        if given and self.targets:  # what the search finds must not crowd out the user's rules
            held = self._drop_unsupported(self._start(given).model, ())
        evidence = self._drop_unsupported(model, held)
        found = {rule: lrs for rule, (lrs, _) in evidence.items() if lrs > 0 and not rule.given}
        rules, p_values = [r for r in given if r in evidence] + _reading_order(found), {}
        if chance and tests_soundness(options):
            empty = self._start(()).model
            p_values = judge(rules, selection.frozen, empty, chance, self.source, self.tick)
            rules = [
                r
                for r, p in p_values.items()
                if p <= chance.alpha or r.given or not options.sound_only
            ]
        for rule in model.rules:
            if rule not in rules:
                model.keep(model.score(model.owner(rule.target)).without_rule(rule))
        penalties = {}
        for rule in rules:
            lrs, variance = evidence[rule]
            if rule.given and lrs < _LEAST_LRS:  # it is held, and gets one standard error more
                penalties[rule] = -1 / math.sqrt(variance)
            elif self.null and rule.length:
                optimism = _optimism(rule, lrs, variance, self.null)
                penalties[rule] = _OPTIMISM_PENALTY * unexplained * optimism
        model.penalties = penalties
        model.refit(1e-4 * model.prior_loss, self.tick)
        weights = model.weights
        weights = {rule: weights[rule] for rule in rules if weights[rule] > 1e-6}
        weights |= {rule: 0.0 for rule in given if rule not in weights}
        return Weighted(model, weights, p_values, unexplained, predictions)

    def _start(self, anchors: Sequence[Found]) -> Selection:
        model, limit = self.empty_model(_SOUND_RIDGE), self.options.max_rules
        selection = Selection(model, self.source, self.search, self.targets, limit, self.tick)
        for anchor in anchors:
            if anchor.target in model.present and anchor.size:
                score = model.score(model.owner(anchor.target))
                model.keep(score.with_rule(anchor, score.trial(anchor)))
        selection.frozen.update(anchors)
        return selection

    def _lengths(self, model: Model) -> list[int]:
        """Simple rules come first; except that one class among many is seldom simple."""
        longest = self.search.max_length
        if len(model.owners) > MANY_CLASSES or method_of(self.options).covering != "keep":
            return [longest]
        return sorted({1, min(2, longest), longest})

    def _sound_tier(self, simple: Selection, chance: Chance, anchors: Sequence[Found]) -> Selection:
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
        whole = self._start(anchors)
        whole.run(Prices(self.search.bins, whole.model, chance), lengths[-1:])

        def cost(model: Model) -> float:
            ridge = model.ridge * sum(weight**2 for weight in model.weights.values()) / 2
            found = (rule for rule in model.rules if not rule.given)
            price = sum(_MARGIN + sum(prices.conditions(r, [1] * len(r.steps))) for r in found)
            return model.log_loss() + ridge + price

        return whole if cost(whole.model) < cost(simple.model) - _MARGIN else simple

    def _drop_unsupported(
        self, model: Model, held: Container[Found]
    ) -> dict[Found, tuple[float, float]]:
        """Take out given rules that add next to nothing, unless `held`. Return the evidence."""
        while True:
            evidence = self._evidence(model)
            given = [rule for rule in reversed(evidence) if rule.given and rule not in held]
            weakest = min(given, key=lambda rule: round(evidence[rule][0], 3), default=None)
            if weakest is None or evidence[weakest][0] >= _LEAST_LRS:
                return evidence
            model.keep(model.score(model.owner(weakest.target)).without_rule(weakest))

    def _evidence(self, model: Model) -> dict[Found, tuple[float, float]]:
        """Per rule, given all the others: roughly its LRS, and the variance of its weight."""
        evidence = {}
        for score in map(model.score, model.owners):
            for rule, worth, variance in zip(
                score.rules, worths(score), score.variances(), strict=True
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
    mu = null.luck(rule.target, rule.length) + sum(rule.freedoms)
    return (math.sqrt(lrs) - math.sqrt(correct_lrs(lrs, mu, PAPER_BETA))) / math.sqrt(variance)
