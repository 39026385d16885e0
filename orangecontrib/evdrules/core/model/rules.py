"""How rules combine into probabilities, or into a number."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ..data.dataset import Features
from .conditions import Condition, masks


class Term(NamedTuple):
    """What prediction needs of a rule."""

    conditions: tuple[Condition, ...]
    target: int
    value: float  #: its weight or, where the first rule counts, its probability
    gap: float | None = None  #: only for a trend, whose `value` is a slope


@dataclass(frozen=True, eq=False)
class RulePredictor:
    """Rules that combine in one of three ways.

    By "weights", each rule that fires adds its weight to its class's intercept, and a softmax
    gives the probabilities. By "first", each class takes the probability of its first rule that
    fires, or else its prior, and these are normalised, as in the paper. By "sum", there is one
    score, and it is the prediction of a numeric target.
    """

    combine: str
    terms: tuple[Term, ...]
    start: np.ndarray  #: per class: the intercept, -inf without training rows; or the prior

    @property
    def baseline(self) -> np.ndarray:
        """Each class's score before any rule fires."""
        with np.errstate(divide="ignore"):
            return np.log(self.start) if self.combine == "first" else self.start

    def strength(self, term: Term) -> float:
        """What a rule adds to its class's score where it counts."""
        if self.combine != "first":
            return term.value
        # A softmax of logarithms is the paper's normalisation.
        return math.log(term.value / self.start[term.target])

    def contributions(self, features: Features) -> list[tuple[np.ndarray, np.ndarray]]:
        """Per rule: the rows it covers, and what it adds to its class's score in each."""
        covered = masks([term.conditions for term in self.terms], features)
        decided = np.zeros((len(self.start), features.n_rows), dtype=bool)
        result = []
        for term, mask in zip(self.terms, covered, strict=True):
            if term.gap is not None:
                (span,) = term.conditions
                values = np.nan_to_num(features.column(span.column), nan=term.gap)
                added = term.value * (values.clip(span.low, span.high) - span.low)
                result.append((np.arange(features.n_rows), added))
                continue
            rows = np.flatnonzero(mask)
            added = np.full(len(rows), self.strength(term))
            if self.combine == "first":
                added[decided[term.target, rows]] = 0.0
                decided[term.target] |= mask
            result.append((rows, added))
        return result

    def predict(self, features: Features) -> np.ndarray:
        """Class probabilities: rows × classes. A number is one class."""
        scores = np.repeat(self.baseline[:, None], features.n_rows, axis=1)
        for term, (rows, added) in zip(self.terms, self.contributions(features), strict=True):
            scores[term.target, rows] += added
        if self.combine == "sum":
            return scores.T
        if self.combine == "first":  # logarithms must not break a tie between equal rules
            top = scores.max(axis=0)
            scores = np.where(scores > top - 1e-12, top, scores)
        return np.ascontiguousarray(softmax(scores, axis=0).T)
