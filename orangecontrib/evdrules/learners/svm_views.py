"""What there is to see of a kernel SVM: its feature space, its Gram matrix and its boundary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from Orange.data import ContinuousVariable, Domain, Table
from Orange.data.util import SharedComputeValue, get_unique_names

from ..core.folds import spread_rows
from ..core.kernels.check import KernelCheck
from ..core.tasks import Progress, no_progress
from .encoding import class_codes
from .svm import KernelSVMLearner, KernelSVMModel
from .tables import as_text

GRAM_ROWS, DRAWN_ROWS, GRID = 200, 2_000, 100


@dataclass(frozen=True)
class Mapping:
    """φ of a table's rows. Saved tables hold this class and the next, so they never move."""

    model: KernelSVMModel

    def __call__(self, data: Table) -> np.ndarray:
        return self.model.kernel.feature_map(self.model.points(data))


class MappedColumn(SharedComputeValue):
    def __init__(self, mapping: Mapping, column: int) -> None:
        super().__init__(mapping)
        self.column = column

    def compute(self, _data: Table, mapped: np.ndarray) -> np.ndarray:
        return mapped[:, self.column]

    def __eq__(self, other: Any) -> bool:
        return super().__eq__(other) and self.column == other.column

    def __hash__(self) -> int:
        return hash((self.compute_shared, self.column))


def mapped_table(model: KernelSVMModel, data: Table) -> Table:
    """`data` with φ(x) for its features. ValueError if φ is infinite, unknown or too large."""
    own, mapping = data.domain, Mapping(model)
    names = model.kernel.feature_names([each.name for each in model.domain.attributes])
    taken = [each.name for each in (*own.class_vars, *own.metas)]
    names = get_unique_names(taken, _numbered(list(map(as_text, names))), equal_numbers=False)
    columns = [
        ContinuousVariable(name, compute_value=MappedColumn(mapping, column))
        for column, name in enumerate(names)
    ]
    return data.transform(Domain(columns, own.class_vars, own.metas))


def _numbered(names: list[str]) -> list[str]:
    """A sum of kernels may have a column twice."""
    if len(set(names)) == len(names):
        return names
    return [f"φ{number}: {name}" for number, name in enumerate(names, start=1)]


@dataclass(frozen=True, eq=False)
class GramView:
    """The Gram matrix of a sample of rows, which are sorted by class."""

    matrix: np.ndarray
    check: KernelCheck


def gram_view(model: KernelSVMModel, data: Table) -> GramView:
    sample = data[spread_rows(len(data), GRAM_ROWS)]
    points = model.points(sample[np.argsort(class_codes(sample), kind="stable")])
    return GramView(model.kernel.gram(points), model.kernel.check(points))


@dataclass(frozen=True, eq=False)
class BoundaryView:
    """An SVM on two features, evaluated over a grid."""

    points: Table  #: the rows that have both features and a class
    is_support: np.ndarray
    xs: np.ndarray
    ys: np.ndarray
    margins: np.ndarray  #: ys × xs × classes: 0 on a class's boundary, and 1 on its margin
    is_refitted: bool  #: whether this is another SVM than the one on all rows and features


def boundary_view(
    learner: KernelSVMLearner,
    model: KernelSVMModel,
    data: Table,
    features: Sequence[str],
    progress: Progress = no_progress,
) -> BoundaryView:
    """No plane shows a boundary in more dimensions, so there the SVM is fitted anew on the two."""
    units = [data.domain[n] for n in (learner.groups, learner.counts) if n and n not in features]
    domain = Domain([data.domain[name] for name in features], data.domain.class_var, units)
    points = data[spread_rows(len(data), DRAWN_ROWS)].transform(domain).to_dense()
    is_refitted = len(data.domain.attributes) > 2 or len(data) > DRAWN_ROWS
    points = points[np.isfinite(points.X).all(axis=1) & ~np.isnan(class_codes(points))]
    if not len(points):
        raise ValueError("No row has both features and a class.")
    if is_refitted:
        model = learner(points, progress)
    low, high = points.X.min(axis=0), points.X.max(axis=0)
    room = np.where(high > low, (high - low) / 15, 1)
    xs, ys = np.linspace(low - room, high + room, GRID).T
    grid = Table.from_numpy(
        Domain(domain.attributes), np.dstack(np.meshgrid(xs, ys)).reshape(-1, 2)
    )
    margins = model.machines.margins(model.points(grid)).reshape(GRID, GRID, -1)
    is_support = np.isin(points.ids, model.support_ids)
    return BoundaryView(points, is_support, xs, ys, margins, is_refitted)
