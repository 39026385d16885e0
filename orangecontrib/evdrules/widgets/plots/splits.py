"""A candidate split in two pictures: gain against threshold, and the impurity curves."""

import html

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import QEvent, Qt
from AnyQt.QtGui import QColor, QPalette, QPen
from Orange.data import Domain

from ...core.trees.candidates import Candidate, NodeSplits
from ...core.trees.impurity import NAMES, impurity_of
from ...exports.tree_text import IMPURITY_TITLES

_COLOURS = dict(zip(NAMES, ("#2A9D96", "#E69F00", "#CC79A7", "#56B4E9"), strict=True))


class SplitPlots(pg.GraphicsLayoutWidget):
    """Two plots side by side, in the colours of the palette."""

    def __init__(self) -> None:
        self._shown: tuple[NodeSplits, Candidate | None, str, Domain] | None = None
        super().__init__()
        self.setAntialiasing(True)
        self.setMinimumHeight(200)
        self.gain_plot, self.curve_plot = self.addPlot(0, 0), self.addPlot(0, 1)
        self.legend = self.addLabel(row=1, col=0, colspan=2)
        for plot in self.gain_plot, self.curve_plot:
            plot.setMenuEnabled(False)
            plot.setMouseEnabled(False, False)
            plot.hideButtons()
            for side in "bottom", "left":
                plot.getAxis(side).enableAutoSIPrefix(False)
        self._draw()

    def show_split(
        self, splits: NodeSplits, candidate: Candidate | None, measure: str, domain: Domain
    ) -> None:
        self._shown = splits, candidate, measure, domain
        self._draw()

    def show_nothing(self) -> None:
        self._shown = None
        self._draw()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.PaletteChange and "legend" in vars(self):
            self._draw()

    def _draw(self) -> None:
        self._ink = self.palette().color(QPalette.Text)
        self.setBackground(self.palette().color(QPalette.Base))
        for plot in self.gain_plot, self.curve_plot:
            plot.clear()
            plot.setVisible(self._shown is not None and len(self._shown[0].rows) > 0)
        self.legend.setText("")
        if self._shown is None or not len(self._shown[0].rows):
            return
        self._draw_gains(*self._shown)
        self._draw_curves(*self._shown)
        keys = [f"<b style='color: {_COLOURS[n]}'>━</b> {IMPURITY_TITLES[n]}" for n in NAMES]
        keys += ["◆ node", "● branches", "○ their average"]
        self.legend.setText(" &nbsp; ".join(keys), color=self._ink)

    def _draw_gains(
        self, splits: NodeSplits, candidate: Candidate | None, measure: str, domain: Domain
    ) -> None:
        plot = self.gain_plot
        if candidate is None:
            self._label(plot, "No feature splits these rows", "", "")
            return
        variable = domain.attributes[candidate.column]
        curve = [
            each
            for each in splits.candidates
            if (each.column, each.gap_branch) == (candidate.column, candidate.gap_branch)
            and abs(each.threshold) < 1e300  # an axis overflows beyond that
        ]
        axis = pg.DateAxisItem(utcOffset=0) if variable.is_time and curve else pg.AxisItem("bottom")
        axis.enableAutoSIPrefix(False)
        plot.setAxisItems({"bottom": axis})
        if not curve:  # there is no threshold to vary, so compare the features instead
            self._draw_bars(splits, candidate, measure, domain)
            return
        thresholds = [each.threshold for each in curve]
        for name in NAMES:
            dots = {"symbol": "o", "symbolSize": 4, "symbolPen": None} if len(curve) < 30 else {}
            gains, pen = [each.gains[name] for each in curve], _pen(name, measure)
            plot.plot(
                thresholds, gains, pen=pen, symbolBrush=pen.color(), **{"symbol": None} | dots
            )
        if candidate in curve:
            plot.addLine(x=candidate.threshold, pen=pg.mkPen(self._ink, style=Qt.DotLine))
        plot.enableAutoRange()
        self._label(plot, "Gain against the threshold", variable.name, "gain")

    def _draw_bars(
        self, splits: NodeSplits, candidate: Candidate, measure: str, domain: Domain
    ) -> None:
        best = {each.column: each for each in splits.candidates if measure in each.feature_best}
        others = [each for each in best.values() if each.column != candidate.column]
        top = [candidate, *sorted(others, key=lambda each: -each.gains[measure])[:4]]
        top.sort(key=lambda each: each.column)
        faded = QColor(_COLOURS[measure])
        faded.setAlphaF(0.4)
        brushes = [_COLOURS[measure] if each is candidate else faded for each in top]
        heights = [each.gains[measure] for each in top]
        bars = {"height": heights, "width": 0.6, "brushes": brushes, "pen": pg.mkPen(None)}
        self.gain_plot.addItem(pg.BarGraphItem(x=np.arange(len(top)), **bars))
        names = [domain.attributes[each.column].name for each in top]
        elided = [self.fontMetrics().elidedText(name, Qt.ElideRight, 80) for name in names]
        self.gain_plot.getAxis("bottom").setTicks([list(enumerate(elided))])
        self.gain_plot.setRange(xRange=(-0.6, len(top) - 0.4), yRange=(0, max(heights) or 1))
        self._label(self.gain_plot, "This split beside the best of other features", "", "gain")

    def _draw_curves(
        self, splits: NodeSplits, candidate: Candidate | None, measure: str, domain: Domain
    ) -> None:
        plot, present = self.curve_plot, np.flatnonzero(splits.counts)
        measure = "entropy" if measure == "gain-ratio" else measure
        target = present[-1] if len(present) <= 2 else splits.counts.argmax()

        def height(share: np.ndarray, name: str = measure) -> np.ndarray:
            return impurity_of(np.column_stack([share, 1 - share]), name)

        def points(x: np.ndarray, y: np.ndarray, **style: object) -> None:
            plot.addItem(pg.ScatterPlotItem(x, y, **{"pen": self._ink, "size": 10} | style))

        grid = np.linspace(0, 1, 201)
        for name in NAMES[:3]:
            plot.plot(grid, height(grid, name), pen=_pen(name, measure))
        parent = splits.counts[[target]] / splits.counts.sum()
        if candidate is not None:
            sizes = candidate.counts.sum(axis=1)
            shares = candidate.counts[:, target] / sizes
            average = np.array([np.average(height(shares), weights=sizes)])
            spokes = np.unique(shares)[:50]
            ends = [
                np.insert(a, range(len(a)), b)
                for a, b in ((spokes, parent), (height(spokes), average))
            ]
            plot.plot(*ends, connect="pairs", pen=pg.mkPen(self._ink, style=Qt.DotLine))
            plot.plot(
                parent.repeat(2), [*average, *height(parent)], pen=pg.mkPen(self._ink, width=2)
            )
            diameters = 6 + 12 * np.sqrt(sizes / sizes.sum())
            points(shares, height(shares), size=diameters, brush=_COLOURS[measure])
            points(parent, average, brush=self.palette().color(QPalette.Base), size=8)
        points(parent, height(parent), symbol="d", brush=self._ink, size=12)
        plot.setRange(xRange=(0, 1), yRange=(-0.02, 1.04))
        share = f"share of {domain.class_var.name} = {domain.class_var.values[target]}"
        title = "The gain is the drop from ◆ to ○" if candidate else "Impurity of the node"
        self._label(
            plot, title if len(present) <= 2 else "One class against the rest", share, "impurity"
        )

    def _label(self, plot: pg.PlotItem, title: str, bottom: str, left: str) -> None:
        plot.setTitle(title, color=self._ink, size=f"{self.font().pointSize()}pt")
        for side, text in ("bottom", bottom), ("left", left):
            axis = plot.getAxis(side)
            axis.setPen(self._ink)
            axis.setTextPen(self._ink)
            axis.setLabel(html.escape(text), color=self._ink.name())


def _pen(name: str, chosen: str) -> QPen:
    return pg.mkPen(_COLOURS[name], width=2.5 if name == chosen else 1)
