"""All the lines and their weights, while they are being chosen."""

import math
from collections.abc import Callable

import numpy as np

from ..search.search import Found
from .columns import Columns
from .constants import MANY_CLASSES, RIDGE, SOUND_RIDGE
from .fitter import Penalty, Score
from .losses import Loss, Softmax

_MAX_SWEEPS = 100
_LARGE = 50_000
# In a large table, the rows that are surely not in a class are thinned for its fit. One is kept
# with a chance of its probability over the first number, and at least the second.
_SURELY_NOT, _LEAST_CHANCE = 0.15, 1 / 32


def is_large(n_rows: int, n_classes: int) -> bool:
    """Whether a table has so many rows and classes that fitting must take short cuts."""
    return n_classes > MANY_CLASSES and n_rows * n_classes > _LARGE


def empty_model(loss: Loss, columns: Columns, ridge: float) -> "Model":
    kind = Model if len(loss.owners) == 1 else ManyScores
    return kind(loss, columns, ridge)


class Model:
    """Of one score. `score` opens it for changes, and `keep` takes them."""

    is_thinned = False

    def __init__(self, loss: Loss, columns: Columns, ridge: float) -> None:
        self.loss, self._columns = loss, columns
        self._lines: dict[int, list[Found]] = {owner: [] for owner in loss.owners}
        self._parameters = {owner: np.array([loss.start(owner)]) for owner in loss.owners}
        self._open: Score | None = None
        self.penalty = Penalty(ridge, 0.02)
        self._prepare()
        self.prior_deviance = self.deviance
        self.penalty = Penalty(ridge, 0.02 + 5e-6 * self.prior_deviance / self.dispersion)
        self._open = None

    @property
    def lines(self) -> list[Found]:
        return [line for own in self._lines.values() for line in own]

    @property
    def weights(self) -> dict[Found, float]:
        """Signed, on the score's own scale, and for a trend over its whole range."""
        weights = np.concatenate([each[1:] for each in self._parameters.values()])
        return dict(zip(self.lines, weights.tolist(), strict=True))

    @property
    def deviance(self) -> float:
        return self.score(self.loss.owners[0]).fit.terms.deviance

    @property
    def dispersion(self) -> float:
        return self.score(self.loss.owners[0]).dispersion

    def unexplained(self) -> float:
        """The share of the prior's deviance that the lines leave."""
        return min(1.0, max(0.0, self.deviance / self.prior_deviance))

    def ridge(self) -> float:
        """For the supporting lines and the final weights."""
        return SOUND_RIDGE + RIDGE * self.unexplained() * self.loss.fineness(self.dispersion)

    def intercepts(self) -> np.ndarray:
        """The predictor's."""
        fitted = {owner: float(each[0]) for owner, each in self._parameters.items()}
        return self.loss.intercepts(fitted, self.row_scores(self.loss.owners[0]))

    def row_scores(self, owner: int) -> np.ndarray:
        slots = self._columns.slots(self._lines[owner])
        return self._columns.combined(slots, self._parameters[owner])

    def owner(self, side: int) -> int:
        """The side whose score holds the lines of `side`."""
        return side if side in self._lines else self.loss.owners[0]

    def score(self, owner: int) -> Score:
        if self._open is None or self._open.owner != owner:
            (loss, columns), lines = self._rows_of(owner), self._lines[owner]
            self.keep(Score(loss, columns, owner, lines, self._parameters[owner], self.penalty))
        assert self._open is not None
        return self._open

    def keep(self, score: Score) -> None:
        """`score` must derive from the one that was opened last."""
        self._open, owner = score, score.owner
        self._lines[owner], self._parameters[owner] = score.lines, score.fit.parameters

    def add(self, line: Found) -> None:
        score = self.score(self.owner(line.target))
        self.keep(score.with_line(line, score.trial(line)).settled())

    def drop(self, line: Found) -> None:
        self.keep(self.score(self.owner(line.target)).without(line)[0])

    def set_penalty(self, **changes: object) -> None:
        self.penalty, self._open = self.penalty._replace(**changes), None  # type: ignore[arg-type]

    def refit(self, tick: Callable[[], None]) -> None:
        """Fit all the weights closely."""
        self.set_penalty(tolerance=self.penalty.tolerance / 100)
        self.score(self.loss.owners[0])

    def _prepare(self) -> None:
        pass

    def _rows_of(self, owner: int) -> tuple[Loss, Columns]:
        return self.loss, self._columns


class ManyScores(Model):
    """A softmax of more than two classes, fitted one class at a time."""

    loss: Softmax

    def _prepare(self) -> None:
        target, owners = self.loss.target, self.loss.owners
        self.is_thinned = is_large(len(target.classes), len(owners))
        self._members = {each: np.flatnonzero(target.classes == each) for each in owners}
        self._odds = {each: np.exp(self._parameters[each]) for each in owners}
        self._total = self._others = np.full(len(target.classes), sum(self._odds.values()))
        self._own = np.empty(len(target.classes))  # the odds of each row's own class
        for each, rows in self._members.items():
            self._own[rows] = self._odds[each]
        self._deviance: float | None = None
        self._changed: int | None = None

    @property
    def deviance(self) -> float:
        self._catch_up()
        if self._deviance is None:
            losses = np.log(self._total / self._own)
            self._deviance = float(np.sum(self.loss.target.weights * losses))
        return self._deviance

    @property
    def dispersion(self) -> float:
        return 1.0

    def keep(self, score: Score) -> None:
        if score.fit.parameters is not self._parameters[score.owner]:
            self._changed = score.owner
        super().keep(score)

    def _catch_up(self) -> None:
        """Bring the rows' odds up to date with the score that was kept last."""
        if (owner := self._changed) is not None:
            odds, rows = np.exp(self.row_scores(owner)).astype(np.float64), self._members[owner]
            self._odds[owner], self._total, self._own[rows] = odds, odds + self._others, odds[rows]
            self._changed = self._deviance = None

    def refit(self, tick: Callable[[], None]) -> None:
        """Class after class, until a round changes next to nothing."""
        enough, before = 20 * self.penalty.tolerance, math.inf
        self.set_penalty(tolerance=self.penalty.tolerance / len(self._lines))
        for _ in range(_MAX_SWEEPS):
            for owner in self._lines:
                tick()
                self.score(owner)
            if abs(before - (before := self.deviance)) < enough:
                return

    def _rows_of(self, owner: int) -> tuple[Loss, Columns]:
        self._catch_up()
        self._others = np.maximum(self._total - self._odds[owner], 1e-12 * self._total)
        if not self.is_thinned:
            return self.loss.of_class(owner, self._others, None), self._columns
        chances = (self._odds[owner] / self._total / _SURELY_NOT).clip(_LEAST_CHANCE, 1)
        loss = self.loss.of_class(owner, self._others, chances)
        return loss, self._columns.among(loss.rows)
