"""Tables that trip learners up. Every learner and widget must cope with each."""

from functools import cache

import numpy as np
import scipy.sparse as sp
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table, TimeVariable

from tests.tables import make_table

N = 60
X = np.arange(N, dtype=float)
Y = np.where(X < N / 2, "a", "b")


def with_infinity():
    table = make_table({"x": X, "z": X % 3}, Y)
    with table.unlocked():
        table.X[:2, 1] = np.inf, -np.inf
    return table


@cache
def wide():
    noise = np.random.default_rng(0).normal(size=(N, 5000))
    noise[:, 1234] = X
    return make_table({f"x{j}": column for j, column in enumerate(noise.T)}, Y)


def bag_of_words():
    words = sp.random(300, 2000, 0.01, "lil", random_state=0, data_rvs=np.ones)
    y = np.arange(300) % 2
    words[:, 7] = y[:, None] * 2.0
    features = [ContinuousVariable(f"word{j}") for j in range(2000)]
    return Table.from_numpy(Domain(features, DiscreteVariable("y", ("a", "b"))), words.tocsr(), y)


def two_values(low, high):
    return make_table({"x": np.where(Y == "a", low, high)}, Y)


#: The class follows from a feature, so a sensible model gets nearly all rows right.
LEARNABLE = {
    "all-missing column": lambda: make_table({"gaps": [np.nan] * N, "x": X}, Y),
    "class value without rows": lambda: make_table({"x": X}, Y, class_values=["a", "none", "b"]),
    "some classes missing": lambda: make_table({"x": X}, [None, None, *Y[2:]]),
    "two-valued number": lambda: two_values(1, 2),
    "id column": lambda: make_table(
        {"id": [f"#{i}" for i in range(5000)], "x": np.arange(5000) % 2}, np.arange(5000) % 2
    ),
    "twenty values": lambda: make_table({"c": [f"v{i % 20}" for i in range(400)]}, [0, 1] * 200),
    "5,000 columns": wide,
    "infinity": with_infinity,
    "huge numbers": lambda: two_values(-1.7e308, 1.7e308),
    "tiny numbers": lambda: two_values(1e-310, 2e-310),
    "adjacent floats": lambda: two_values(1.0, np.nextafter(1, 2)),
    "timestamps": lambda: make_table({TimeVariable("t", have_date=1): 1.6e9 + 86400 * X}, Y),
    "weights": lambda: make_table({"x": X}, Y, weights=1 + X % 3),
    "tiny weights": lambda: make_table({"c": list(Y)}, Y, weights=[0.001] * N),
    "bag of words": bag_of_words,
    "fifty classes": lambda: make_table(
        {"c": [f"v{i % 50}" for i in range(1000)]}, np.arange(1000) % 50
    ),
    "class with one row": lambda: make_table({"x": X}, ["lone", *Y[1:]]),
    "duplicated rows": lambda: make_table({"x": np.tile(X, 5)}, np.tile(Y, 5)),
    "markup in names": lambda: make_table(
        {'a<b> "c"': np.where(Y == "a", "=1+1", "<i>it's</i>").tolist()},
        np.where(Y == "a", "<b>", "&amp;"),
    ),
}

#: Those that take seconds.
LARGE = ("id column", "5,000 columns", "bag of words", "fifty classes")

#: Nothing can be learned, but a model is still in order.
BARREN = {
    "one row": lambda: make_table({"x": [1]}, "a", class_values=["a", "b"]),
    "one class": lambda: make_table({"x": X}, "a" * N, class_values=["a", "b"]),
    "no features": lambda: make_table({}, Y),
    "constant feature": lambda: make_table({"x": [1] * N}, Y),
    "alternating classes": lambda: make_table({"x": range(400)}, "ab" * 200),
}

#: No model is possible. With each table goes what its error must say.
REFUSED = {
    "no rows": (lambda: make_table({"x": X}, Y)[:0], "no rows"),
    "no target": (lambda: Table.from_numpy(None, X[:, None]), "no target"),
    "regression": (lambda: Table("housing"), "regression"),
    "all classes missing": (
        lambda: make_table({"x": X}, [None] * N, class_values=["a", "b"]),
        "No row has",
    ),
    "all weights zero": (lambda: make_table({"x": X}, Y, weights=[0] * N), "weight of zero"),
    "negative weight": (lambda: make_table({"x": X}, Y, weights=X - 1), "not negative"),
    "bad category code": (
        lambda: make_table({DiscreteVariable("c", ("u", "v")): X % 3}, Y),
        "Column 'c' holds the code 2",
    ),
}
