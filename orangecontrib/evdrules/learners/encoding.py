"""Between Orange's tables and domains, and the core's arrays and schemas."""

from datetime import datetime, timedelta, timezone
from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table, TimeVariable, Variable

from ..core.dataset import Dataset, Features
from ..core.schema import Column, Schema, judging_weights


def target_problem(domain: Domain) -> str | None:
    """Why no classifier can be learned on `domain`, if so."""
    if not domain.class_vars:
        return "The data has no target variable; choose a categorical one as the class."
    if len(domain.class_vars) > 1:
        return "The data has several target variables; keep just one."
    if not domain.class_var.is_discrete:
        return (
            "Categorical class variable expected: "
            f"'{domain.class_var.name}' is numeric, which makes this a regression."
        )
    return None


def column_of(variable: Variable) -> Column:
    if variable.is_discrete:
        return Column(variable.name, "category", tuple(variable.values))
    if not variable.is_time:
        return Column(variable.name)
    return Column(
        variable.name,
        "time",
        has_date=bool(variable.have_date),
        has_time=bool(variable.have_time),
        utc_offset=(
            variable.timezone.utcoffset(datetime(1970, 1, 1)) or timedelta()
        ).total_seconds(),
    )


def variable_of(column: Column) -> Variable:
    if column.is_categorical:
        return DiscreteVariable(column.name, column.values)
    if not column.is_time:
        return ContinuousVariable(column.name)
    variable = TimeVariable(column.name, have_date=column.has_date, have_time=column.has_time)
    variable.timezone = timezone(timedelta(seconds=column.utc_offset))
    return variable


def schema_of(domain: Domain) -> Schema:
    """Without a class, the target is a column with no name."""
    target = Column("") if domain.class_var is None else column_of(domain.class_var)
    return Schema(tuple(map(column_of, domain.attributes)), target)


def domain_of(schema: Schema) -> Domain:
    return Domain(list(map(variable_of, schema.features)), variable_of(schema.target))


def encode_features(matrix: Any, domain: Domain) -> Features:
    """Wrap a dense or sparse matrix whose columns are `domain`'s features."""
    return schema_of(domain).wrap(matrix)


def class_codes(data: Table) -> np.ndarray:
    """The class column as floats, NaN where it is missing."""
    classes = data.Y.toarray() if sp.issparse(data.Y) else data.Y
    return np.asarray(classes, dtype=np.float64).reshape(-1)


def known_classes(data: Table, target: DiscreteVariable) -> tuple[np.ndarray, np.ndarray]:
    """For judging a model on `data`: the codes of `target`, and weights that average 1.

    A row without a class has the weight 0. One of a class that the model never saw has no code,
    but keeps its weight.
    """
    classes = class_codes(data.transform(Domain([], target)))
    known = ~np.isnan(data.get_column(data.domain[target]) if target in data.domain else classes)
    return classes, judging_weights(_weights(data), known)


def encode(data: Table) -> Dataset:
    """The rows of `data` that have a class and a positive weight, validated."""
    if problem := target_problem(data.domain):
        raise ValueError(problem)
    return schema_of(data.domain).dataset(data.X, class_codes(data), _weights(data))


def _weights(data: Table) -> np.ndarray | None:
    return np.reshape(data.W, -1) if data.has_weights() else None
