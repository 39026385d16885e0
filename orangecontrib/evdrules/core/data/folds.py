"""Stratified parts of the rows, which unlike scikit-learn's allow a class of any size."""

import numpy as np


def stratified_folds(
    classes: np.ndarray, n_folds: int, seed: int | None, groups: np.ndarray | None = None
) -> np.ndarray:
    """Each row's fold, from 0. Folds differ by one row or group at most, in all and by class."""
    return _places(classes, seed, groups) % n_folds


def stratified_holdout(
    classes: np.ndarray, share: float, seed: int | None, groups: np.ndarray | None = None
) -> np.ndarray:
    """Which rows are held out: `share` of each class, but at least one row or group, never all."""
    places = _places(classes, seed, groups)
    n_units = int(places.max()) + 1
    n_held = min(max(round(share * n_units), 1), n_units - 1)
    return places * n_held % n_units < n_held


def spread_rows(n_rows: int, most: int) -> np.ndarray:
    """Up to `most` row positions, in order, drawn alike each time."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).permutation(n_rows)[:most])


def _places(classes: np.ndarray, seed: int | None, groups: np.ndarray | None) -> np.ndarray:
    """Each row's place, or its group's, once they are sorted by class and shuffled within it."""
    if groups is not None:
        group = np.unique(groups, return_inverse=True)[1]
        return _places(np.bincount(group, classes) / np.bincount(group), seed, None)[group]
    shuffled = np.random.default_rng(seed).permutation(len(classes))
    places = np.empty(len(classes), dtype=np.int64)
    places[shuffled[np.argsort(classes[shuffled], kind="stable")]] = np.arange(len(classes))
    return places
