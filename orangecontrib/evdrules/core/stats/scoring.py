"""Scores of predictions, and the choice among candidates that were scored on folds."""

import numpy as np
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

#: Each score's title, and +1 if more is better or −1 if less is.
CLASS_SCORINGS = {"auc": ("AUC", 1), "accuracy": ("Accuracy", 1), "brier": ("Brier score", -1)}
NUMBER_SCORINGS = {"r2": ("R²", 1), "rmse": ("RMSE", -1), "mae": ("MAE", -1)}
SCORINGS = CLASS_SCORINGS | NUMBER_SCORINGS


def score(
    scoring: str,
    classes: np.ndarray,
    weights: np.ndarray,
    predicted: np.ndarray,
    probabilities: np.ndarray,
) -> float:
    """The weighted score. AUC is NaN on rows of one class."""
    if scoring == "accuracy":
        return float(np.average(predicted == classes, weights=weights))
    if scoring == "brier":
        truth = probabilities[np.arange(len(classes)), classes]
        return float(np.average((probabilities**2).sum(axis=1) - 2 * truth + 1, weights=weights))
    present = np.unique(classes)
    if len(present) < 2:
        return np.nan
    areas = [_auc(classes == each, probabilities[:, each], weights) for each in present]
    return float(np.average(areas, weights=np.bincount(classes, weights)[present]))


def _auc(is_in: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
    """Scikit-learn's checks of its arguments would take as long as a small fit."""
    if np.isnan(scores).any():
        raise ValueError("Some of its probabilities are not numbers.")
    ranks = np.unique(scores, return_inverse=True)[1]
    inside, outside = (np.bincount(ranks, weights * side) for side in (is_in, ~is_in))
    return inside @ (np.cumsum(outside) - outside / 2) / (inside.sum() * outside.sum())


def score_numbers(
    scoring: str, values: np.ndarray, weights: np.ndarray, predicted: np.ndarray
) -> float:
    """The weighted score. R² is NaN on rows of one value."""
    if scoring == "r2" and not np.ptp(values):
        return np.nan
    measures = {"r2": r2_score, "rmse": root_mean_squared_error, "mae": mean_absolute_error}
    return float(measures[scoring](values, predicted, sample_weight=weights))


def summarise(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per row of candidates × folds: the mean, deviation and standard error of what is not NaN."""
    known = ~np.isnan(scores)
    counts = known.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = scores.sum(axis=1, where=known) / counts
        squares = ((scores - means[:, None]) ** 2).sum(axis=1, where=known)
        deviations = np.sqrt(squares / np.maximum(counts - 1, 0))
        return means, deviations, deviations / np.sqrt(counts)


def choose(scoring: str, scores: np.ndarray, one_se: bool) -> int:
    """The first candidate with the best mean or, with `one_se`, within a standard error of it."""
    means, _, errors = summarise(scores * SCORINGS[scoring][1])
    best = np.nanargmax(means)
    slack = np.nan_to_num(errors[best]) if one_se else 0
    return int(np.argmax(means >= means[best] - slack - 1e-12))  # rounding breaks no ties
