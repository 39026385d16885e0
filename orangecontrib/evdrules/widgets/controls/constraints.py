"""The choice of monotone and ordered features."""

from functools import partial
from typing import Any

from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QHeaderView,
    QPushButton,
    QStyledItemDelegate,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)
from Orange.data import Domain, Table

from .form import Form, plain_label, plain_tip

_NAME, _ORDERED, _RISING = range(3)
_FREE = "(free)"


class ConstraintsButton(QPushButton):
    """Bound to a widget's settings `monotone` and `ordered`, which hold names."""

    def __init__(self, form: Form) -> None:
        super().__init__(autoDefault=False)
        self._widget, self._changed, self._domain = form.widget, form.changed, Domain([])
        tip = "Forbid “more debt, less risk”, or test categories by their order."
        form.add("Constraints:", self, tip, "monotone", "ordered")
        self.clicked.connect(self.edit)
        self.offer(None)
        for name in "monotone", "ordered":
            self._widget.connect_control(name, lambda _: self.offer(self._widget.data))

    def offer(self, data: Table | None) -> None:
        """A feature that the table lacks stays chosen, and the fit says so."""
        self._domain = Domain([]) if data is None else data.domain
        count = len({*self._widget.monotone, *self._widget.ordered})
        self.setText(f"On {count} feature{'s' * (count > 1)}…" if count else "None…")

    def edit(self) -> "ConstraintsDialog":
        widget = self._widget
        dialog = ConstraintsDialog(widget, self._domain, widget.monotone, widget.ordered)
        dialog.accepted.connect(partial(self._take, dialog))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()
        return dialog

    def arguments(self) -> dict[str, Any]:
        widget = self._widget
        return {"monotone": dict(widget.monotone) or None, "ordered": list(widget.ordered) or None}

    def report_items(self) -> list[tuple[str, Any]]:
        pairs = (f"{name}: {rising}" for name, rising in self._widget.monotone.items())
        items = {"Monotone": "; ".join(pairs), "Ordered": "; ".join(self._widget.ordered)}
        return [(title, text) for title, text in items.items() if text]

    def _take(self, dialog: "ConstraintsDialog") -> None:
        self._widget.monotone, self._widget.ordered = dialog.chosen()
        self._changed()


class ConstraintsDialog(QDialog):
    """A line for each feature."""

    def __init__(
        self, parent: QWidget, domain: Domain, monotone: dict[str, str], ordered: list[str]
    ) -> None:
        super().__init__(parent, windowTitle="Constraints")
        layout, self._domain = QVBoxLayout(self), domain
        self.setLayout(layout)
        has_classes = domain.has_discrete_class
        plain_label(self).setText(
            "A larger value can be made never to lower one class's probability, or to move a "
            "numeric target only up or down. Categories have a size only if they are ordered, "
            "and Edit Domain changes their order."
            if domain.attributes
            else "Connect Data to choose among its features."
        )
        names = list(dict.fromkeys([*(v.name for v in domain.attributes), *monotone, *ordered]))
        table = self.table = QTableWidget(len(names), 3, editTriggers=QTableWidget.AllEditTriggers)
        table.setHorizontalHeaderLabels(["Feature", "Ordered", "Larger values favour"])
        table.horizontalHeader().setSectionResizeMode(QHeaderView.Stretch)
        table.verticalHeader().hide()
        choices = domain.class_var.values if has_classes else ("up", "down")
        table.setItemDelegateForColumn(_RISING, _Choices(table, [_FREE, *choices]))
        for row, name in enumerate(names):
            items = (
                QTableWidgetItem(name),
                QTableWidgetItem(),
                QTableWidgetItem(monotone.get(name, _FREE)),
            )
            items[_NAME].setFlags(Qt.ItemIsEnabled)
            items[_ORDERED].setFlags(Qt.NoItemFlags)
            if values := self._values(name):
                items[_ORDERED].setText(" < ".join(values[:20]))
                items[_ORDERED].setToolTip(plain_tip(items[_ORDERED].text()))
            if values or name in ordered:
                items[_ORDERED].setFlags(Qt.ItemIsEnabled | Qt.ItemIsUserCheckable)
                items[_ORDERED].setCheckState(Qt.Checked if name in ordered else Qt.Unchecked)
            for column, item in enumerate(items):
                table.setItem(row, column, item)
        table.itemChanged.connect(self._keep_consistent)
        buttons = QDialogButtonBox(QDialogButtonBox.Ok | QDialogButtonBox.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout.addWidget(table)
        layout.addWidget(buttons)
        self.resize(620, 440)

    def chosen(self) -> tuple[dict[str, str], list[str]]:
        """The arguments `monotone` and `ordered`."""
        item = self.table.item
        rows = {item(row, _NAME).text(): row for row in range(self.table.rowCount())}
        rising = {name: item(row, _RISING).text() for name, row in rows.items()}
        ordered = [n for n, row in rows.items() if item(row, _ORDERED).checkState() == Qt.Checked]
        return {name: text for name, text in rising.items() if text != _FREE}, ordered

    def _values(self, name: str) -> tuple[str, ...]:
        return getattr(self._domain[name], "values", ()) if name in self._domain else ()

    def _keep_consistent(self, item: QTableWidgetItem) -> None:
        """A direction needs an order."""
        name, ordered, rising = (self.table.item(item.row(), column) for column in range(3))
        if item is rising and rising.text() != _FREE and self._values(name.text()):
            ordered.setCheckState(Qt.Checked)
        elif item is ordered and ordered.checkState() != Qt.Checked:
            rising.setText(_FREE)


class _Choices(QStyledItemDelegate):
    """One combo box at a time, since a table may have thousands of features."""

    def __init__(self, parent: QWidget, choices: list[str]) -> None:
        super().__init__(parent)
        self._choices = choices

    def createEditor(self, parent: QWidget, _option: Any, _index: Any) -> QWidget:
        combo = QComboBox(parent)
        combo.addItems(self._choices)
        combo.activated.connect(lambda: self.commitData.emit(combo))
        return combo
