"""From a rule as the search found it to a rule with tidy conditions and all its numbers."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..additive.soundness import unsearched_p_value
from ..covering.covering import is_richer
from ..covering.quality import Quality
from ..data.dataset import Dataset
from ..data.schema import Schema
from ..data.targets import UP, Numbers
from ..model.conditions import Condition, Rule
from ..search.search import Found, Search
from ..search.tidying import tidy
from ..search.trends import gap_value, trend_range
from ..stats.assessment import searched_interval
from ..stats.correction import likelihood_ratio
from ..stats.means import correct_mean, mean_interval, mean_lrs


@dataclass
class Describer:
    """A rule's counts and mean are the `observed` target's. In `data`, groups count for less."""

    schema: Schema
    search: Search
    data: Dataset
    observed: Any
    quality: Quality
    residuals: np.ndarray | None = None  #: of a numeric model; only they can have been lucky

    def describe(self, found: Found, is_sound: bool) -> Rule:
        """The rule, without a weight."""
        mask, is_numeric = self.search.mask(found.cover), self.schema.is_numeric
        rule = Rule(
            conditions=self._conditions(found),
            target=0 if is_numeric else found.target,
            counts=tuple(self.observed.counts(mask).tolist()),
            rows=int(self.observed.count_rows(mask, 2)[1]),
            probabilities=(math.nan,) if is_numeric else tuple(self.quality.prior.tolist()),
            steps=found.length,
            p_value=self.p_value(found),
            error=0.0 if is_numeric else math.nan,
            origin=found.given.origin if found.given else "found",
        )
        if found.is_trend:
            (span,) = rule.conditions
            gap = gap_value(self.data.features.column(span.column), span)
            return replace(rule, is_trend=True, gap=gap)
        if not rule.rows:
            return rule
        return (self._with_mean if is_numeric else self._with_shares)(rule, found, mask, is_sound)

    def p_value(self, found: Found) -> float:
        """From all the rows, whatever the covering, as only there is the null valid."""
        if self.quality.name != "evd":
            return math.nan
        if not (lrs := self._lrs(found)):
            return 1.0
        if not found.length or self.quality.null is None:
            return unsearched_p_value(lrs)
        return self.quality.null.p_value(lrs - sum(found.freedoms), found.target, found.length)

    def _lrs(self, found: Found) -> float:
        """As the null measures it; 0 if its rows lean the other way."""
        column, target, totals = self.search.column(found), found.target, self.data.target.totals
        if self.schema.is_numeric:
            rises = np.sum(self._scores.weights * self._scores.values * column) > 0
            return mean_lrs(self._scores, column) * (rises == (target == UP))
        if not is_richer(counts := self.data.target.counts(column), totals, target):
            return 0.0
        return likelihood_ratio(counts[target], counts.sum(), totals[target], totals.sum())

    @cached_property
    def _scores(self) -> Numbers:
        return self.data.target.scores()

    def _conditions(self, found: Found) -> tuple[Condition, ...]:
        if found.given:
            return found.given.conditions
        if found.is_trend:
            return (trend_range(found.steps[0]),)
        features = self.data.features
        tidied = tidy([self.search.condition(step, features) for step in found.steps], features)
        return tuple(map(self._constrained, tidied))

    def _constrained(self, condition: Condition) -> Condition:
        column = self.schema.features[condition.column]
        if column.ordered and condition.categories is None:  # it was searched as a number
            passing = np.flatnonzero(condition.matches(np.arange(len(column.values), dtype=float)))
            return Condition(condition.column, categories=frozenset(passing.tolist()))
        if condition.is_point and condition.column in self.search.rising:
            return replace(condition, low=-math.inf)  # "= 0" would turn back below 0
        return condition

    def _with_shares(self, rule: Rule, found: Found, mask: np.ndarray, is_sound: bool) -> Rule:
        target, counts, quality = found.target, self.data.target.counts(mask), self.quality
        turn_counts, turn_totals = found.turn or (counts, self.data.target.totals)
        probability, correction = quality.estimate(turn_counts, turn_totals, found, is_sound)
        # The other classes share the rest as their rows do, with one row of the prior added.
        others = turn_counts + quality.prior
        others[target] = 0
        probabilities = others * (1 - probability) / (others.sum() or 1)
        probabilities[target] = probability

        low = high = math.nan
        scale = sum(rule.counts) / counts.sum()
        if quality.name == "evd":
            rows = self.data.target.effective_rows(mask) * turn_counts.sum() / counts.sum()
            low, high = searched_interval(
                turn_counts[target] / turn_counts.sum(), probability, rows
            )
        if correction:
            correction = replace(
                correction, corrected_positives=correction.corrected_positives * scale
            )
        return replace(
            rule,
            probabilities=tuple(probabilities.tolist()),
            correction=correction,
            turn_counts=tuple((turn_counts * scale).tolist()) if found.turn else None,
            corrected_low=low,
            corrected_high=high,
        )

    def _with_mean(self, rule: Rule, found: Found, mask: np.ndarray, is_sound: bool) -> Rule:
        target, mu = self.data.target, self.quality.mu(found, is_sound)
        own = target.take(np.flatnonzero(mask))
        corrected, correction = own.mean, None
        if mu is not None:
            correction = correct_mean(
                own.mean, target.mean, mean_lrs(target, mask, self.residuals), mu
            )
            corrected = correction.probability
        # One search's luck is about as uncertain as it is large.
        low, high = mean_interval(own, corrected, target.variance, own.mean - corrected)
        return replace(
            rule,
            probabilities=(corrected,),
            correction=correction,
            corrected_low=low,
            corrected_high=high,
            mean=self.observed.mean_of(mask),
        )
