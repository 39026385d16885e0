"""What each condition of a rule contributes, shown by leaving it out."""

import numpy as np
import pandas as pd
import pyqtgraph as pg

from ...exports.wording import count_text
from .board import GREY, TEAL, Board, faded


def draw_conditions(board: Board, frame: pd.DataFrame, target: str, source: str) -> None:
    """`frame` comes from `leave_out`, on the rows that `source` names."""
    plot = board.add_plot(f"Leaving a condition out, on {source}", f"share of {target}", "", 0, 0)
    places, shares = -np.arange(len(frame)), frame["actual"].fillna(0).to_numpy()
    brushes = [TEAL, *[faded(GREY, 0.6)] * (len(frame) - 1)]
    bars = {"x0": 0, "y": places, "height": 0.7, "width": shares, "brushes": brushes}
    plot.addItem(pg.BarGraphItem(**bars, pen=pg.mkPen(None)))
    plot.addLine(x=shares[0], pen=board.dotted())
    for place, row in zip(places, frame.itertuples(), strict=True):
        counts = f"{count_text(row.positives)} of {count_text(row.covered)}"
        text = f"{row.actual:.2f}  ({counts})" if row.covered else f"{row.rows:,} rows"
        label = pg.TextItem(text, board.ink, anchor=(0, 0.5))
        label.setPos(1.01, place)
        plot.addItem(label)
    names = [board.elided(f"without {each}", 280) for each in frame["left_out"]]
    plot.getAxis("left").setTicks([list(zip(places, ["the whole rule", *names[1:]], strict=True))])
    plot.getAxis("left").setStyle(tickLength=0)
    plot.getAxis("left").setWidth(max(map(board.fontMetrics().horizontalAdvance, names)) + 50)
    plot.getAxis("bottom").setTicks([[(at / 4, f"{at / 4:g}") for at in range(5)]])
    plot.setRange(xRange=(0, 1.5), yRange=(min(places[-1], -2) - 0.5, 0.5), padding=0)
