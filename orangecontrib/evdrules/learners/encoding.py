"""Between Orange's tables and domains, and the core's arrays and schemas."""

from collections.abc import Mapping
from datetime import datetime, timedelta, timezone
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table, TimeVariable, Variable
from Orange.preprocess.transformation import Indicator

from ..core.data.checks import check_table
from ..core.data.dataset import Dataset, Features, is_code
from ..core.data.roles import named, per_row
from ..core.data.schema import TIME_TARGET, Column, Schema


def target_problem(
    domain: Domain, numeric: bool | None = False, instead: str = "", has_exposure: bool = False
) -> str | None:
    """Why `domain` has no target of that kind, if so. None takes either kind.

    `instead` names the learner for the other kind.
    """
    if not domain.class_vars:
        kinds = {False: "a categorical one as the class", True: "a numeric one", None: "one"}
        return f"The data has no target variable; choose {kinds[numeric]}."
    if len(domain.class_vars) > 1:
        return "The data has several target variables; keep just one."
    target, hint = domain.class_var, f" Use {instead}." * bool(instead)
    if has_exposure and target.is_discrete:
        if len(target.values) == 2:
            return None
        return (
            "With exposure, the target is a count, an amount, or an event of two values; "
            f"'{target.name}' has {len(target.values):,}."
        )
    if numeric is False and not target.is_discrete:
        return (
            "Categorical class variable expected: "
            f"'{target.name}' is numeric, which makes this a regression.{hint}"
        )
    if numeric and target.is_discrete:
        return f"Numeric target variable expected: '{target.name}' is categorical.{hint}"
    return TIME_TARGET.format(target.name) if target.is_time else None


def column_of(variable: Variable) -> Column:
    if variable.is_discrete:
        return Column(variable.name, "category", tuple(variable.values))
    if not variable.is_time:
        return Column(variable.name, labels=_event_labels(variable))
    return Column(
        variable.name,
        "time",
        has_date=bool(variable.have_date),
        has_time=bool(variable.have_time),
        utc_offset=(
            variable.timezone.utcoffset(datetime(1970, 1, 1)) or timedelta()
        ).total_seconds(),
    )


def _counting(variable: DiscreteVariable) -> ContinuousVariable:
    """An event as a number, under the same name: 1 for its second value."""
    return ContinuousVariable(variable.name, compute_value=Indicator(variable, 1))


def _event_labels(variable: Variable) -> tuple[str, ...]:
    """The two values of what `_counting` made it of."""
    source = variable.compute_value
    is_event = isinstance(source, Indicator) and source.variable.name == variable.name
    return tuple(source.variable.values) if is_event else ()


def variable_of(column: Column) -> Variable:
    if column.labels:
        return _counting(DiscreteVariable(column.name, column.labels))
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


def series_of(data: Table, variable: Variable) -> pd.Series:
    """One column, in the type that pandas would hold it in."""
    values = data.get_column(variable)
    if variable.is_discrete:
        codes = np.where(is_code(values, len(variable.values)), values, -1).astype(np.int64)
        return pd.Series(pd.Categorical.from_codes(codes, pd.Index(variable.values, dtype=object)))
    if variable.is_string:
        return pd.Series(values, dtype=object).mask(values == "")
    if variable.is_time:
        microseconds = np.where(np.abs(values) < 9e12, np.rint(values * 1e6), np.nan)
        moments = pd.Series(microseconds.astype("datetime64[us]"))
        if offset := column_of(variable).utc_offset:
            return moments.dt.tz_localize("UTC").dt.tz_convert(timezone(timedelta(seconds=offset)))
        return moments
    return pd.Series(values)


def set_aside(data: Table, roles: Mapping[str, Any]) -> Table:
    """`data` in which the columns that `roles` name are no features, but metas.

    With exposure, a class of two values becomes a number that counts its second.
    """
    domain, names = data.domain, named(roles)
    for role, name in names.items():
        if not isinstance(name, str) or name not in domain or domain[name] in domain.class_vars:
            raise ValueError(f"{role} must name a feature or a meta; got {name!r}")
    moved = [each for each in domain.attributes if each.name in names.values()]
    targets = domain.class_vars
    if "exposure" in names and domain.has_discrete_class:
        targets = (_counting(domain.class_var),)
    elif not moved:
        return data
    kept = [each for each in domain.attributes if each not in moved]
    return data.transform(Domain(kept, targets, [*domain.metas, *moved]))


def encode(data: Table, **roles: Any) -> Dataset:
    """The rows of `data` that have a class and a positive weight, validated."""
    if problem := target_problem(data.domain, None):
        raise ValueError(problem)
    columns = per_row(roles, lambda name: series_of(data, data.domain[name]))
    return schema_of(data.domain).dataset(data.X, class_codes(data), weights_of(data), **columns)


def check(data: Table, dataset: Dataset, roles: Mapping[str, Any]) -> Dataset:
    """`check_table`, for a table whose metas are not used, except for `roles`."""
    metas = () if sp.issparse(data.metas) else data.domain.metas
    aside = named(roles).values()
    unused = {each.name: series_of(data, each) for each in metas if each.name not in aside}
    return check_table(schema_of(data.domain), dataset, unused, weights_of(data), roles)


def weights_of(data: Table) -> np.ndarray | None:
    return np.reshape(data.W, -1) if data.has_weights() else None
