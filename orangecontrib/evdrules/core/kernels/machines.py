"""Soft-margin support vector machines: one for each pair of classes, solved by scikit-learn."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.svm import SVC

from ..folds import stratified_folds
from ..tasks import Progress, part
from ..waiting import wait_for
from .algebra import Kernel
from .functions import GaussianKernel, LinearKernel, PolynomialKernel

BLOCK_CELLS = 2_000_000
CALIBRATION_FOLDS = 3
#: The solver need never converge on a function that is no kernel, or on huge values.
MAX_STEPS = 2_000_000
MAX_GRAM_ROWS = 10_000  # the matrix takes 800 MB
# From this many features on, one matrix product is far faster than the solver's own kernel.
_WIDE = 200


@dataclass(frozen=True, eq=False)
class Machines:
    """Fitted machines. That of `pairs[p]` gives Σ αᵢyᵢκ(xᵢ, x) − t, with y = +1 for its second."""

    kernel: Kernel
    vectors: Any  #: the support vectors of all pairs, dense or CSR
    coefficients: Any  #: αᵢyᵢ, sparse, pairs × vectors
    thresholds: np.ndarray  #: t, per pair
    pairs: np.ndarray  #: class indices, pairs × 2
    sigmoids: np.ndarray  #: slope and offset of the log odds, pairs × 2
    prior: np.ndarray  #: per class; the prediction when there are no pairs
    converged: bool

    def decisions(self, X: Any) -> Iterator[np.ndarray]:
        """The decision values, rows × pairs, for one block of rows after another."""
        step = max(BLOCK_CELLS // max(*self.coefficients.shape, 1), 1)
        for start in range(0, max(X.shape[0], 1), step):
            gram = self.kernel.gram(X[start : start + step], self.vectors)
            yield (self.coefficients @ gram.T).T - self.thresholds

    def predict(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each row's class, by the machines' votes, and its probabilities."""
        if not len(self.pairs):
            probabilities = np.tile(self.prior, (X.shape[0], 1))
            return probabilities.argmax(axis=1), probabilities
        classes, blocks = zip(*map(self._predict, self.decisions(X)), strict=True)
        return np.concatenate(classes), np.vstack(blocks)

    def margins(self, X: Any) -> np.ndarray:
        """Rows × classes: the least decision value for the class against any other."""
        blocks = []
        for values in self.decisions(X):
            least = np.tile(np.where(self.prior > 0, np.inf, -np.inf), (len(values), 1))
            for (first, second), value in zip(self.pairs, values.T, strict=True):
                least[:, first] = np.minimum(least[:, first], -value)
                least[:, second] = np.minimum(least[:, second], value)
            blocks.append(least)
        return np.vstack(blocks)

    def _predict(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        identity = sp.identity(len(self.prior), format="csr")
        first, second = identity[self.pairs[:, 0]], identity[self.pairs[:, 1]]
        votes = (values <= 0) @ first + (values > 0) @ second
        # Price et al.'s coupling: 1 / P(class) = 1 + the sum of the odds against it.
        log_odds = np.clip(values * self.sigmoids[:, 0] + self.sigmoids[:, 1], -500, 500)
        against = np.exp(log_odds) @ first + np.exp(-log_odds) @ second
        probabilities = (self.prior > 0) / (1 + against)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return (votes + probabilities / 2).argmax(axis=1), probabilities  # a tie: the likelier


def solver_arguments(kernel: Kernel, n_features: int) -> dict[str, Any] | None:
    """How to ask the solver for `kernel`; None if it has to be given the Gram matrix."""
    if type(kernel) is LinearKernel:
        return {"kernel": "linear"}
    if type(kernel) is GaussianKernel:
        return {"kernel": "rbf", "gamma": kernel.gamma_for(n_features)}
    if type(kernel) is PolynomialKernel and kernel.gamma > 0:
        return {"kernel": "poly", "gamma": kernel.gamma, "coef0": kernel.r, "degree": kernel.d}
    return None


def fit_machines(
    kernel: Kernel,
    C: float,
    X: Any,
    classes: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
    seed: int | None,
    progress: Progress,
) -> tuple[Machines, np.ndarray]:
    """The machines, and which rows of `X` are their support vectors."""
    prior = np.bincount(classes, weights, n_classes) / weights.sum()
    pairs = list(combinations(np.flatnonzero(prior), 2)) if X.shape[1] else []
    coefficients = sp.lil_matrix((len(pairs), X.shape[0]))
    thresholds, sigmoids, converged = np.zeros(len(pairs)), np.zeros((len(pairs), 2)), True
    for index, (first, second) in enumerate(pairs):
        rows = np.flatnonzero((classes == first) | (classes == second))
        step = part(progress, index / len(pairs), (index + 1) / len(pairs))
        signs = np.where(classes[rows] == second, 1, -1)
        solver, sigmoids[index] = _fit_pair(kernel, C, X[rows], signs, weights[rows], seed, step)
        coefficients[index, rows[solver.support_]] = solver.dual_coef_
        thresholds[index] = -solver.intercept_[0]
        converged &= not solver.fit_status_
    support = np.unique(coefficients.nonzero()[1])
    machines = Machines(
        kernel=kernel,
        vectors=X[support],
        coefficients=coefficients.tocsr()[:, support],
        thresholds=thresholds,
        pairs=np.array(pairs, dtype=np.int64).reshape(-1, 2),
        sigmoids=sigmoids,
        prior=prior,
        converged=converged,
    )
    return machines, support


def _fit_pair(
    kernel: Kernel,
    C: float,
    X: Any,
    signs: np.ndarray,
    weights: np.ndarray,
    seed: int | None,
    progress: Progress,
) -> tuple[SVC, np.ndarray]:
    """The solved machine, and the sigmoid that fits its decisions on held-out rows."""
    is_wide = X.shape[1] >= _WIDE and X.shape[0] <= MAX_GRAM_ROWS
    arguments = None if is_wide else solver_arguments(kernel, X.shape[1])
    gram = None if arguments else _gram_in_blocks(kernel, X, part(progress, 0, 0.2))
    everything = np.ones(len(signs), dtype=bool)

    def inputs(rows: np.ndarray, training: np.ndarray) -> Any:
        if gram is None:
            return X[rows]
        return gram if rows is everything else gram[np.ix_(rows, training)]

    def solve(rows: np.ndarray) -> SVC:
        solver = SVC(C=C, max_iter=MAX_STEPS, **arguments or {"kernel": "precomputed"})
        return solver.fit(inputs(rows, rows), signs[rows], weights[rows])

    def decide(held_out: np.ndarray) -> np.ndarray:
        return solve(~held_out).decision_function(inputs(held_out, ~held_out))

    solver = wait_for(partial(solve, everything), partial(progress, 0.2))
    n_folds = min(CALIBRATION_FOLDS, np.sum(signs > 0), np.sum(signs < 0))
    if n_folds < 2:  # a class of one row cannot be held out
        values = wait_for(
            lambda: solver.decision_function(inputs(everything, everything)),
            partial(progress, 0.5),
        )
    else:
        folds, values = stratified_folds(signs, n_folds, seed), np.zeros(len(signs))
        for fold in range(n_folds):
            tick = partial(progress, 0.5 + 0.5 * fold / n_folds)
            values[folds == fold] = wait_for(partial(decide, folds == fold), tick)
    return solver, _fit_sigmoid(values, signs > 0, weights)


def _gram_in_blocks(kernel: Kernel, X: Any, progress: Progress) -> np.ndarray:
    """In blocks, so that a composed kernel's parts take little memory and can be cancelled."""
    n_rows = X.shape[0]
    gram = np.empty((n_rows, n_rows))
    step = max(BLOCK_CELLS // n_rows, 1)
    for start in range(0, n_rows, step):
        block = slice(start, start + step)
        gram[block] = wait_for(partial(kernel.gram, X[block], X), partial(progress, start / n_rows))
    return gram


def _fit_sigmoid(values: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Platt's scaling. The slope stays positive, so probabilities rank rows as the machine does."""
    n_positive, n_negative = positive.sum(), (~positive).sum()
    targets = np.where(positive, (n_positive + 1) / (n_positive + 2), 1 / (n_negative + 2))
    centre, scale, shares = values.mean(), max(values.std(), 1e-6), weights / weights.sum()
    standard = (values - centre) / scale

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = line[0] * standard + line[1]
        errors = shares * (expit(log_odds) - targets)
        gradient = np.array([errors @ standard, errors.sum()])
        return shares @ (np.logaddexp(0, log_odds) - targets * log_odds), gradient

    slope, offset = minimize(loss, [1, 0], jac=True, bounds=[(1e-3, None), (None, None)]).x
    return np.array([slope / scale, offset - slope * centre / scale])
