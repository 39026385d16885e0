"""From a rule as the search found it to a rule with tidy conditions and all its numbers."""

import math
from dataclasses import replace

import numpy as np

from ..assessment import searched_interval
from ..correction import likelihood_ratio
from ..dataset import Dataset
from ..model.conditions import Rule
from ..targets import Classes
from .covering import is_richer
from .null import Null
from .quality import Quality
from .search import Found, Search
from .tidying import tidy


def describe(
    found: Found, search: Search, data: Dataset, counted: Classes, quality: Quality, is_sound: bool
) -> Rule:
    """The rule, without a weight. Its counts are `counted`'s, where `data` discounts groups."""
    target, mask = found.target, search.mask(found.cover)
    counts, shown = data.target.counts(mask), counted.counts(mask)
    turn_counts, turn_totals = found.turn or (counts, data.target.totals)
    probability, correction = quality.estimate(turn_counts, turn_totals, found, is_sound)
    # The other classes share the rest as their rows do, with one row of the prior added.
    others = turn_counts + quality.prior
    others[target] = 0
    probabilities = others * (1 - probability) / others.sum()
    probabilities[target] = probability

    low = high = math.nan
    scale = shown.sum() / counts.sum()
    if correction:
        rows = data.target.effective_rows(mask) * turn_counts.sum() / counts.sum()
        low, high = searched_interval(turn_counts[target] / turn_counts.sum(), probability, rows)
        correction = replace(correction, corrected_positives=correction.corrected_positives * scale)
    conditions = [search.condition(step, data.features) for step in found.steps]
    return Rule(
        conditions=tidy(conditions, data.features),
        target=target,
        counts=tuple(shown.tolist()),
        rows=int(counted.count_rows(mask, 2)[1]),
        probabilities=tuple(probabilities.tolist()),
        steps=len(found.steps),
        correction=correction,
        p_value=p_value(found, counts, data.target.totals, quality.null),
        turn_counts=tuple((turn_counts * scale).tolist()) if found.turn else None,
        corrected_low=low,
        corrected_high=high,
    )


def p_value(found: Found, counts: np.ndarray, totals: np.ndarray, null: Null | None) -> float:
    """From the counts on all rows, whatever the covering, as only there is the null valid."""
    if null is None:
        return math.nan
    if not is_richer(counts, totals, found.target):
        return 1.0
    lrs = likelihood_ratio(counts[found.target], counts.sum(), totals[found.target], totals.sum())
    return null.p_value(lrs - sum(found.freedoms), found.target, len(found.steps))
