"""A model as a JSON document. doc/format.md describes it."""

from dataclasses import replace
from typing import Any

from ..costs import MAX_COST, MIN_COST
from ..data.constraints import named_directions
from ..data.exposure import UNIT
from ..data.quantities import UNITS
from ..data.schema import DTYPES, KINDS, Column, Schema
from ..rules.record import RuleSet
from ..trees.record import FittedTree
from .cursor import Cursor, dumps, loads
from .rule_sets import read_rule_set, write_rule_set
from .trees import read_tree, write_tree

FORMAT = "orange3-evdrules"
#: Raise it when what a saved model holds changes, and go on reading the older ones.
FORMAT_VERSION = 3
_DAY = 86399


def check_version(version: int) -> None:
    """Refuse what a later release saved."""
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This model was saved in format {version}, and this release of "
            f"Orange3-EVDRules reads up to format {FORMAT_VERSION}. Upgrade the add-on."
        )


def to_json(schema: Schema, fitted: RuleSet | FittedTree) -> str:
    """The whole model, as strict JSON in ASCII. It holds no value of an untested feature."""
    schema = schema.keeping(set(fitted.predictor.columns))
    if isinstance(fitted, RuleSet):
        kind, (predictor, record) = "rules", write_rule_set(fitted)
    else:
        kind, (predictor, record) = "tree", write_tree(fitted)
    if fitted.costs is not None:
        predictor["costs"] = fitted.costs
    columns = {"features": list(map(_write_column, schema.features))}
    exposure = {k: v for k in ("exposure", "exposure_unit") if (v := getattr(schema, k))}
    return dumps(
        {"format": FORMAT, "version": FORMAT_VERSION, "kind": kind}
        | {"schema": columns | {"target": _write_column(schema.target)} | exposure}
        | {"predictor": predictor, "record": record}
    )


def from_json(text: str | bytes) -> tuple[Schema, Any]:
    """The schema, and the `RuleSet` or `FittedTree`. Any fault is a ValueError."""
    document = loads(text)
    if not isinstance(document.value, dict) or document.value.get("format") != FORMAT:
        raise ValueError(f"The document is no model of ours: its 'format' is not '{FORMAT}'.")
    check_version(version := document["version"].integer(2))
    columns = document["schema"]
    features = tuple(map(_read_column, columns["features"].items()))
    exposure = columns["exposure"].text() if "exposure" in columns else None
    unit = columns["exposure_unit"].choice((UNIT,)) if "exposure_unit" in columns else ""
    schema = Schema(features, _read_column(columns["target"]), exposure, unit)
    names = [each.name for each in (*features, schema.target)]
    columns.require(len(set(names)) == len(names), "names a column twice")
    is_valid = schema.target.values or schema.target.kind == "number"
    columns["target"].require(is_valid, "must have categories, or be a number")
    read = read_rule_set if document["kind"].choice(("rules", "tree")) == "rules" else read_tree
    has_rates = schema.is_numeric and read is read_rule_set
    columns.require(exposure is None or has_rates, "has an exposure, which this model cannot use")
    predictor = document["predictor"]
    fitted = read(schema, predictor, document["record"], version)
    if "costs" in predictor:
        costs = predictor["costs"].array((len(schema.target.values),), MIN_COST, MAX_COST)
        fitted = replace(fitted, costs=costs)
    if version < 3:
        schema = schema.as_stored()
        if isinstance(monotone := fitted.arguments.get("monotone"), dict):
            named = {"monotone": named_directions(monotone, schema.target)}
            fitted = replace(fitted, arguments={**fitted.arguments, **named})
    return schema, fitted


def _write_column(column: Column) -> dict[str, Any]:
    own = {
        "category": ("values", "dtype", "ordered"),
        "time": ("has_date", "has_time", "utc_offset"),
    }
    stated = (n for n in ("zone", "unit", "as_stored", "single", "labels") if getattr(column, n))
    names = ("name", "kind", *own.get(column.kind, ()), *stated)
    return {name: getattr(column, name) for name in names}


def _read_column(column: Cursor) -> Column:
    name, kind = column["name"].text(), column["kind"].choice(KINDS)
    if kind == "category":
        values = tuple(each.text() for each in column["values"].items())
        column["values"].require(len(set(values)) == len(values), "lists a value twice")
        ordered = column["ordered"].flag()
        return Column(name, kind, values, column["dtype"].choice(DTYPES), ordered=ordered)
    if kind == "time":
        shown = {flag: column[flag].flag() for flag in ("has_date", "has_time")}
        offset = column["utc_offset"].number(-_DAY, _DAY)
        zone = column["zone"].text() if "zone" in column else ""
        return Column(name, kind, utc_offset=offset, zone=zone, **shown)  # type: ignore[arg-type]
    if "labels" in column:
        return Column(name, labels=tuple(each.text() for each in column["labels"].items(2)))
    unit = column["unit"].choice(UNITS) if "unit" in column else ""
    as_stored, single = (flag in column and column[flag].flag() for flag in ("as_stored", "single"))
    return Column(name, unit=unit, as_stored=as_stored, single=single)
