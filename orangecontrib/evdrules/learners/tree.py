"""The lecture's decision tree, with a choice of impurity and pruning, as an Orange learner."""

from dataclasses import KW_ONLY
from typing import Any, Literal

from Orange.base import Learner
from Orange.data import Domain, Table

from ..core.costs import Costs, check_costs, with_costs
from ..core.data.dataset import Dataset
from ..core.tasks import Progress
from ..core.trees.impurity import Impurity
from ..core.trees.induction import induce
from ..core.trees.options import TreeOptions, TreeRegressionOptions
from ..core.trees.record import FittedTree
from .aligning import align
from .base import BaseLearner, ClassLearner, FollowsTarget, NumberLearner, with_arguments
from .encoding import encode
from .tree_model import ImpurityTreeModel, ImpurityTreeRegressionModel

__all__ = [
    "ImpurityTreeLearner",
    "ImpurityTreeModel",
    "ImpurityTreeRegressionLearner",
    "ImpurityTreeRegressionModel",
]


class BaseTreeLearner(BaseLearner):
    """What the learners of trees for classes and for numbers share."""

    name = "Impurity Tree"
    pruning_data: Any

    @property
    def fitted_parameters(self) -> list[Any]:
        parameter = Learner.FittedParameter
        return [
            parameter("max_depth", "Depth", int, 1, 30),
            parameter("min_samples_leaf", "Rows in a leaf", int, 1, 1000),
            parameter("min_samples_split", "Rows to split a node", int, 2, 1000),
        ]

    def _check_pruning_data(self) -> None:
        if self.pruning_data is not None and not isinstance(self.pruning_data, Table):
            kind = type(self.pruning_data).__name__
            raise ValueError(f"pruning_data must be an Orange Table or None; got {kind}")

    def _induce(self: Any, data: Table, progress: Progress) -> FittedTree:
        dataset, held_out = self._encode(data), None
        if self.pruning_data is not None:
            held_out = _held_out(self.pruning_data, data.domain, self.counts)
        return induce(self._schema_for(data), dataset, self, held_out, progress)


@with_arguments
class ImpurityTreeLearner(TreeOptions, BaseTreeLearner, ClassLearner):
    """Learns a decision tree; by default a small one, with corrected probabilities.

    `preprocessors` are Orange's. None is needed. `groups` names a column whose equal values mark
    rows that are not independent, and `counts` one that says how many cases each row stands for.
    `series` names their order in time. Ids and dates are sought unless those two are False.
    `costs`, such as {"yes": 5} or "balanced", say what it costs to miss each class.
    """

    __returns__ = ImpurityTreeModel
    _INSTEAD = "ImpurityTreeRegressionLearner"

    preprocessors: Any = None
    _: KW_ONLY
    groups: str | Literal[False] | None = None
    counts: str | None = None
    series: str | Literal[False] | None = None
    costs: Costs = None

    def _check_arguments(self) -> None:
        self._check_pruning_data()
        super()._check_arguments()
        check_costs(self.costs)

    def _fit(self, data: Table, progress: Progress) -> ImpurityTreeModel:
        fitted = with_costs(self._induce(data, progress), self.costs, self._schema_for(data).target)
        return ImpurityTreeModel(data.domain, fitted)


@with_arguments
class ImpurityTreeRegressionLearner(TreeRegressionOptions, BaseTreeLearner, NumberLearner):
    """Learns a tree for a numeric target; by default a small one, with corrected means.

    `preprocessors`, `groups`, `counts` and `series` are as in `ImpurityTreeLearner`.
    """

    __returns__ = ImpurityTreeRegressionModel
    _INSTEAD = "ImpurityTreeLearner"

    preprocessors: Any = None
    _: KW_ONLY
    groups: str | Literal[False] | None = None
    counts: str | None = None
    series: str | Literal[False] | None = None

    def _check_arguments(self) -> None:
        self._check_pruning_data()
        super()._check_arguments()

    def _fit(self, data: Table, progress: Progress) -> ImpurityTreeRegressionModel:
        return ImpurityTreeRegressionModel(data.domain, self._induce(data, progress))


@with_arguments
class ImpurityTreeFitter(ImpurityTreeLearner, FollowsTarget):
    """The widget's learner, which takes a target of either kind."""

    _REGRESSION = ImpurityTreeRegressionLearner

    _: KW_ONLY
    numeric_impurity: Impurity = "squared-error"

    def _numeric_params(self) -> dict[str, Any]:
        return self.params | {"impurity": self.numeric_impurity}


def _held_out(data: Table, domain: Domain, counts: str | None) -> Dataset:
    """The user's pruning table, with its columns and categories matched by name."""
    for variable in domain.variables:
        if variable not in data.domain and variable.compute_value is None:
            raise ValueError(f"pruning_data lacks '{variable.name}', or has another type for it.")
    try:
        counts = counts if counts is not None and counts in data.domain else None
        return encode(align(data, domain, domain.attributes)[0], counts=counts)
    except ValueError as error:
        raise ValueError(f"pruning_data cannot be used. {error}") from None
