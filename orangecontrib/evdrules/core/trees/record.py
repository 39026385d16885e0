"""A fitted tree: its predictor, and the record of its growth and pruning."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..correction import Correction
from ..dataset import Features
from ..model.conditions import Rule
from ..model.tree import Tree, TreePredictor
from . import significance
from .impurity import information
from .pruning import Verdict
from .significance import SplitTest
from .splitting import Settings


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
    """Only `predictor` predicts. The rest is for people to read."""

    predictor: TreePredictor
    grown: Tree
    stays: np.ndarray  #: per node of `grown`: whether its split is in `tree`
    settings: Settings  #: with "custom" in place of a Python impurity, which cannot be stored
    pruning: Pruning
    verdict: Verdict | None = None  #: None if nothing was pruned
    grown_tests: dict[int, SplitTest] = field(default_factory=dict)
    partners: dict[int, int] = field(default_factory=dict)  #: the splits found by looking ahead
    p_value: float = math.nan  #: the test of the whole tree; NaN unless the pruning was "evd"
    arguments: Mapping[str, Any] = field(default_factory=dict)  #: the learner's plain ones

    @cached_property
    def remains(self) -> np.ndarray:
        """Per node of `grown`: whether it is in `tree`."""
        return self.grown.reachable(self.stays)

    @cached_property
    def tree(self) -> Tree:
        """The predictor's splits, with their training rows."""
        return self.grown.pruned(self.stays)

    @cached_property
    def origins(self) -> np.ndarray:
        """Per node of `tree`: its number in `grown`."""
        return np.flatnonzero(self.remains)

    @cached_property
    def tests(self) -> dict[int, SplitTest]:
        """The tests by node of `tree`. A leaf may have one, of the split that it lost."""
        return significance.remaining_tests(self.grown_tests, self.remains)

    @property
    def probabilities(self) -> np.ndarray:
        """Nodes of `tree` × classes."""
        return self.predictor.probabilities

    def predict(self, features: Features) -> np.ndarray:
        return self.predictor.predict(features)

    def importances(self, n_features: int) -> np.ndarray:
        """Per feature: the information that its splits gain."""
        tree, own = self.tree, information(self.tree.counts)
        gains, is_split = np.maximum(own - tree.sum_children(own), 0), tree.column >= 0
        return np.bincount(tree.column[is_split], gains[is_split], n_features).astype(np.float64)

    def to_rules(self, n_values: np.ndarray) -> tuple[Rule, ...]:
        """One rule for each leaf, from left to right. They are worked out once."""
        if "_rules" not in vars(self):
            vars(self)["_rules"] = self._to_rules(n_values)
        return vars(self)["_rules"]

    def _to_rules(self, n_values: np.ndarray) -> tuple[Rule, ...]:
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
