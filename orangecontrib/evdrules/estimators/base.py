"""What our scikit-learn estimators share."""

import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from ..core.costs import decide
from ..core.data.checks import check_table
from ..core.data.constraints import ordered_schema
from ..core.data.dataset import Dataset, Features
from ..core.data.matching import (
    Problem,
    match_classes,
    match_column,
    match_frame,
    problems_frame,
    report,
)
from ..core.data.schema import Column, Schema
from ..core.formats import document
from ..exports.readable import Intervals, Known, Storable
from . import encoding


class Estimator(Storable, BaseEstimator):
    """Subclasses take their arguments from an options class, and define `_induce`."""

    random_state: Any

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, counts: Any = None
    ) -> Self:
        """Fit to a frame, array or sparse matrix. Weights are relative: only their ratios count.

        Rows with equal `groups` are not independent, and a row stands for `counts` cases. Each is
        a value for each row, or the name of a column of `X`, which is then no feature.
        """
        options: Any = copy.copy(self)
        if isinstance(self.random_state, np.random.RandomState):
            options.random_state = int(self.random_state.randint(2**31 - 1))
        X, groups, counts = encoding.set_aside(encoding.as_table(X, self, fewest=1), groups, counts)
        y, features = encoding.label_series(y, X.shape[0]), encoding.describe_features(X)
        target, labels = self._target(y, features)
        if isinstance(options.ordered, str) and options.ordered == "auto":
            options.ordered = encoding.ordered_names(X, features)
        options._check_constraints()
        schema = ordered_schema(Schema(features, target), options.ordered)
        data = self._dataset(schema, X, y, sample_weight, groups, counts)
        texts = enumerate(features)
        unused = {f.name: X.iloc[:, at] for at, f in texts if f.is_categorical and not f.values}
        check_table(schema, data, unused, sample_weight)
        self._take(schema, options._induce(schema, data), labels)
        self.__dict__.pop("feature_names_in_", None)
        if names := encoding.column_names(X):
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def assess(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        at_turn: bool = True,
        groups: Any = None,
        counts: Any = None,
    ) -> pd.DataFrame:
        """How each rule fares on these rows, with a 95% interval for its share or mean."""
        X, groups, counts = encoding.set_aside(encoding.as_table(X, self, fewest=0), groups, counts)
        n_rows = X.shape[0]
        labels = encoding.label_series(y, n_rows)
        known = match_classes(self._schema.target, labels, n_rows, sample_weight, groups, counts)
        return self._assess(X, known, at_turn)

    def check(self, X: Any) -> pd.DataFrame:
        """What in `X` does not match the model, and so would count as missing."""
        return problems_frame(self._matched(X)[1])

    def _known(self, X: Any, y: Any) -> Known:
        target, n_rows = self._schema.target, encoding.as_table(X, self, fewest=0).shape[0]
        if y is None and isinstance(X, pd.DataFrame):
            y = X.get(target.name)
        return match_classes(
            target, None if y is None else encoding.label_series(y, n_rows), n_rows
        )

    def _with_fitted(self, fitted: Any) -> Self:
        twin = copy.copy(self)
        twin._model = self._schema, fitted
        return twin

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of what the model does. All are zero if it uses none."""
        importances = self._fitted.importances(self.n_features_in_)
        return importances / importances.sum() if importances.any() else importances

    def _induce(self, schema: Schema, data: Dataset) -> Any:
        """Check the arguments, and fit. It is called on a copy, which it may change."""
        raise NotImplementedError

    def _target(self, y: pd.Series, features: tuple[Column, ...]) -> tuple[Column, Any]:
        """The target's description, and the labels of its classes."""
        raise NotImplementedError

    def _take(self, schema: Schema, fitted: Any, labels: Any) -> None:
        self._model, self.n_features_in_ = (schema, fitted), len(schema.features)

    @property
    def _schema(self) -> Schema:
        check_is_fitted(self)
        return self._model[0]

    @property
    def _fitted(self) -> Any:
        check_is_fitted(self)
        return self._model[1]

    def _features(self, X: Any) -> Features:
        matrix, problems = self._matched(X)
        report(problems, matrix.shape[0])
        return self._schema.wrap(matrix)

    def _matched(self, X: Any) -> tuple[Any, list[Problem]]:
        schema, is_named = self._schema, hasattr(self, "feature_names_in_")
        X = encoding.as_table(X, self, fewest=0)
        return self._matrix(schema, X, self._used_columns(), is_named)

    def _matrix(
        self, schema: Schema, X: Any, needed: Any, is_named: bool = True
    ) -> tuple[Any, list[Problem]]:
        """Columns go by name if both the model's and these have names, and else by position."""
        features = schema.features
        if not (is_named and encoding.column_names(X)):
            if X.shape[1] != len(features):
                raise ValueError(
                    f"X has {X.shape[1]} features, but {type(self).__name__} "
                    f"is expecting {len(features)} features as input."
                )
            if not isinstance(X, pd.DataFrame):
                if all(each.kind == "number" for each in features):
                    return X, []
                X = pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X)
            X = X.set_axis([each.name for each in features], axis=1)
        return match_frame(features, X, needed)

    def _held_out(self, schema: Schema, pruning_data: Any) -> Dataset | None:
        if pruning_data is None:
            return None
        if not (isinstance(pruning_data, tuple | list) and len(pruning_data) == 2):
            raise ValueError("pruning_data must be a pair (X, y), or None.")
        X = encoding.as_table(pruning_data[0], self, fewest=1)
        return self._dataset(schema, X, encoding.label_series(pruning_data[1], X.shape[0]))

    def _dataset(self, schema: Schema, X: Any, y: pd.Series, *of_rows: Any) -> Dataset:
        matrix, problems = self._matrix(schema, X, range(len(schema.features)))
        report(problems, len(y))
        return schema.dataset(matrix, match_column(schema.target, y, len(y))[0], *of_rows)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = True
        return tags

    def __str__(self) -> str:
        return self.to_text() if self.__sklearn_is_fitted__() else repr(self)

    def _repr_html_inner(self) -> str:
        return self.to_html() if self.__sklearn_is_fitted__() else super()._repr_html_inner()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/html": self.to_html()}

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if self.__sklearn_is_fitted__():
            state["_model"] = document.to_json(*self._model)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "_model" in state:
            self._model = document.from_json(state["_model"])


