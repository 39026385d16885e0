"""What a rule set keeps of its training rows, once its lines and weights are settled."""

from dataclasses import replace

from ..data.dataset import Dataset
from ..data.groups import discounted
from ..data.schema import Schema
from ..model.spread import Spread
from .record import RuleSet


def finished(rule_set: RuleSet, schema: Schema, data: Dataset) -> RuleSet:
    """`data` holds the training rows as they were observed, in their fixed order."""
    if not schema.is_numeric:
        return rule_set
    # A rule that was searched for has fitted the noise by about half its μ, besides its weight.
    fitted = sum(1 + (rule.correction.mu / 2 if rule.correction else 0) for rule in rule_set.rules)
    predictions = rule_set.predict(data.features)[:, 0]
    return replace(rule_set, spread=Spread.of(predictions, discounted(data.target), 1 + fitted))
