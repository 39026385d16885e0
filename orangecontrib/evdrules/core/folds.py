"""Stratified parts of the rows, which unlike scikit-learn's allow a class of any size."""

import numpy as np


def stratified_folds(classes: np.ndarray, n_folds: int, seed: int | None) -> np.ndarray:
    """Each row's fold, from 0. Folds differ by one row at most, in all and in each class."""
    return _places(classes, seed) % n_folds


def stratified_holdout(classes: np.ndarray, share: float, seed: int | None) -> np.ndarray:
    """Which rows are held out: `share` of each class, but at least one row and never all."""
    n_rows = len(classes)
    n_held = min(max(round(share * n_rows), 1), n_rows - 1)
    return _places(classes, seed) * n_held % n_rows < n_held


def spread_rows(n_rows: int, most: int) -> np.ndarray:
    """Up to `most` row positions, in order, drawn alike each time."""
    return np.sort(np.random.default_rng(0).permutation(n_rows)[:most])


def _places(classes: np.ndarray, seed: int | None) -> np.ndarray:
    """Each row's place once the rows are grouped by class, and shuffled within it."""
    shuffled = np.random.default_rng(seed).permutation(len(classes))
    places = np.empty(len(classes), dtype=np.int64)
    places[shuffled[np.argsort(classes[shuffled], kind="stable")]] = np.arange(len(classes))
    return places
