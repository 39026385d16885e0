"""The evidence that a split's branches differ, as an LRS. doc/trees.md gives the reasons."""

import numpy as np

from ..data.targets import Classes, Target
from ..jit import helper
from ..model.tallies import Tally
from ..model.tree import Tree
from ..stats.dependence import design_effect
from .impurity import information

_SURE = 1 - 1e-12  # no split is taken to explain more than this share of the variance


@helper
def pooled_lrs(explained: float, n_rows: float) -> float:
    """For normal values of one variance, of which a split explains the share `explained`."""
    return -np.maximum(n_rows - 2.5, 0.0) * np.log1p(-np.minimum(explained, _SURE))


@helper
def welch_lrs(
    n_rows: float, shift: float, variance: float, n_others: float, other_variance: float
) -> float:
    """Welch's t of some rows against the others, on the scale of χ²(1).

    The `shift` between their means and their variances are in units of the whole node's spread.
    Each side gains one row of the node's variance, so one wild value, or a few equal ones, cannot
    pass for a precise mean.
    """
    own = (n_rows * np.maximum(variance, 0.0) + 1) / n_rows**2
    other = (n_others * np.maximum(other_variance, 0.0) + 1) / n_others**2
    freedom = (own + other) ** 2 / (own**2 / n_rows + other**2 / n_others)
    return np.maximum(freedom - 0.5, 0.0) * np.log1p(shift**2 / (own + other) / freedom)


def impurity_sums(tally: Tally) -> np.ndarray:
    """Per part: the information in its classes, or the squared error of its numbers."""
    return information(tally.counts) if tally.moments is None else tally.weights * tally.variances


def error_shares(tree: Tree) -> np.ndarray:
    """Per node: the share of the root's squared error that its split removes."""
    errors = impurity_sums(tree.tally)
    return np.maximum(errors - tree.sum_children(errors), 0) / (errors[0] or 1)


def evenness(
    weights: np.ndarray, heavy: np.ndarray, owners: np.ndarray, n_nodes: int
) -> np.ndarray:
    """Per node: the share of its LRS that holds, given its branches' weights and `heaviness`.

    A small branch of heavy rows varies more than the node's effective number of rows allows for.
    This is the node's design effect over the split's (Rao and Scott's), and at most 1.
    """
    totals = np.maximum(np.bincount(owners, weights, n_nodes), 1e-300)
    rest = np.maximum(1 - weights / totals[owners], 0)
    split = np.bincount(owners, rest * heavy / np.maximum(weights, 1e-300), n_nodes)
    node = np.bincount(owners, heavy, n_nodes) / totals * np.bincount(owners, rest, n_nodes)
    return np.minimum(node / np.maximum(split, 1e-300), 1)


def contrast_of(
    target: Target, branches: np.ndarray, strata: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """A split of all `target`'s rows as `stats.dependence` takes it: a contrast, and residuals.

    With `strata`, it is the split within each. Of classes, the one that it parts best is taken.
    """
    strata = np.zeros_like(branches) if strata is None else strata
    weights, cells = target.weights, strata * (branches.max() + 1) + branches

    def along(values: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        before, after = (
            (np.bincount(each, weights * values) / np.bincount(each, weights).clip(1e-300))[each]
            for each in (strata, cells)
        )
        explained = weights @ (after - before) ** 2 / (weights @ (values - before) ** 2 + 1e-300)
        return round(explained, 9), after - before, weights * (values - before)

    if not isinstance(target, Classes):
        return along(target.outcomes)[1:]
    kinds = (along(target.classes == k) for k in np.flatnonzero(target.totals))
    return max(kinds, key=lambda each: each[0])[1:]


def group_effect(target: Target, contrast: np.ndarray, residuals: np.ndarray) -> float:
    """What to divide an LRS by, if its `target` has groups and was `discounted` for them.

    The discount is the same for every split. It is too small for a feature that a group's rows
    share, and too large for one that varies among them.
    """
    if target.groups is None or target.repeats is None:
        return 1.0
    cases, squares = np.maximum(target.repeats, 1), (contrast * residuals) ** 2 + 1e-300
    discount = np.sum(squares / cases) / np.sum(squares / target.repeats)
    return design_effect(contrast, residuals, target.groups, cases) * float(discount)


def split_lrs(
    nodes: Tally, branches: Tally, owners: np.ndarray, discount: np.ndarray
) -> np.ndarray:
    """Per node: the LRS of its `branches`. `discount` turns its weight into independent rows."""
    n_nodes = len(nodes.counts)
    if nodes.moments is None:
        remaining = np.bincount(owners, information(branches.counts), n_nodes)
        return np.maximum(information(nodes.counts) - remaining, 0) * discount
    sizes = np.maximum(nodes.weights * discount, 1e-30)
    unit = np.where(nodes.variances > 0, nodes.variances, 1)[owners]
    share = np.maximum(branches.weights / nodes.weights[owners], 1e-30)
    rest = np.maximum(1 - share, 1e-30)
    away, variance = (
        (branches.means - nodes.means[owners]) / np.sqrt(unit),
        branches.variances / unit,
    )
    others = (1 - share * (variance + away**2 / rest)) / rest
    # Each branch against the rest. With two, both give the same.
    each = welch_lrs(share * sizes[owners], away / rest, variance, rest * sizes[owners], others)
    pooled = pooled_lrs(np.bincount(owners, share * away**2, n_nodes), sizes)
    return np.minimum(pooled, np.bincount(owners, rest * each, n_nodes))
