"""The prediction and the probabilities, from what `scores` gives."""

from collections.abc import Sequence

import numpy as np
from sqlglot import exp

from ...core.costs import decide, stakes
from .steps import Steps
from .syntax import Sql, call, case, chain, double, grouped, integer, number


def from_odds(
    odds: Sequence[Sql], costs: np.ndarray | None, labels: Sequence[Sql], steps: Steps
) -> list[Sql]:
    odds = steps.bind({f"odds_{at + 1}": each for at, each in enumerate(odds)})
    (total,) = steps.bind({"total": chain(exp.Add, [each.copy() for each in odds])})
    shares = [exp.Div(this=each.copy(), expression=total.copy(), typed=True) for each in odds]
    merits = odds
    if costs is not None:
        pairs = zip(odds, stakes(costs).tolist(), strict=True)
        merits = [exp.Mul(this=each.copy(), expression=number(stake)) for each, stake in pairs]
    return [_best(merits, labels, steps.dialect.greatest), *shares]


def from_leaf(
    leaf: Sql,
    probabilities: np.ndarray,
    costs: np.ndarray | None,
    labels: Sequence[Sql],
    steps: Steps,
) -> list[Sql]:
    """`probabilities` is leaves × classes. A numeric target has one, and no `labels`."""
    (leaf,) = steps.bind({"leaf": leaf})

    def by_leaf(values: np.ndarray) -> tuple[list[tuple[Sql, float]], float]:
        """The commonest value needs no test, which spares most of them with many classes."""
        distinct, counts = np.unique(values, return_counts=True)
        usual = distinct[counts.argmax()]
        return [(integer(at + 1), values[at]) for at in np.flatnonzero(values != usual)], usual

    columns = []
    if labels:
        listed, usual = by_leaf(decide(probabilities, costs))
        named = [(at, labels[int(code)].copy()) for at, code in listed]
        columns.append(case(named, labels[int(usual)].copy(), leaf.copy()))
    for listed, usual in map(by_leaf, probabilities.T):
        shares = [(at, number(share)) for at, share in listed]
        columns.append(double(case(shares, number(usual), leaf.copy())))
    return columns


def _best(merits: Sequence[Sql], labels: Sequence[Sql], greatest: str | None) -> Sql:
    """The first of the labels with the greatest merit."""
    if greatest is None:
        wins = (
            chain(
                exp.And, [exp.GTE(this=own.copy(), expression=m.copy()) for m in merits[at + 1 :]]
            )
            for at, own in enumerate(merits[:-1])
        )
        return case(zip(wins, labels, strict=False), labels[-1])
    top = grouped(lambda group: call(greatest, *group), [each.copy() for each in merits])
    branches = [(merit.copy(), label) for merit, label in zip(merits, labels, strict=True)]
    return case(branches[:-1], labels[-1], top)
