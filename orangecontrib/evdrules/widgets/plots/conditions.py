"""What each condition of a rule contributes, shown by the rows that fail it."""

import numpy as np
import pandas as pd
import pyqtgraph as pg

from ...exports.amounts import amount_text
from ...exports.wording import percent_text, plural
from .board import GREY, TEAL, Board, faded


def draw_conditions(board: Board, frame: pd.DataFrame, target: str, source: str) -> None:
    """`frame` comes from `leave_out`, on the rows that `source` names."""
    is_share = "positives" in frame
    label = f"{'share' if is_share else 'mean'} of {target}"
    others = ", and meet the others" * (len(frame) > 2)
    plot = board.add_plot(f"Rows that fail a condition{others}: {source}", label, "", 0, 0)
    rows, actual = (
        np.append(frame[name][0], frame[f"failing_{name}"][1:]) for name in ("rows", "actual")
    )
    places, shares = -np.arange(len(frame)), np.nan_to_num(actual)
    brushes = [TEAL, *[faded(GREY, 0.6)] * (len(frame) - 1)]
    bars = {"x0": 0, "y": places, "height": 0.7, "width": shares, "brushes": brushes}
    plot.addItem(pg.BarGraphItem(**bars, pen=pg.mkPen(None)))
    plot.addLine(x=shares[0], pen=board.dotted())
    names = [board.elided(f"fail {each}", 280) for each in frame["left_out"]]
    counts = [_counts_text(*each, is_share) for each in zip(actual, rows, strict=True)]
    plot.showAxis("right")
    plot.getAxis("right").setPen(pg.mkPen(None))
    for side, texts in ("left", ["meet the rule", *names[1:]]), ("right", counts):
        axis = plot.getAxis(side)
        axis.setTicks([list(zip(places, texts, strict=True))])
        axis.setStyle(tickLength=0)
        axis.setTextPen(board.ink)
        axis.setWidth(max(map(board.fontMetrics().horizontalAdvance, texts)) + 20)
    span = 0.0, 1.0
    if is_share:
        plot.getAxis("bottom").setTicks([[(at / 4, f"{at / 4:.0%}") for at in range(5)]])
    elif shares.any():
        span = 1.05 * min(shares.min(), 0), 1.05 * max(shares.max(), 0)
    plot.setRange(xRange=span, yRange=(min(places[-1], -2) - 0.5, 0.5), padding=0)


def _counts_text(actual: float, rows: float, is_share: bool) -> str:
    if np.isnan(actual):
        return plural(int(rows), "row")
    return f"{(percent_text if is_share else amount_text)(actual)} in {plural(int(rows), 'row')}"