class Classifier(ClassifierMixin, Estimator):
    """For a categorical target."""

    def predict_proba(self, X: Any) -> np.ndarray:
        """Rows × classes, in the order of `classes_`."""
        return self._fitted.predict(self._features(X))[:, self._order]

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest class or, with `costs`, the one of least expected cost."""
        probabilities, costs = self.predict_proba(X), self._fitted.costs
        return self.classes_[decide(probabilities, None if costs is None else costs[self._order])]

    def segments(self, X: Any, target_class: Any, y: Any = None) -> pd.DataFrame:
        """Whom to call first: rules by falling risk of the class, then the rest.

        The classes come from `y`, or else from the column of `X` that is named as in training.
        """
        return self._segments(X, target_class, self._known(X, y))

    def reliability(
        self, X: Any, target_class: Any, y: Any = None, n_bins: int = 10
    ) -> pd.DataFrame:
        """The model's probability of a class against its share in these rows, with intervals."""
        return self._reliability(X, target_class, self._known(X, y), n_bins)

    def _labels(self) -> np.ndarray:
        return self.classes_[np.argsort(self._order)]

    def _target(self, y: pd.Series, features: tuple[Column, ...]) -> tuple[Column, Any]:
        return encoding.describe_classes(y, features, type(self).__name__)

    def _take(self, schema: Schema, fitted: Any, labels: Any) -> None:
        super()._take(schema, fitted, labels)
        self._order = np.argsort(labels, kind="stable")  # scorers count on sorted classes
        self.classes_ = labels[self._order]


class Regressor(RegressorMixin, Estimator, Intervals):
    """For a numeric target."""

    def predict(self, X: Any) -> np.ndarray:
        """Each row's expected value."""
        return self._fitted.predict(self._features(X))[:, 0]

    def _target(self, y: pd.Series, features: tuple[Column, ...]) -> tuple[Column, Any]:
        return encoding.describe_numbers(y, features, type(self).__name__), None
