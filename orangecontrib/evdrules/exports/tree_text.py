"""A tree in words. All of it is plain text, never markup."""

import math
from collections.abc import Sequence

import numpy as np

from ..core.model.tree import Splits
from ..core.schema import Column, Schema
from ..core.trees.record import FittedTree
from ..core.trees.significance import split_levels
from .wording import count_text, p_value_text, plural, threshold_text

IMPURITY_TITLES = {
    "entropy": "Entropy",
    "gini": "Gini",
    "minority": "Minority class",
    "gain-ratio": "Gain ratio",
}
_MAX_NAMES = 8
_COSTS: dict[str | None, str] = {
    "reduced-error": "errors on the pruning rows",
    "error-based": "pessimistic errors",
    "cost-complexity": "errors plus the price of leaves",
}
_GAINS = {
    "entropy": "information gain",
    "gain-ratio": "gain ratio",
    "gini": "the gain in Gini",
    "minority": "the gain in minority class",
    "custom": "the gain in a custom impurity",
}


def branch_labels(splits: Splits, node: int, schema: Schema) -> list[str]:
    """Per branch: what its training rows had, such as `≤ 50` or `= red or missing`."""
    variable, threshold = schema.features[splits.column[node]], splits.threshold[node]
    gap_branch = int(splits.fallback[node]) if splits.saw_gaps[node] else -1
    return labels(variable, float(threshold), splits.categories(node), gap_branch)


def labels(
    variable: Column, threshold: float, groups: Sequence[Sequence[int]], gap_branch: int
) -> list[str]:
    """The branches of a split at `threshold`, or into `groups` of categories if that is NaN."""
    if threshold == math.inf:
        texts = ["is known", ""]
    elif math.isnan(threshold):
        texts = [_group_text([variable.values[code] for code in group]) for group in groups]
    else:
        texts = [f"{sign} {threshold_text(threshold, variable)}" for sign in "≤>"]
    if gap_branch >= 0:
        texts[gap_branch] += " or missing" if texts[gap_branch] else "is missing"
    return texts


def branch_texts(splits: Splits, schema: Schema) -> list[str]:
    """Per node: the test that leads to it from its parent."""
    texts = ["all rows"]
    for node in (splits.column >= 0).nonzero()[0]:
        name = schema.features[splits.column[node]].name
        texts += [f"{name} {label}" for label in branch_labels(splits, node, schema)]
    return texts


def tree_summary(fitted: FittedTree) -> str:
    """What was found, in a sentence."""
    leaves = plural(fitted.tree.n_leaves, "leaf", "leaves")
    if fitted.pruning.method is None:
        return f"{leaves}, not pruned."
    sizes = f"{leaves} after pruning, {fitted.grown.n_leaves:,} before"
    if math.isnan(fitted.p_value):
        return f"{sizes}."
    p_value, alpha = p_value_text(fitted.p_value), fitted.pruning.alpha
    if alpha is not None and fitted.p_value > alpha:
        return f"{sizes}: no split stands out from chance (p {p_value})."
    return f"{sizes} (p {p_value})."


def tree_text(fitted: FittedTree, schema: Schema) -> str:
    """The indented tree."""
    tree = fitted.tree
    texts, depths = branch_texts(tree, schema), tree.depths()
    lines = [tree_summary(fitted)]
    for node in tree.preorder()[tree.n_nodes > 1 :]:
        says = f": {leaf_text(fitted, node, schema)}" if tree.column[node] < 0 else ""
        lines.append("|   " * (depths[node] - 1) + texts[node] + says)
    return "\n".join(lines)


def leaf_text(fitted: FittedTree, node: int, schema: Schema) -> str:
    """A leaf's class, its probability, and its training rows."""
    probabilities, counts = fitted.probabilities[node], fitted.tree.counts[node]
    best = probabilities.argmax()
    rows = f"{count_text(counts[best])} of {count_text(counts.sum())}"
    conclusion = f"{schema.target.name} = {schema.target.values[best]}"
    return f"{conclusion} ({probabilities[best]:.3f}; {rows})"


def fate_text(fitted: FittedTree, node: int) -> str:
    """Why a node of the grown tree was not split, or lost its split; empty if it is split."""
    grown, settings, pruning = fitted.grown, fitted.settings, fitted.pruning
    if fitted.stays[node]:
        return ""
    if not fitted.remains[node]:
        return "Pruned with a split above it."
    if grown.column[node] < 0:
        if np.count_nonzero(grown.counts[node]) == 1:
            return "Not split: the node is pure."
        if grown.depths()[node] >= settings.max_depth:
            return "Not split: the depth limit is reached."
        if grown.rows[node] < max(settings.min_samples_split, 2 * settings.min_samples_leaf):
            return "Not split: the node has too few rows."
        limit = " within the limits" * (settings.min_gain > 0 or settings.min_samples_leaf > 1)
        weak = ", or too many weak splits lead to it" * settings.corrected
        return f"Not split: no feature parts its rows{limit}{weak}."
    assert fitted.verdict is not None
    if pruning.method == "evd":
        if pruning.alpha is not None and fitted.p_value > pruning.alpha:
            return f"Pruned: the whole tree fails its test (p {p_value_text(fitted.p_value)})."
        test, level = fitted.grown_tests.get(node), split_levels(grown, pruning.split_alpha)[node]
        found = f"p {p_value_text(test.p_value)}" if test else "too weak to be worth testing"
        return f"Pruned: {found}, where p < {level:.2g} is needed, and no split below makes up."
    costs = fitted.verdict.as_leaf[node], fitted.verdict.as_subtree[node]
    as_leaf, as_subtree = (f"{cost:,.2f}".rstrip("0").rstrip(".") for cost in costs)
    return f"Pruned: {_COSTS[pruning.method]} are {as_leaf} as a leaf, {as_subtree} as a subtree."


def choice_text(fitted: FittedTree, node: int, schema: Schema) -> str:
    """How the split of a node of the grown tree was chosen."""
    settings, name = fitted.settings, schema.features[fitted.grown.column[node]].name
    if node in fitted.partners:
        partner = schema.features[fitted.partners[node]].name
        return f"{name} was chosen by looking ahead: it splits well within a half of {partner}."
    if fitted.grown.column[node] in settings.feature_order:
        return f"{name} is in the fixed feature order, which comes before any gain."
    how = ", less what its number of possible splits gains by chance" * settings.corrected
    return f"{name} was chosen by {_GAINS[str(settings.impurity)]}{how}."


def _group_text(names: list[str]) -> str:
    names = sorted(names)
    if len(names) > _MAX_NAMES + 1:
        names[_MAX_NAMES:] = [f"… {len(names) - _MAX_NAMES:,} more"]
    if len(names) > 1:
        return f"in {{{', '.join(names)}}}"
    return f"= {names[0]}" if names else ""
