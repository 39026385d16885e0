"""A model as one SELECT. It needs CASE and arithmetic alone, so any database runs it."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np

from ..core.model.conditions import Condition, Rule
from ..core.rules.record import RuleSet
from ..core.schema import Column, Schema

TIME_FORMATS = ("iso", "epoch")
# Databases limit the depth of an expression, and `a + b + c` is as deep as it is long.
_LONGEST_CHAIN = 50
_TIMES = "\n      * "


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def number(value: float) -> str:
    """Never a whole number, which would make a division integral."""
    return repr(float(value))


def select(source: str, schema: Schema, prediction: str, probabilities: Sequence[str]) -> str:
    """The statement over the table `source`, given an expression for each new column."""
    names = ["prediction", *(f"P({value})" for value in schema.target.values)]
    columns = zip([prediction, *probabilities], names, strict=True)
    added = ",\n".join(f"  {expression} AS {identifier(name)}" for expression, name in columns)
    return f"SELECT t.*,\n{added}\nFROM {source} t"


def rule_test(rule: Rule, schema: Schema, times: str) -> str:
    """True for the rows that `rule` covers, and false or NULL for the others."""
    tests = [_test(each, schema.features[each.column], times) for each in rule.conditions]
    return _chain(tests, " AND ") or "1 = 1"


def rule_set_columns(
    rule_set: RuleSet, tests: Sequence[str], schema: Schema
) -> tuple[str, list[str]]:
    """The prediction and the probabilities. Weights multiply as odds, which needs no EXP."""
    odds = []
    for target, base in enumerate(np.exp(rule_set.baseline)):
        own = [pair for pair in zip(tests, rule_set.rules, strict=True) if pair[1].target == target]
        if rule_set.intercepts is None:
            branches = [(test, number(rule.probability)) for test, rule in own]
            odds.append(_case(branches, number(rule_set.prior[target])))
        else:
            factors = [_case([(test, number(math.exp(rule.weight)))], "1.0") for test, rule in own]
            odds.append(f"({_chain([number(base), *factors], _TIMES)})")
    names, total = list(map(literal, schema.target.values)), _chain(odds, "\n    + ")
    wins = [
        (_chain([f"{own}\n    >= {other}" for other in odds[index + 1 :]], " AND "), names[index])
        for index, own in enumerate(odds[:-1])
    ]
    return _case(wins, names[-1]), [f"{own}\n    / ({total})" for own in odds]


def leaf_columns(
    leaves: Sequence[Rule], tests: Sequence[str], schema: Schema
) -> tuple[str, list[str]]:
    """The prediction and the probabilities of a tree. Each row reaches one of the `leaves`."""

    def column(values: Sequence[str]) -> str:
        return _case(list(zip(tests[:-1], values[:-1], strict=True)), values[-1])

    names = [literal(schema.target.values[leaf.target]) for leaf in leaves]
    by_class = zip(*(map(number, leaf.probabilities) for leaf in leaves), strict=True)
    return column(names), list(map(column, by_class))


def _case(branches: Sequence[tuple[str, str]], otherwise: str) -> str:
    if not branches:
        return otherwise
    gap = " " if len(branches) == 1 else "\n    "
    whens = "".join(f"{gap}WHEN {test} THEN {value}" for test, value in branches)
    return f"CASE{whens}{gap}ELSE {otherwise} END"


def _chain(terms: Sequence[str], operator: str) -> str:
    while len(terms) > _LONGEST_CHAIN:
        starts = range(0, len(terms), _LONGEST_CHAIN)
        terms = [f"({operator.join(terms[at : at + _LONGEST_CHAIN])})" for at in starts]
    return operator.join(terms)


def _test(condition: Condition, variable: Column, times: str) -> str:
    column = f"t.{identifier(variable.name)}"  # unqualified, SQLite takes a wrong name for text
    if variable.is_categorical:
        kept = condition.categories
        kept = frozenset(range(len(variable.values))) if kept is None else kept
        # An unseen value counts as missing, so a test that passes gaps lists what it excludes.
        codes = set(range(len(variable.values))) - kept if condition.missing else kept
        values = ", ".join(literal(variable.values[code]) for code in sorted(codes))
        if condition.missing:
            return f"({column} IS NULL OR {column} NOT IN ({values}))" if codes else "1 = 1"
        return f"{column} IN ({values})" if codes else "1 = 0"
    if condition.categories is not None:
        return f"{column} IS NULL" if condition.missing else "1 = 0"
    bounds = (">", condition.low), ("<=", condition.high)
    tests = [f"{column} {op} {_bound(at, variable, times)}" for op, at in bounds if np.isfinite(at)]
    known = " AND ".join(tests) or f"{column} IS NOT NULL"
    return f"({column} IS NULL OR {known})" if condition.missing else known


def _bound(value: float, variable: Column, times: str) -> str:
    if not variable.is_time or times == "epoch":
        return number(value)
    try:
        moment = datetime(1970, 1, 1) + timedelta(seconds=value)
    except OverflowError:
        raise ValueError(
            f"'{variable.name}' has a threshold beyond the calendar; pass times='epoch'."
        ) from None
    # With all its digits, it sorts rightly against text that has fewer.
    text = moment.isoformat(" ", "microseconds")
    is_clock = variable.has_time and not variable.has_date and 0 <= value < 86400
    return literal(text.split()[1] if is_clock else text)
