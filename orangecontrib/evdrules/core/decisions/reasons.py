"""What speaks for each row's predicted class, as conditions that the row meets."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..data.dataset import Features
from ..data.targets import UP
from ..model.conditions import Condition, Rule, masks
from ..model.tree import TreePredictor
from ..rules.record import RuleSet

Conjunction = tuple[Condition, ...]
_NOISE = 1e-9


class Evidence:
    """How strongly each statement about a row speaks for its class.

    All that is said of one column makes one statement, so that "x ≤ 5" and "x ≤ 17" are not two
    reasons. A rule of several conditions is a statement of its own.
    """

    def __init__(self, features: Features) -> None:
        self.features = features
        self._strengths: dict[int | Conjunction, np.ndarray] = {}
        #: Per column: its values, and per row the bounds that were said to hold.
        self._columns: dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    def add_met(self, conditions: Conjunction, rows: np.ndarray, strength: np.ndarray) -> None:
        """`rows` meet all the conditions."""
        if len(conditions) == 1:
            self._add_column(conditions[0], rows, strength)
        elif conditions:
            self._add(conditions, rows, strength)

    def add_failed(self, conditions: Conjunction, rows: np.ndarray, strength: np.ndarray) -> None:
        """`rows` escape a rule. The conditions that a row fails share the credit."""
        failed = [~each.matches(self._column(each.column)[0][rows]) for each in conditions]
        share = strength / np.maximum(np.sum(failed, axis=0), 1)
        for condition, own in zip(conditions, failed, strict=True):
            self._add_column(condition, rows[own], share[own])

    def strongest(self, top: int) -> Iterator[tuple[Conjunction, np.ndarray, np.ndarray]]:
        """Each reason, the rows that have it among their `top`, and its rank in each."""
        if not self._strengths:
            return
        strengths = np.column_stack(list(self._strengths.values()))
        order = np.argsort(-strengths, axis=1, kind="stable")[:, :top]
        least = _NOISE * min(np.abs(strengths).max(initial=0), 1)  # a target's units may be tiny
        order[np.take_along_axis(strengths, order, axis=1) <= least] = -1
        for index, subject in enumerate(self._strengths):
            rows, ranks = np.nonzero(order == index)
            if isinstance(subject, tuple):
                yield subject, rows, ranks
                continue
            for condition, own in self._statements(subject, rows):
                yield (condition,), rows[own], ranks[own]

    def _column(self, column: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if column not in self._columns:
            highs = np.full(self.features.n_rows, math.inf)
            self._columns[column] = self.features.column(column), -highs, highs
        return self._columns[column]

    def _add(self, subject: int | Conjunction, rows: np.ndarray, strength: np.ndarray) -> None:
        if subject not in self._strengths:
            self._strengths[subject] = np.zeros(self.features.n_rows)
        self._strengths[subject][rows] += strength

    def _add_column(self, condition: Condition, rows: np.ndarray, strength: np.ndarray) -> None:
        """Whether met or failed, what matters is on which side of each bound a row lies."""
        self._add(condition.column, rows, strength)
        values, lows, highs = self._column(condition.column)
        for bound in filter(math.isfinite, (condition.low, condition.high)):
            above, below = rows[values[rows] > bound], rows[values[rows] <= bound]
            lows[above] = np.maximum(lows[above], bound)
            highs[below] = np.minimum(highs[below], bound)

    def _statements(self, column: int, rows: np.ndarray) -> Iterator[tuple[Condition, np.ndarray]]:
        """A gap, the row's own category, or its interval; each with a mask of `rows`."""
        values, lows, highs = (each[rows] for each in self._column(column))
        gaps = np.isnan(values)
        yield Condition(column, categories=frozenset(), missing=True), gaps
        if self.features.is_categorical(column):
            for code in np.unique(values[~gaps]):
                yield Condition(column, categories=frozenset({int(code)})), values == code
        else:
            for low, high in set(zip(lows[~gaps].tolist(), highs[~gaps].tolist(), strict=True)):
                yield Condition(column, low, high), ~gaps & (lows == low) & (highs == high)


