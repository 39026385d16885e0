"""Non-negative rule weights in a softmax, by penalised maximum likelihood.

Rows on which the same rules fire are one *pattern*, and fitting sees only patterns.
"""

import copy
import math
from collections.abc import Callable

import numpy as np

from ..dataset import Dataset
from ..jit import lean_kernel

_MAX_NEWTON_STEPS = 30
_MAX_STEP = 4.0  # in log-odds; Newton overshoots where probabilities are extreme


class WeightedRules:
    """A softmax over the classes that occur. Changes return a new object, to be `fit`.

    The parameters are an intercept per class and then a weight per rule; `columns` gives the
    class of each. Weight j costs `linear[j] * w + ridge[j] * w² / 2`.
    """

    def __init__(self, data: Dataset) -> None:
        totals = data.target.totals
        self.present = np.flatnonzero(totals)
        self._classes = np.searchsorted(self.present, data.target.classes)
        self._weights = data.weights
        n_classes = len(self.present)
        self.pattern = np.zeros(data.n_rows, dtype=np.intp)
        self.fires = np.ones((1, n_classes), dtype=bool)  # pattern × parameter
        self.counts = totals[None, self.present]  # pattern × class
        self.columns = np.arange(n_classes)
        self.parameters = np.log(self.counts[0] / totals.sum())
        self._negligible = 0.01 * np.exp(self.parameters) * (n_classes > 4)
        self.linear = np.zeros(n_classes)
        self.ridge = np.full(n_classes, 1e-6)  # intercepts are defined only up to a constant
        self._sizes = np.zeros(0, dtype=int)  # rows per rule
        self.fit()

    @property
    def n_classes(self) -> int:
        return len(self.present)

    @property
    def rule_weights(self) -> np.ndarray:
        return self.parameters[self.n_classes :]

    def with_rule(
        self, target: int, mask: np.ndarray, linear: float, ridge: float
    ) -> "WeightedRules":
        """The same model and one more rule, of weight zero."""
        new = copy.copy(self)
        key = 2 * self.pattern + mask
        occurs = np.bincount(key) > 0
        keys = np.flatnonzero(occurs)
        new.pattern = (np.cumsum(occurs) - 1)[key]
        new.fires = np.column_stack([self.fires[keys // 2], keys % 2 == 1])
        cells = new.pattern * self.n_classes + self._classes
        counts = np.bincount(cells, self._weights, minlength=len(keys) * self.n_classes)
        new.counts = counts.reshape(-1, self.n_classes)
        new.columns = np.append(self.columns, np.searchsorted(self.present, target))
        new._sizes = np.append(self._sizes, np.count_nonzero(mask))
        new.parameters = np.append(self.parameters, 0.0)
        new.linear, new.ridge = np.append(self.linear, linear), np.append(self.ridge, ridge)
        return new

    def without_rule(self, rule: int) -> "WeightedRules":
        """The same model less one rule."""
        new = copy.copy(self)
        index = self.n_classes + rule
        new.fires = np.ascontiguousarray(np.delete(self.fires, index, axis=1))
        new._sizes = np.delete(self._sizes, rule)
        for name in ("columns", "parameters", "linear", "ridge"):
            setattr(new, name, np.delete(getattr(self, name), index))
        return new

    def fit(
        self, tolerance: float = 1e-9, tick: Callable[[], None] = lambda: None
    ) -> "WeightedRules":
        """Projected Newton steps, until one promises less than `tolerance` of `loss`."""
        is_weight = np.arange(len(self.parameters)) >= self.n_classes
        lowest = np.where(is_weight, 0.0, -np.inf)
        self.loss, self.probabilities = self._evaluate(self.parameters)
        for _ in range(_MAX_NEWTON_STEPS):
            tick()
            gradient, self.hessian = self._derivatives()
            free = np.flatnonzero((self.parameters > lowest) | (gradient < 0))
            step = np.zeros_like(gradient)
            step[free] = np.linalg.solve(self.hessian[np.ix_(free, free)], -gradient[free])
            if -gradient @ step < 2 * tolerance:
                break
            step *= min(1.0, _MAX_STEP / np.abs(step).max())
            for halvings in range(12):
                trial = np.maximum(self.parameters + step / 2**halvings, lowest)
                loss, probabilities = self._evaluate(trial)
                if loss < self.loss:
                    self.parameters, self.loss, self.probabilities = trial, loss, probabilities
                    break
            else:
                break
        return self

    def row_probabilities(self, target: int) -> np.ndarray:
        """Each row's probability of `target`."""
        return self.probabilities[:, np.searchsorted(self.present, target)][self.pattern]

    def overlaps(self, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each rule: how many rows of `mask` it covers, and how many in all."""
        rules = self.fires[:, self.n_classes :]
        inside = np.bincount(self.pattern[mask], minlength=len(rules))
        return np.einsum("p,pr->r", inside, rules), self._sizes

    def is_flawless(self) -> bool:
        """Whether every training row's class is the likeliest for it."""
        likeliest = self.probabilities.argmax(axis=1)
        wrong = np.arange(self.n_classes) != likeliest[:, None]
        return not self.counts[wrong].any()

    def worth(self) -> np.ndarray:
        """Roughly how much `loss` would rise if each rule were dropped and the rest refitted."""
        variances = np.diag(np.linalg.inv(self.hessian))[self.n_classes :]
        return self.rule_weights**2 / variances / 2

    @property
    def log_loss(self) -> float:
        """`loss` without the penalties."""
        return self.loss - self._penalty(self.parameters)

    def _penalty(self, parameters: np.ndarray) -> float:
        return float((self.linear + self.ridge * parameters / 2) @ parameters)

    def _evaluate(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        probabilities = np.zeros_like(self.counts)
        loss = _softmax_loss(self.fires, self.columns, parameters, self.counts, probabilities)
        return loss + self._penalty(parameters), probabilities

    def _derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        gradient = self.linear + self.ridge * self.parameters
        hessian = np.zeros((len(gradient),) * 2)
        active = np.empty(len(gradient), dtype=np.uint64)
        _add_derivatives(
            self.fires, self.columns, self.counts, self.probabilities,
            self._negligible, active, gradient, hessian,
        )  # fmt: skip
        return gradient, hessian + np.tril(hessian, -1).T + np.diag(self.ridge)


@lean_kernel
def _softmax_loss(
    fires: np.ndarray,
    columns: np.ndarray,
    parameters: np.ndarray,
    counts: np.ndarray,
    probabilities: np.ndarray,
) -> float:
    """The negative log-likelihood. Fills `probabilities`, which must be zero."""
    loss = 0.0
    n_patterns, n_classes = counts.shape
    for pattern in range(n_patterns):
        for j in range(len(columns)):
            probabilities[pattern, columns[j]] += parameters[j] * fires[pattern, j]
        top, total, rows = -math.inf, 0.0, 0.0
        for k in range(n_classes):
            top = max(top, probabilities[pattern, k])
        for k in range(n_classes):
            score = probabilities[pattern, k] - top
            loss -= counts[pattern, k] * score
            rows += counts[pattern, k]
            probabilities[pattern, k] = math.exp(score)
            total += probabilities[pattern, k]
        loss += rows * math.log(total)
        for k in range(n_classes):
            probabilities[pattern, k] /= total
    return loss


@lean_kernel
def _add_derivatives(
    fires: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    probabilities: np.ndarray,
    negligible: np.ndarray,
    active: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> None:
    """Add the loss's gradient, and the lower triangle of its Hessian. `active` is scratch.

    A class whose probability is `negligible` adds to the diagonal alone. With many classes that
    is most of them, and Newton's method needs only the gradient to be exact.
    """
    for pattern in range(len(counts)):
        n_firing, n_active, rows = 0, 0, 0.0
        for j in range(len(columns)):
            active[n_firing] = j
            n_firing += fires[pattern, j]
        for k in range(counts.shape[1]):
            rows += counts[pattern, k]
        for a in range(n_firing):
            j = active[a]
            probability = probabilities[pattern, columns[j]]
            expected = rows * probability
            gradient[j] += expected - counts[pattern, columns[j]]
            hessian[j, j] += expected * (1 - probability)
            if probability > negligible[columns[j]]:
                for b in range(n_active):
                    k = columns[active[b]]
                    same = k == columns[j]
                    hessian[j, active[b]] += expected * (same - probabilities[pattern, k])
                active[n_active] = j
                n_active += 1
