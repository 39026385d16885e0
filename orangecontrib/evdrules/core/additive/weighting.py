"""Rule weights in a softmax, by penalised maximum likelihood, one class at a time.

With the other classes' scores held still, one class's rules are a logistic regression with an
offset. With two classes there is just one such score, which the second class's rules lower.
"""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ..data.targets import Classes
from ..search import measures
from ..search.search import Found, Pairs, Sums, bitset_of, pack
from . import solver

MANY_CLASSES = 4  #: more than this are many
_MAX_SWEEPS = 100
_LARGE = 50_000
# In a large table, the rows that are surely not in a class are thinned for its fit. One is kept
# with a chance of its probability over the first number, and at least the second.
_SURELY_NOT, _LEAST_CHANCE = 0.15, 1 / 32


def is_large(n_rows: int, n_classes: int) -> bool:
    """Whether a table has so many rows and classes that fitting must take short cuts."""
    return n_classes > MANY_CLASSES and n_rows * n_classes > _LARGE


class Sample:
    """The rows on which one class's score is fitted, and what the other classes say of them."""

    def __init__(self, target: Classes, owner: int, offsets: np.ndarray, chances: Any) -> None:
        """`chances` of each row to take part; None for all. Those that do stand for the rest."""
        self._classes, self.offsets, self.weights = target.classes, offsets, target.weights
        is_own = target.classes == owner
        if chances is not None:
            chances = np.maximum(chances, is_own)
            self.weights = self.weights / chances * (_spread(len(chances)) < chances)
        self.used, self.hits = bitset_of(self.weights > 0), self.weights * is_own
        self.rows = None if chances is None else self.used
        self._sizes: dict[int, Pairs] = {}

    def sizes(self, target: int) -> Pairs:
        """Per row: its weight if it is in the class, and its weight."""
        if target not in self._sizes:
            self._sizes[target] = pack(self.weights * (self._classes == target), self.weights)
        return self._sizes[target]


@lru_cache(maxsize=1)
def _spread(n_rows: int) -> np.ndarray:
    """Numbers from 0 to 1. The rows are in no meaningful order, so these need not be random."""
    return np.arange(n_rows) * 0.6180339887498949 % 1


class LogOdds:
    """One class's log-odds against the rest, fitted: its `Score`."""

    def __init__(
        self,
        model: "Softmax",
        target: int,
        rules: Sequence[Found],
        start: np.ndarray,
        sample: "Sample",
    ) -> None:
        self.target, self.rules, self._model, self.sample = target, list(rules), model, sample
        self.rows = sample.rows
        cell = np.zeros(len(sample.weights), dtype=np.int32)
        self._rows = solver.Rows(sample.used, cell, sample.hits, sample.weights)
        self._cells = solver.gather(self._rows, sample.offsets, *self._covers())
        self.fit = self._solve(self._cells, start)

    @property
    def loss(self) -> float:
        return self.fit.loss

    @property
    def weights(self) -> np.ndarray:
        return self.fit.parameters[1:]

    def row_scores(self) -> np.ndarray:
        """Each row's score, without the offset."""
        (covers, signs), parameters = self._covers(), self.fit.parameters
        return solver.row_scores(
            covers, signs * parameters[1:], parameters[0], len(self._rows.cell)
        )

    def screen(self, rule: Found) -> tuple[float, float, float]:
        own = rule.cover, self._sign(rule), self._model.ridge
        return solver.screen(self._rows, self._cells, self.fit, *own)

    def trial(self, rule: Found) -> solver.Solution:
        own = rule.cover, self._sign(rule)
        return self._solve(*solver.split(self._rows, self._cells, self.fit, *own))

    def with_rule(self, rule: Found, trial: solver.Solution) -> "LogOdds":
        rules = [*self.rules, rule]
        return LogOdds(self._model, self.target, rules, trial.parameters, self.sample)

    def without_rule(self, rule: Found) -> "LogOdds":
        index, new = self.rules.index(rule), copy.copy(self)
        new.rules = self.rules[:index] + self.rules[index + 1 :]
        kept = np.arange(len(self.rules) + 1) != index + 1
        new._cells = self._cells._replace(design=self._cells.design.compress(kept, axis=1))
        new.fit = new._solve(new._cells, self.fit.parameters[kept])
        return new

    def variances(self) -> np.ndarray:
        return (np.linalg.inv(np.tril(self.fit.factor)) ** 2).sum(axis=0)[1:]

    def inflation(self, rule: Found, beside: Found | None = None) -> float:
        return 1.0

    def is_flawless(self) -> bool:
        """Whether every training row is on its own class's side."""
        hits, misses = self._cells.hits, self._cells.weights - self._cells.hits
        return not np.any(np.where(self.fit.means > 0.5, misses, hits) > 1e-9)

    def sums(self, target: int) -> Sums:
        sizes, packed = self.sample.sizes(target), np.empty(len(self._rows.cell), dtype=np.int64)
        sign = 1.0 if target == self.target else -1.0
        total = solver.pack_residuals(self._rows, self.fit, sign, sizes.unit, packed)
        return Sums(measures.RESIDUAL, Pairs(packed, sizes.unit, total), sizes)

    def holds(self, target: int) -> bool:
        return self._model.owner(target) == self.target

    def _covers(self) -> tuple[np.ndarray, np.ndarray]:
        covers = np.array([rule.cover for rule in self.rules], dtype=np.uint64)
        signs = np.array([self._sign(rule) for rule in self.rules], dtype=np.float64)
        return covers.reshape(len(signs), len(self._rows.used)), signs

    def _sign(self, rule: Found) -> float:
        return 1.0 if rule.target == self.target else -1.0

    def _solve(self, cells: solver.Cells, start: np.ndarray) -> solver.Solution:
        model, linear = self._model, np.zeros(cells.design.shape[1])
        if model.penalties:
            linear[1 : len(self.rules) + 1] = [model.penalties.get(rule, 0) for rule in self.rules]
        return solver.solve(cells, start, linear, model.ridge, model.tolerance)


