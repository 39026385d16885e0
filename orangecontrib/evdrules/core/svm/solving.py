"""Fitting the machines with scikit-learn's solver, and calibrating their probabilities."""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.svm import SVC

from ..data.folds import stratified_folds
from ..data.targets import Classes
from ..tasks import Progress, part
from ..waiting import wait_for
from .algebra import Kernel
from .functions import GaussianKernel, LinearKernel, PolynomialKernel
from .machines import BLOCK_CELLS, Machines

CALIBRATION_FOLDS = 3
#: The solver need never converge on a function that is no kernel, or on huge values.
MAX_STEPS = 2_000_000
MAX_GRAM_ROWS = 10_000  # the matrix takes 800 MB
# From this many features on, one matrix product is far faster than the solver's own kernel.
_WIDE = 200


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
    target: Classes,
    seed: int | None,
    progress: Progress,
) -> tuple[Machines, np.ndarray]:
    """The machines, and which rows of `X` are their support vectors."""
    classes, weights, prior = target.classes, target.weights, target.totals / target.totals.sum()
    present, labels = np.unique(classes, return_inverse=True)
    pairs = np.array(list(combinations(range(len(present)), 2)), dtype=np.int64).reshape(-1, 2)
    if not (len(pairs) and X.shape[1]):
        none = sp.csr_matrix((0, 0)), np.zeros(0), pairs[:0], np.zeros((0, 2))
        return Machines(kernel, X[:0], *none, prior, True), np.zeros(0, dtype=np.int64)
    problem = _Problem(kernel, C, X, labels, weights, part(progress, 0, 0.2))
    solver = wait_for(partial(problem.solve, None), partial(progress, 0.2))
    values = problem.held_out_decisions(solver, seed, target, part(progress, 0.5, 0.95))
    sigmoids = []
    for first, second in pairs:
        rows = np.flatnonzero((labels == first) | (labels == second))
        positive = labels[rows] == second
        against = values[rows, np.where(positive, first, second)]
        sigmoids.append(_fit_sigmoid(against, positive, target.take(rows)))
        progress(0.95)
    support = np.sort(solver.support_)
    machines = Machines(
        kernel=kernel,
        vectors=X[support],
        coefficients=_coefficients(solver, pairs)[:, np.argsort(solver.support_)],
        thresholds=-_sign(solver) * solver.intercept_,
        pairs=present[pairs],
        sigmoids=np.array(sigmoids),
        prior=prior,
        converged=not solver.fit_status_,
    )
    return machines, support


class _Problem:
    """Training rows, as the solver takes them. `labels` count the classes that have rows."""

    def __init__(
        self,
        kernel: Kernel,
        C: float,
        X: Any,
        labels: np.ndarray,
        weights: np.ndarray,
        progress: Progress,
    ) -> None:
        is_wide = X.shape[1] >= _WIDE and X.shape[0] <= MAX_GRAM_ROWS
        arguments = None if is_wide else solver_arguments(kernel, X.shape[1])
        self.is_gram, self.labels, self.weights = arguments is None, labels, weights
        self.matrix = _gram_in_blocks(kernel, X, progress) if self.is_gram else X
        self.arguments = (arguments or {"kernel": "precomputed"}) | {"C": C, "max_iter": MAX_STEPS}

    def solve(self, rows: np.ndarray | None) -> SVC:
        solver = SVC(decision_function_shape="ovo", **self.arguments)
        if rows is None:
            return solver.fit(self.matrix, self.labels, self.weights)
        return solver.fit(self._inputs(rows, rows), self.labels[rows], self.weights[rows])

    def held_out_decisions(
        self, solver: SVC, seed: int | None, target: Classes, progress: Progress
    ) -> np.ndarray:
        """Rows × classes: each row's decision value in the pair of its class and that one."""
        sizes = np.bincount(self.labels)
        folds = stratified_folds(self.labels, CALIBRATION_FOLDS, seed, target.groups)
        # Neither a class that lies within one fold, nor a row of many cases, can be held out.
        spread = np.unique(self.labels * CALIBRATION_FOLDS + folds) // CALIBRATION_FOLDS
        folds[np.bincount(spread)[self.labels] < 2] = -1
        if target.repeats is not None:
            folds[target.repeats >= CALIBRATION_FOLDS] = -1
        first, second = np.triu_indices(len(sizes), 1)
        pair_of = np.zeros((len(sizes), len(sizes)), dtype=np.int64)
        pair_of[first, second] = pair_of[second, first] = np.arange(len(first))
        values = np.zeros((len(folds), len(sizes)))

        def decide(fold: int) -> None:
            held = np.flatnonzero(folds == fold)
            training = np.flatnonzero((folds != fold) | (fold < 0))
            own = solver if fold < 0 else self.solve(training)
            for rows in np.array_split(held, len(held) * len(first) // BLOCK_CELLS + 1):
                found = own.decision_function(self._inputs(rows, training)).reshape(len(rows), -1)
                values[rows] = np.take_along_axis(found, pair_of[self.labels[rows]], axis=1)

        for fold in np.unique(folds):
            wait_for(partial(decide, fold), partial(progress, max(fold, 0) / CALIBRATION_FOLDS))
        return _sign(solver) * values

    def _inputs(self, rows: np.ndarray, training: np.ndarray) -> Any:
        return self.matrix[np.ix_(rows, training)] if self.is_gram else self.matrix[rows]


def _sign(solver: SVC) -> int:
    """scikit-learn's +1 is the second of two classes, but the first of a pair among more."""
    return 1 if len(solver.classes_) == 2 else -1


def _coefficients(solver: SVC, pairs: np.ndarray) -> Any:
    """αᵢyᵢ, pairs × support vectors. The solver has a line for each of a vector's other classes."""
    dual = solver.dual_coef_.toarray() if sp.issparse(solver.dual_coef_) else solver.dual_coef_
    of_class = np.split(np.arange(dual.shape[1]), np.cumsum(solver.n_support_)[:-1])
    coefficients = sp.lil_matrix((len(pairs), dual.shape[1]))
    for index, (first, second) in enumerate(pairs):
        coefficients[index, of_class[first]] = dual[second - 1, of_class[first]]
        coefficients[index, of_class[second]] = dual[first, of_class[second]]
    return _sign(solver) * coefficients.tocsr()


def _gram_in_blocks(kernel: Kernel, X: Any, progress: Progress) -> np.ndarray:
    """In blocks, so that a composed kernel's parts take little memory and can be cancelled."""
    n_rows = X.shape[0]
    gram = np.empty((n_rows, n_rows))
    step = max(BLOCK_CELLS // n_rows, 1)
    for start in range(0, n_rows, step):
        block = slice(start, start + step)
        gram[block] = wait_for(partial(kernel.gram, X[block], X), partial(progress, start / n_rows))
    return gram


def _fit_sigmoid(values: np.ndarray, positive: np.ndarray, rows: Classes) -> np.ndarray:
    """Platt's scaling. The slope stays positive, so probabilities rank rows as the machine does."""
    (n_negative, n_positive), weights = rows.count_rows(positive, 2), rows.weights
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
