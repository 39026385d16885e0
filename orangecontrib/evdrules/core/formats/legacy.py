"""Format 1, which pickled our classes as they then were.

Pickle fills today's classes with those old fields. The functions here make whole objects of them.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..rules.record import RuleSet
from ..trees.record import FittedTree


def migrate_rule_set(old: Any, alpha: float | None) -> RuleSet:
    fields = vars(old)
    return RuleSet.of(
        fields["rules"],
        fields["class_counts"],
        fields["intercepts"],
        null=fields["null"],
        p_value=fields["p_value"],
        arguments={"alpha": alpha},
    )


def migrate_tree(old: Any) -> FittedTree:
    """Format 1 worked out a tree's test and probabilities on loading, by the formulas below."""
    grown, pruning, tests = old.grown, old.pruning, old.grown_tests
    stays, p_value = grown.column >= 0 if old.verdict is None else old.verdict.stays, math.nan
    if pruning.method == "evd":
        depths, p_value = grown.depths(), 1.0
        for node, test in tests.items():
            tried = (depths[node] + 1) * (depths[node] + 2) * grown.rows[0] / grown.rows[node]
            p_value = min(p_value, math.exp(test.log_p + math.log(tried)))
        stays = stays & (pruning.alpha is None or p_value <= pruning.alpha)
    remains = grown.reachable(stays)
    tree, origins = grown.pruned(stays), np.flatnonzero(remains)
    probabilities, parents = tree.frequencies, tree.parents()
    for node in range(1, tree.n_nodes if pruning.method == "evd" else 0):
        test = tests[origins[parents[node]]]
        own = (test.corrected_lrs / test.lrs) ** (2 / 3) if test.lrs > 0 else 0.0
        probabilities[node] = own * probabilities[node] + (1 - own) * probabilities[parents[node]]
    flags = {name: bool(getattr(old.settings, name)) for name in ("binarize", "lookahead")}
    settings = replace(old.settings, **flags)
    return FittedTree(
        tree.stating(probabilities), grown, stays & remains, settings, pruning, old.verdict,
        tests, old.partners, p_value,
    )  # fmt: skip
