"""Rule Inspector's table: its columns, its small pictures, and its filter."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from AnyQt.QtCore import QAbstractTableModel, QModelIndex, QPointF, QRectF, Qt, QTimer
from AnyQt.QtGui import QColor, QFont, QPainter, QPalette, QPen
from AnyQt.QtWidgets import QAbstractItemView, QHeaderView, QStyledItemDelegate, QTableView

from ..exports.rule_columns import evidence_note
from ..exports.scorecard import points_text
from ..exports.wording import count_text, p_value_text, percent_text, sound_text
from ..learners.tree import ImpurityTreeModel
from .form import plain_tip
from .plots.board import GREY, ORANGE, TEAL, faded, series_colour
from .rule_reader import Reading

OUTSIDE = "⚠"
ACTUAL = "Actual\nin data"
_ROOT = QModelIndex()
_SUPPORTING = QColor(125, 125, 125)  # legible on a light and on a dark theme
_PICTURE_WIDTH = {"classes": 70, "gap": 130, "rise": 150}


@dataclass(frozen=True)
class Column:
    title: str
    tip: str
    values: Any  #: what it sorts by
    text: Callable[[Any], str] = str
    picture: str = ""


def _share(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.2f}"


def _percent(value: float) -> str:
    return "" if math.isnan(value) else percent_text(value)


def columns_of(reading: Reading, theory: bool) -> list[Column]:
    """The columns that this model and data can fill: an analyst's, or with the `theory`."""
    rules, frame = reading.model.rules, reading.frame
    columns = [
        Column("#", "The rule's place in the model.", range(1, len(rules) + 1)),
        Column("Rule", "The conditions that a row must meet.", list(frame["rule"])),
        Column("Class", "The class that the rule speaks for.", list(frame["class"])),
        Column("Rows", "The training rows that it covers.", list(frame["covered"]), count_text),
    ]
    if "points" in frame:
        columns.append(Column("Points", "What it adds to the total.", frame["points"], points_text))
    columns += _estimate_columns(reading) if theory else _probability_columns(reading)
    if frame["lift"].notna().any():
        tip = "Its probability over its class's share of all rows. Below 1, it favours its class\n"
        columns.append(Column("Lift", tip + "only given the other rules.", frame["lift"], _share))
    if frame["sound"].notna().any():
        columns.append(Column("Evidence", evidence_note(rules), list(map(sound_text, rules))))
    if theory:
        columns += _test_columns(reading)
    return columns + _data_columns(reading, _share if theory else _percent)


def _probability_columns(reading: Reading) -> list[Column]:
    stated, base = reading.frame["corrected"], reading.frame["base_rate"]
    tip = "The probability of its class that it states for new rows."
    columns = [Column("Probability", tip, stated, _percent)]
    if base.notna().any():
        tip = "From 0 to 100%: | the base rate, ● the probability, and its 95% interval."
        columns += [
            Column("Base\nrate", "Its class's share of all the training rows.", base, _percent),
            Column("Against\nbase rate", tip, stated - base, str, "rise"),
        ]
    return columns


def _estimate_columns(reading: Reading) -> list[Column]:
    rules, frame, columns = reading.model.rules, reading.frame, []
    observed = np.array([rule.observed for rule in rules])
    if "covered_at_turn" in frame:
        tip = "Those of its training rows that no earlier rule of its class covers."
        columns.append(Column("At its\nturn", tip, list(frame["covered_at_turn"]), count_text))
    stated = "Corrected" if any(rule.correction for rule in rules) else "Stated"
    gap = f"From 0 to 1: ○ observed, ● {stated.lower()}"
    gap += ", and in grey the interval on the connected data." if reading.has_classes else "."
    return [
        *columns,
        Column("Classes", "The classes of its training rows.", frame["observed"], str, "classes"),
        Column("Observed", "Its class's share in training, which flatters it.", observed, _share),
        Column(stated, "The probability that it states for new rows.", frame["corrected"], _share),
        Column("Gap", gap, observed - frame["corrected"], str, "gap"),
    ]


