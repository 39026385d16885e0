"""The table of rules that Markdown and HTML both show, as plain texts."""

import math
from collections.abc import Sequence

from ..core.model.conditions import Rule
from ..core.schema import Schema
from .wording import conditions_text, count_text, p_value_text


def rule_columns(rules: Sequence[Rule], schema: Schema) -> dict[str, list[str]]:
    """Each column's cells, by its title. Columns of numbers that no rule fills are left out."""
    target = schema.target
    numbers = {
        "Probability": [f"{rule.probability:.2f}" for rule in rules],
        "Observed": [f"{count_text(r.positives)} of {count_text(r.covered)}" for r in rules],
        "p-value": [p_value_text(rule.p_value).removeprefix("= ") for rule in rules],
        "Weight": ["" if math.isnan(rule.weight) else f"{rule.weight:.2f}" for rule in rules],
    }
    return {
        "If": [conditions_text(rule.conditions, schema) for rule in rules],
        f"Then {target.name} is": [target.values[rule.target] for rule in rules],
    } | {title: cells for title, cells in numbers.items() if any(cells)}
