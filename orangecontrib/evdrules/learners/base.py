"""What all our learners and models do that Orange's base classes do not."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, dataclass_transform

import numpy as np
import pandas as pd
from Orange.classification import Learner, Model
from Orange.data import Domain, Instance, Table, Variable
from Orange.data.table import DomainTransformationError

from ..core.formats.document import FORMAT_VERSION, check_version
from ..core.matching import match_frame, report
from ..core.notices import warn
from ..core.schema import Schema
from ..core.tasks import Progress, no_progress
from .encoding import class_codes, schema_of, target_problem

L = TypeVar("L")


class BaseModel(Model):
    """A classifier that matches tables by name, and is saved without its training rows."""

    #: The training table as it was given; None in a model that was saved or copied.
    instances: Table | None = None

    @cached_property
    def _schema(self) -> Schema:
        return schema_of(self.domain)

    def __call__(self, data: Any, ret: int = Model.Value) -> Any:
        return super().__call__(self._matrix(data) if isinstance(data, pd.DataFrame) else data, ret)

    def get_backmappers(self, data: Table) -> tuple[Any, list[int]]:
        """None are needed for the same classes, and Orange's would round the probabilities."""
        backmappers, n_values = super().get_backmappers(data)
        if backmappers and data.domain.class_var.values == self.domain.class_var.values:
            return None, n_values
        return backmappers, n_values

    def _matrix(self, data: Any) -> Any:
        """The model's features of a table or a frame. A bare matrix must hold them already."""
        if isinstance(data, pd.DataFrame):
            data = self._frame_table(data)
        elif isinstance(data, Instance):
            data = Table.from_list(data.domain, [data])
        return self.data_to_model_domain(data).X if isinstance(data, Table) else data

    def _frame_table(self, frame: pd.DataFrame) -> Table:
        domain = Domain(self.original_domain.attributes)
        needed = {domain.index(each) for each in self._needed_features()}
        matrix, problems = match_frame(schema_of(domain).features, frame, needed)
        report(problems, len(frame))
        return Table.from_numpy(domain, matrix)

    def data_to_model_domain(
        self, data: Table, progress_callback: Callable[..., Any] = no_progress
    ) -> Table:
        """Convert `data`, matching columns and categories by name.

        Orange skips this for equal domains, though their category lists may differ.
        """
        if data.domain is self.domain:
            return data
        if data.domain is not self.original_domain and (
            data.domain.attributes != self.domain.attributes
        ):
            self._check_columns(data.domain)
            data = data.transform(self.original_domain)
        return data.transform(self.domain)

    def _needed_features(self) -> Iterable[Variable]:
        """The original features whose absence from a table deserves a warning."""
        return self.original_domain.attributes

    def _check_columns(self, domain: Domain) -> None:
        def is_absent(variable: Variable) -> bool:
            return variable not in domain and variable.compute_value is None

        features = self.original_domain.attributes
        if features and all(map(is_absent, features)):
            raise DomainTransformationError("The data has none of the model's features.")
        if absent := [each.name for each in self._needed_features() if is_absent(each)]:
            warn(
                "These features are absent from the data or have another type there, "
                f"and count as missing: {', '.join(absent)}."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        # The version is checked first, since the state may name classes of a later release.
        return open_model, (FORMAT_VERSION, type(self)), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        state = {**self.__dict__, "format_version": FORMAT_VERSION}
        state.update(original_data=None, instances=None)
        state.pop("_schema", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)


def open_model(format_version: int, kind: type[BaseModel]) -> BaseModel:
    """An empty model for pickle to fill. Saved models name this function, so it never moves."""
    check_version(format_version)
    return kind.__new__(kind)


class BaseLearner(Learner):
    """A learner that hands its progress callback on to fitting.

    Subclasses keep each argument in an attribute of that name, and define
    `_check_arguments` and `_fit`. Each of their `fitted_parameters` needs a maximum, or Orange's
    Parameter Fitter takes the present value for one, which may be None.
    """

    supports_weights = True

    def __post_init__(self) -> None:
        """For learners made `with_arguments`."""
        Learner.__init__(self, self.__dict__.pop("preprocessors"))
        self._check_arguments()

    @property
    def params(self) -> dict[str, Any]:
        """The arguments that rebuild this learner, as Orange's Parameter Fitter expects."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def incompatibility_reason(self, domain: Domain) -> str | None:
        return target_problem(domain)

    def __call__(self, data: Table, progress_callback: Progress | None = None) -> Any:
        """Fit a model. `progress_callback` gets the share done, and may raise to cancel."""
        if not isinstance(data, Table):
            raise TypeError(f"Expected an Orange Table; got {type(data).__name__}.")
        if reason := self.incompatibility_reason(data.domain):
            raise ValueError(reason)
        if not len(data):
            raise ValueError("The data has no rows.")
        self._check_arguments()  # attributes may have been set since __init__
        progress = progress_callback or no_progress
        progress(0.0)
        prepared = self.preprocess(data)
        model = self._fit(prepared, progress)
        model.name = self.name
        model.used_vals = [np.unique(np.nan_to_num(class_codes(prepared))).astype(int)]
        model.original_domain = data.domain
        model.original_data = model.instances = data
        progress(1.0)
        return model

    def fit_storage(self, data: Table) -> Any:
        self._check_arguments()
        return self._fit(data, no_progress)

    # Orange's AdaBoost hands its base learner to scikit-learn, which looks for these three.

    def __sklearn_clone__(self) -> Any:
        from .parameters import Boosted  # which imports this module

        return Boosted(self)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        return self.__sklearn_clone__().fit(X, y, sample_weight)

    def predict(self, X: Any) -> Any:
        raise TypeError("A learner does not predict. Call it with a table, to get a model.")

    def _check_arguments(self) -> None:
        """Raise ValueError, naming the argument, if one is invalid."""
        raise NotImplementedError

    def _fit(self, data: Table, progress: Progress) -> Any:
        """Fit a model to preprocessed data."""
        raise NotImplementedError


@dataclass_transform()
def with_arguments(learner: type[L]) -> type[L]:
    """Give a learner an `__init__` that takes `preprocessors`, and then its options' fields."""
    learner = dataclass(repr=False, eq=False)(learner)
    learner.preprocessors = ()  # type: ignore[attr-defined]  # Orange's defaults, not the argument's
    learner.__doc__ = "\n".join(inspect.cleandoc(k.__doc__ or "") for k in learner.__mro__[:2])
    return learner