def _test_columns(reading: Reading) -> list[Column]:
    frame, columns = reading.frame, []
    text = lambda value: p_value_text(value).removeprefix("= ")  # noqa: E731
    if frame["conditional_p"].notna().any():
        tip = "How often chance adds this much to the lines before it, in any of its conditions."
        columns.append(Column("p-value", tip, frame["conditional_p"], text))
    elif frame["p_value"].notna().any():
        tip = "How often the whole search finds something this strong in shuffled classes."
        if isinstance(reading.model, ImpurityTreeModel):
            tip += "\nIt judges only the last split above the leaf; earlier ones may be stronger."
        columns.append(Column("p-value", tip, frame["p_value"], text))
    if frame["weight"].notna().any():
        tip = "What it adds to the log-odds of its class when it fires."
        columns.append(Column("Weight", tip, frame["weight"], _share))
    return columns


def _data_columns(reading: Reading, share: Callable[[float], str]) -> list[Column]:
    if (test := reading.assessed) is None:
        return []

    def interval(value: tuple[bool, float, float]) -> str:
        outside, low, high = value
        return "" if low < 0 else f"{OUTSIDE * outside} {share(low)}–{share(high)}".lstrip()

    tip = "The rows of the connected data that it covers."
    columns = [Column("Data\nrows", tip, list(test["rows"]), count_text)]
    if reading.has_classes:
        marked = list(zip(test["outside"], test["low"].fillna(-1), test["high"], strict=True))
        tip = f"Where its true share probably lies. {OUTSIDE}: it disagrees with the stated one."
        columns += [
            Column(ACTUAL, "Its class's share of those rows.", test["actual"], share),
            Column("95%\ninterval", tip, marked, interval),
        ]
    return columns


class RuleModel(QAbstractTableModel):
    """`order` holds the positions of the rules that pass the filter, as sorted."""

    RULE, CLASS = 1, 2

    def __init__(self, reading: Reading, theory: bool) -> None:
        super().__init__()
        self.reading, self.columns = reading, columns_of(reading, theory)
        self.order = list(range(len(reading.frame)))

    def arrange(self, shown: np.ndarray, column: int, descending: bool) -> None:
        values = self.columns[column].values
        known = [at for at in np.flatnonzero(shown).tolist() if values[at] == values[at]]
        unknown = sorted(set(np.flatnonzero(shown).tolist()) - set(known))
        self.beginResetModel()
        self.order = sorted(known, key=values.__getitem__, reverse=descending) + unknown
        self.endResetModel()

    def text(self, rule: int, column: int) -> str:
        own = self.columns[column]
        return "" if own.picture else own.text(own.values[rule])

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def headerData(self, section: int, orientation: Any, role: int = Qt.DisplayRole) -> Any:
        if orientation != Qt.Horizontal:
            return None
        column = self.columns[section]
        return {Qt.DisplayRole: column.title, Qt.ToolTipRole: column.tip}.get(role)

    def data(self, index: QModelIndex, role: int = Qt.DisplayRole) -> Any:
        at, column = self.order[index.row()], index.column()
        if role == Qt.DisplayRole:
            return self.text(at, column)
        if role == Qt.TextAlignmentRole and not isinstance(self.columns[column].values[at], str):
            return int(Qt.AlignRight | Qt.AlignVCenter)
        if role == Qt.ForegroundRole and self.reading.model.rules[at].sound is False:
            return _SUPPORTING
        if role == Qt.DecorationRole and column == self.CLASS:
            return series_colour(self.reading.model.rules[at].target)
        if role == Qt.FontRole and column > self.CLASS and OUTSIDE in self.text(at, column):
            font = QFont()
            font.setBold(True)
            return font
        if role == Qt.ToolTipRole and self.columns[column].picture == "classes":
            model = self.reading.model
            counts = zip(model.domain.class_var.values, model.rules[at].counts, strict=True)
            return plain_tip("\n".join(f"{name}: {count_text(n)}" for name, n in counts if n))
        if role == Qt.ToolTipRole and column in (self.RULE, self.CLASS):
            return plain_tip(self.text(at, column))
        return None


class _Pictures(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: Any, index: QModelIndex) -> None:
        super().paint(painter, option, index)
        model = index.model()
        if picture := model.columns[index.column()].picture:
            area = QRectF(option.rect).adjusted(8, 0, -8, 0)
            painter.save()
            painter.setRenderHint(QPainter.Antialiasing)
            painter.setPen(Qt.NoPen)
            painter.translate(area.left(), area.center().y())
            # On the table's own colour, so that a selected row's picture stays legible.
            painter.setBrush(option.palette.color(QPalette.Base))
            painter.drawRoundedRect(QRectF(-6, -8, area.width() + 12, 16), 3, 3)
            draw = {"classes": _draw_classes, "gap": _draw_gap, "rise": _draw_rise}[picture]
            draw(painter, area.width(), model.reading, model.order[index.row()])
            painter.restore()


