"""Our rules in the shape that Orange's CN2 Rule Viewer reads.

That viewer knows only =, ≠, ≤ and ≥, so other tests are spelled with those.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from Orange.classification.rules import Selector
from Orange.data import Domain, Table, Variable

from ..core.model.conditions import Condition, Rule, coverage
from ..core.rules.record import RuleSet
from ..exports.wording import rule_text, threshold_text
from .encoding import column_of, encode_features, schema_of


class _Worded(float):
    """A selector's value that prints in our words: a date, a short number or "missing"."""

    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(eq=False)
class ViewerRule:
    """One line of the viewer. Its `quality` is the probability that the rule states."""

    rule: Rule
    domain: Domain
    original_domain: Domain

    def __post_init__(self) -> None:
        self.selectors = [
            selector
            for condition in self.rule.conditions
            for selector in _selectors(condition, self.domain.attributes[condition.column])
        ]
        self.prediction = self.rule.target
        self.curr_class_dist = np.array(self.rule.counts)
        self.probabilities = np.array(self.rule.probabilities)
        self.quality = self.rule.probability
        self.length = len(self.rule.conditions)

    def evaluate_data(self, X: Any) -> np.ndarray:
        """Which rows the rule covers. The viewer hands over rows before any preprocessing."""
        if self.domain is not self.original_domain:
            raw = Table.from_numpy(Domain(self.original_domain.attributes), X)
            X = raw.transform(Domain(self.domain.attributes)).X
        return coverage([self.rule.conditions], encode_features(X, self.domain))[:, 0]

    def __str__(self) -> str:
        return rule_text(self.rule, schema_of(self.domain))


def viewer_rules(rule_set: RuleSet, domain: Domain, original_domain: Domain) -> list[ViewerRule]:
    """The rules, then `IF TRUE` with the prior, as Orange's own CN2 models end."""
    prior = rule_set.prior
    counts = rule_set.class_counts
    default = Rule((), int(prior.argmax()), tuple(counts), round(counts.sum()), tuple(prior))
    return [ViewerRule(rule, domain, original_domain) for rule in (*rule_set.rules, default)]


def _selectors(condition: Condition, variable: Variable) -> Iterator[Selector]:
    def selector(op: str, value: float) -> Selector:
        worded = _Worded(value)
        worded.text = "missing" if math.isnan(value) else threshold_text(value, column_of(variable))
        return Selector(condition.column, op, worded)

    if variable.is_discrete:
        kept = condition.categories or frozenset()
        if condition.missing:  # a gap passes ≠, here and in Orange
            excluded = (code for code in range(len(variable.values)) if code not in kept)
            yield from (Selector(condition.column, "!=", code) for code in excluded)
        else:
            yield from (Selector(condition.column, "==", code) for code in kept)
    elif condition.missing:
        yield selector("==", math.nan)
    elif condition == Condition(condition.column):
        yield selector("!=", math.nan)
    else:
        if condition.low > -math.inf:
            yield selector(">=", condition.low)
            yield selector("!=", condition.low)
        if condition.high < math.inf:
            yield selector("<=", condition.high)
