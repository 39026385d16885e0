"""The widget "Scorecard"."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from AnyQt.QtCore import Qt
from AnyQt.QtGui import QTextDocument
from AnyQt.QtPrintSupport import QPrintDialog, QPrinter
from AnyQt.QtWidgets import QAbstractItemView, QApplication, QFileDialog, QSplitter
from Orange.base import Model
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input, Msg, Output

from ..core.decisions.scorecard import MAX_POINTS
from ..core.notices import collect_notices
from ..core.tasks import Progress
from ..exports.html import printable
from ..exports.scorecard import points_text
from ..exports.wording import percent_text
from ..learners.decision_tables import with_columns
from ..learners.stock_rules import as_readable
from ..learners.tables import frame_table
from .background import BackgroundWidget, table_input
from .controls.form import Form, plain_label
from .views.card_view import CardView
from .views.text_table import TextModel, TextTable

CONNECT = "Connect a Model of two classes from CN2 EVD."


@dataclass(frozen=True, eq=False)
class Scoring:
    """A card, and what it says of the connected data."""

    card: Any
    data: Table | None = None
    scores: pd.DataFrame | None = None  #: each row's `total` and `risk`
    scored: Table | None = None


class OWScorecard(BackgroundWidget):
    name = "Scorecard"
    description = "Turn rules into a card of whole points that can be added up by hand."
    icon = "icons/Scorecard.svg"
    priority = 25
    keywords = "scorecard, points, scoring sheet, risk, credit, print"

    class Inputs:
        model = Input("Model", Model)
        data = Input("Data", Table)

    class Outputs:
        model = Output("Model", Model)
        scored_data = Output("Scored Data", Table, default=True)
        risk_table = Output("Risk Table", Table)

    class Error(BackgroundWidget.Error):
        not_saved = Msg("{}")

    settings_version = 1
    max_points = Setting(9)
    target_class = Setting("", schema_only=True)  # a value's name; empty for the rarer class
    ticked: list[str] = Setting([], schema_only=True)  # the items' texts

    def __init__(self) -> None:
        super().__init__()
        self.model: Model | None = None
        self.data: Table | None = None
        self.scoring: Scoring | None = None
        form = Form(self.controlArea, self, "Points", self.handleNewSignals)
        self.class_combo = gui.comboBox(None, self, None, contentsLength=12)
        self.class_combo.activated.connect(self._choose_class)
        form.add("Count towards:", self.class_combo, "More points make this class likelier.")
        tip = "The most that one item adds or takes away. Fewer points leave weak rules out."
        form.spin("max_points", "At most per item:", 1, MAX_POINTS, tip)
        self.actions_box = gui.vBox(self.controlArea, "Card")
        for title, action in (
            ("Clear ticks", self.clear_ticks),
            ("Print…", self.print_card),
            ("Save as HTML…", self.save_card),
            ("Copy as text", self.copy_to_clipboard),
        ):
            gui.button(self.actions_box, self, title, callback=action, autoDefault=False)
        gui.rubber(self.controlArea)
        self.caption = plain_label(self.mainArea)
        self.view = CardView(self._tick)
        self.rows = TextTable(self._select_row, QAbstractItemView.SingleSelection)
        splitter = QSplitter(Qt.Vertical, childrenCollapsible=False)
        splitter.addWidget(self.view)
        splitter.addWidget(self.rows)
        splitter.setSizes([450, 160])
        self.mainArea.layout().addWidget(splitter, 1)
        self.handleNewSignals()

    @Inputs.model
    def set_model(self, model: Model | None) -> None:
        self.model = model

    @Inputs.data
    @table_input
    def set_data(self, data: Table | None) -> None:
        self.data = data

    def handleNewSignals(self) -> None:
        self.cancel()
        self.clear_messages()
        if self.model is None:
            self.show_nothing(CONNECT)
        else:
            settings = self.max_points, self.target_class
            self.compute(partial(_score, self.model, self.data, *settings), self._show)

    def show_nothing(self, message: str) -> None:
        self.scoring = None
        self.caption.setText(message)
        self.class_combo.clear()
        self.view.clear()
        self.rows.hide()
        self.actions_box.setEnabled(False)
        for output in self.Outputs.model, self.Outputs.scored_data, self.Outputs.risk_table:
            output.send(None)

    def clear_ticks(self) -> None:
        self.view.tick([])
        self._tick()

    def copy_to_clipboard(self) -> None:
        if self.scoring is not None:
            QApplication.clipboard().setText(f"{self.scoring.card}\n")

    def print_card(self) -> None:
        printer = QPrinter()
        if QPrintDialog(printer, self).exec():
            self.print_on(printer)

    def print_on(self, printer: QPrinter) -> None:
        assert self.scoring is not None
        document = QTextDocument()
        document.setHtml(printable(self.scoring.card.to_html()))
        document.print(printer)

    def save_card(self) -> None:
        assert self.scoring is not None
        self.Error.not_saved.clear()
        name, _ = QFileDialog.getSaveFileName(self, "Save card", "scorecard.html", "HTML (*.html)")
        try:
            if name:
                Path(name).write_text(printable(self.scoring.card.to_html()), encoding="utf-8")
        except OSError as error:
            self.Error.not_saved(str(error))

    def send_report(self) -> None:
        if self.scoring is not None:
            self.report_raw(self.scoring.card.to_html())
            if ticked := self.view.ticked_texts():
                result = self.view.result.text()
                self.report_plain([("Ticked", "\n".join(ticked)), ("Result", result)])

    def _show(self, scoring: Scoring) -> None:
        self.scoring, card = scoring, scoring.card
        self.class_combo.clear()
        self.class_combo.addItems(card.domain.class_var.values)
        self.class_combo.setCurrentIndex(card.domain.class_var.values.index(card.points_class))
        row = ", or select a row below." if scoring.data else ". Connect Data to score its rows."
        self.caption.setText(f"{card.summary()} Tick every item that holds{row}")
        self.view.fill(card)
        self.view.tick(np.flatnonzero(card.to_frame()["rule"].isin(self.ticked)).tolist())
        self.rows.fill(_row_texts(scoring))
        self.rows.setVisible(bool(scoring.data))
        self.actions_box.setEnabled(True)
        self.Outputs.model.send(card)
        self.Outputs.scored_data.send(scoring.scored)
        self.Outputs.risk_table.send(frame_table(card.risk_table(), "Risk"))

    def _choose_class(self) -> None:
        self.target_class = self.class_combo.currentText()
        self.handleNewSignals()

    def _tick(self) -> None:
        self.ticked = self.view.ticked_texts()
        self.rows.mark([])  # the ticks are no longer that row's

    def _select_row(self) -> None:
        assert self.scoring is not None and self.scoring.data is not None
        if rows := self.rows.selected():
            with collect_notices():  # the task has shown them
                covered = self.scoring.card.coverage(self.scoring.data[rows])
            self.view.tick(np.flatnonzero(covered[0]).tolist())
            self.ticked = self.view.ticked_texts()


def _score(
    model: Model, data: Table | None, max_points: int, target_class: str, _progress: Progress
) -> Scoring:
    readable = as_readable(model)
    if readable.domain.has_continuous_class:
        name = readable.domain.class_var.name
        raise ValueError(f"A scorecard needs two classes, and '{name}' is numeric.")
    is_known = target_class in readable.domain.class_var.values
    card: Any = readable.scorecard(max_points, target_class if is_known else None)
    card.name = f"{model.name} scorecard"
    if data is None:
        return Scoring(card)
    totals, risks = card.totals(data), card.risk_table().set_index("total")["probability"]
    scores = pd.DataFrame({"total": totals, "risk": risks[totals].to_numpy()})
    return Scoring(card, data, scores, with_columns(data, scores))


def _row_texts(scoring: Scoring) -> TextModel | None:
    """Each row's result, what identifies it, and the features that the card asks for."""
    data, scores = scoring.data, scoring.scores
    if data is None or scores is None:
        return None
    features = scoring.card.domain.attributes
    asked = dict.fromkeys(features[c.column] for r in scoring.card.rules for c in r.conditions)
    shown = [*data.domain.metas, *data.domain.class_vars]
    shown += [data.domain[each.name] for each in asked if each.name in data.domain]

    def cell(row: int, column: int) -> str:
        if column >= 3:
            return str(data[row][shown[column - 3]])
        total, risk = int(scores["total"][row]), scores["risk"][row]
        return (str(row + 1), points_text(total), percent_text(risk))[column]

    titles = ["Row", "Total", "Risk", *(each.name for each in shown)]
    return TextModel(titles, len(data), cell, None)