def _draw_classes(painter: QPainter, width: float, reading: Reading, at: int) -> None:
    rule, left = reading.model.rules[at], 0.0
    for target in sorted(np.flatnonzero(rule.counts), key=lambda each: each != rule.target):
        share = width * rule.counts[target] / rule.covered
        painter.fillRect(QRectF(left, -5, share, 10), series_colour(target))
        left += share


def _draw_gap(painter: QPainter, width: float, reading: Reading, at: int) -> None:
    rule, test = reading.model.rules[at], reading.assessed
    observed, stated = QPointF(width * rule.observed, 0), QPointF(width * rule.probability, 0)
    painter.fillRect(QRectF(0, -0.5, width, 1), faded(GREY, 0.6))
    if test is not None and not math.isnan(low := test["low"][at]):
        interval = QRectF(width * low, -6, width * (test["high"][at] - low), 12)
        painter.fillRect(interval, faded(GREY, 0.4))
    background = painter.brush()
    painter.setPen(QPen(faded(ORANGE, 1), 2))
    painter.drawLine(observed, stated)
    painter.setBrush(background)
    painter.drawEllipse(observed, 3.5, 3.5)
    painter.setPen(Qt.NoPen)
    painter.setBrush(faded(TEAL, 1))
    painter.drawEllipse(stated, 4, 4)


def _draw_rise(painter: QPainter, width: float, reading: Reading, at: int) -> None:
    rule = reading.model.rules[at]
    painter.fillRect(QRectF(0, -0.5, width, 1), faded(GREY, 0.6))
    if not math.isnan(low := rule.corrected_low):
        interval = QRectF(width * low, -3, width * (rule.corrected_high - low), 6)
        painter.fillRect(interval, series_colour(rule.target, 0.4))
    painter.fillRect(QRectF(width * rule.base_rate - 1, -7, 2, 14), faded(GREY, 1))
    painter.setBrush(series_colour(rule.target))
    painter.drawEllipse(QPointF(width * rule.probability, 0), 4, 4)


class RuleTable(QTableView):
    """The rule's column takes the spare width, and rows grow as it wraps."""

    def __init__(self) -> None:
        super().__init__(
            selectionBehavior=QAbstractItemView.SelectRows,
            selectionMode=QAbstractItemView.ExtendedSelection,
            verticalScrollMode=QAbstractItemView.ScrollPerPixel,
            horizontalScrollMode=QAbstractItemView.ScrollPerPixel,
            tabKeyNavigation=False,
        )
        self.setItemDelegate(_Pictures(self))
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setSectionsClickable(True)
        header.setSortIndicatorShown(True)
        header.setSectionResizeMode(QHeaderView.Fixed)
        self._timer = QTimer(self, singleShot=True, interval=30, timeout=self.fit)

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self._timer.start()

    def fit(self) -> None:
        """Measured here, as Qt's own way asks the model about every cell."""
        model, metrics = self.model(), self.fontMetrics()
        if model is None:
            return
        widths = []
        for index, column in enumerate(model.columns):
            texts = {model.text(at, index) for at in model.order if index != model.RULE}
            cells = max(map(metrics.horizontalAdvance, texts), default=0) * 1.1 + 12
            title = max(map(metrics.horizontalAdvance, column.title.split("\n"))) + 24
            cells = min(cells + 22, 190) if index == model.CLASS else cells
            widths.append(int(max(title, cells, _PICTURE_WIDTH.get(column.picture, 0))))
        widths[model.RULE] = max(self.viewport().width() - sum(widths) + widths[model.RULE], 240)
        for index, width in enumerate(widths):
            self.setColumnWidth(index, width)
        room = 0, 0, widths[model.RULE] - 14, 0, int(Qt.TextWordWrap)
        for row, at in enumerate(model.order):
            height = metrics.boundingRect(*room, model.text(at, model.RULE)).height()
            self.setRowHeight(row, height + 8)
