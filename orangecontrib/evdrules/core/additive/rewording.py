"""Of the ways to say the same of a numeric target, the one that a person would choose."""

from collections.abc import Iterator

from ..data.targets import DOWN, UP
from ..search.search import Found, Search
from ..search.steps import COLUMN, TEST, UNEQUAL, opposite
from .squares import LeastSquares

_SAME_LOSS = 0.01


def reword(model: LeastSquares, search: Search, frozen: set[Found]) -> None:
    """Turn rules round, where the model then predicts alike.

    A rule should name the fewer rows, and move them the way that they differ from the mean.
    """
    for rule in sorted(model.rules, key=lambda rule: -len(rule.steps)):
        if rule.given or rule.is_trend:
            continue
        score = model.score(UP)
        for other in _turned(rule, search):
            is_plainer = other.size < rule.size
            if len(rule.steps) > 1:
                is_plainer = _leans_its_way(other, model) and not _leans_its_way(rule, model)
            if not is_plainer:
                continue
            rest = score.without_rule(rule)
            trial, sizes = rest.trial(other), rest.screen(other)[1:]
            if trial.loss < score.loss + _SAME_LOSS and search.is_large_enough(*sizes):
                model.keep(rest.with_rule(other, trial))
                frozen.update([other] * (rule in frozen))
                break


def _turned(rule: Found, search: Search) -> Iterator[Found]:
    """The rule in the other direction, with each of its conditions reversed in turn."""
    for at, step in enumerate(rule.steps):
        steps = rule.steps.copy()
        steps[at] = opposite(step)
        others = (each[COLUMN] for index, each in enumerate(steps) if index != at)
        is_allowed = search.allow_unequal or steps[at, TEST] != UNEQUAL
        other = search.found(UP + DOWN - rule.target, steps)
        if is_allowed and other.size and not any(column in search.rising for column in others):
            yield other


def _leans_its_way(rule: Found, model: LeastSquares) -> bool:
    return (model.sums(rule)[1] > 0) == (rule.target == UP)
