"""Estimators from JSON documents."""

from dataclasses import fields
from typing import Any

from ..core.formats import document
from ..core.rules.record import RuleSet
from . import encoding
from .arguments import read_arguments
from .classifiers import RuleClassifier, TreeClassifier
from .regressors import RuleRegressor, TreeRegressor


def from_json(text: str | bytes) -> Any:
    """The fitted estimator that `to_json()` wrote, here or in Orange. It runs no code."""
    schema, fitted = document.from_json(text)
    kind: Any = TreeRegressor if schema.is_numeric else TreeClassifier
    if isinstance(fitted, RuleSet):
        kind = RuleRegressor if schema.is_numeric else RuleClassifier
    arguments, columns = read_arguments(text, schema, fitted)
    known = {each.name for each in fields(kind)}
    estimator = kind(**{name: each for name, each in arguments.items() if name in known})
    estimator._take(schema, fitted, encoding.labels_of(schema.target))
    estimator._name_columns(*columns)
    return estimator
