"""Another table or frame in a model's domain, however it spells names and values."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import scipy.sparse as sp
from Orange.data import DiscreteVariable, Domain, Table, Variable
from Orange.data.table import DomainTransformationError

from ..core.data.frames import as_pandas
from ..core.data.matching import (
    Problem,
    find_column,
    match_column,
    match_frame,
    match_names,
    no_match,
)
from ..core.data.schema import Column, Schema
from .encoding import column_of, series_of


def align(
    data: Table | pd.DataFrame,
    domain: Domain,
    needed: Iterable[Variable],
    schema: Schema | None = None,
) -> tuple[Table, list[Problem]]:
    """`data` in `domain`, and the problems of the `needed` features.

    A model's `schema` knows what a variable cannot hold, such as a unit or a zone's name.
    """
    features, needed = domain.attributes, set(needed)
    known = {each.name: each for each in schema.features} if schema else {}

    def described(variable: Variable) -> Column:
        column = column_of(variable)
        own = known.get(column.name, column)
        return own if own.kind == column.kind != "category" else column

    if isinstance(data := as_pandas(data), pd.DataFrame):
        wanted = {at for at, each in enumerate(features) if each in needed}
        matrix, problems = match_frame(list(map(described, features)), data, wanted)
        table = Table.from_domain(Domain(features), len(matrix))
        with table.unlocked_reference():
            table.X = matrix  # `from_numpy` would take infinity for a gap
        return table, problems
    if data.domain is domain:
        return data, []
    sources = _sources(data.domain, features)
    pairs = list(zip(features, sources, strict=True))
    if features and all(not source and not each.compute_value for each, source in pairs):
        names = ([each.name for each in own] for own in (features, list(data.domain)))
        raise DomainTransformationError(no_match(*names))
    table, problems, is_own = _transformed(data, domain), [], False
    for at, (feature, source) in enumerate(pairs):
        if feature not in needed or _is_plain(feature, source):
            continue
        series = source and series_of(data, source)
        values, problem = match_column(described(feature), series, len(data))
        problems += [problem] if problem else []
        if not np.array_equal(values, table.get_column(feature), equal_nan=True):
            table, is_own = table if is_own else table.to_dense().copy(), True
            with table.unlocked(table.X):
                table.X[:, at] = values
    return table, problems


def named_column(data: Table | pd.DataFrame, variable: Variable | str | None) -> pd.Series | None:
    """A column by its name, however that is spelled, or as a preprocessor derives it."""
    name = getattr(variable, "name", variable)
    if name is None or isinstance(data := as_pandas(data), pd.DataFrame):
        return None if name is None else find_column(data, name)
    if getattr(variable, "compute_value", None) and variable not in data.domain:
        return series_of(data.transform(Domain([], None, [variable])), variable)
    present = (*data.domain.variables, *data.domain.metas)
    (at,) = match_names([name], [each.name for each in present])
    return None if at is None else series_of(data, present[at])


def class_places(ours: DiscreteVariable, theirs: DiscreteVariable) -> np.ndarray:
    """For each of our classes: its position among theirs, or NaN."""
    labels = pd.Series(ours.values, dtype=object)
    return match_column(column_of(theirs), labels, len(labels))[0]


def _sources(domain: Domain, features: Sequence[Variable]) -> list[Variable | None]:
    present = (*domain.variables, *domain.metas)
    places = match_names([each.name for each in features], [each.name for each in present])
    return [None if at is None else present[at] for at in places]


def _is_plain(feature: Variable, source: Variable | None) -> bool:
    """Whether Orange's own conversion loses nothing."""
    if feature != source:
        return feature.compute_value is not None
    return not feature.is_discrete or set(source.values) <= set(feature.values)


def _transformed(data: Table, domain: Domain) -> Table:
    """Orange would make a sparse table dense, even if it has just the right features."""
    ours, theirs = ([column_of(v) for v in each.attributes] for each in (domain, data.domain))
    if not (sp.issparse(data.X) and domain.attributes == data.domain.attributes and ours == theirs):
        return data.transform(domain)
    rest = data.transform(Domain([], domain.class_vars, domain.metas))
    return Table.from_numpy(domain, data.X, rest.Y, rest.metas, data.W, ids=data.ids)
