"""Qt models of a tree's nodes and of one node's candidate splits."""

from functools import cache
from typing import Any

import numpy as np
from AnyQt.QtCore import QAbstractItemModel, QAbstractTableModel, QModelIndex, Qt
from AnyQt.QtGui import QColor, QFont, QPalette
from AnyQt.QtWidgets import QApplication

from ..core.schema import Schema
from ..core.trees.candidates import Candidate, NodeSplits
from ..core.trees.record import FittedTree
from ..exports.tree_candidates import IMPURITIES, candidate_labels, counts_text
from ..exports.tree_text import UNSOUND_MARK, branch_labels, fate_text
from ..exports.wording import name_text, p_value_text
from .form import plain_tip

WINNER, TIE, CHOSEN = "★", "☆", "✓"
#: A cell lists this many branches; its tooltip, more.
MAX_LINES, _MAX_TIP_LINES = 6, 40
_ROOT = QModelIndex()


class NodeModel(QAbstractItemModel):
    """The tree as it was grown, with pruned nodes greyed. An index's id is its node."""

    def __init__(self, fitted: FittedTree, schema: Schema) -> None:
        super().__init__()
        self._fitted, self._schema, self._tree = fitted, schema, fitted.grown
        self._parents, self._first_child = self._tree.parents(), self._tree.first_children()
        self._labels = cache(lambda node: branch_labels(fitted.grown, node, schema))

    def index_of(self, node: int) -> QModelIndex:
        row = node - self._first_child[self._parents[node]] if node else 0
        return self.createIndex(int(row), 0, int(node))

    def text(self, node: int) -> str:
        if not node:
            return "All rows"
        parent = int(self._parents[node])
        name = name_text(self._schema.features[self._tree.column[parent]])
        return f"{name} {self._labels(parent)[node - self._first_child[parent]]}"

    def index(self, row: int, column: int, parent: QModelIndex = _ROOT) -> QModelIndex:
        if not self.hasIndex(row, column, parent):
            return _ROOT
        node = self._first_child[parent.internalId()] + row if parent.isValid() else 0
        return self.createIndex(row, column, int(node))

    def parent(self, index: QModelIndex) -> QModelIndex:
        node = index.internalId() if index.isValid() else 0
        return self.index_of(self._parents[node]) if node else _ROOT

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        if not parent.isValid():
            return 1
        return 0 if parent.column() else int(self._tree.n_children[parent.internalId()])

    def columnCount(self, _parent: QModelIndex = _ROOT) -> int:
        return 2

    def headerData(self, section: int, _orientation: Any, role: int = Qt.DisplayRole) -> Any:
        return ("Node", "Classes")[section] if role == Qt.DisplayRole else None

    def data(self, index: QModelIndex, role: int = Qt.DisplayRole) -> Any:
        node, fitted = index.internalId(), self._fitted
        is_unsound = node > 0 and fitted.is_sound(self._parents[node]) is False
        if role == Qt.DisplayRole and index.column():
            return counts_text(self._tree.counts[node])
        if role == Qt.DisplayRole:
            is_cut = (
                fitted.remains[node] and self._tree.column[node] >= 0 and not fitted.stays[node]
            )
            return "✂ " * bool(is_cut) + self.text(node) + f" {UNSOUND_MARK}" * is_unsound
        if role == Qt.ToolTipRole:
            lines = self.text(node), counts_text(self._tree.counts[node]), fate_text(fitted, node)
            mark = f"\n{UNSOUND_MARK} The split above helps to predict, and could be chance."
            return plain_tip("\n".join(lines).strip() + mark * is_unsound)
        if role == Qt.ForegroundRole and not fitted.remains[node]:
            colour = QApplication.palette().color(QPalette.Text)
            colour.setAlphaF(0.45)
            return colour
        return None