class Softmax:
    """All classes' rules and weights: the `Model` of a categorical target."""

    def __init__(self, target: Classes, present: Sequence[int], ridge: float) -> None:
        """`present` lists the classes that occur."""
        self.target, self.present, self.ridge = target, list(present), ridge
        self.penalties: Mapping[Found, float] = {}  #: per unit of weight
        shares = target.totals[self.present] / target.totals.sum()
        self.prior_loss = float(-target.totals[self.present] @ np.log(shares))
        self.is_thinned = is_large(len(target.classes), len(present))
        self.refits = 1 if self.is_thinned else 2
        self.tolerance = 0.005 + (5e-6 if self.is_thinned else 1e-6) * self.prior_loss
        self._open: LogOdds | None = None
        if len(present) == 2:
            shares = np.array([shares[0] / shares[1], 1.0])
        self.owners = self.present[: 1 if len(present) == 2 else None]
        self._rules: dict[int, list[Found]] = {owner: [] for owner in self.owners}
        self._parameters = dict(zip(self.present, np.log(shares)[:, None], strict=True))
        self._odds = dict(zip(self.present, shares.tolist(), strict=True))
        self._members = {each: np.flatnonzero(target.classes == each) for each in self.present}
        self._total = self._others = np.full(len(target.classes), shares.sum())

    @property
    def rules(self) -> list[Found]:
        return [rule for own in self._rules.values() for rule in own]

    @property
    def weights(self) -> dict[Found, float]:
        weights = np.concatenate([self._parameters[owner][1:] for owner in self.owners])
        return dict(zip(self.rules, weights.tolist(), strict=True))

    @property
    def intercepts(self) -> np.ndarray:
        """Per class; -inf for one without rows."""
        intercepts = np.full(self.target.n_classes, -math.inf)
        intercepts[self.present] = [self._parameters[each][0] for each in self.present]
        return intercepts

    def unexplained(self) -> float:
        return min(1.0, self.log_loss() / self.prior_loss)

    def predictions(self) -> dict[int, np.ndarray]:
        """By class: each row's probability."""
        return {each: odds / self._total for each, odds in self._odds.items()}

    def log_loss(self) -> float:
        own = np.empty(len(self._total))
        for each, rows in self._members.items():
            own[rows] = np.broadcast_to(self._odds[each], own.shape)[rows]
        return float(np.sum(self.target.weights * np.log(self._total / own)))

    def owner(self, target: int) -> int:
        return target if target in self._rules else self.owners[0]

    def score(self, owner: int) -> LogOdds:
        if self._open is None or self._open.target != owner:
            offsets, chances = np.zeros(0), None
            self._others = np.maximum(self._total - self._odds[owner], 1e-12 * self._total)
            if len(self.owners) > 1:
                offsets = -np.log(self._others)
            if self.is_thinned:
                chances = (self._odds[owner] / self._total / _SURELY_NOT).clip(_LEAST_CHANCE, 1)
            sample = Sample(self.target, owner, offsets, chances)
            self.keep(LogOdds(self, owner, self._rules[owner], self._parameters[owner], sample))
        assert self._open is not None
        return self._open

    def set_ridge(self, ridge: float) -> None:
        self.ridge, self._open = ridge, None

    def keep(self, score: LogOdds) -> None:
        if score is not self._open:
            owner, odds = score.target, np.exp(score.row_scores())
            self._open, self._odds[owner], self._total = score, odds, odds + self._others
            self._rules[owner], self._parameters[owner] = score.rules, score.fit.parameters

    def refit(self, tolerance: float, tick: Callable[[], None] = lambda: None) -> None:
        """Fit class after class, until a round changes the loss by less than `tolerance`."""
        self.tolerance, before = tolerance / len(self.owners) / 10, math.inf
        for _ in range(_MAX_SWEEPS if len(self.owners) > 1 else 1):
            for owner in self.owners:
                tick()
                self._open = None
                self.score(owner)
            if abs(before - (before := self.log_loss())) < tolerance:
                return
