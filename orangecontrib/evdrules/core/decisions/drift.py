"""How far new rows lie from the training rows, and what that does to the mean prediction."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import softmax

from ..data.dataset import Features
from ..model.census import Census
from .effects import Effects

#: An empty band counts as this share, or the index would be infinite.
_LEAST_SHARE = 1e-4


def stability(old: Census, new: Census, scores: Sequence[Effects] = ()) -> dict[int, float]:
    """By column: the population stability index, over the bands that `scores` tell apart.

    A feature that has no bands of its own goes by its cells.
    """
    indices = {}
    for column, cells in old.cells.items():
        parts = [p for effects in scores for p in effects.parts if p.columns == [column]]
        kinds = [part.band_of_cells for part in parts] or [np.arange(len(cells))]
        bands = np.unique(kinds, axis=1, return_inverse=True)[1].ravel()
        before, after = (
            np.maximum(np.bincount(bands, rows) / rows.sum(), _LEAST_SHARE)
            for rows in (cells.counts.rows, new.cells[column].counts.rows)
        )
        indices[column] = float((after - before) @ np.log(after / before))
    return indices


def prediction_shifts(
    scores: Sequence[Effects],
    target: int,
    features: Features,
    shares: np.ndarray,
    indices: Mapping[int, float],
) -> dict[int, float]:
    """By column: the mean prediction, less what it would be had that mean effect not moved.

    `shares` are the rows' own. A conjunction's move is parted by its features' `indices`.
    """
    predictor = scores[0].predictor
    moves = {column: np.zeros((len(predictor.start), 1)) for column in indices}
    for effects in scores:
        means = shares @ effects.contributions(features)
        for part, mean in zip(effects.parts, means, strict=True):
            # Effects are centred by weight, and rows drift by number.
            usual = np.nan_to_num(part.levels @ part.counts.rows / part.counts.rows.sum())
            blame = np.nan_to_num([indices[column] for column in part.columns]) + 1e-12
            for column, share in zip(part.columns, blame / blame.sum(), strict=True):
                moves[column][effects.target] += share * (mean - usual)

    def mean_prediction(own: np.ndarray) -> float:
        stated = predictor.amount(own) if predictor.combine == "sum" else softmax(own, axis=0)
        return float(shares @ stated[target])

    now = mean_prediction(own := predictor.scores(features))
    return {column: now - mean_prediction(own - move) for column, move in moves.items()}
