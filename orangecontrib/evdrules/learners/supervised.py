"""Preprocessors that look at the class, which they do before our null can."""

import numpy as np
import scipy.sparse as sp
from Orange.base import Learner
from Orange.data import Table

_SHUFFLES = 4


def sees_class(learner: Learner, data: Table, prepared: Table) -> bool:
    """Whether the learner's preprocessors make other features of the same rows in another class."""
    rng, known = np.random.default_rng(0), ~np.isnan(data.Y)
    for _ in range(_SHUFFLES):
        classes = data.Y.copy()
        classes[known] = rng.permutation(classes[known])
        shuffled = Table.from_numpy(data.domain, data.X, classes, data.metas, data.W, ids=data.ids)
        if not _is_same(learner.preprocess(shuffled), prepared):
            return _is_same(learner.preprocess(data), prepared)  # or else they are just random
    return False


def _is_same(first: Table, second: Table) -> bool:
    names = ([each.name for each in table.domain.attributes] for table in (first, second))
    if next(names) != next(names) or first.X.shape != second.X.shape:
        return False
    cells = (each.X.data if sp.issparse(each.X) else each.X for each in (first, second))
    return np.array_equal(next(cells), next(cells), equal_nan=True)
