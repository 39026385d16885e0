"""A scorecard in words, as plain texts that print, Markdown and HTML all show."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..core.data.schema import Schema
from ..core.decisions.scorecard import risks, scale_of
from ..core.rules.record import RuleSet
from .costs import cost_lines
from .wording import class_text, conditions_text, percent_text, plural, sound_text

_STRIP = 10


class Band(NamedTuple):
    """Totals whose risks read the same."""

    totals: range
    words: str
    risk: str


def points_text(points: int | None) -> str:
    """With its sign; empty for a rule that has none."""
    return "" if points is None else f"{points:+}" if points else "0"


def card_summary(card: RuleSet, schema: Schema) -> str:
    towards = class_text(scale_of(card).target, schema)
    return f"Scorecard of {plural(len(card.rules), 'item')}. Points count towards {towards}."


def how_to_score(card: RuleSet, schema: Schema) -> str:
    how = "Add the points of every item that holds, and look up the total."
    return " ".join([how, *cost_lines(card.costs, schema)])


def item_columns(card: RuleSet, schema: Schema) -> dict[str, list[str]]:
    """Each column's cells, by its title."""
    columns = {
        "Item": [conditions_text(rule.conditions, schema) for rule in card.rules],
        "Points": [points_text(rule.points) for rule in card.rules],
    }
    evidence = list(map(sound_text, card.rules))
    return columns | ({"Evidence": evidence} if any(evidence) else {})


def risk_bands(span: np.ndarray, probabilities: np.ndarray) -> list[Band]:
    """From the two columns of the risk table."""
    bands = []
    pairs = zip(span.tolist(), probabilities.tolist(), strict=True)
    for risk, group in groupby(pairs, lambda pair: percent_text(pair[1])):
        own = [total for total, _ in group]
        words = " to ".join(map(points_text, sorted({own[0], own[-1]})))
        bands.append(Band(range(own[0], own[-1] + 1), words, risk))
    return bands


def risk_strips(card: RuleSet) -> list[tuple[list[str], list[str]]]:
    """The bands in strips that fit a page: each a line of totals over a line of risks."""
    bands = risk_bands(*risks(card))
    strips = (bands[start : start + _STRIP] for start in range(0, len(bands), _STRIP))
    return [
        (["Total", *(b.words for b in own)], ["Risk", *(b.risk for b in own)]) for own in strips
    ]


def card_text(card: RuleSet, schema: Schema) -> str:
    """The items, then the risk of each total."""
    lines = [card_summary(card, schema), how_to_score(card, schema)]
    for rule in card.rules:
        tier = "  (supporting)" * (rule.sound is False)
        lines.append(
            f"{points_text(rule.points):>5}  {conditions_text(rule.conditions, schema)}{tier}"
        )
    for strip in risk_strips(card):
        widths = [max(5, *map(len, cells)) for cells in zip(*strip, strict=True)]
        lines += ["", *("  ".join(map(str.rjust, line, widths)) for line in strip)]
    return "\n".join(lines)
