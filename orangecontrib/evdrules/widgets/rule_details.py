"""What Rule Inspector says above its table, and of one rule below it."""

import html
from functools import partial

from AnyQt.QtWidgets import QSplitter, QTextBrowser

from ..core.notices import collect_notices
from ..exports.chain import chain_steps, search_text
from ..exports.readable import ReadableRules
from ..exports.rule_set_text import intercept_text, soundness_text
from ..exports.wording import plural
from ..learners.tree import ImpurityTreeModel
from .plots.board import Board
from .plots.conditions import draw_conditions
from .rule_reader import Reading
from .rule_table import OUTSIDE


class RuleDetails(QSplitter):
    """A rule's chain from counts to probability, beside what each condition contributes."""

    def __init__(self) -> None:
        super().__init__(childrenCollapsible=False)
        self.chain, self.board, self.chain_html = QTextBrowser(), Board(), ""
        self.addWidget(self.chain)
        self.addWidget(self.board)
        self.setSizes([540, 760])

    def clear(self) -> None:
        self.chain_html = ""
        self.chain.clear()
        self.board.say("")

    def fill(self, reading: Reading, at: int) -> None:
        rule = reading.model.rules[at]
        steps = chain_steps(rule, isinstance(reading.model, ImpurityTreeModel))
        cells = "".join(
            f"<tr><td>{'→ ' * bool(step)}{name}&nbsp;&nbsp;</td><td>{html.escape(value)}</td></tr>"
            for step, (name, value) in enumerate(steps)
        )
        self.chain_html = (
            f"<b>Rule {at + 1}: from counts to probability</b><table cellpadding='1'>{cells}"
            f"</table><p>{html.escape(search_text(rule))}</p>"
        )
        self.chain.setHtml(self.chain_html)
        if reading.data is None:
            self.board.say("Connect Data to see what each condition contributes.")
            return
        with collect_notices():  # the task has shown them
            frame = reading.model.leave_out(at, reading.data)
        target = f"{reading.model.domain.class_var.name} = {reading.frame['class'][at]}"
        source = "the training rows" if reading.assessed is None else "the connected data"
        self.board.draw(partial(draw_conditions, self.board, frame, target, source))


def caption_text(reading: Reading, shown: int) -> str:
    """`shown` is the number of rules that pass the filter."""
    lines = [_summary(reading, shown)]
    if isinstance(reading.model, ReadableRules):
        scores = reading.model.intercept
        lines.append(intercept_text(list(scores.index), scores.to_numpy()))
    return "\n".join(lines)


def _summary(reading: Reading, shown: int) -> str:
    text, total = reading.model.summary().rstrip(".") + ".", len(reading.frame)
    if not total:
        return text
    if not isinstance(reading.model, ImpurityTreeModel):  # whose summary has said it
        text = f"{text} {soundness_text(reading.model.rules)}".rstrip()
    if shown < total:
        text += f" The filter shows {shown:,}."
    if reading.assessed is None:
        return f"{text} All numbers come from the training rows.{reading.turn_text()}"
    text += f" From Data rows on, columns come from {reading.data_text()}; others from training."
    if reading.has_classes:
        outside = int(reading.assessed["outside"].sum())
        text += f" At odds with the data ({OUTSIDE}): {plural(outside, 'rule')}."
    return text + reading.turn_text()
