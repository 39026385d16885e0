"""Numbers in a target's units, to the digits that their uncertainty supports."""

import math

from ..core.data.schema import Schema
from ..core.model.conditions import Rule

_MOST_DIGITS, _USUAL_DIGITS = 8, 4
_DAY = 86400


def amount_text(value: float, error: float = math.nan) -> str:
    """Such as `19,800`: its last digit stands for at most half the standard `error`."""
    if math.isnan(value):
        return ""
    if not value:
        return "0"
    leading = math.floor(math.log10(abs(value)))
    last = math.floor(math.log10(error / 2)) if error > 1e-300 else leading - _USUAL_DIGITS + 1
    last = min(max(last, leading - _MOST_DIGITS + 1), leading - 1)
    if not -6 <= leading < 15:
        return f"{value:.{leading - last}e}".replace("-", "−", int(value < 0))
    text = f"{round(value, -last):,.{max(-last, 0)}f}"
    if "." in text and (not error > 1e-300 or leading - last + 1 == _MOST_DIGITS):
        text = text.rstrip("0").rstrip(".")
    return text.replace("-", "−")


def mean_text(value: float, rule: Rule) -> str:
    """One of a rule's means, as precise as its interval is."""
    return amount_text(value, (rule.corrected_high - rule.corrected_low) / 4)


def unit_of(rule: Rule, schema: Schema) -> int:
    """What a rule's weight is stated for: a day if it is a trend along a time, and else 1."""
    return _DAY if rule.is_trend and schema.features[rule.conditions[0].column].is_time else 1


def added_text(rule: Rule, schema: Schema) -> str:
    """What it adds, with a sign: `+ 19,800`."""
    unit, sign = unit_of(rule, schema), "−" if math.copysign(1, rule.weight) < 0 else "+"
    return f"{sign} {amount_text(abs(rule.weight) * unit, rule.error * unit)}"
