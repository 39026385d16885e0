"""The classic ways to prune. Each says, per node of the grown tree, whether its split stays."""

import heapq
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from ..data.dataset import Dataset
from ..data.folds import stratified_folds, stratified_holdout
from ..model.tree import Tree
from ..tasks import Progress, no_progress, part

_TOLERANCE = 1e-9


class Verdict(NamedTuple):
    """Per node: whether its split stays, and the two costs that decided it."""

    stays: np.ndarray
    as_leaf: np.ndarray
    as_subtree: np.ndarray  #: with the splits below it already pruned


def cheapest_subtree(tree: Tree, as_leaf: np.ndarray, per_split: np.ndarray | float = 0) -> Verdict:
    """Prune from the bottom up, wherever a leaf costs no more than the subtree it replaces."""
    as_subtree = np.where(tree.column >= 0, per_split, np.inf)
    parents = tree.parents()
    for level in tree.levels()[:0:-1]:
        np.add.at(as_subtree, parents[level], np.minimum(as_leaf[level], as_subtree[level]))
    return Verdict(as_subtree < as_leaf - _TOLERANCE, as_leaf, as_subtree)


def hold_out(data: Dataset, share: float, seed: int) -> np.ndarray:
    """Which rows reduced-error pruning keeps from growth, unless it is given others."""
    return stratified_holdout(data.target.outcomes, share, seed, data.target.groups)


def reduced_error(tree: Tree, held_out: Dataset, progress: Progress = no_progress) -> Verdict:
    """Keep the subtrees that make fewer errors on `held_out` than their root would."""
    return cheapest_subtree(tree, _errors(tree, tree.recount(held_out, progress)))


def error_based(tree: Tree, confidence: float) -> Verdict:
    """C4.5's pruning: a leaf is charged the upper binomial confidence limit of its errors."""
    total, errors = tree.counts.sum(axis=1), _errors(tree, tree)
    limit = betaincinv(errors + 1, tree.counts.max(axis=1), 1 - confidence)
    return cheapest_subtree(tree, total * limit)


def cost_complexity(
    tree: Tree,
    data: Dataset,
    grow: Callable[[Dataset, Progress], Tree],
    n_folds: int,
    seed: int,
    progress: Progress = no_progress,
) -> Verdict:
    """CART's pruning: each leaf has a price, and cross-validation chooses it.

    Of the prices with the fewest cross-validated errors, the highest wins.
    """
    steps = np.unique(np.append(weakest_links(tree), 0))
    prices = np.append(np.sqrt(steps[:-1] * steps[1:]), np.inf)  # one for each nested subtree
    saved = np.zeros(len(prices))
    groups = data.target.groups
    n_folds = (
        min(n_folds, data.n_rows if groups is None else groups.max() + 1) if len(prices) > 1 else 0
    )
    folds = stratified_folds(data.target.outcomes, max(n_folds, 1), seed, groups)
    for fold in range(n_folds):
        step = part(progress, fold / n_folds, (fold + 1) / n_folds)
        other = grow(data.take(folds != fold), step)
        errors = _errors(other, other.recount(data.take(folds == fold)))
        savings = (errors - other.sum_children(errors)) * (other.column >= 0)
        # A split counts at every price below its own.
        n_below = np.searchsorted(prices, weakest_links(other))
        saved += np.bincount(n_below, savings, len(prices) + 1)[::-1].cumsum()[::-1][1:]
    chosen = np.flatnonzero(saved >= saved.max() - _TOLERANCE)[-1]
    price = min(prices[chosen], 2 * steps[-1]) * tree.counts[0].sum()
    return cheapest_subtree(tree, _errors(tree, tree) + price)


def weakest_links(tree: Tree) -> np.ndarray:
    """Per node: the price of a leaf, as a share of all rows, from which its split is pruned."""
    errors, parents = _errors(tree, tree), tree.parents()
    savings = np.maximum(errors - tree.sum_children(errors), 0).tolist()
    prices = np.zeros(tree.n_nodes)
    # Per node, a heap of the groups of splits below it that fall together, the strongest first.
    groups: dict[int, list[tuple[float, float, int]]] = {}
    for node in np.flatnonzero(tree.column >= 0)[::-1].tolist():
        heap = groups.pop(node, [])
        saving, added = savings[node], int(tree.n_children[node]) - 1
        while heap and -heap[0][0] >= saving / added:  # they cannot outlive this split
            _, more_saving, more_added = heapq.heappop(heap)
            saving, added = saving + more_saving, added + more_added
        prices[node] = saving / added
        heapq.heappush(heap, (-saving / added, saving, added))
        smaller, larger = sorted([heap, groups.get(parents[node], [])], key=len)
        for group in smaller:
            heapq.heappush(larger, group)
        groups[parents[node]] = larger
    for level in tree.levels()[1:]:
        prices[level] = np.minimum(prices[level], prices[parents[level]])
    return np.round(prices, 9) / tree.counts[0].sum()


def _errors(tree: Tree, judged: Tree) -> np.ndarray:
    """Per node: how much of `judged`'s rows is not in the majority class of the training rows.

    For numbers it is their squared error, in units of the training rows' variance.
    """
    own, other = tree.tally, judged.tally
    if tree.is_numeric:
        squares = other.variances + (other.means - own.means) ** 2
        return other.weights * squares / (own.variances[0] or 1)
    right = other.counts[np.arange(tree.n_nodes), own.counts.argmax(axis=1)]
    return np.maximum(other.weights - right, 0)
