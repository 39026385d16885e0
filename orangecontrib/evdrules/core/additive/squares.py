"""Rule weights for a numeric target, by least squares.

The loss is n/2 · ln(squared error), which is the normal log-likelihood at its best variance, so
gains mean what they do for classes. Fitting sees only the rules' products with one another.
Values are standardised, and a rule of the direction `DOWN` enters with a minus.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs, dtrtrs
from scipy.optimize import nnls

from ..data.targets import DOWN, UP, Numbers
from ..jit import kernel
from ..search import measures
from ..search.search import Found, Sums, count_rows, pack
from ..search.trends import Trends
from ..stats.means import contrast_lrs
from . import solver

# Errors below this share of the variance are rounding, and no rule gains by mending them.
_LEAST_ERROR = 1e-10
_JITTER = 1e-10  # keeps rules that say the same from making the products singular
_SEARCHED_RESIDUAL = 5  # in standard deviations; larger ones would lead the search to single rows


class Solution(NamedTuple):
    products: np.ndarray  #: of the rules, centred
    moments: np.ndarray  #: their products with the values
    factor: np.ndarray  #: Cholesky's, of `products`
    weights: np.ndarray
    error: float  #: the sum of squares
    loss: float


class LeastSquares:
    """The `Model` of a numeric target."""

    is_thinned, refits, ridge = False, 6, 0.0

    def __init__(self, target: Numbers, trends: Trends) -> None:
        self.present, self.owners, self._trends = [UP, DOWN], [UP], trends
        self.target, self.total = target.standardised(), float(target.totals[0])
        self.penalties: Mapping[Found, float] = {}
        self._mean, self._weighted = target.mean, target.weights * self.target.values
        self.scale = float(np.sum(self._weighted * (target.values - target.mean)) / self.total)
        self._is_plain = bool(np.all(target.weights == 1))
        self._sums: dict[bytes, tuple[float, float]] = {}
        self._products: dict[tuple[bytes, bytes], float] = {}
        self.ramp = lru_cache(maxsize=32)(self._ramp)
        self._open = Amounts(self, [], self.solve(np.zeros((0, 0)), np.zeros(0)))

    @property
    def prior_loss(self) -> float:
        return self.total / 2 / self.unexplained()

    @property
    def rules(self) -> list[Found]:
        return list(self._open.rules)

    @property
    def weights(self) -> dict[Found, float]:
        return dict(zip(self.rules, self._open.weights.tolist(), strict=True))

    @property
    def intercepts(self) -> np.ndarray:
        """In the target's units."""
        means = [sign(rule) * self.sums(rule)[0] / self.total for rule in self.rules]
        return np.array([self._mean - self.scale * math.fsum(self._open.weights * means)])

    def amounts(self) -> dict[Found, tuple[float, float]]:
        """Per rule, in the target's units: what it adds, and the standard error of that."""
        score = self._open
        triples = zip(score.rules, score.weights, np.sqrt(score.variances()), strict=True)
        return {
            rule: (float(sign(rule) * weight * self.scale), float(error * self.scale))
            for rule, weight, error in triples
        }

    def unexplained(self) -> float:
        return min(self._open.fit.error / self.total, 1.0)

    def predictions(self) -> dict[int, np.ndarray]:
        return {UP: self._mean + self.scale * (self.target.values - self._open.residuals)}

    def log_loss(self) -> float:
        return self._open.loss

    def owner(self, target: int) -> int:
        return UP

    def score(self, owner: int) -> "Amounts":
        return self._open

    def keep(self, score: "Amounts") -> None:
        self._open = score

    def set_ridge(self, ridge: float) -> None:
        """Least squares needs none."""

    def refit(self, tolerance: float, tick: Callable[[], None]) -> None:
        rules, fit = self.rules, self._open.fit
        penalties = np.array([self.penalties.get(rule, 0.0) for rule in rules])
        fit = self.solve(fit.products, fit.moments, penalties * fit.error / self.total)
        self._open = Amounts(self, rules, fit)

    def solve(
        self, products: np.ndarray, moments: np.ndarray, penalties: np.ndarray | float = 0.0
    ) -> Solution:
        """The best weights that are not negative."""
        factor = weights = np.zeros(0)
        if len(moments):
            jitter = _JITTER * (products.diagonal() + self.total * 1e-3)
            factor = dpotrf(products + np.diag(jitter), lower=1, clean=1)[0]
            weights = dpotrs(factor, moments - penalties, lower=1)[0]
            if weights.min() < 0:
                sides = dtrtrs(factor, moments - penalties, lower=1)[0]
                weights = nnls(factor.T, sides, maxiter=50 * len(moments))[0]
        error = max(self.total - weights @ (2 * moments - products @ weights), 0.0)
        error += _LEAST_ERROR * self.total
        loss = self.total / 2 * math.log(error / self.total)
        return Solution(products, moments, factor, weights, error, loss)

    def sums(self, rule: Found) -> tuple[float, float]:
        """Its column's products with 1 and with the values."""
        if rule.code not in self._sums:
            is_counted = self._is_plain and not rule.is_trend
            weight = rule.size if is_counted else self._times(rule, self.target.weights)
            self._sums[rule.code] = weight, self._times(rule, self._weighted)
        return self._sums[rule.code]

    def product(self, first: Found, second: Found) -> float:
        """Of two rules' columns, centred and signed."""
        if (key := (first.code, second.code)) not in self._products:
            if first.is_trend or second.is_trend:
                trend, other = (first, second) if first.is_trend else (second, first)
                raw = self._times(other, self.ramp(trend.code)[1])
            elif self._is_plain:
                raw = count_rows(first.cover & second.cover)
            else:
                raw = _sum_over(first.cover & second.cover, self.target.weights)
            self._products[key] = raw - self.sums(first)[0] * self.sums(second)[0] / self.total
        return self._products[key] if first.target == second.target else -self._products[key]

    def combined(self, rules: Sequence[Found], weights: np.ndarray) -> np.ndarray:
        """Per row: the centred sum of the rules' columns, each times its weight."""
        amounts = weights * [sign(rule) for rule in rules]
        plain = [at for at, rule in enumerate(rules) if not rule.is_trend]
        n_rows = len(self.target.values)
        covers = np.array([rules[at].cover for at in plain], dtype=np.uint64)
        mean = math.fsum(amounts * [self.sums(rule)[0] for rule in rules]) / self.total
        covers = covers.reshape(len(plain), (n_rows + 63) // 64)
        result = solver.row_scores(covers, amounts[plain], -mean, n_rows)
        for rule, amount in zip(rules, amounts.tolist(), strict=True):
            if rule.is_trend:
                _add_multiple(self.ramp(rule.code)[0], amount, result)
        return result

    def _times(self, rule: Found, vector: np.ndarray) -> float:
        if rule.is_trend:  # not by BLAS, whose sums depend on its threads
            return float(np.einsum("i,i", self.ramp(rule.code)[0], vector))
        return _sum_over(rule.cover, vector)

    def _ramp(self, key: bytes) -> tuple[np.ndarray, np.ndarray]:
        """A trend's column, and that times the weights."""
        column = self._trends.column(key)
        return column, column if self._is_plain else column * self.target.weights


class Amounts:
    """The `Score` of a numeric target."""

    rows: np.ndarray | None = None

    def __init__(self, model: LeastSquares, rules: list[Found], fit: Solution) -> None:
        self._model, self.rules, self.fit = model, rules, fit
        self._trials: dict[tuple[bytes, int], Solution] = {}

    @property
    def loss(self) -> float:
        return self.fit.loss

    @property
    def weights(self) -> np.ndarray:
        return self.fit.weights

    @cached_property
    def residuals(self) -> np.ndarray:
        residuals = self._model.combined(self.rules, -self.weights)
        residuals += self._model.target.values
        return residuals

    def screen(self, rule: Found) -> tuple[float, float, float]:
        covered = self._model.total if rule.is_trend else self._model.sums(rule)[0]
        return self.loss - self.trial(rule).loss, covered, covered

    def trial(self, rule: Found) -> Solution:
        if (key := (rule.code, rule.target)) not in self._trials:
            self._trials[key] = self._solve_with(rule)
        return self._trials[key]

    def _solve_with(self, rule: Found) -> Solution:
        model, size = self._model, len(self.rules)
        products = np.empty((size + 1, size + 1))
        products[:size, :size] = self.fit.products
        products[size] = products[:, size] = [model.product(rule, r) for r in (*self.rules, rule)]
        return model.solve(products, np.append(self.fit.moments, sign(rule) * model.sums(rule)[1]))

    def inflation(self, rule: Found, beside: Found | None = None) -> float:
        if beside is not None:
            return self.with_rule(beside, self.trial(beside)).inflation(rule)
        model, trial = self._model, self.trial(rule)
        # The evidence lies in what the rule's column has that the others' lack.
        shared = np.zeros(0)
        if self.rules:
            shared = dpotrs(self.fit.factor, trial.products[-1, :-1], lower=1)[0]
        contrast = model.combined([*self.rules, rule], np.append(-shared, 1.0))
        lrs = contrast_lrs(contrast, self.residuals, model.target)
        return max(2 * (self.loss - trial.loss) / max(lrs, 1e-12), 1.0)

    def with_rule(self, rule: Found, trial: Solution) -> "Amounts":
        return Amounts(self._model, [*self.rules, rule], trial)

    def without_rule(self, rule: Found) -> "Amounts":
        kept = np.array([each is not rule for each in self.rules])
        fit = self._model.solve(self.fit.products[np.ix_(kept, kept)], self.fit.moments[kept])
        return Amounts(self._model, [each for each in self.rules if each is not rule], fit)

    def variances(self) -> np.ndarray:
        if not self.rules:
            return np.zeros(0)
        inverse = dpotrs(self.fit.factor, np.eye(len(self.rules)), lower=1)[0]
        return inverse.diagonal() * self.fit.error / self._model.total

    def is_flawless(self) -> bool:
        return self.fit.error < 10 * _LEAST_ERROR * self._model.total

    def sums(self, target: int) -> Sums:
        weights, spread = self._model.target.weights, math.sqrt(self.fit.error / self._model.total)
        signed = self.residuals * ((1 if target == UP else -1) / spread)
        signed.clip(-_SEARCHED_RESIDUAL, _SEARCHED_RESIDUAL, out=signed)
        signed *= weights
        return Sums(measures.MEAN, pack(signed, weights))

    def holds(self, target: int) -> bool:
        return True


def sign(rule: Found) -> int:
    return 1 if rule.target == UP else -1


@kernel
def _add_multiple(vector: np.ndarray, amount: float, result: np.ndarray) -> None:
    for row in range(len(result)):
        result[row] += amount * vector[row]


@kernel
def _sum_over(bitset: np.ndarray, vector: np.ndarray) -> float:
    """Each bit has a sum of its own, so that many rows go at once."""
    sums = np.zeros(64)
    for index in range(len(bitset)):
        word, own = bitset[index], vector[64 * index : 64 * index + 64]
        for bit in range(len(own) if word else 0):
            sums[bit] += own[bit] if word & (np.uint64(1) << np.uint64(bit)) else 0.0
    return sums.sum()
