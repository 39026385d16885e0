"""A scorecard on screen: items to tick, the total, and the risk of each total."""

from collections.abc import Callable, Sequence
from typing import Any

from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import (
    QAbstractItemView,
    QGridLayout,
    QHeaderView,
    QLabel,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from ...exports.rule_columns import evidence_note
from ...exports.scorecard import points_text, risk_bands
from ...exports.wording import sound_text
from ..controls.form import plain_tip
from .text_table import TextModel, TextTable


class CardView(QWidget):
    """Calls `changed` when the user ticks or unticks an item."""

    def __init__(self, changed: Callable[[], None]) -> None:
        super().__init__()
        self._changed = changed
        self._card: Any = None
        self.items = QTreeWidget(rootIsDecorated=False, alternatingRowColors=True)
        self.items.setSelectionMode(QAbstractItemView.NoSelection)
        self.items.setStyleSheet("QTreeView::item { padding: 2px 6px }")
        self.items.setHeaderLabels(["Points", "Item", "Evidence"])
        self.items.header().setStretchLastSection(False)
        self.items.header().setSectionResizeMode(QHeaderView.ResizeToContents)
        self.items.header().setSectionResizeMode(1, QHeaderView.Stretch)
        self.items.itemChanged.connect(self._tell)
        self.risks = TextTable(lambda: None, QAbstractItemView.NoSelection)
        self.risks.setFixedWidth(200)
        self.result = QLabel(textFormat=Qt.PlainText, wordWrap=True)
        font = self.result.font()
        font.setBold(True)
        font.setPointSizeF(font.pointSizeF() * 1.4)
        self.result.setFont(font)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.result, 0, 0, 1, 2)
        layout.addWidget(self.items, 1, 0)
        layout.addWidget(self.risks, 1, 1)

    def clear(self) -> None:
        self._card = None
        self.items.clear()
        self.risks.fill(None)
        self.result.clear()

    def fill(self, card: Any) -> None:
        self.clear()
        self._card, self._texts = card, list(card.to_frame()["rule"])
        self.items.headerItem().setToolTip(2, evidence_note(card.rules))
        self.items.setColumnHidden(2, not evidence_note(card.rules))
        for rule, text in zip(card.rules, self._texts, strict=True):
            item = QTreeWidgetItem([points_text(rule.points), text, sound_text(rule)])
            item.setCheckState(0, Qt.Unchecked)
            item.setToolTip(1, plain_tip(text))
            item.setTextAlignment(0, Qt.AlignCenter)
            self.items.addTopLevelItem(item)
        table = card.risk_table()
        self._bands = risk_bands(table["total"].to_numpy(), table["probability"].to_numpy())
        lines = [(band.words, band.risk) for band in self._bands]
        self.risks.fill(TextModel(["Total", "Risk"], len(lines), lambda r, c: lines[r][c], None))
        self.risks.horizontalHeader().setSectionResizeMode(QHeaderView.Stretch)

    def ticked_texts(self) -> list[str]:
        return [self._texts[at] for at in self.ticked()]

    def ticked(self) -> list[int]:
        items = map(self.items.topLevelItem, range(self.items.topLevelItemCount()))
        return [at for at, item in enumerate(items) if item.checkState(0) == Qt.Checked]

    def tick(self, indices: Sequence[int]) -> None:
        self.items.blockSignals(True)
        for at in range(self.items.topLevelItemCount()):
            state = Qt.Checked if at in indices else Qt.Unchecked
            self.items.topLevelItem(at).setCheckState(0, state)
        self.items.blockSignals(False)
        self._add_up()

    def _tell(self) -> None:
        self._add_up()
        self._changed()

    def _add_up(self) -> None:
        card = self._card
        total = sum(card.rules[at].points for at in self.ticked())
        band = next(at for at, each in enumerate(self._bands) if total in each.totals)
        target = f"{card.domain.class_var.name} = {card.points_class}"
        self.result.setText(
            f"Total {points_text(total)}: {self._bands[band].risk} risk of {target}"
        )
        self.risks.mark([band])
        self.risks.scrollTo(self.risks.texts.index(band, 0), QAbstractItemView.PositionAtCenter)
