"""A weighted rule set whose weights are rounded to whole points."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit

from ..arguments import check_integer
from ..data.dataset import Features
from ..model.conditions import Rule, masks
from ..rules.record import RuleSet, Scale

MAX_POINTS = 100
#: Sums of multiples of this are exact, so equal totals give equal probabilities to the last bit.
_GRAIN = 2.0**-30


def to_scorecard(rule_set: RuleSet, max_points: int, target: int) -> RuleSet:
    """Points count towards `target`. Only the rules' own counts are needed, and no rows."""
    check_integer("max_points", max_points, 1, MAX_POINTS)
    if (n_classes := len(rule_set.class_counts)) != 2:
        raise ValueError(f"A scorecard needs two classes, and this model has {n_classes}.")
    if rule_set.intercepts is None:
        raise ValueError(
            "A scorecard needs rules that add up, and in this model the first rule counts. "
            "Fit it with combine='weights'."
        )
    rules = rule_set.rules
    effects = np.array([rule.weight * (1 if rule.target == target else -1) for rule in rules])
    shares = np.array([rule.covered for rule in rules]) / rule_set.class_counts.sum()
    points, unit = _rounded(effects, shares, max_points)
    intercepts = rule_set.intercepts.copy()
    intercepts[target] += shares @ (effects - unit * points)  # the average row keeps its log-odds
    items = [
        replace(rule, points=own, weight=math.copysign(own * unit, rule.weight))
        for rule, own in zip(rules, points.tolist(), strict=True)
        if own
    ]
    card = RuleSet.of(_by_feature(items), rule_set.class_counts, _grained(intercepts))
    return replace(rule_set, predictor=card.predictor, rules=card.rules, scale=Scale(target, unit))


def scale_of(card: RuleSet) -> Scale:
    if card.scale is None:
        raise ValueError("This model has no points. Call scorecard() for one that has.")
    return card.scale


def totals(card: RuleSet, features: Features) -> np.ndarray:
    """Each row's points."""
    scale_of(card)
    result = np.zeros(features.n_rows, dtype=np.int64)
    covered = masks([rule.conditions for rule in card.rules], features)
    for rule, mask in zip(card.rules, covered, strict=True):
        result[mask] += rule.points
    return result


def risks(card: RuleSet) -> tuple[np.ndarray, np.ndarray]:
    """Every total from all the negative items to all the positive ones, and its probability."""
    (target, unit), points = scale_of(card), np.array([rule.points for rule in card.rules], int)
    span = np.arange(points[points < 0].sum(), points[points > 0].sum() + 1)
    return span, expit(card.baseline[target] - card.baseline[1 - target] + unit * span)


def _rounded(effects: np.ndarray, shares: np.ndarray, max_points: int) -> tuple[np.ndarray, float]:
    """The points, and the worth of one, that change the training rows' log-odds least."""
    if not effects.any():
        return np.zeros(len(effects), dtype=int), 1.0
    # Smaller units cap the largest effect, which pays if few rows meet that rule.
    units = _grained(np.abs(effects).max() / max_points * np.geomspace(1.5, 0.4, 400))[:, None]
    units = np.maximum(units, _GRAIN)
    points = np.round(effects / units).clip(-max_points, max_points)
    spreads = np.maximum(shares * (1 - shares), 1e-6)
    best = np.argmin((effects - points * units) ** 2 @ spreads)
    return points[best].astype(int), float(units[best, 0])


def _grained(values: np.ndarray) -> np.ndarray:
    return np.round(values / _GRAIN) * _GRAIN


def _by_feature(items: list[Rule]) -> list[Rule]:
    """Whoever fills in a card looks each feature up once, so its items stand together."""
    columns = [[each.column for each in item.conditions] for item in items]
    leading = [own[:1] for own in columns]

    def place(at: int) -> tuple[int, int, float]:
        cut = next((c.high if c.low == -math.inf else c.low for c in items[at].conditions), 0)
        return leading.index(leading[at]), len(columns[at]), cut

    return [items[at] for at in sorted(range(len(items)), key=place)]
