"""The lecture's decision tree, with a choice of impurity and pruning, as an Orange learner."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from Orange.base import Learner
from Orange.data import DiscreteVariable, Domain, Table

from ..core.arguments import check_choice, check_integer, check_jobs, check_number
from ..core.dataset import Dataset
from ..core.tasks import Progress
from ..core.trees.impurity import NAMES, Impurity
from ..core.trees.induction import PRUNINGS, Pruning, induce
from ..core.trees.splitting import Settings
from .base import BaseLearner
from .encoding import encode
from .tree_model import ImpurityTreeModel

__all__ = ["ImpurityTreeLearner", "ImpurityTreeModel"]

MIN_PERMUTATIONS, MAX_PERMUTATIONS = 5, 100_000

PRESETS: dict[str, dict[str, Any]] = {
    "id3": {"impurity": "entropy", "binarize": False, "pruning": None},
    "c45": {
        "impurity": "gain-ratio",
        "binarize": False,
        "min_samples_leaf": 2,
        "pruning": "error-based",
    },
    "cart": {"impurity": "gini", "binarize": True, "pruning": "cost-complexity"},
}


class ImpurityTreeLearner(BaseLearner):
    """Learns a decision tree; by default a small one, with corrected probabilities.

    Parameters
    ----------
    impurity : "entropy", "gini", "minority", "gain-ratio" or a function
        What a split should reduce. A function gets an array of class proportions.
    binarize : bool
        Split a categorical feature in two, rather than into a branch per value.
    feature_order : list of str or None
        Features to split on from the root down, even at zero gain. One that cannot split a
        node is skipped there. Below the end of the list, the impurity chooses.
    min_samples_split, min_samples_leaf : int
        The fewest rows in a node that is split, and in each of its children.
    max_depth : int or None
        The most splits on a path.
    min_gain : float
        The least fall in impurity for which a node is split.
    pruning : "evd", "reduced-error", "error-based", "cost-complexity" or None
        How the grown tree is cut back. Only "evd" corrects the leaves' probabilities.
    alpha : float or None
        "evd": return one leaf unless the whole tree's p-value is at most this. None: no test.
    split_alpha : float
        "evd": how lenient pruning is. A split stays if its p-value is below this times the
        square root of its share of the rows, or if stronger splits below it make up for it.
    lookahead : bool
        "evd": where the best split is weak, seek two features that matter only together.
    n_permutations : int
        "evd": how many shuffles of the class make up each split's null.
    holdout : float
        "reduced-error": the share of each class that is held out for pruning.
    pruning_data : Table or None
        "reduced-error": prune on this table instead, and grow on all the training rows.
    confidence : float
        "error-based": C4.5's confidence factor. A lower one prunes more.
    n_folds : int
        "cost-complexity": the folds of the cross-validation that prices a leaf.
    random_state : int or None
        The seed of shuffles, hold-out and folds. None draws a new one for each fit.
    n_jobs : int or None
        Threads, as in joblib. The model does not depend on it.
    preprocessors : list or None
        Orange's preprocessors. None is needed.
    """

    __returns__ = ImpurityTreeModel
    name = "Impurity Tree"

    def __init__(
        self,
        preprocessors: Any = None,
        *,
        impurity: Impurity = "entropy",
        binarize: bool = True,
        feature_order: Sequence[str] | None = None,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        max_depth: int | None = None,
        min_gain: float = 0.0,
        pruning: str | None = "evd",
        alpha: float | None = 0.05,
        split_alpha: float = 0.7,
        lookahead: bool = True,
        n_permutations: int = 40,
        holdout: float = 1 / 3,
        pruning_data: Table | None = None,
        confidence: float = 0.25,
        n_folds: int = 10,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(preprocessors=preprocessors)
        self.impurity = impurity
        self.binarize = binarize
        self.feature_order = feature_order
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.max_depth = max_depth
        self.min_gain = min_gain
        self.pruning = pruning
        self.alpha = alpha
        self.split_alpha = split_alpha
        self.lookahead = lookahead
        self.n_permutations = n_permutations
        self.holdout = holdout
        self.pruning_data = pruning_data
        self.confidence = confidence
        self.n_folds = n_folds
        self.random_state = random_state
        self.n_jobs = n_jobs
        self._check_arguments()

    @classmethod
    def id3(cls, **overrides: Any) -> "ImpurityTreeLearner":
        """A branch per value, by information gain, grown until pure; keywords override it."""
        return cls(**PRESETS["id3"] | overrides)

    @classmethod
    def c45(cls, **overrides: Any) -> "ImpurityTreeLearner":
        """A branch per value, by gain ratio, with error-based pruning; keywords override it."""
        return cls(**PRESETS["c45"] | overrides)

    @classmethod
    def cart(cls, **overrides: Any) -> "ImpurityTreeLearner":
        """Binary splits, by Gini, with cost-complexity pruning; keywords override it."""
        return cls(**PRESETS["cart"] | overrides)

    @property
    def fitted_parameters(self) -> list[Any]:
        parameter = Learner.FittedParameter
        return [
            parameter("max_depth", "Depth", int, 1, 30),
            parameter("min_samples_leaf", "Rows in a leaf", int, 1, 1000),
            parameter("min_samples_split", "Rows to split a node", int, 2, 1000),
        ]

    def _check_arguments(self) -> None:
        if not callable(self.impurity):
            check_choice("impurity", self.impurity, NAMES)
        check_choice("binarize", self.binarize, (False, True))
        order = [] if self.feature_order is None else self.feature_order
        if not isinstance(order, list | tuple) or not all(isinstance(n, str) for n in order):
            raise ValueError(f"feature_order must be a list of feature names; got {order!r}")
        check_integer("min_samples_split", self.min_samples_split, 1)
        check_integer("min_samples_leaf", self.min_samples_leaf, 1)
        check_integer("max_depth", self.max_depth, 0, optional=True)
        check_number("min_gain", self.min_gain, 0)
        check_choice("pruning", self.pruning, PRUNINGS)
        check_number("alpha", self.alpha, 0, 1, optional=True, strict=True)
        check_number("split_alpha", self.split_alpha, 0, 1, strict=True)
        check_choice("lookahead", self.lookahead, (False, True))
        check_integer("n_permutations", self.n_permutations, MIN_PERMUTATIONS, MAX_PERMUTATIONS)
        check_number("holdout", self.holdout, 0, 1, strict=True)
        if self.pruning_data is not None and not isinstance(self.pruning_data, Table):
            kind = type(self.pruning_data).__name__
            raise ValueError(f"pruning_data must be an Orange Table or None; got {kind}")
        if self.pruning_data is not None and self.pruning != "reduced-error":
            raise ValueError(f"pruning_data needs pruning='reduced-error'; got {self.pruning!r}")
        check_number("confidence", self.confidence, 0, 1, strict=True)
        check_integer("n_folds", self.n_folds, 2)
        check_integer("random_state", self.random_state, 0, optional=True)
        check_jobs(self.n_jobs)

    def _fit(self, data: Table, progress: Progress) -> ImpurityTreeModel:
        dataset, settings = encode(data), self._settings(data.domain)
        seed: Any = self.random_state
        if seed is None:
            seed = np.random.SeedSequence().entropy
        pruning = Pruning(
            method=self.pruning,
            alpha=self.alpha,
            split_alpha=self.split_alpha,
            n_permutations=self.n_permutations,
            holdout=self.holdout,
            confidence=self.confidence,
            n_folds=self.n_folds,
            seed=seed,
        )
        held_out = None if self.pruning_data is None else _held_out(self.pruning_data, data.domain)
        fitted = induce(dataset, settings, pruning, held_out, self.n_jobs, progress)
        return ImpurityTreeModel(data.domain, fitted)

    def _settings(self, domain: Domain) -> Settings:
        columns = {variable.name: index for index, variable in enumerate(domain.attributes)}
        if unknown := [name for name in self.feature_order or () if name not in columns]:
            raise ValueError(f"feature_order names '{unknown[0]}', which is not a feature.")
        return Settings(
            impurity=self.impurity,
            binarize=self.binarize,
            feature_order=tuple(columns[name] for name in self.feature_order or ()),
            min_samples_split=self.min_samples_split,
            min_samples_leaf=self.min_samples_leaf,
            max_depth=math.inf if self.max_depth is None else self.max_depth,
            min_gain=self.min_gain,
            lookahead=self.lookahead,
            ranks={
                column: np.argsort(_by_name(variable))
                for column, variable in enumerate(domain.attributes)
                if variable.is_discrete
            },
            class_order=_by_name(domain.class_var),
        )


def _by_name(variable: DiscreteVariable) -> np.ndarray:
    return np.argsort(np.array(variable.values, dtype=object), kind="stable")


def _held_out(data: Table, domain: Domain) -> Dataset:
    """The user's pruning table, with its columns and categories matched by name."""
    for variable in domain.variables:
        if variable not in data.domain and variable.compute_value is None:
            raise ValueError(f"pruning_data lacks '{variable.name}', or has another type for it.")
    try:
        return encode(data.transform(domain))
    except ValueError as error:
        raise ValueError(f"pruning_data cannot be used. {error}") from None
