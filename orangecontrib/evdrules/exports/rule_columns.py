"""The table of rules that Markdown and HTML both show, as plain texts."""

import math
from collections.abc import Sequence

from ..core.model.conditions import Rule
from ..core.schema import Schema
from .rule_set_text import ONLY_GIVEN_OTHERS
from .scorecard import points_text
from .wording import (
    conditions_text,
    count_text,
    interval_text,
    percent_text,
    sound_text,
)


def rule_columns(rules: Sequence[Rule], schema: Schema) -> dict[str, list[str]]:
    """Each column's cells, by its title. Columns of numbers that no rule fills are left out."""
    target = schema.target
    numbers = {
        "Probability": [percent_text(rule.probability) for rule in rules],
        "95% interval": list(map(interval_text, rules)),
        "Overall": ["" if math.isnan(r.base_rate) else percent_text(r.base_rate) for r in rules],
        "Observed": [f"{count_text(r.positives)} of {count_text(r.covered)}" for r in rules],
        "Weight": ["" if math.isnan(rule.weight) else f"{rule.weight:.2f}" for rule in rules],
        "Points": [points_text(rule.points) for rule in rules],
        "Evidence": list(map(sound_text, rules)),
        "Note": [ONLY_GIVEN_OTHERS * rule.needs_others for rule in rules],
    }
    return {
        "If": [conditions_text(rule.conditions, schema) for rule in rules],
        f"Then {target.name} is": [target.values[rule.target] for rule in rules],
    } | {title: cells for title, cells in numbers.items() if any(cells)}


def evidence_note(rules: Sequence[Rule]) -> str:
    """What the column Evidence means; empty if there is none."""
    if all(rule.sound is None for rule in rules):
        return ""
    return (
        "A sound line adds more than chance could. "
        "A supporting one helps to predict, and could be chance."
    )
