"""A table of plain texts whose rows can be selected."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from AnyQt.QtCore import QAbstractTableModel, QItemSelection, QItemSelectionModel, QModelIndex, Qt
from AnyQt.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from ..controls.form import plain_tip

_ROOT = QModelIndex()


class TextModel(QAbstractTableModel):
    """Cells are worded only when they are shown, so there can be millions."""

    def __init__(
        self, titles: Iterable[str], n_rows: int, cell: Callable[[int, int], str], wide: int | None
    ) -> None:
        super().__init__()
        self.titles, self.n_rows, self.cell, self.wide = list(titles), n_rows, cell, wide
        self.tips: Mapping[str, str] = {}

    def lines(self) -> list[list[str]]:
        columns = range(len(self.titles))
        return [[self.cell(row, column) for column in columns] for row in range(self.n_rows)]

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else self.n_rows

    def columnCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.titles)

    def headerData(self, section: int, orientation: Any, role: int = Qt.DisplayRole) -> Any:
        # While models are swapped, Qt still asks for the old one's sections.
        if orientation != Qt.Horizontal or section >= len(self.titles):
            return None
        title = self.titles[section]
        return {Qt.DisplayRole: title, Qt.ToolTipRole: self.tips.get(title)}.get(role)

    def data(self, index: QModelIndex, role: int = Qt.DisplayRole) -> Any:
        if role == Qt.DisplayRole:
            return self.cell(index.row(), index.column())
        if role == Qt.ToolTipRole and index.column() == self.wide:
            return plain_tip(index.data())
        if role == Qt.TextAlignmentRole and index.column() != self.wide:
            return int(Qt.AlignRight | Qt.AlignVCenter)
        return None


class TextTable(QTableView):
    """Calls `changed` when the user changes the selection, and not when `mark` does."""

    def __init__(self, changed: Callable[[], None], mode: Any) -> None:
        super().__init__(
            selectionBehavior=QAbstractItemView.SelectRows,
            selectionMode=mode,
            horizontalScrollMode=QAbstractItemView.ScrollPerPixel,
            tabKeyNavigation=False,
            wordWrap=False,
        )
        self._changed, self._marking = changed, False
        self.texts = TextModel([], 0, lambda *_: "", None)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().lineSpacing() + 8)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setMinimumSectionSize(self.fontMetrics().horizontalAdvance("0" * 4))
        self.horizontalHeader().setResizeContentsPrecision(50)

    def fill(self, texts: TextModel | None) -> None:
        """The `wide` column of `texts` takes the spare room."""
        texts = texts or TextModel([], 0, lambda *_: "", None)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.Interactive)
        self.setModel(texts)
        self.texts = texts  # the view does not keep it alive
        self.resizeColumnsToContents()
        if texts.wide is not None:
            self.horizontalHeader().setSectionResizeMode(texts.wide, QHeaderView.Stretch)
        self.selectionModel().selectionChanged.connect(self._tell)

    def wrap(self) -> None:
        """Let rows grow to show their whole text. It measures them all, so keep it for a few."""
        self.setWordWrap(True)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeToContents)

    def selected(self) -> list[int]:
        return sorted({index.row() for index in self.selectedIndexes()})

    def mark(self, rows: Iterable[int]) -> None:
        selection, last = QItemSelection(), len(self.texts.titles) - 1
        for row in rows:
            selection.select(self.texts.index(row, 0), self.texts.index(row, last))
        self._marking = True
        self.selectionModel().select(selection, QItemSelectionModel.ClearAndSelect)
        self._marking = False

    def _tell(self) -> None:
        if not self._marking:
            self._changed()
