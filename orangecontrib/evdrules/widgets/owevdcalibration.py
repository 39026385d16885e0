"""The widget "EVD Calibration"."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from AnyQt.QtCore import QItemSelection, QItemSelectionModel, QRectF, Qt, QTimer
from AnyQt.QtWidgets import QAbstractItemView, QListWidget
from Orange.base import Model
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input, Output

from ..exports.nulls import NullCell
from ..exports.wording import plural
from ..learners.tables import frame_table
from .form import Form, plain_label, plain_tip
from .plots.board import Board
from .plots.nulls import draw_null, draw_parameters, draw_quantiles
from .plots.reliability import draw_combined, draw_reliability, rules_within
from .rule_reader import Reading, RuleReader

NO_NULL = "This model has no null, as it was not fitted with the EVD correction."


class OWEVDCalibration(RuleReader):
    name = "EVD Calibration"
    description = "See what chance finds in your data, and whether stated probabilities hold."
    icon = "icons/EVDCalibration.svg"
    priority = 30
    keywords = "evd calibration, null, permutation, fisher-tippett, gumbel, optimism, reliability"

    class Inputs:
        model = Input("Model", Model)
        data = Input("Test Data", Table)

    class Outputs:
        selected_data = Output("Selected Data", Table, default=True)
        selected_rules = Output("Selected Rules", Table)
        null = Output("Null Parameters", Table)
        reliability = Output("Reliability", Table)

    settings_version = 1
    cell: list[str] = Setting([], schema_only=True)  # the group and label of the null in view
    target_class = Setting("", schema_only=True)  # of the whole model's plot; empty for the rarest

    graph_name = "board.ci"

    def __init__(self) -> None:
        super().__init__()
        self.cells: list[NullCell] = []
        self._shown: Reading | None = None
        self._filling = False
        self.target_combo = gui.comboBox(None, self, None, contentsLength=16)
        self.target_combo.activated.connect(self._choose_target)
        tip = "The class whose combined probability is set against the test data."
        whole = Form(self.controlArea, self, "Whole model", self._draw)
        whole.add("Class:", self.target_combo, tip)
        self.form = Form(self.controlArea, self, "Null", self._draw)
        self.class_combo, self.cell_combo = (
            gui.comboBox(None, self, None, contentsLength=16) for _ in range(2)
        )
        self.form.add("Class:", self.class_combo, "Each class has its own null.")
        self.form.add("Length:", self.cell_combo, "A longer search finds more by chance.")
        self.class_combo.activated.connect(self._choose_class)
        self.cell_combo.activated.connect(self._choose_cell)
        self.rule_list = QListWidget(selectionMode=QAbstractItemView.ExtendedSelection)
        self.rule_list.setWordWrap(True)
        self.rule_list.setAlternatingRowColors(True)
        self.rule_list.setHorizontalScrollBarPolicy(Qt.ScrollBarAlwaysOff)
        self.rule_list.itemSelectionChanged.connect(self._select_listed)
        gui.vBox(self.controlArea, "Pick a rule to see its tails").layout().addWidget(
            self.rule_list
        )
        self.caption, self.board = plain_label(self.mainArea), Board()
        self.mainArea.layout().addWidget(self.board, 1)
        self.handleNewSignals()

    @Inputs.model
    def set_model(self, model: Model | None) -> None:
        self.model = model

    @Inputs.data
    def set_data(self, data: Table | None) -> None:
        self.data = data

    def study(self, reading: Reading) -> pd.DataFrame | None:
        """The reliability of the combined probability, if the test data has classes."""
        if reading.assessed is None or not reading.model.has_classes(reading.data):
            return None
        return reading.model.reliability(reading.data, reading.class_or_rarest(self.target_class))

    def whole_outputs(self, reading: Reading) -> dict[str, Table | None]:
        frame, groups = reading.model.null_frame(), reading.findings
        return {
            "null": frame_table(frame, "Null", ("class",)) if len(frame) else None,
            "reliability": None if groups is None else frame_table(groups, "Reliability"),
        }

    def selected_outputs(
        self, reading: Reading, selected: Sequence[int], rows: np.ndarray | None
    ) -> dict[str, Table | None]:
        data = None if reading.data is None else reading.data[rows]
        rules = reading.model.to_table()[list(selected)] if selected else None
        return {"selected_data": data or None, "selected_rules": rules}

    def show_nothing(self, message: str) -> None:
        super().show_nothing(message)
        self._shown, self.cells = None, []
        self.rule_list.clear()
        self._list_cells(None)
        self.caption.clear()
        self.target_combo.clear()
        self.board.say(message)

    def show_reading(self, reading: Reading, selected: Sequence[int]) -> None:
        self._shown, self.cells = reading, reading.model.null_cells()
        values = reading.model.domain.class_var.values
        self.target_combo.clear()
        self.target_combo.addItems(values)
        self.target_combo.setCurrentIndex(values.index(reading.class_or_rarest(self.target_class)))
        self.target_combo.setEnabled(reading.findings is not None)
        self.rule_list.clear()
        for at, (rule, target) in enumerate(reading.frame[["rule", "class"]].to_numpy()):
            tier = " (supporting)" * (reading.model.rules[at].sound is False)
            self.rule_list.addItem(f"{at + 1}. {rule} → {target}{tier}")
            self.rule_list.item(at).setToolTip(plain_tip(self.rule_list.item(at).text()))
        self._mark(selected)
        saved = [cell for cell in self.cells if [cell.group, cell.label] == self.cell]
        # A tree opens at its root, and a rule set at its first rule.
        first = [cell for cell in self.cells if cell.group and 0 in cell.found]
        self._list_cells(next(iter(saved + first + self.cells), None))
        self.caption.setText(_caption(reading, bool(self.cells)))
        self._draw()

    def pick(self, area: QRectF, adds: bool) -> None:
        """Select the rules within a rectangle of the stated-against-actual plot."""
        assert self._shown is not None and self._shown.assessed is not None
        self._mark([*(self._listed() if adds else []), *rules_within(area, self._shown.assessed)])
        self._select_listed()

    def send_report(self) -> None:
        if self._shown is not None:
            picked = [("Selected", self.rule_list.item(at).text()) for at in self._listed()[:20]]
            self.report_plain([("Model", self.caption.text()), *picked])
            self.report_plot()

    def _listed(self) -> list[int]:
        return [index.row() for index in self.rule_list.selectedIndexes()]

    def _mark(self, selected: Sequence[int]) -> None:
        selection, model = QItemSelection(), self.rule_list.model()
        for at in sorted(set(selected)):
            selection.select(model.index(at, 0), model.index(at, 0))
        self._filling = True
        self.rule_list.selectionModel().select(selection, QItemSelectionModel.ClearAndSelect)
        self._filling = False

    def _select_listed(self) -> None:
        if self._filling or self.reading is None:
            return
        selected = self._listed()
        self.select(selected)
        for cell in self.cells:
            if selected and selected[-1] in cell.found:
                self._list_cells(cell)
        self._draw()

    def _list_cells(self, cell: NullCell | None) -> None:
        """Make `cell` the one in view."""
        self.in_view = cell
        self.class_combo.clear()
        self.cell_combo.clear()
        self.form.box.setEnabled(cell is not None)
        if cell is None:
            return
        self.cell = [cell.group, cell.label]
        self.class_combo.addItems(list(dict.fromkeys(each.group for each in self.cells)))
        self.class_combo.setCurrentText(cell.group)
        self.cell_combo.addItems([each.label for each in self._group()])
        self.cell_combo.setCurrentIndex(self._group().index(cell))
        self.form.show_row(self.class_combo, bool(cell.group))
        self.form.labelForField(self.cell_combo).setText("Length:" if cell.group else "Split:")

    def _group(self) -> list[NullCell]:
        return [cell for cell in self.cells if cell.group == self.class_combo.currentText()]

    def _choose_target(self) -> None:
        self.target_class = self.target_combo.currentText()
        self.handleNewSignals()

    def _choose_class(self) -> None:
        self._choose_cell(self.cell_combo.currentIndex())

    def _choose_cell(self, index: int) -> None:
        self._list_cells(self._group()[index])
        self._draw()

    def _draw(self) -> None:
        if self._shown is not None:
            self.board.draw(partial(self._lay_out, self._shown, self.in_view, self._listed()))

    def _lay_out(self, reading: Reading, cell: NullCell | None, selected: list[int]) -> None:
        board, rules = self.board, reading.model.rules
        if cell is not None:
            # A split has one chain for all its leaves, so it needs no picking.
            picked = [rules[at].correction for at in selected if at in cell.found]
            draw_null(board, cell, picked[-1] if picked else cell.chain)
            draw_quantiles(board, cell, 2, 0, 2, 1)
            draw_parameters(board, self.cells, cell, 2, 1, 2, 1)
            board.share(rows=[3, 0, 2])
        # Beside the null, one above the other; without it, side by side.
        places = [(0, 0), (0, 1)] if cell is None else [(0, 2), (2, 2)]
        if reading.findings is not None:
            target = f"{reading.model.domain.class_var.name} = {self.target_combo.currentText()}"
            draw_combined(board, reading.findings, target, places[0])
            if cell is not None:
                board.share(columns=[3, 3, 5], rows=[1, 0, 1])
        if reading.assessed is not None and reading.has_classes:
            # Drawing anew deletes the plot, so its mouse event must be over by then.
            later = lambda *area: QTimer.singleShot(0, partial(self.pick, *area))  # noqa: E731
            draw_reliability(board, rules, reading.assessed, selected, later, places[1])
        elif cell is None and reading.findings is None:
            board.add_text(NO_NULL * bool(rules), 0, 0)


def _caption(reading: Reading, has_null: bool) -> str:
    parts = [reading.model.summary().rstrip(".") + "."]
    if reading.model.rules and not has_null:
        parts.append(NO_NULL)
    if reading.assessed is not None and reading.has_classes:
        parts.append(f"Actual shares come from {reading.data_text()}.{reading.turn_text()}")
        if idle := int(reading.assessed["actual"].isna().sum()):
            parts.append(f"Left out, for covering no row there: {plural(idle, 'rule')}.")
    elif reading.model.rules:
        parts.append("Connect Test Data with the class, to set stated against actual.")
    return " ".join(parts)
