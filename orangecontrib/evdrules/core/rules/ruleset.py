"""A fitted set of rules, and how they combine into probabilities."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from ..conditions import Rule, masks
from ..dataset import Features

if TYPE_CHECKING:
    from .null import Null


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Rules that combine in one of two ways.

    With `intercepts`, each rule that fires adds its weight to its class's intercept, and a
    softmax gives the probabilities. Without, each class takes the probability of its first rule
    that fires, or else its prior, and these are normalised, as in the paper.
    """

    rules: tuple[Rule, ...]
    class_counts: np.ndarray  #: weight of each class in the training data
    intercepts: np.ndarray | None = None  #: -inf for a class without training rows
    null: "Null | None" = None
    p_value: float = math.nan  #: of the best rule that the null's search finds on the real classes

    @property
    def prior(self) -> np.ndarray:
        return self.class_counts / self.class_counts.sum()

    @property
    def baseline(self) -> np.ndarray:
        """Each class's score before any rule fires."""
        if self.intercepts is not None:
            return self.intercepts
        with np.errstate(divide="ignore"):
            return np.log(self.prior)

    def contributions(self, features: Features) -> list[tuple[np.ndarray, np.ndarray]]:
        """Per rule: the rows it covers, and what it adds to its class's score in each."""
        covered = masks([rule.conditions for rule in self.rules], features)
        decided = np.zeros((len(self.class_counts), features.n_rows), dtype=bool)
        result = []
        for rule, mask in zip(self.rules, covered, strict=True):
            rows = np.flatnonzero(mask)
            if self.intercepts is not None:
                added = np.full(len(rows), rule.weight)
            else:
                # A softmax of logarithms is the paper's normalisation.
                step = math.log(rule.probability / self.prior[rule.target])
                added = np.where(decided[rule.target, rows], 0.0, step)
                decided[rule.target] |= mask
            result.append((rows, added))
        return result

    def predict(self, features: Features) -> np.ndarray:
        """Class probabilities: rows × classes."""
        scores = np.repeat(self.baseline[:, None], features.n_rows, axis=1)
        for rule, (rows, added) in zip(self.rules, self.contributions(features), strict=True):
            scores[rule.target, rows] += added
        if self.intercepts is None:  # logarithms must not break a tie between equal rules
            top = scores.max(axis=0)
            scores = np.where(scores > top - 1e-12, top, scores)
        return np.ascontiguousarray(softmax(scores, axis=0).T)