class CandidateModel(QAbstractTableModel):
    """A row for each candidate, and a line within it for each branch."""

    FEATURE, BRANCH, COUNTS = range(3)
    # After those come three columns for each impurity: branches, average and gain.
    RATIO, P_VALUE = 12, 13

    def __init__(self, splits: NodeSplits, candidates: list[Candidate], schema: Schema) -> None:
        super().__init__()
        self.candidates, self._splits, self._schema = candidates, splits, schema
        self._winners = {name: set(each) for name, each in splits.winners.items()}
        classes = " : ".join(schema.target.values)
        self._headers = [
            ("Feature", f"{CHOSEN} marks the split that the tree took."),
            ("Branch", "What the rows of each branch have."),
            (f"Classes\n{classes if len(classes) < 16 else ''}".strip(), classes),
        ]
        wins = f"\n{WINNER} marks the highest, and {TIE} a tie for it."
        for name in IMPURITIES:
            title = name.capitalize()
            self._headers += [
                (f"{title}\nbranch", "Each branch's impurity."),
                ("\naverage", "The branches' impurities, weighted by their sizes."),
                ("\ngain", f"The node's impurity less the average.{wins}"),
            ]
        self._headers += [
            ("Gain\nratio", f"Information gain over the entropy of the branches' sizes.{wins}"),
            ("p-value", "How often the best split of shuffled classes is as good."),
        ]

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.candidates)

    def columnCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._headers)

    def headerData(self, section: int, orientation: Any, role: int = Qt.DisplayRole) -> Any:
        if orientation == Qt.Horizontal and role in (Qt.DisplayRole, Qt.ToolTipRole):
            title, tip = self._headers[section]
            return title if role == Qt.DisplayRole else plain_tip(tip)
        return None

    def data(self, index: QModelIndex, role: int = Qt.DisplayRole) -> Any:
        candidate, column = self.candidates[index.row()], index.column()
        if role == Qt.DisplayRole:
            return self.text(candidate, column, MAX_LINES)
        if role == Qt.ToolTipRole and column <= self.COUNTS:
            return plain_tip(self.text(candidate, column, _MAX_TIP_LINES))
        if role == Qt.TextAlignmentRole and column >= self.COUNTS:
            return int(Qt.AlignRight | Qt.AlignVCenter)
        if role == Qt.BackgroundRole and column > self.COUNTS and column // 3 % 2:
            return QColor(128, 128, 128, 28)  # sets each impurity's columns apart
        if role == Qt.FontRole and self._mark(candidate, column):
            font = QFont()
            font.setBold(True)
            return font
        return None

    def text(self, candidate: Candidate, column: int, most: int) -> str:
        lines = self._lines(candidate, column)
        if len(lines) > most:
            lines[most - 1 :] = [f"… {len(lines) - most + 1:,} more"]
        return f"{self._mark(candidate, column)} {chr(10).join(lines)}".lstrip()

    def _lines(self, candidate: Candidate, column: int) -> list[str]:
        if column == self.FEATURE:
            return [self._schema.features[candidate.column].name]
        if column == self.BRANCH:
            return candidate_labels(candidate, self._schema)
        if column == self.COUNTS:
            return list(map(counts_text, candidate.counts))
        if column == self.P_VALUE:
            return [p_value_text(self._splits.p_value(candidate)).removeprefix("= ") or "–"]
        if column == self.RATIO:
            return [f"{candidate.gains['gain-ratio']:.3f}"]
        name = IMPURITIES[column // 3 - 1]
        steps = candidate.impurities[name], candidate.average(name), candidate.gains[name]
        return [f"{value:.3f}" for value in np.atleast_1d(steps[column % 3])]

    def _mark(self, candidate: Candidate, column: int) -> str:
        if column == self.FEATURE:
            return CHOSEN * candidate.is_chosen
        measure = {5: "entropy", 8: "gini", 11: "minority", self.RATIO: "gain-ratio"}.get(column)
        if measure is None or candidate not in self._winners[measure]:
            return ""
        return WINNER if len(self._winners[measure]) == 1 else TIE
