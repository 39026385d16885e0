"""Models as HTML, for notebooks. Every name and value is escaped."""

from collections.abc import Sequence
from html import escape

from ..core.data.schema import Schema
from ..core.model.conditions import Rule
from ..core.rules.record import RuleSet
from ..core.trees.record import FittedTree
from .rule_columns import evidence_note, rule_columns
from .scorecard import card_summary, how_to_score, item_columns, risk_strips
from .tree_text import closing_lines, leaf_text, marked_texts

MAX_LINES = 300
_LEFT = ' style="text-align: left; white-space: pre-wrap"'


def rules_html(rules: Sequence[Rule], schema: Schema, summary: str, ending: str = "") -> str:
    """The summary, a table of the rules, and what is said after them."""
    columns = rule_columns(rules[:MAX_LINES], schema)
    lines = zip(*columns.values(), strict=True)
    rows = [_row("td", [_text(cell) for cell in line]) for line in lines]
    return _page(summary, list(columns), rows, len(rules), ending)


def table_html(summary: str, titles: list[str], lines: Sequence[Sequence[str]], ending: str) -> str:
    """The summary, a table of plain texts, and what is said after it."""
    rows = [_row("td", list(map(_text, line))) for line in lines]
    return _page(summary, titles, rows, 0, ending)


def card_html(card: RuleSet, schema: Schema) -> str:
    """A scorecard: all its items, then the risk of each total."""
    columns = item_columns(card, schema)
    rows = [_row("td", list(map(_text, line))) for line in zip(*columns.values(), strict=True)]
    ending = f"{evidence_note(card.rules)}\n{how_to_score(card, schema)}"
    strips = (
        _row(tag, list(map(_text, line)), left=1)
        for strip in risk_strips(card)
        for tag, line in zip(("th", "td"), strip, strict=True)
    )
    items = _page(card_summary(card, schema), list(columns), rows, 0, ending)
    return f"<div>{items}<table>{''.join(strips)}</table></div>"


def printable(body: str) -> str:
    """A whole page around one of these tables, with lines to guide the eye."""
    style = (
        "body { font-family: sans-serif } table { border-collapse: collapse } "
        "td, th { border: 1px solid #999; padding: 2px 8px; text-align: right }"
    )
    head = f'<head><meta charset="utf-8"><style>{style}</style></head>'
    return f"<!DOCTYPE html><html>{head}<body>{body}</body></html>"


def tree_html(fitted: FittedTree, schema: Schema, summary: str, ending: str = "") -> str:
    """A table with a line for each node, drawn as a tree."""
    tree, texts = fitted.tree, marked_texts(fitted, schema)
    parents, last_children = tree.parents(), tree.first_children() + tree.n_children - 1
    trunks, rows = {0: ""}, []
    for node in tree.preorder()[:MAX_LINES].tolist():
        lines = ""
        if node:
            is_last, trunk = node == last_children[parents[node]], trunks[parents[node]]
            lines = trunk + ("└─ " if is_last else "├─ ")
            trunks[node] = trunk + ("   " if is_last else "│  ")
        drawn = f'<span style="font-family: monospace; white-space: pre">{lines}</span>'
        says = leaf_text(fitted, node, schema) if tree.column[node] < 0 else ""
        rows.append(_row("td", [drawn + _text(texts[node]), _text(says)]))
    ending = "\n".join([*closing_lines(fitted, schema), ending])
    return _page(summary, ["Node", "Prediction"], rows, tree.n_nodes, ending)


def _text(text: str) -> str:
    """Notebooks read what stands between dollar signs as mathematics."""
    return escape(text).replace("$", "<span>$</span>")


def _row(tag: str, cells: Sequence[str], left: int = 2) -> str:
    tagged = (f"<{tag}{_LEFT * (at < left)}>{cell}</{tag}>" for at, cell in enumerate(cells))
    return f"<tr>{''.join(tagged)}</tr>"


def _page(summary: str, titles: list[str], rows: list[str], count: int, ending: str) -> str:
    header = _row("th", list(map(_text, titles)))
    table = f"<table><thead>{header}</thead><tbody>{''.join(rows)}</tbody></table>"
    cut = f"The first {MAX_LINES} of {count:,} lines." * (count > MAX_LINES)
    notes = "".join(f"<p>{_text(text)}</p>" for text in (cut, *ending.splitlines()) if text)
    return f"<div><p><b>{_text(summary)}</b></p>{table if rows else ''}{notes}</div>"
