"""Learners' arguments: checks that refuse an invalid one by its name, and their record."""

import math
from collections.abc import Collection, Mapping
from dataclasses import fields
from numbers import Integral, Real
from typing import Any

import numpy as np

MIN_PERMUTATIONS, MAX_PERMUTATIONS = 5, 100_000


def seed_of(random_state: int | None) -> int:
    """The given seed, or for None a new one."""
    return int(np.random.SeedSequence(random_state).entropy)  # type: ignore[arg-type]


def plain_arguments(options: Any, kind: type) -> dict[str, Any]:
    """The fields of `kind` that can be stored: no function or table, nor the number of threads."""
    plain: dict[str, Any] = {}
    for name in (each.name for each in fields(kind) if each.name != "n_jobs"):
        value = _unboxed(getattr(options, name))
        if isinstance(value, list | tuple) and all(isinstance(e, str | Integral) for e in value):
            plain[name] = list(map(str, value))
        elif isinstance(value, int | float | str | None):
            plain[name] = value
        elif isinstance(value, Mapping):
            plain[name] = {str(key): _unboxed(each) for key, each in value.items()}
    return plain


def _unboxed(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Require one of `choices`."""
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")


def check_integer(
    name: str, value: Any, low: float, high: float = math.inf, *, optional: bool = False
) -> None:
    """Require a whole number from `low` to `high`, or None if `optional`."""
    _check(name, value, Integral, "a whole number", low, high, optional, strict=False)


def check_number(
    name: str,
    value: Any,
    low: float,
    high: float = math.inf,
    *,
    optional: bool = False,
    strict: bool = False,
) -> None:
    """Require a finite number from `low` to `high`; `strict` excludes both ends."""
    _check(name, value, Real, "a number", low, high, optional, strict)


def check_jobs(n_jobs: Any) -> None:
    """Require what joblib accepts as `n_jobs`."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a count, -1 for all cores, or None; got {n_jobs!r}")


def _check(
    name: str,
    value: Any,
    kind: Any,
    noun: str,
    low: float,
    high: float,
    optional: bool,
    strict: bool,
) -> None:
    if optional and value is None:
        return
    is_number = isinstance(value, kind) and not isinstance(value, bool) and math.isfinite(value)
    if is_number and (low < value < high if strict else low <= value <= high):
        return
    span = f"above {low}" if strict else f"of at least {low}"
    if high < math.inf:
        span += f" and below {high}" if strict else f" and at most {high}"
    raise ValueError(f"{name} must be {noun} {span}{', or None' * optional}; got {value!r}")
