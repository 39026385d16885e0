"""What the user knows of the features, for rules and trees alike: directions and orders."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .dataset import Features
from .schema import Column, Schema
from .spelling import Spellings
from .targets import DOWN, UP

CONSTRAINTS_DOC = """monotone : dict or None
        By feature: the class that a larger value never makes less likely; for a numeric target,
        "up" or "down".
    ordered : list of str, or None
        Categorical features to test by the order of their values, with ≤ and >. In the
        estimators, "auto" takes pandas' ordered categories."""


@dataclass(kw_only=True, repr=False, eq=False)
class Constrained:
    """The arguments that name features, and so can be checked only against a table."""

    monotone: Mapping[str, Any] | None = None
    ordered: Collection[str] | None = None

    def _check_constraints(self) -> None:
        if not isinstance(self.monotone, Mapping | None):
            raise ValueError(
                f"monotone must be a dict such as {{'amount': 'bad'}}; got {self.monotone!r}"
            )
        if isinstance(self.ordered, str) or not isinstance(self.ordered, Collection | None):
            raise ValueError(f"ordered must be a list of features' names; got {self.ordered!r}")


def ordered_schema(schema: Schema, ordered: Collection[str] | None) -> Schema:
    """The schema in which these features, and no others, are `ordered`."""
    chosen = {schema.index(name, "ordered") for name in (() if ordered is None else ordered)}
    for feature in (schema.features[at] for at in chosen):
        if not feature.is_categorical:
            raise ValueError(f"ordered names '{feature.name}', which is not categorical.")
    features = (replace(each, ordered=at in chosen) for at, each in enumerate(schema.features))
    return replace(schema, features=tuple(features)) if chosen else schema


def as_numbers(schema: Schema, features: Features) -> Features:
    """For searching: the ordered categories' positions count as numbers."""
    ordered = np.array([each.ordered for each in schema.features], dtype=bool)
    return replace(features, n_values=np.where(ordered, -1, features.n_values))


def directions(schema: Schema, monotone: Mapping[str, Any] | None) -> dict[int, int]:
    """By column: the class that rises with it, or else `UP` or `DOWN`."""
    result = {}
    for name, rising in (monotone or {}).items():
        feature = schema.features[column := schema.index(name, "monotone")]
        if feature.is_categorical and not feature.ordered:
            raise ValueError(
                f"monotone names '{name}', whose categories have no order. Name it in ordered too."
            )
        result[column] = _direction(name, rising, schema.target)
    return result


def _direction(name: str, rising: Any, target: Column) -> int:
    choices = target.values if target.is_categorical else ("up", "down")
    if (found := Spellings(choices).find(str(rising))) is None:
        raise ValueError(
            f"monotone['{name}'] must be one of {', '.join(map(repr, choices[:20]))}; "
            f"got {rising!r}"
        )
    return found if target.is_categorical else (UP, DOWN)[found]
