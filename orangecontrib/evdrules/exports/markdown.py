"""Rules as a Markdown table."""

import math
import re
from collections.abc import Sequence

from Orange.data import Domain

from ..core.conditions import Rule
from .wording import conditions_text, count_text, p_value_text

_ENTITIES = {"<": "&lt;", "&": "&amp;", "$": "&#36;", "~": "&#126;"}


def escape(text: str) -> str:
    """`text` on one line, with nothing left that Markdown would interpret."""
    text = re.sub(r"[\\`*_\[\]|]", r"\\\g<0>", " ".join(text.splitlines()))
    return re.sub(r"<(?! )|[&$~]", lambda found: _ENTITIES[found[0]], text)


def rules_markdown(rules: Sequence[Rule], domain: Domain, summary: str) -> str:
    """The summary, then a line for each rule. Columns that no rule fills are left out."""
    target = domain.class_var
    columns = {
        "If": [escape(conditions_text(rule.conditions, domain)) for rule in rules],
        f"Then {escape(target.name)} is": [escape(target.values[rule.target]) for rule in rules],
        "Probability": [f"{rule.probability:.2f}" for rule in rules],
        "Observed": [f"{count_text(r.positives)} of {count_text(r.covered)}" for r in rules],
        "p-value": [p_value_text(rule.p_value).removeprefix("= ") for rule in rules],
        "Weight": ["" if math.isnan(rule.weight) else f"{rule.weight:.2f}" for rule in rules],
    }
    if not rules:
        return escape(summary) + "\n"
    shown = {title: cells for title, cells in columns.items() if any(cells)}
    alignment = ["---", "---", *["--:"] * (len(shown) - 2)]
    lines = [list(shown), alignment, *zip(*shown.values(), strict=True)]
    return escape(summary) + "\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)
