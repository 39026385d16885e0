"""The one place that words a condition or a rule. All of it is plain text, never markup."""

import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from ..core.model.conditions import Condition, Rule
from ..core.schema import Column, Schema

_EPOCH = datetime.fromtimestamp(0, UTC)


def number_text(value: float) -> str:
    """The shortest text that reads back as exactly `value`."""
    return repr(float(value)).removesuffix(".0")


def threshold_text(value: float, variable: Column) -> str:
    """A threshold, exactly: a date for a time feature, if a date can say it."""
    if not variable.is_time:
        return number_text(value)
    try:
        moment = _EPOCH + timedelta(seconds=value)
    except OverflowError:
        return number_text(value)
    if moment.timestamp() != value:  # finer than a microsecond
        return number_text(value)
    zone = " UTC" if variable.utc_offset else ""
    if variable.has_time and not variable.has_date and moment.date() == _EPOCH.date():
        return moment.time().isoformat() + zone
    if not variable.has_time and value % 86400 == 0:
        return moment.date().isoformat() + zone
    return moment.replace(tzinfo=None).isoformat(" ") + zone


def condition_text(condition: Condition, schema: Schema) -> str:
    """A condition, such as `50 < age ≤ 60`. Only ≠ and `not in` pass a gap without saying so."""
    variable = schema.features[condition.column]
    name = variable.name
    if condition.categories is None:
        text = _interval_text(condition, variable)
    elif not condition.categories:
        return f"{name} is missing" if condition.missing else "FALSE"
    else:
        kept = condition.categories
        excluded = set(range(len(variable.values))) - kept
        if condition.missing and 0 < len(excluded) <= max(4, len(kept)):
            return _set_text(variable, excluded, "≠", "not in")
        text = _set_text(variable, kept, "=", "in") if excluded else f"{name} is known"
    return f"({text} or missing)" if condition.missing else text


def conditions_text(conditions: Sequence[Condition], schema: Schema) -> str:
    """A conjunction; `TRUE` if it is empty."""
    return " AND ".join(condition_text(each, schema) for each in conditions) or "TRUE"


def rule_text(rule: Rule, schema: Schema) -> str:
    """A whole rule: `IF … THEN class = value`."""
    target = schema.target
    conclusion = f"{target.name} = {target.values[rule.target]}"
    return f"IF {conditions_text(rule.conditions, schema)} THEN {conclusion}"


def count_text(count: float) -> str:
    """A number of rows, which weights can make fractional."""
    return f"{count:,.1f}".removesuffix(".0")


def p_value_text(p_value: float) -> str:
    """A p-value with its sign, such as `= 0.03` or `< 0.001`; empty if there is none."""
    if math.isnan(p_value):
        return ""
    return "< 0.001" if p_value < 0.001 else f"= {p_value:.2g}"


def plural(count: int, noun: str, many: str | None = None) -> str:
    """`1 rule`, `9 rules`."""
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def _interval_text(condition: Condition, variable: Column) -> str:
    name, low, high = variable.name, condition.low, condition.high
    if low == -math.inf and high == math.inf:
        return f"{name} is known"
    if low == -math.inf:
        return f"{name} ≤ {threshold_text(high, variable)}"
    # Above the number just below 5 is the same as at least 5, which reads better.
    least = math.nextafter(low, math.inf) + 0.0
    closed = len(number_text(least)) < len(number_text(low))
    bound = threshold_text(least if closed else low, variable)
    if high == math.inf:
        return f"{name} {'≥' if closed else '>'} {bound}"
    return f"{bound} {'≤' if closed else '<'} {name} ≤ {threshold_text(high, variable)}"


def _set_text(variable: Column, codes: Iterable[int], one: str, many: str) -> str:
    names = sorted(variable.values[code] for code in codes)
    if len(names) == 1:
        return f"{variable.name} {one} {names[0]}"
    return f"{variable.name} {many} {{{', '.join(names)}}}"
