"""What the user knows of the features, for rules and trees alike: directions and orders."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from .dataset import Features
from .schema import Column, Schema
from .spelling import Spellings
from .targets import DOWN, UP

_WORDS = ("down", "up")
CONSTRAINTS_DOC = """monotone : dict or None
        By feature: the class that a larger value never makes less likely; or "up" or "down", for
        a numeric target or the second of two classes.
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


def named_directions(monotone: Mapping[Any, Any], target: Column | None = None) -> dict[Any, Any]:
    """As formats 1 and 2 meant it: a bare number was always a class's name."""
    values = target.values if target else ()

    def name(rising: Any) -> str:
        found = Spellings(values).find(str(rising))
        return str(rising) if found is None else values[found]

    return {key: name(each) if _is_sign(each) else each for key, each in monotone.items()}


def migrated_state(state: Mapping[str, Any]) -> dict[str, Any]:
    """A pickled learner's or estimator's attributes. Before format 3, they had no version."""
    own = dict(state)
    if own.pop("format_version", None) is None and isinstance(own.get("monotone"), Mapping):
        own["monotone"] = named_directions(own["monotone"])
    return own


def _is_sign(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value in (-1, 0, 1)


def _direction(name: Any, rising: Any, target: Column) -> int:
    # With two classes, "up" favours the second.
    choices = target.values if target.is_categorical else _WORDS
    found = Spellings(choices).find(str(rising))
    if _is_sign(rising) and not (len(choices) == 2 and found == {-1: 0, 1: 1}.get(rising, -1)):
        raise ValueError(
            f"monotone[{name!r}] is a bare {rising}, which scikit-learn and XGBoost read in "
            f"another way than as a name. {_spelling(rising, choices, found)}"
        )
    if found is None and len(choices) == 2:
        found = Spellings(_WORDS).find(str(rising))
    if found is None:
        listed = dict.fromkeys([*choices[:20], *_WORDS[::-1] * (len(choices) == 2)])
        raise ValueError(
            f"monotone[{name!r}] must be one of {', '.join(map(repr, listed))}; got {rising!r}"
        )
    return found if target.is_categorical else (DOWN, UP)[found]


def _spelling(sign: Any, choices: Sequence[str], found: int | None) -> str:
    advice = "Name the class that a larger value makes likelier, as text."
    if not sign:
        advice = "To leave the feature free, leave it out."
    elif len(choices) == 2:
        word = _WORDS[int(sign > 0)]
        advice = (
            f"For their meaning, write {choices[int(sign > 0)] if word in choices else word!r}."
        )
    return advice if found is None else f"{advice} For the class, write {choices[found]!r}."