def rule_set_evidence(rule_set: RuleSet, features: Features, predicted: np.ndarray) -> Evidence:
    """How far each rule moves a row's log-odds of its class, from those of the average row.

    So meeting a rule for the class counts by how rare that is, and escaping a rule for another
    class by how common it is to meet it.
    """
    evidence, predictor = Evidence(features), rule_set.predictor
    rivals = predictor.predict(features) + 1e-300
    rivals[np.arange(features.n_rows), predicted] = 0
    rivals /= np.maximum(rivals.sum(axis=1, keepdims=True), 1e-300)
    fired = predictor.contributions(features)
    # Where a class's first rule counts, escaping one rule helps only if none of the others fires.
    settled = np.zeros(rivals.shape, dtype=bool)
    if predictor.combine == "first":
        for term, (rows, _) in zip(predictor.terms, fired, strict=True):
            settled[rows, term.target] = True
    for rule, term, (rows, added) in zip(rule_set.rules, predictor.terms, fired, strict=True):
        share = min(math.fsum(rule.judged_counts) / rule_set.class_counts.sum(), 1)
        direction = np.where(predicted == term.target, 1, -rivals[:, term.target])
        met = added * direction[rows] * (1 - share)
        escaped = -predictor.strength(term) * direction * share * ~settled[:, term.target]
        escaped[rows] = 0
        _add_rule(evidence, term.conditions, rows, met, escaped)
    return evidence


def sum_evidence(rule_set: RuleSet, features: Features, sides: np.ndarray) -> Evidence:
    """How far each line moves a row's prediction from the mean, towards the side that it is on."""
    evidence, signs = Evidence(features), np.where(sides == UP, 1, -1)
    for rule, (rows, added) in zip(rule_set.rules, rule_set.contributions(features), strict=True):
        if rule.is_trend:  # a row is above or below the median, which its gaps count as
            (span,) = rule.conditions
            moved = (added - rule.weight * (rule.gap - span.low)) * signs
            evidence.add_met((Condition(span.column, low=rule.gap),), rows, moved)
            continue
        share = min(rule.covered / rule_set.class_counts.sum(), 1)
        escaped = -rule.weight * share * signs
        escaped[rows] = 0
        _add_rule(evidence, rule.conditions, rows, added * (1 - share) * signs[rows], escaped)
    return evidence


def _add_rule(
    evidence: Evidence, conditions: Conjunction, rows: np.ndarray, met: Any, escaped: Any
) -> None:
    """What it means for `rows` to meet a rule, and for each row to escape it."""
    if len(conditions) > 1:  # the steps on one column are set off against each other
        met, escaped = np.maximum(met, 0), np.maximum(escaped, 0)
    evidence.add_met(conditions, rows[met != 0], met[met != 0])
    evidence.add_failed(conditions, np.flatnonzero(escaped), escaped[escaped != 0])


def tree_evidence(tree: TreePredictor, features: Features, predicted: np.ndarray) -> Evidence:
    """How much the tests on each column raise the class's probability along a row's path."""
    evidence, members = Evidence(features), tree.members(tree.route(features))
    first_child = tree.first_children()
    for node in np.flatnonzero(tree.column >= 0).tolist():
        tests = tree.conditions(node, features.n_values)
        for child, test in enumerate(tests, first_child[node]):
            rise = tree.probabilities[child] - tree.probabilities[node]
            if len(rise) == 1:  # a number, which is predicted to be `UP` or `DOWN`
                rise = np.append(rise, -rise)
            evidence.add_met((test,), members[child], rise[predicted[members[child]]])
    return evidence


def listed_evidence(rules: Sequence[Rule], features: Features, predicted: np.ndarray) -> Evidence:
    """For rules that combine in a way we do not know: those for the class, by probability."""
    evidence = Evidence(features)
    for rule, mask in zip(rules, masks([rule.conditions for rule in rules], features), strict=True):
        rows = np.flatnonzero(mask & (predicted == rule.target))
        evidence.add_met(rule.conditions, rows, np.full(len(rows), rule.probability))
    return evidence
