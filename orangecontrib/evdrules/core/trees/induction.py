"""From data to a pruned tree with probabilities.

Saved models hold `FittedTree`, so it never moves, and a new field needs a default.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..conditions import Rule
from ..correction import Correction
from ..dataset import Dataset
from ..folds import stratified_holdout
from ..tasks import Progress, no_progress, part
from . import pruning, significance
from .growth import grow
from .pruning import Verdict
from .significance import SplitTest
from .splitting import Settings
from .tree import Tree

PRUNINGS = (None, "reduced-error", "error-based", "cost-complexity", "evd")


@dataclass(frozen=True)
class Pruning:
    """How a grown tree is pruned. The learner documents the fields."""

    method: str | None
    alpha: float | None
    split_alpha: float
    n_permutations: int
    holdout: float
    confidence: float
    n_folds: int
    seed: int


@dataclass(frozen=True, eq=False)
class FittedTree:
    """A tree as it was grown, and what pruning made of it."""

    grown: Tree
    settings: Settings  #: with "custom" in place of a Python impurity, which may not pickle
    pruning: Pruning
    verdict: Verdict | None = None  #: None if nothing was pruned
    grown_tests: dict[int, SplitTest] = field(default_factory=dict)
    partners: dict[int, int] = field(default_factory=dict)  #: the splits found by looking ahead

    @cached_property
    def stays(self) -> np.ndarray:
        """Per node of `grown`: whether its split is in `tree`."""
        stays = self.grown.column >= 0 if self.verdict is None else self.verdict.stays
        if self.pruning.alpha is not None and self.p_value > self.pruning.alpha:
            return np.zeros_like(stays)
        return stays & self.grown.reachable(stays)

    @cached_property
    def remains(self) -> np.ndarray:
        """Per node of `grown`: whether it is in `tree`."""
        return self.grown.reachable(self.stays)

    @cached_property
    def tree(self) -> Tree:
        """The tree that predicts."""
        return self.grown.pruned(self.stays)

    @cached_property
    def origins(self) -> np.ndarray:
        """Per node of `tree`: its number in `grown`."""
        return np.flatnonzero(self.remains)

    @cached_property
    def tests(self) -> dict[int, SplitTest]:
        """The tests by node of `tree`. A leaf may have one, of the split that it lost."""
        origins = enumerate(self.origins.tolist())
        return {node: self.grown_tests[at] for node, at in origins if at in self.grown_tests}

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Nodes of `tree` × classes."""
        if self.pruning.method != "evd":
            return self.tree.frequencies
        return significance.shrink(self.tree, self.tests)

    @cached_property
    def p_value(self) -> float:
        """The test of the whole tree; NaN unless the pruning was "evd"."""
        if self.pruning.method != "evd":
            return math.nan
        return math.exp(significance.tree_log_p(self.grown, self.grown_tests).min())

    def to_rules(self, n_values: np.ndarray) -> tuple[Rule, ...]:
        """One rule for each leaf, from left to right."""
        tree = self.tree
        paths, parents, depths = tree.paths(n_values), tree.parents(), tree.depths()
        log_p = significance.tree_log_p(tree, self.tests)
        rules = []
        for leaf in tree.leaves.tolist():
            counts, probabilities = tree.counts[leaf], self.probabilities[leaf]
            target = int(probabilities.argmax())
            stated = tuple(counts.tolist()), int(tree.rows[leaf]), tuple(probabilities.tolist())
            rule = Rule(paths[leaf], target, *stated, steps=int(depths[leaf]))
            if test := self.tests.get(parents[leaf]):
                chain = test.lrs, test.p_value, test.corrected_lrs
                estimate = rule.probability * rule.covered, rule.probability
                correction = Correction(*chain, *estimate, test.mu, test.beta)
                rule = replace(rule, correction=correction, p_value=math.exp(log_p[parents[leaf]]))
            rules.append(rule)
        return tuple(rules)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def induce(
    data: Dataset,
    settings: Settings,
    options: Pruning,
    held_out: Dataset | None = None,
    n_jobs: int | None = 1,
    progress: Progress = no_progress,
) -> FittedTree:
    """Grow a tree and prune it. `held_out` replaces reduced-error pruning's own hold-out."""

    def grow_tree(rows: Dataset, step: Progress) -> Tree:
        return grow(rows, settings, n_jobs, step).tree

    verdict, tests, partners = None, {}, {}
    if options.method == "evd":
        settings = replace(settings, corrected=True)
        grown = grow(data, settings, n_jobs, part(progress, 0, 0.6))
        tree, step = grown.tree, part(progress, 0.6, 1)
        tests = significance.judge_splits(
            grown,
            data,
            settings,
            options.split_alpha,
            options.n_permutations,
            options.seed,
            n_jobs,
            step,
        )
        verdict = significance.prune(tree, tests, options.split_alpha)
        partners = {node: at for node, at in enumerate(grown.partners.tolist()) if at >= 0}
    elif options.method == "reduced-error" and held_out is None:
        held = stratified_holdout(data.classes, options.holdout, options.seed)
        tree = grow_tree(pruning.take(data, ~held), part(progress, 0, 0.8))
        verdict = pruning.reduced_error(tree, pruning.take(data, held), part(progress, 0.8, 0.9))
        tree = tree.recount(data, part(progress, 0.9, 1))
    elif options.method == "cost-complexity":
        share = 1 / options.n_folds
        tree, step = grow_tree(data, part(progress, 0, share)), part(progress, share, 1)
        verdict = pruning.cost_complexity(
            tree, data, grow_tree, options.n_folds, options.seed, step
        )
    else:
        tree = grow_tree(data, part(progress, 0, 0.9))
        if options.method == "error-based":
            verdict = pruning.error_based(tree, options.confidence)
        elif options.method == "reduced-error" and held_out is not None:
            verdict = pruning.reduced_error(tree, held_out, part(progress, 0.9, 1))
    if callable(settings.impurity):
        settings = replace(settings, impurity="custom")
    return FittedTree(tree, settings, options, verdict, tests, partners)
