"""A rule set as `print` shows it."""

import math
from collections.abc import Iterator, Sequence

from scipy.special import softmax

from ..core.model.conditions import Rule
from ..core.rules.record import RuleSet
from ..core.schema import Schema
from .wording import count_text, p_value_text, plural, rule_text


def rule_set_summary(rule_set: RuleSet) -> str:
    """What was found, or why nothing was."""
    p_value, alpha = f"p {p_value_text(rule_set.p_value)}", rule_set.alpha
    if rule_set.rules:
        found = plural(len(rule_set.rules), "rule")
        return found if math.isnan(rule_set.p_value) else f"{found} ({p_value})"
    if alpha is not None and rule_set.p_value > alpha:
        reason = f"nothing beat chance ({p_value}, and the level is {alpha:g})"
    elif rule_set.prior.max() == 1:
        reason = "all training rows have the same class"
    else:
        reason = "no condition within the limits tells the classes apart"
    return f"No rules: {reason}. The model predicts the prior."


def rule_set_text(rule_set: RuleSet, schema: Schema) -> str:
    """The summary, two lines for each rule, and what holds where none fires."""
    lines = rule_lines(rule_set.rules, schema)
    return "\n".join([rule_set_summary(rule_set), *lines, default_text(rule_set, schema)])


def default_text(rule_set: RuleSet, schema: Schema) -> str:
    """What holds where no rule fires."""
    default = zip(schema.target.values, softmax(rule_set.baseline), strict=True)
    shares = ", ".join(f"{value} ({probability:.2f})" for value, probability in default)
    return f"{'If no rule fires' if rule_set.rules else 'Prior'}: {shares}"


def rule_lines(rules: Sequence[Rule], schema: Schema) -> Iterator[str]:
    """For each rule, its numbered text and then its numbers."""
    width = len(str(len(rules)))
    for number, rule in enumerate(rules, start=1):
        yield f"{number:>{width}}. {rule_text(rule, schema)}"
        yield " " * (width + 4) + _numbers(rule)


def _numbers(rule: Rule) -> str:
    def share(positives: float, covered: float) -> str:
        return f"{count_text(positives)}/{count_text(covered)} = {positives / covered:.2f}"

    observed = f"observed {share(rule.positives, rule.covered)}"
    if rule.turn_counts is not None and rule.turn_counts != rule.counts:
        observed += f"; at its turn {share(rule.turn_counts[rule.target], sum(rule.turn_counts))}"
    parts = [f"probability {rule.probability:.2f} ({observed})"]
    if not math.isnan(rule.weight):
        parts.append(f"weight {rule.weight:.2f}")
    if not math.isnan(rule.p_value):
        parts.append(f"p {p_value_text(rule.p_value)}")
    return ", ".join(parts)
