"""A kernel SVM in three pictures: the boundary, the Gram matrix and its eigenvalues."""

import numpy as np
import pyqtgraph as pg
from AnyQt.QtCore import QRectF, Qt
from contourpy import contour_generator

from ...learners.encoding import class_codes
from ...learners.svm_views import BoundaryView, GramView
from .board import RED, SYMBOLS, TEAL, Board, key, series_colour

_MARKS = "●▲■◆▼⬟⬢"  # as `SYMBOLS` draws them
_MAX_KEYS, _EIGENVALUES = 6, 30


def draw_boundary(board: Board, view: BoundaryView) -> None:
    """The board's first column, with the legend under it."""
    domain, classes = view.points.domain, class_codes(view.points).astype(int)
    title = "Decision boundary" + ", fitted anew to these points" * view.is_refitted
    axes = {
        side: pg.DateAxisItem(side, utcOffset=0)
        for side, variable in zip(("bottom", "left"), domain.attributes, strict=True)
        if variable.is_time
    }
    names = (variable.name for variable in domain.attributes)
    plot = board.add_plot(title, *names, 0, 0, 2, 1, axisItems=axes)
    colours = [series_colour(each, 0.16).getRgb() for each in range(view.margins.shape[2])]
    regions = np.array(colours, dtype=np.uint8)[view.margins.argmax(axis=2).T]
    area = QRectF(view.xs[0], view.ys[0], np.ptp(view.xs), np.ptp(view.ys))
    plot.addItem(pg.ImageItem(regions, rect=area, levels=(0, 255)))

    keys = []
    for target in np.unique(classes).tolist():
        contours = contour_generator(view.xs, view.ys, view.margins[..., target])
        colour, shape = series_colour(target), target % len(SYMBOLS)
        pens = pg.mkPen(board.ink, width=2), pg.mkPen(colour, width=1.5, style=Qt.DashLine)
        for level, pen in enumerate(pens):
            for line in contours.lines(level):
                plot.plot(np.asarray(line), pen=pen)
        dots = {"symbol": SYMBOLS[shape], "brush": colour, "pen": None, "size": 7}
        plot.addItem(pg.ScatterPlotItem(pos=view.points.X[classes == target], **dots))
        name = board.elided(domain.class_var.values[target], 8 * board.fontMetrics().height())
        keys.append(key(_MARKS[shape], colour, name))
    rings = {"brush": None, "pen": pg.mkPen(board.ink), "size": 13}
    plot.addItem(pg.ScatterPlotItem(pos=view.points.X[view.is_support], **rings))
    plot.setRange(area, padding=0)
    keys[_MAX_KEYS:] = ["…"] * (len(keys) > _MAX_KEYS)
    keys += [key(mark, board.ink, name) for mark, name in (("━", "boundary"), ("╌", "margin"))]
    board.add_text(" &nbsp; ".join([*keys, key("◯", board.ink, "support vector")]), 2, 0, lines=3)


def draw_gram(board: Board, view: GramView) -> None:
    """The board's second column, with the check's verdict under it."""
    low, high = np.quantile(view.matrix, [0.01, 0.99])  # a few huge values would hide the rest
    title = f"Gram matrix: {low:.2g} (dark) to {high:.2g}"
    plot = board.add_plot(title, "rows, sorted by class", "rows", 0, 1)
    image = pg.ImageItem(view.matrix, levels=(low, high if high > low else low + 1))
    image.setColorMap(pg.colormap.get("viridis"))
    plot.addItem(image)
    plot.invertY()
    plot.setRange(image.boundingRect(), padding=0)

    values, half = view.check.eigenvalues, _EIGENVALUES // 2
    bottom = "largest to smallest"
    if len(values) > _EIGENVALUES:
        values = np.concatenate([values[:half], [0], values[-half:]])
        bottom = f"the {half} largest … the {half} smallest"
    plot = board.add_plot("Its eigenvalues", bottom, "eigenvalue", 1, 1)
    brushes = [RED if value < -view.check.tolerance else TEAL for value in values]
    bars = {"height": values, "width": 0.8, "brushes": brushes, "pen": None}
    plot.addItem(pg.BarGraphItem(x=np.arange(len(values)), **bars))
    plot.addLine(y=0, pen=board.dotted())
    plot.getAxis("bottom").setTicks([[]])
    board.add_text(str(view.check), 2, 1, lines=3)
