"""A table of groups or counts in a form that Orange's Test and Score scores rightly."""

import numpy as np
from Orange.data import DiscreteVariable, Table
from Orange.data.util import get_unique_names

from ..core.arguments import check_integer
from ..core.data.folds import stratified_folds
from ..core.data.groups import checked_counts, group_codes
from .encoding import class_codes, series_of, set_aside, target_problem, weights_of

MAX_CASES = 100_000


def evaluation_data(
    data: Table,
    groups: str | None = None,
    counts: str | None = None,
    exposure: str | None = None,
    n_folds: int = 5,
    max_cases: int = MAX_CASES,
    random_state: int | None = 0,
) -> Table:
    """A row for each case, with a count of 1, and a meta `fold` that keeps groups whole.

    Cross-validate it by that feature. Counts that total over `max_cases` are sampled down to it.
    Rows without a target are left out. With `exposure`, a class becomes the number of events.
    """
    check_integer("n_folds", n_folds, 2)
    check_integer("max_cases", max_cases, 2)
    if problem := target_problem(data.domain, None):
        raise ValueError(problem)
    # As features, these would reach the other learners in the comparison.
    data = set_aside(data, {"groups": groups, "counts": counts, "exposure": exposure})
    rows = np.flatnonzero(~np.isnan(class_codes(data)))
    codes = None if groups is None else group_codes(series_of(data, data.domain[groups]), len(data))
    if counts is None:
        cases = data[rows]
    else:
        repeats = checked_counts(series_of(data, data.domain[counts]), len(data))
        rows = _case_rows(rows, repeats[rows].astype(np.int64), max_cases, random_state)
        cases = data[rows].copy()
        Table._init_ids(cases)  # or selecting a case would select its copies
        with cases.unlocked():
            cases.set_column(counts, np.ones(len(cases)))
            weights = weights_of(data)
            if weights is not None and np.array_equal(weights, repeats):
                cases.set_weights(1)  # as the learners read such weights
    folds = stratified_folds(
        class_codes(cases), n_folds, random_state, None if codes is None else codes[rows]
    )
    if not folds.any():
        raise ValueError("Cross-validation needs at least two groups or cases with a target.")
    names = [str(fold + 1) for fold in range(folds.max() + 1)]
    fold = DiscreteVariable(get_unique_names(data.domain, "fold"), names)
    cases = cases.add_column(fold, folds.astype(float), to_metas=True)
    cases.name = data.name
    return cases


def _case_rows(rows: np.ndarray, repeats: np.ndarray, most: int, seed: int | None) -> np.ndarray:
    if repeats.sum() <= most:
        return rows.repeat(repeats)
    drawn = np.random.default_rng(seed).choice(repeats.sum(), most, replace=False)
    return rows[np.searchsorted(repeats.cumsum(), np.sort(drawn), side="right")]
