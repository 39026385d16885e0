"""A tree in words. All of it is plain text, never markup."""

import math
from collections.abc import Sequence

from Orange.data import Domain, Variable

from ..core.trees.induction import FittedTree
from ..core.trees.tree import Splits
from .wording import count_text, p_value_text, plural, threshold_text

_MAX_NAMES = 8


def branch_labels(splits: Splits, node: int, domain: Domain) -> list[str]:
    """Per branch: what its training rows had, such as `≤ 50` or `= red or missing`."""
    variable, threshold = domain.attributes[splits.column[node]], splits.threshold[node]
    gap_branch = int(splits.fallback[node]) if splits.saw_gaps[node] else -1
    return labels(variable, float(threshold), splits.categories(node), gap_branch)


def labels(
    variable: Variable, threshold: float, groups: Sequence[Sequence[int]], gap_branch: int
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


def branch_texts(splits: Splits, domain: Domain) -> list[str]:
    """Per node: the test that leads to it from its parent."""
    texts = ["all rows"]
    for node in (splits.column >= 0).nonzero()[0]:
        name = domain.attributes[splits.column[node]].name
        texts += [f"{name} {label}" for label in branch_labels(splits, node, domain)]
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


def tree_text(fitted: FittedTree, domain: Domain) -> str:
    """The indented tree. A leaf shows its class, its probability, and its training rows."""
    tree, target = fitted.tree, domain.class_var
    texts, depths = branch_texts(tree, domain), tree.depths()
    lines = [tree_summary(fitted)]
    for node in tree.preorder()[tree.n_nodes > 1 :]:
        line = "|   " * (depths[node] - 1) + texts[node]
        if tree.column[node] < 0:
            best, counts = fitted.probabilities[node].argmax(), tree.counts[node]
            line += f": {target.name} = {target.values[best]}"
            line += f" ({fitted.probabilities[node, best]:.3f}; "
            line += f"{count_text(counts[best])} of {count_text(counts.sum())})"
        lines.append(line)
    return "\n".join(lines)


def _group_text(names: list[str]) -> str:
    names = sorted(names)
    if len(names) > _MAX_NAMES + 1:
        names[_MAX_NAMES:] = [f"… {len(names) - _MAX_NAMES:,} more"]
    if len(names) > 1:
        return f"in {{{', '.join(names)}}}"
    return f"= {names[0]}" if names else ""
