"""The whole SELECT: features, then tests, then scores, then the output columns."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.arguments import check_choice
from ...core.data.schema import Schema
from ...core.model.rules import RulePredictor
from ...core.model.tree import TreePredictor
from . import features, names, outputs, scores
from .conditions import Tests
from .dialects import DIALECTS, PORTABLE
from .steps import Steps
from .syntax import literal

_MOST_PORTABLE_CLASSES = 10


def query(
    predictor: RulePredictor | TreePredictor,
    schema: Schema,
    *,
    costs: np.ndarray | None,
    used: Sequence[int],
    supporting: Sequence[bool],
    table: str,
    table_schema: str | None,
    dialect: str | None,
    times: str,
    types: Mapping[str, str] | None,
) -> str:
    """`used` lists the features that it tests; `supporting` has an item for each rule or leaf."""
    if not (isinstance(table, str) and table):
        raise ValueError(f"table must be the name of a table; got {table!r}")
    if not isinstance(table_schema, str | None):
        raise ValueError(f"schema must be the name of a schema, or None; got {table_schema!r}")
    check_choice("dialect", dialect, (*DIALECTS, None))
    stated = features.stated_types(schema, types, times)
    reads_times = any(stated.get(at) in ("iso", "timestamptz") for at in used)
    if dialect is None and (reads_times or len(schema.target.values) > _MOST_PORTABLE_CLASSES):
        dialect = "sqlite"
    steps = Steps(table, table_schema, PORTABLE if dialect is None else DIALECTS[dialect])
    names.check_distinct(schema.features, used, steps.dialect)
    tests = _tests(schema, used, stated, steps)
    labels = [literal(value, steps.dialect) for value in schema.target.values]
    if isinstance(predictor, RulePredictor) and schema.is_numeric:
        columns = [scores.total(predictor, tests, supporting)]
    elif isinstance(predictor, RulePredictor):
        odds = scores.class_odds(predictor, tests, supporting)
        columns = outputs.from_odds(odds, costs, labels, steps)
    else:
        leaf = scores.leaf_number(predictor, schema.n_values, tests, supporting)
        probabilities = predictor.probabilities[predictor.leaves]
        columns = outputs.from_leaf(leaf, probabilities, costs, labels, steps)
    added = ["prediction", *names.probability_names(schema.target.values, steps.dialect)]
    select = steps.select(list(zip(added, columns, strict=True)))
    return select.sql(steps.dialect.name, copy=False, pretty=True, max_text_width=160)


def _tests(schema: Schema, used: Sequence[int], stated: Mapping[int, str], steps: Steps) -> Tests:
    values = {}
    for at in used:
        feature = schema.features[at]
        cell = steps.cell(feature.name)
        values[f"feature_{at + 1}"] = features.read(feature, cell, stated.get(at), steps.dialect)
    singles = {at for at in used if stated.get(at) == "single"}
    return Tests(dict(zip(used, steps.bind(values), strict=True)), singles)
