"""Conditions as tests on the features that `features.read` gives."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sqlglot import exp

from ...core.model.conditions import Condition
from .syntax import Sql, case, chain, double, integer, number

_LARGEST_SINGLE = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Tests:
    """Each test is true for the rows that pass, and false or NULL for the others."""

    features: Mapping[int, Sql]
    singles: Collection[int]  #: the columns whose values were rounded to single precision

    def all_of(self, conditions: Sequence[Condition]) -> Sql:
        return chain(exp.And, list(map(self.test, conditions))) if conditions else _constant(True)

    def test(self, condition: Condition) -> Sql:
        value = self.features[condition.column]
        is_gap = exp.Is(this=value.copy(), expression=exp.Null())
        if condition.categories is None:
            bounds = [
                operator(this=value.copy(), expression=self._bound(at, condition.column))
                for operator, at in _comparisons(condition)
            ]
            known = chain(exp.And, bounds) if bounds else exp.Not(this=is_gap.copy())
        elif condition.categories:
            codes = list(map(integer, sorted(condition.categories)))
            known = exp.In(this=value.copy(), expressions=codes)
        else:
            return is_gap if condition.missing else _constant(False)
        return exp.Paren(this=exp.Or(this=is_gap, expression=known)) if condition.missing else known

    def along(self, span: Condition, gap: float) -> Sql:
        """How far into a trend's range the value is."""
        value, low, high = self.features[span.column], span.low, span.high
        ends = [
            (exp.Is(this=value.copy(), expression=exp.Null()), number(gap - low)),
            (exp.LT(this=value.copy(), expression=number(low)), number(0)),
            (exp.GT(this=value.copy(), expression=number(high)), number(high - low)),
        ]
        return case(ends, exp.Add(this=double(value.copy()), expression=number(0.0 - low)))

    def _bound(self, value: float, column: int) -> Sql:
        if column in self.singles and abs(value) <= _LARGEST_SINGLE:
            value = float(np.float32(value))
        return number(value)


def _comparisons(condition: Condition) -> list[tuple[type, float]]:
    """A bound just below a short number is written with that number, which parses exactly."""
    if condition.is_point:
        return [(exp.EQ, condition.high)]
    comparisons: list[tuple[type, float]] = []
    for at, usual, other in (condition.low, exp.GT, exp.GTE), (condition.high, exp.LTE, exp.LT):
        if math.isfinite(at):
            above = math.nextafter(at, math.inf) + 0.0
            is_shorter = math.isfinite(above) and len(repr(above)) < len(repr(float(at))) - 2
            comparisons.append((other, above) if is_shorter else (usual, at))
    return comparisons


def _constant(truth: bool) -> Sql:
    return exp.EQ(this=integer(1), expression=integer(truth))  # SQL Server has no TRUE
