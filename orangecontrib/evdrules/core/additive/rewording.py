"""Of the ways to say the same, the one that a person would choose."""

from collections.abc import Iterator

from ..search.gate import lrs_of
from ..search.search import Found, Search
from ..search.steps import COLUMN, TEST, UNEQUAL, opposite
from .constants import WORDING
from .model import Model
from .selection import Setting


def reword(model: Model, setting: Setting, frozen: set[Found]) -> None:
    """Turn a single score's rules round, where the model then predicts alike.

    A rule should name the fewer rows, and move them the way that they differ from the others.
    """
    search, loss = setting.search, model.loss
    for rule in sorted(model.lines, key=lambda rule: -len(rule.steps)):
        if rule.given or rule.is_trend or (len(rule.steps) > 1 and lrs_of(rule, search, loss)):
            continue
        for other in _turned(rule, sum(loss.sides) - rule.target, search):
            is_plainer = other.size < rule.size and other.steps[0, TEST] != UNEQUAL
            if len(rule.steps) > 1:
                is_plainer = lrs_of(other, search, loss) > 0
            if not (is_plainer and setting.limits.admit(other)):
                continue
            rest, whole = model.score(loss.owners[0]).without(rule)
            if rest.gain(trial := rest.trial(other), other) > rest.gain(whole, rule) - WORDING:
                model.keep(rest.with_line(other, trial).settled())
                frozen.update([other] * (rule in frozen))
                break


def _turned(rule: Found, side: int, search: Search) -> Iterator[Found]:
    """The rule for the other side, with each of its conditions reversed in turn."""
    for at, step in enumerate(rule.steps):
        steps = rule.steps.copy()
        steps[at] = opposite(step)
        others = (each[COLUMN] for index, each in enumerate(steps) if index != at)
        is_allowed = search.allow_unequal or steps[at, TEST] != UNEQUAL
        if is_allowed and not any(column in search.rising for column in others):
            yield search.found(side, steps)
