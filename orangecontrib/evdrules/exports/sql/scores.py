"""What a predictor makes of its tests: each class's odds, or the leaf that a row reaches."""

import math
from collections.abc import Sequence

import numpy as np
from sqlglot import exp

from ...core.model.rules import RulePredictor
from ...core.model.tree import TreePredictor
from .conditions import Tests
from .syntax import Sql, case, chain, double, integer, number


def class_odds(predictor: RulePredictor, tests: Tests, supporting: Sequence[bool]) -> list[Sql]:
    """Per class: a number in proportion to its probability. It needs no EXP."""
    by_weights = predictor.combine == "weights"
    start, values = predictor.start.tolist(), [term.value for term in predictor.terms]
    if by_weights:
        start, values = np.exp(predictor.start - max(start)).tolist(), list(map(math.exp, values))
    else:
        tied = _tied([*start, *values])
        start, values = [tied[each] for each in start], [tied[each] for each in values]
    branches: list[list[tuple[Sql, Sql]]] = [[] for _ in start]
    for at, (term, value) in enumerate(zip(predictor.terms, values, strict=True)):
        marked = _marked(number(value), "rule", at, supporting)
        branches[term.target].append((tests.all_of(term.conditions), marked))
    pairs = zip(map(number, start), branches, strict=True)
    if not by_weights:
        return [double(case(own, prior)) for prior, own in pairs]
    return [
        chain(exp.Mul, [double(base), *(case([rule], number(1)) for rule in own)])
        for base, own in pairs
    ]


def total(predictor: RulePredictor, tests: Tests, supporting: Sequence[bool]) -> Sql:
    """A numeric target's prediction."""
    terms = [double(number(predictor.start[0]))]
    for at, term in enumerate(predictor.terms):
        weight = _marked(
            number(term.value), "rule" if term.gap is None else "trend", at, supporting
        )
        if term.gap is None:
            terms.append(case([(tests.all_of(term.conditions), weight)], number(0)))
        else:
            terms.append(exp.Mul(this=weight, expression=tests.along(term.conditions[0], term.gap)))
    return chain(exp.Add, terms)


def leaf_number(
    tree: TreePredictor, n_values: np.ndarray, tests: Tests, supporting: Sequence[bool]
) -> Sql:
    """The leaf that a row reaches, from 1 at the left.

    Databases nest few CASEs, so a node's most nested branch goes on in the node's own CASE. The
    nesting then grows with the logarithm of the leaves, however deep the tree is.
    """
    # Per node: its CASE's branches from last to first, its ELSE, and how deeply it nests.
    parts: dict[int, tuple[list[tuple[Sql, Sql]], Sql, int]] = {
        leaf: ([], _marked(integer(at + 1), "leaf", at, supporting), 0)
        for at, leaf in enumerate(tree.leaves.tolist())
    }
    first_child = tree.first_children()
    for node in np.flatnonzero(tree.column >= 0)[::-1].tolist():
        conditions = tree.conditions(node, n_values)
        children = [parts.pop(first_child[node] + at) for at in range(len(conditions))]
        last = max(range(len(children)), key=lambda at: (children[at][2], conditions[at].missing))
        branches, otherwise, depth = children[last]
        for at, (own, own_otherwise, own_depth) in reversed(list(enumerate(children))):
            if at != last:
                branches.append((tests.test(conditions[at]), case(own[::-1], own_otherwise)))
                depth = max(depth, own_depth + 1)
        parts[node] = branches, otherwise, depth
    return case(parts[0][0][::-1], parts[0][1])


def _marked(value: Sql, noun: str, at: int, supporting: Sequence[bool]) -> Sql:
    value.add_comments([f"{noun} {at + 1}{', supporting' * supporting[at]}"])
    return value


def _tied(probabilities: Sequence[float]) -> dict[float, float]:
    """Those that differ only by rounding become equal, as they are when the model predicts."""
    tied, top = {}, math.inf
    for each in sorted(probabilities, reverse=True):
        top = tied[each] = top if each > top * (1 - 1e-12) else each
    return tied
