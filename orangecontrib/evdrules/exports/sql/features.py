"""A table's cells as the model's features: a number, a category's position, or NULL for a gap."""

import math
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal

from sqlglot import exp

from ...core.arguments import check_choice
from ...core.data.schema import Column, Schema
from ...core.data.spelling import Spellings, folded, number_of
from .dialects import Dialect
from .syntax import Sql, call, case, double, fill, integer, literal, number

#: What a user may state of a column, by the kind of its feature.
TYPES = {
    "number": ("single", "double", "bit"),
    "category": ("bit",),
    "time": ("iso", "epoch", "timestamptz"),
}
_TRUTHS = ("true", "t", "yes", "y", "false", "f", "no", "n")
# From here on, codes that differ can be equal as doubles.
_LONGEST_CODE = 1e15


def stated_types(schema: Schema, types: Mapping[str, str] | None, times: str) -> dict[int, str]:
    """By feature: the type that the user gave, or `times` for the other times."""
    check_choice("times", times, ("iso", "epoch"))
    if not isinstance(types, Mapping | None):
        raise ValueError(f"types must map features' names to types; got {types!r}")
    stated = {at: times for at, feature in enumerate(schema.features) if feature.is_time}
    for name, kind in (types or {}).items():
        at = schema.index(name, "types")
        check_choice(f"types[{name!r}]", kind, TYPES[schema.features[at].kind])
        stated[at] = kind
    return stated


def read(feature: Column, cell: Sql, stated: str | None, dialect: Dialect) -> Sql:
    """The feature's value, as `core.matching` reads it from a frame."""
    if stated == "bit":
        cell = exp.cast(cell, "INT")
    if feature.is_categorical:
        return _category(feature, cell, dialect)
    if stated in ("single", "double", "bit"):
        return double(cell)
    if stated == "epoch":
        return fill(dialect.number, cell, dialect)
    if stated == "timestamptz" and dialect.instant:
        return double(fill(dialect.instant, cell, dialect))
    return _time(feature, cell, dialect) if feature.is_time else _number(cell, dialect)


def _number(cell: Sql, dialect: Dialect) -> Sql:
    truths = [(literal(word, dialect), number(number_of(word))) for word in _TRUTHS]
    word = call("LOWER", call("TRIM", fill(dialect.text, cell, dialect)))
    return call("COALESCE", fill(dialect.number, cell, dialect), case(truths, subject=word))


def _time(feature: Column, cell: Sql, dialect: Dialect) -> Sql:
    text = call("TRIM", fill(dialect.time_text or dialect.text, cell, dialect))

    def like(pattern: str) -> Sql:
        return exp.Like(this=text.copy(), expression=exp.Literal.string(pattern))

    forms = [(like("____-__-__%"), text.copy())]
    if feature.has_time and not feature.has_date:
        for pattern, day in ("__:__%", "1970-01-01 "), ("_:__%", "1970-01-01 0"):
            dated = exp.DPipe(this=exp.Literal.string(day), expression=text.copy())
            forms.append((like(pattern), exp.Paren(this=dated)))
    microseconds = case((test, fill(dialect.microseconds, iso, dialect)) for test, iso in forms)
    return exp.Div(this=double(microseconds), expression=number(1e6), typed=True)


def _category(feature: Column, cell: Sql, dialect: Dialect) -> Sql:
    """Each way of matching is tried in turn, for the values that it can tell apart."""

    def lookup(text: Sql, known: list[tuple[Sql, int]]) -> Sql:
        branches = [(comparable(value), integer(code)) for value, code in known]
        return case(branches, subject=fill(dialect.exact, text, dialect))

    def comparable(value: Sql) -> Sql:
        # Where a collation makes the text exact, it need not be repeated for each value.
        return value if dialect.exact.startswith(":x") else fill(dialect.exact, value, dialect)

    def spelled(value: str) -> Sql:
        text = literal(value, dialect)  # in the connection's encoding, which may be another
        return text if value.isascii() else fill(dialect.text, text, dialect)

    def lowered(value: str) -> Sql:
        # Databases differ on other letters, so each must lower them itself.
        return spelled(value.lower()) if value.isascii() else call("LOWER", spelled(value))

    values, spellings = list(enumerate(feature.values)), Spellings(feature.values)
    n_stripped = Counter(value.strip() for value in feature.values)
    n_folded = Counter(map(folded, feature.values))
    by_case = [
        (spelled(value.strip()), code)
        for code, value in values
        if n_folded[folded(value)] > 1 and n_stripped[value.strip()] == 1
    ]
    loose = [(lowered(value.strip()), at) for at, value in values if n_folded[folded(value)] == 1]
    for word in _TRUTHS:
        if word not in n_folded and (found := spellings.find(word)) is not None:
            loose.append((spelled(word), found))
    text = fill(dialect.text, cell, dialect)
    ways = [
        lookup(text, [(spelled(value), code) for code, value in values]),
        lookup(call("TRIM", text.copy()), by_case),
        lookup(call("LOWER", call("TRIM", text.copy())), loose),
        case(
            _numerals(feature, spellings),
            subject=fill(dialect.code or dialect.number, cell, dialect),
        ),
    ]
    ways = [way for way in ways if way is not None] or [exp.Null()]
    return call("COALESCE", *ways) if len(ways) > 1 else ways[0]


def _numerals(feature: Column, spellings: Spellings) -> list[tuple[Sql, Sql]]:
    """Each number that means just one category, with that category."""
    numbers = {each for each in map(number_of, feature.values) if not math.isnan(each)}
    # Spelled as no category is, so that only the meaning can match.
    codes = {each: spellings.find(f"{Decimal(repr(each)):.40e}") for each in sorted(numbers)}
    return [
        (number(each), integer(code))
        for each, code in codes.items()
        if code is not None and abs(each) < _LONGEST_CODE
    ]
