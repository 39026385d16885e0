"""From a grown tree's tests to the splits that stay, and to what is said of them."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data.dataset import Dataset
from ..data.targets import Classes, Numbers, Target
from ..model.tree import Tree
from ..stats.dependence import design_effect, warn_of_series
from ..tasks import Progress, part
from . import amounts, estimates, significance
from .contrasts import error_shares
from .growth import NUMERIC_LEAF_PRICE
from .monotone import made_monotone, telling_splits
from .pruning import cheapest_subtree
from .significance import SplitTest, remaining_tests
from .soundness import conditional_p_values

#: A leaf costs this share of what the tree explains, over the root of one less than the classes.
LEAF_PRICE = 0.006
#: But no more LRS than this, or a large table would lose small groups that are beyond doubt.
MAX_LEAF_PRICE = 8.0
# Weights favour a class if its rows' mean weight is this many times another's.
_FAVOURED = 1.5


class Conclusions(NamedTuple):
    """What EVD pruning concluded. It is stored whole, so no later formula changes a saved tree."""

    p_values: np.ndarray  #: per grown node: its split's, against the whole search
    levels: np.ndarray  #: per grown node: the p-value below which its split needs no help
    price: (
        float  #: the LRS beyond chance that each further leaf had to add; or the share of variance
    )
    #: Per grown node: the largest adjusted p-value from the root down to its split. NaN unless
    #: the split outlasted all pruning but `sound_only`'s; None if soundness was not tested.
    conditional_p: np.ndarray | None
    intervals: np.ndarray  #: nodes of the pruned tree × (low, high); NaN in a format-1 model


def as_tested(data: Dataset) -> Dataset:
    """What EVD pruning grows a tree on: no wild values, and no weights that favour a class."""
    target = data.target
    if isinstance(target, Numbers):
        return replace(data, target=target.tamed())
    favour = _favour(target)
    if np.all(favour == 1):
        return data
    return replace(data, target=replace(target, weights=target.weights / favour[target.classes]))


def _favour(target: Classes) -> np.ndarray:
    """Per class: its rows' mean weight; or ones, if those are much alike.

    Such weights move every probability, and add no evidence.
    """
    means = target.usual_weights()
    return means if means.max() > _FAVOURED * means.min() else np.ones(len(means))


def conclude(
    grown: Tree,
    tests: dict[int, SplitTest],
    passed: np.ndarray,
    data: Dataset,
    counted: Target,
    alpha: float | None,
    split_alpha: float,
    sound_only: bool,
    monotone: Mapping[int, int] | None,
    progress: Progress,
) -> tuple[np.ndarray, np.ndarray, Conclusions]:
    """Which of the splits that `passed` their levels stay, the probabilities, and the record.

    `counted` is the target before any discount for groups.
    """
    p_values = np.exp(significance.tree_log_p(grown, tests))
    given, data = data, as_tested(data)
    stays = _connected(grown, passed & (alpha is None or p_values.min() <= alpha))
    stays, price = _worth_their_leaves(grown, tests, stays)
    conditional_p = None
    if alpha is not None:
        conditional_p, remains = np.full(grown.n_nodes, np.nan), grown.reachable(stays)
        own = remaining_tests(tests, remains)
        conditional_p[remains] = conditional_p_values(
            grown.pruned(stays), own, data, part(progress, 0, 0.2)
        )
        if data.target.times is not None:
            timeless = replace(data, target=replace(data.target, times=None))
            before = conditional_p_values(
                grown.pruned(stays), own, timeless, part(progress, 0.2, 0.3)
            )
            if np.any((before <= alpha) & (conditional_p[remains] > alpha)):
                warn_of_series(data.target)
        stays = conditional_p <= alpha if sound_only else stays
    tree = grown.pruned(stays)
    # Plain classes need no pass over the rows.
    is_plain = not tree.is_numeric and data.target.groups is None and np.all(data.weights == 1)
    reached = np.zeros(0) if is_plain else tree.route(data.features, part(progress, 0.3, 0.5))
    if tree.is_numeric:
        tamed = amounts.tamed_by_leaf(tree, given, reached)
        if np.any(tamed.target.values != data.target.values):
            tree = tree.recount(tamed, part(progress, 0.5, 0.7))
        data = tamed
    sizes = tree.rows * 1.0 if is_plain else _effective_rows(tree, data.target, reached)
    shrink = (amounts if tree.is_numeric else estimates).shrink
    probabilities = shrink(tree, remaining_tests(tests, grown.reachable(stays)), sizes)
    favour = np.ones(1) if tree.is_numeric else _favour(given.target)
    if np.any(favour != 1):
        probabilities = probabilities * favour / (probabilities @ favour)[:, None]
    if monotone:
        probabilities = made_monotone(tree, probabilities, monotone, data.features.n_values)
        telling, stays = telling_splits(tree, probabilities), stays.copy()
        stays[grown.reachable(stays)] = telling
        # A node that becomes a leaf states exactly what its leaves did.
        probabilities[~telling] = probabilities[tree.first_leaves()[~telling]]
        remains = tree.reachable(telling)
        tree, probabilities, sizes = tree.pruned(telling), probabilities[remains], sizes[remains]
        reached = tree.route(data.features)
    if isinstance(counted, Numbers):
        probabilities = amounts.adding_up(probabilities, reached, data, counted)
        own = remaining_tests(tests, grown.reachable(stays))
        intervals = amounts.intervals(
            tree, probabilities, own, sizes, data, reached, part(progress, 0.7, 1)
        )
    else:
        intervals = estimates.intervals(tree, probabilities, sizes, favour)
    levels = significance.split_levels(grown, split_alpha)
    return stays, probabilities, Conclusions(p_values, levels, price, conditional_p, intervals)


def _connected(tree: Tree, splits: np.ndarray) -> np.ndarray:
    return splits & tree.reachable(splits)


def _worth_their_leaves(
    tree: Tree, tests: dict[int, SplitTest], splits: np.ndarray
) -> tuple[np.ndarray, float]:
    """Those of `splits` that pay for their leaves, alone or with those below, and the price."""
    gains = np.zeros(tree.n_nodes)
    if tree.is_numeric:
        gains[list(tests)] = [test.shrinkage for test in tests.values()]
        gains *= error_shares(tree)
        price = NUMERIC_LEAF_PRICE * float(gains[splits].sum())
    else:
        gains[list(tests)] = [test.lrs * test.shrinkage for test in tests.values()]
        others = max(int(tree.tally.freedom[0]), 1)
        price = min(LEAF_PRICE * float(gains[splits].sum()) / math.sqrt(others), MAX_LEAF_PRICE)
    costs = np.where(splits, price * (tree.n_children - 1) - gains, np.inf)
    return _connected(tree, cheapest_subtree(tree, np.zeros(tree.n_nodes), costs).stays), price


def _effective_rows(tree: Tree, target: Target, reached: np.ndarray) -> np.ndarray:
    """Per node: (Σw)² / Σw², the number of equal rows that would tell as much."""
    squares = np.bincount(reached, target.squares, tree.n_nodes)
    sizes = tree.counts.sum(axis=1) ** 2 / np.maximum(tree.sum_up(squares), 1e-300)
    if target.groups is not None:  # strong splits can hide how much a group's rows share
        for node, rows in enumerate(tree.members(reached)):
            own = target.take(rows)
            values = (
                own.classes == own.totals.argmax() if isinstance(own, Classes) else own.outcomes
            )
            left = own.weights * (values - np.average(values, weights=own.weights))
            sizes[node] /= design_effect(np.ones(len(rows)), left, target.groups[rows], own.repeats)
    return np.maximum(sizes, 1)
