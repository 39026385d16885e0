"""Estimators from JSON documents."""

from dataclasses import fields
from typing import Any

import numpy as np

from ..core.formats import document
from ..core.rules.record import RuleSet
from . import encoding
from .classifiers import RuleClassifier, TreeClassifier
from .regressors import RuleRegressor, TreeRegressor


def from_json(text: str | bytes) -> Any:
    """The fitted estimator that `to_json()` wrote, here or in Orange. It runs no code."""
    schema, fitted = document.from_json(text)
    kind: Any = TreeRegressor if schema.is_numeric else TreeClassifier
    if isinstance(fitted, RuleSet):
        kind = RuleRegressor if schema.is_numeric else RuleClassifier
    known = {each.name for each in fields(kind)}
    estimator = kind(**{name: each for name, each in fitted.arguments.items() if name in known})
    labels = encoding.labels_of(schema.target)
    if fitted.costs is not None and estimator.costs is None:
        estimator.costs = dict(zip(labels.tolist(), fitted.costs.tolist(), strict=True))
    estimator._take(schema, fitted, labels)
    names = [each.name for each in schema.features]
    if names != encoding.default_names(len(names)):
        estimator.feature_names_in_ = np.array(names, dtype=object)
    return estimator
