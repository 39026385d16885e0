"""Rules as a Markdown table."""

import re
from collections.abc import Iterable, Sequence

from ..core.data.schema import Schema
from ..core.model.conditions import Rule
from ..core.rules.record import RuleSet
from .rule_columns import evidence_note, rule_columns
from .scorecard import card_summary, how_to_score, item_columns, risk_strips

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
    table = table_markdown(list(columns), zip(*columns.values(), strict=True), left=2)
    note = evidence_note(rules)
    return f"{escape(summary)}\n\n{table}" + f"\n{note}\n" * bool(note)


def card_markdown(card: RuleSet, schema: Schema) -> str:
    """A scorecard: its items, then the risk of each total."""
    columns = item_columns(card, schema)
    parts = [
        f"{escape(card_summary(card, schema))}\n",
        table_markdown(list(columns), zip(*columns.values(), strict=True), left=1),
        f"{evidence_note(card.rules)} {escape(how_to_score(card, schema))}\n".lstrip(),
        *(table_markdown(totals, [risks], left=1) for totals, risks in risk_strips(card)),
    ]
    return "\n".join(parts)


def table_markdown(header: Sequence[str], rows: Iterable[Sequence[str]], left: int) -> str:
    """The first `left` columns are aligned to the left."""
    rule = ["---"] * left + ["--:"] * (len(header) - left)
    lines = [map(escape, header), rule, *(map(escape, row) for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
