"""Tables whose true class probabilities are known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from scipy.special import expit, softmax


class Concept(NamedTuple):
    """Uniform features, of which the last `n_categorical` are cut into four categories."""

    n_rows: int
    n_columns: int
    n_categorical: int
    truth: Callable[[np.ndarray], np.ndarray]  #: from the uniform values to class probabilities
    n_copies: int = 0  #: of each numeric feature, blurred by normal noise

    def draw(self, seed: int, n_rows: int | None = None) -> tuple[Table, np.ndarray]:
        """A table, and the probabilities that its classes were drawn from."""
        rng = np.random.default_rng(seed)
        X = rng.random((n_rows or self.n_rows, self.n_columns))
        probabilities = self.truth(X)
        classes = (rng.random((len(X), 1)) > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)
        n_numeric = self.n_columns - self.n_categorical
        X[:, n_numeric:] = np.floor(4 * X[:, n_numeric:])
        copies = np.tile(X[:, :n_numeric], self.n_copies)
        X = np.hstack([X, copies + np.random.default_rng([seed, 1]).normal(0, 0.1, copies.shape)])
        features = [
            DiscreteVariable(f"x{i}", [*"abcd"])
            if n_numeric <= i < self.n_columns
            else ContinuousVariable(f"x{i}")
            for i in range(X.shape[1])
        ]
        target = DiscreteVariable("y", [f"c{k}" for k in range(probabilities.shape[1])])
        return Table.from_numpy(Domain(features, target), X, classes), probabilities


def _binary(positive: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - positive, positive])


def in_boxes(X: np.ndarray) -> list[np.ndarray]:
    """The rows of each of three overlapping boxes."""
    return [
        (X[:, 0] > 0.6) & (X[:, 1] < 0.5),
        (X[:, 2] > 0.7) & (X[:, -1] < 0.5),
        (X[:, 3] < 0.3) & (X[:, -2] > 0.25),
    ]


def boxes(X: np.ndarray, strength: float = 2.5, base: float = -1.2) -> np.ndarray:
    """Each box raises the log-odds by `strength`."""
    return _binary(expit(base + strength * np.sum(in_boxes(X), axis=0)))


def cells(X: np.ndarray, n_classes: int = 12) -> np.ndarray:
    """Each class is favoured in its own cell of a grid over the first two features."""
    cell = (np.floor(4 * X[:, 0]) + 4 * np.floor(-(-n_classes // 4) * X[:, 1])) % n_classes
    return softmax(3.0 * (cell[:, None] == np.arange(n_classes)), axis=1)


def slope(X: np.ndarray) -> np.ndarray:
    return _binary(expit(2.5 * (X[:, :4].sum(axis=1) - 2)))


def pocket(X: np.ndarray, side: float) -> np.ndarray:
    """Positives are rare, and most lie in one corner."""
    return _binary(np.where((X[:, 0] > 1 - side) & (X[:, 1] < side), 0.5, side**2 / 4))


def xor(X: np.ndarray) -> np.ndarray:
    return _binary(((X[:, 0] > 0.5) != (X[:, 1] > 0.5)).astype(float))


def _table(columns: dict[str, np.ndarray], classes: np.ndarray) -> Table:
    domain = Domain([*map(ContinuousVariable, columns)], DiscreteVariable("y", ["0", "1"]))
    return Table.from_numpy(domain, np.column_stack([*columns.values()]), classes * 1.0)


def visits(seed: int, spread: float = 1000, is_even: bool = True, effect: float = 0) -> Table:
    """Each of 50 patients has a level, by which the class goes, and which no column shows.

    The smaller its `spread`, the more the class varies between a patient's visits.
    """
    rng = np.random.default_rng(seed)
    sizes = np.full(50, 6) if is_even else np.ceil(rng.lognormal(1.3, 1, 50)).astype(int)
    patient = np.repeat(np.arange(50), sizes)
    age, height, level = rng.normal(size=(3, 50))[:, patient]
    pulse = height + rng.normal(size=len(patient))
    odds = spread * level + effect * np.sign(age) + rng.logistic(size=len(patient))
    return _table({"age": age, "height": height, "pulse": pulse, "id": patient}, odds > 0)


HARD = {
    "Three boxes; 600 rows, 10 features": Concept(600, 10, 4, boxes),
    "The same among 200 features": Concept(600, 200, 80, boxes),
    "The same, weak: 1,500 rows": Concept(1500, 10, 4, lambda X: boxes(X, 0.8, -0.5)),
    "12 classes; 360 rows, 10 features": Concept(360, 10, 4, cells),
    "A slope over 4 of 10 features; 600 rows": Concept(600, 10, 4, slope),
}
RARE = {
    "2% positives; 3,000 rows": Concept(3000, 10, 4, lambda X: pocket(X, 0.163)),
    "0.5% positives; 10,000 rows": Concept(10_000, 10, 4, lambda X: pocket(X, 0.082)),
}
CORRELATED = {
    "Three boxes; each column with two blurred copies": Concept(600, 6, 0, boxes, n_copies=2)
}
XOR = Concept(400, 5, 0, xor)
