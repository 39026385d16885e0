"""What each condition of a rule contributes, shown by leaving it out."""

from typing import Any

import numpy as np
import pandas as pd
import pyqtgraph as pg

from ...exports.amounts import amount_text
from ...exports.wording import count_text
from .board import GREY, TEAL, Board, faded


def draw_conditions(board: Board, frame: pd.DataFrame, target: str, source: str) -> None:
    """`frame` comes from `leave_out`, on the rows that `source` names."""
    is_share = "positives" in frame
    label = f"{'share' if is_share else 'mean'} of {target}"
    plot = board.add_plot(f"Leaving a condition out, on {source}", label, "", 0, 0)
    places, shares = -np.arange(len(frame)), frame["actual"].fillna(0).to_numpy()
    brushes = [TEAL, *[faded(GREY, 0.6)] * (len(frame) - 1)]
    bars = {"x0": 0, "y": places, "height": 0.7, "width": shares, "brushes": brushes}
    plot.addItem(pg.BarGraphItem(**bars, pen=pg.mkPen(None)))
    plot.addLine(x=shares[0], pen=board.dotted())
    names = [board.elided(f"without {each}", 280) for each in frame["left_out"]]
    counts = [_counts_text(row, is_share) for row in frame.itertuples()]
    plot.showAxis("right")
    plot.getAxis("right").setPen(pg.mkPen(None))
    for side, texts in ("left", ["the whole rule", *names[1:]]), ("right", counts):
        axis = plot.getAxis(side)
        axis.setTicks([list(zip(places, texts, strict=True))])
        axis.setStyle(tickLength=0)
        axis.setTextPen(board.ink)
        axis.setWidth(max(map(board.fontMetrics().horizontalAdvance, texts)) + 20)
    span = 0.0, 1.0
    if is_share:
        plot.getAxis("bottom").setTicks([[(at / 4, f"{at / 4:g}") for at in range(5)]])
    elif shares.any():
        span = 1.05 * min(shares.min(), 0), 1.05 * max(shares.max(), 0)
    plot.setRange(xRange=span, yRange=(min(places[-1], -2) - 0.5, 0.5), padding=0)


def _counts_text(row: Any, is_share: bool) -> str:
    if not row.covered:
        return f"{row.rows:,} rows"
    if is_share:
        return f"{row.actual:.2f}  ({count_text(row.positives)} of {count_text(row.covered)})"
    return f"{amount_text(row.actual)}  ({count_text(row.covered)} rows)"
