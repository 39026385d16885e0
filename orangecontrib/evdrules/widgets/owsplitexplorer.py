"""The widget "Split Explorer"."""

from typing import NamedTuple

import numpy as np
from AnyQt.QtCore import QModelIndex, Qt
from AnyQt.QtWidgets import QAbstractItemView, QHeaderView, QSplitter, QTableView, QTreeView
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input, Msg, Output, OWWidget

from ..core.tasks import Progress, part
from ..core.trees.candidates import Candidate, NodeSplits
from ..exports.tree_candidates import candidates_frame, node_text
from ..exports.tree_text import IMPURITY_TITLES, choice_text, fate_text
from ..learners.tables import frame_table
from ..learners.tree import ImpurityTreeLearner, ImpurityTreeModel
from .background import BackgroundWidget
from .form import Form, plain_label
from .plots.splits import SplitPlots
from .split_views import CHOSEN, MAX_LINES, TIE, WINNER, CandidateModel, NodeModel

_MAX_COLUMN_WIDTH = 130


class Explored(NamedTuple):
    model: ImpurityTreeModel
    splits: NodeSplits
    rows: Table
    candidates: Table


class OWSplitExplorer(BackgroundWidget):
    name = "Split Explorer"
    description = "See every way to split a tree's node, worked out for each impurity."
    icon = "icons/SplitExplorer.svg"
    priority = 60
    keywords = "split explorer, tree, impurity, gini, entropy, information gain, pruning"

    class Inputs:
        tree = Input("Tree", ImpurityTreeModel)
        data = Input("Data", Table)

    class Outputs:
        node_data = Output("Node Data", Table, default=True)
        candidates = Output("Candidates", Table)

    class Information(OWWidget.Information):
        thinned = Msg("Of {:,} splits, each feature's best and an even selection are listed.")

    settings_version = 1
    measure = Setting("entropy")
    show_all = Setting(False)
    binarize = Setting(False)
    node = Setting(0, schema_only=True)
    tree_impurity = Setting("", schema_only=True)  # `measure` follows it only when it changes

    graph_name = "plots.ci"

    def __init__(self) -> None:
        super().__init__()
        self.tree: ImpurityTreeModel | None = None
        self.data: Table | None = None
        self.explored: Explored | None = None
        self.node_model: NodeModel | None = None
        self.table_model: CandidateModel | None = None

        self.node_view = QTreeView(uniformRowHeights=True, indentation=12, minimumWidth=290)
        self.node_view.setTextElideMode(Qt.ElideMiddle)  # a test ends with its value
        self.node_view.header().setStretchLastSection(False)
        gui.vBox(self.controlArea, "Tree").layout().addWidget(self.node_view)
        form = Form(self.controlArea, self, "Show", self._show_candidates)
        tip = "Picks each feature's best split, and the curve that the node is drawn on."
        self.measure_combo = form.combo("measure", "Impurity:", IMPURITY_TITLES, tip)
        tip = "List all candidates, not just each feature's best."
        form.add(None, form.check_box("show_all", "Every threshold and grouping"), tip)
        binary = gui.checkBox(None, self, "binarize", "Binary splits", callback=self._explore)
        form.add(None, binary, "For data alone. A tree brings its own kind of splits.")

        self.summary = plain_label(self.mainArea)
        self.table = QTableView(
            selectionBehavior=QAbstractItemView.SelectRows,
            selectionMode=QAbstractItemView.SingleSelection,
            verticalScrollMode=QAbstractItemView.ScrollPerPixel,
            horizontalScrollMode=QAbstractItemView.ScrollPerPixel,
            wordWrap=False,
        )
        self.table.verticalHeader().hide()
        self.table.horizontalHeader().setHighlightSections(False)
        self.table.horizontalHeader().setResizeContentsPrecision(50)
        self.plots = SplitPlots()
        splitter = QSplitter(Qt.Vertical, childrenCollapsible=False)
        splitter.addWidget(self.table)
        splitter.addWidget(self.plots)
        splitter.setSizes([330, 250])
        self.mainArea.layout().addWidget(splitter, 1)
        self.handleNewSignals()

    @Inputs.tree
    def set_tree(self, tree: ImpurityTreeModel | None) -> None:
        # A saved node belongs to the first tree that arrives.
        if self.tree is not None or (tree is not None and self.node >= tree.fitted.grown.n_nodes):
            self.node = 0
        impurity = tree and tree.fitted.settings.impurity
        if impurity in IMPURITY_TITLES and impurity != self.tree_impurity:
            self.measure = self.tree_impurity = impurity
        self.tree = tree

    @Inputs.data
    def set_data(self, data: Table | None) -> None:
        self.data = data

    def handleNewSignals(self) -> None:
        self.controls.binarize.setVisible(self.tree is None)
        self._show_tree(self.tree)
        self._explore()

    def _show_explored(self, explored: Explored) -> None:
        self.explored = explored
        if self.tree is None:
            self._show_tree(explored.model)
        splits, fitted, schema = explored.splits, explored.model.fitted, explored.model._schema
        lines = [node_text(splits, schema)]
        if self.tree is not None:
            is_split = fitted.grown.column[self.node] >= 0
            chosen = f"{CHOSEN} {choice_text(fitted, self.node, schema)}" if is_split else ""
            lines.append(f"{chosen} {fate_text(fitted, self.node)}".strip())
        lines[0] += f"  {WINNER} highest gain, {TIE} tied." * bool(splits.candidates)
        self.summary.setText("\n".join(lines))
        self.Information.thinned(splits.n_candidates, shown=splits.is_thinned)
        self._show_candidates()
        self.Outputs.node_data.send(explored.rows or None)
        self.Outputs.candidates.send(explored.candidates or None)

    def send_report(self) -> None:
        if self.table_model is None or self.node_model is None:
            return
        model, node = self.table_model, self.node_model.text(self.node if self.tree else 0)
        self.report_plain([("Node", node), ("Rows", self.summary.text())])
        columns = range(model.columnCount())
        header = [model.headerData(column, Qt.Horizontal) for column in columns]
        rows = ([model.text(each, c, MAX_LINES) for c in columns] for each in model.candidates)
        self.report_rows(header, rows, len(model.candidates))
        self.report_plot()

    def _show_tree(self, model: ImpurityTreeModel | None) -> None:
        nodes = None if model is None else NodeModel(model.fitted, model._schema)
        self.node_view.setModel(nodes)
        self.node_model = nodes  # the view does not keep it alive
        if nodes is None or model is None:
            return
        header = self.node_view.header()
        header.setSectionResizeMode(0, QHeaderView.Stretch)
        for node in np.flatnonzero(model.fitted.remains)[:100].tolist():  # and so, the first cuts
            self.node_view.expand(nodes.index_of(node))
        header.resizeSection(1, min(self.node_view.sizeHintForColumn(1) + 12, 100))
        self.node_view.setCurrentIndex(nodes.index_of(self.node if self.tree else 0))
        self.node_view.selectionModel().currentRowChanged.connect(self._choose_node)

    def _choose_node(self, index: QModelIndex) -> None:
        self.node = index.internalId()
        self._explore()

    def _explore(self) -> None:
        self.cancel()
        self.clear_messages()
        tree, binarize, node = self.tree, self.binarize, self.node if self.tree else 0
        data = tree.training_rows if tree is not None and self.data is None else self.data
        if not data:
            self.show_nothing(
                "Connect Data: a saved tree has no rows." if tree else "Connect Data."
            )
            return
        self.explored = None
        self._show_candidates()
        self.summary.setText("Working…")

        def work(progress: Progress) -> Explored:
            root = ImpurityTreeLearner(binarize=binarize, max_depth=0, pruning=None)
            model = tree or root(data, part(progress, 0, 0.2))
            splits = model.explore(data, node, part(progress, 0.2, 1))
            candidates = frame_table(candidates_frame(splits, model._schema), "Candidates")
            return Explored(model, splits, data[splits.rows], candidates)

        self.compute(work, self._show_explored)

    def show_nothing(self, message: str) -> None:
        self.explored = None
        self.summary.setText(message)
        self._show_candidates()
        self.Outputs.node_data.send(None)
        self.Outputs.candidates.send(None)

    def _show_candidates(self) -> None:
        before = self._selected()
        self.table.setModel(None)
        self.table_model = None
        if self.explored is not None:
            splits = self.explored.splits
            listed = splits.candidates if self.show_all else splits.shortlist(self.measure)
            self.table_model = CandidateModel(splits, listed, self.explored.model._schema)
            self.table.setModel(self.table_model)
            self._fit_table(listed)
            wanted = [before, *(c for c in listed if c.is_chosen), *splits.winners[self.measure]]
            row = next((listed.index(each) for each in wanted if each in listed), 0)
            self.table.setCurrentIndex(self.table_model.index(row, 0))
            self.table.scrollTo(self.table.currentIndex(), QAbstractItemView.PositionAtCenter)
            self.table.selectionModel().currentRowChanged.connect(self._show_plots)
        self._show_plots()

    def _fit_table(self, listed: list[Candidate]) -> None:
        header, line = self.table.horizontalHeader(), self.table.fontMetrics().lineSpacing()
        self.table.resizeColumnsToContents()
        for column in range(header.count()):
            widest = _MAX_COLUMN_WIDTH * (2 if column == CandidateModel.COUNTS else 1)
            header.resizeSection(column, min(header.sectionSize(column), widest))
        self.table.verticalHeader().setDefaultSectionSize(2 * line + 6)
        for row, candidate in enumerate(listed):
            if len(candidate.counts) > 2:
                self.table.setRowHeight(row, min(len(candidate.counts), MAX_LINES) * line + 6)

    def _selected(self) -> Candidate | None:
        row = self.table.currentIndex().row()
        return None if self.table_model is None or row < 0 else self.table_model.candidates[row]

    def _show_plots(self) -> None:
        if self.explored is None:
            self.plots.say("")
        else:
            schema = self.explored.model._schema
            self.plots.show_split(self.explored.splits, self._selected(), self.measure, schema)
