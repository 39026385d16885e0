"""Rules as a Markdown table."""

import re
from collections.abc import Sequence

from ..core.model.conditions import Rule
from ..core.schema import Schema
from .rule_columns import evidence_note, rule_columns

_ENTITIES = {"<": "&lt;", "&": "&amp;", "$": "&#36;", "~": "&#126;"}


def escape(text: str) -> str:
    """`text` on one line, with nothing left that Markdown would interpret."""
    text = re.sub(r"[\\`*_\[\]|]", r"\\\g<0>", " ".join(text.splitlines()))
    return re.sub(r"<(?! )|[&$~]", lambda found: _ENTITIES[found[0]], text)


def rules_markdown(rules: Sequence[Rule], schema: Schema, summary: str) -> str:
    """The summary, then a line for each rule."""
    if not rules:
        return escape(summary) + "\n"
    columns = rule_columns(rules, schema)
    header, *rows = (map(escape, line) for line in (columns, *zip(*columns.values(), strict=True)))
    lines = [header, ["---", "---", *["--:"] * (len(columns) - 2)], *rows]
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    note = evidence_note(rules)
    return f"{escape(summary)}\n\n{table}" + f"\n{note}\n" * bool(note)
