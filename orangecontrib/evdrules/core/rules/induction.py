"""From a data set to a rule set: bin, fit the null, test for any signal, cover, combine."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ..conditions import Rule
from ..correction import likelihood_ratio
from ..dataset import Dataset
from ..tasks import Progress, no_progress, part
from .binning import bin_features
from .candidates import from_pool, from_residuals
from .covering import Found, cover_by_removing, cover_by_weighting, is_richer
from .null import Null, fit_null, search_by_lrs
from .quality import Quality
from .ruleset import RuleSet
from .search import Search, pack
from .selection import Selection
from .tidying import tidy

COVERINGS = ("keep", "weighted", "remove")
COMBINATIONS = ("weights", "first")


@dataclass(frozen=True)
class Options:
    """`CN2EVDLearner`'s arguments, with the class as an index and the seed as a number."""

    quality: str
    m: float
    beam_width: int
    max_rule_length: int
    max_rules: int | None
    min_covered: float
    target_class: int | None
    restrict_equality: bool
    covering: str
    combine: str
    alpha: float | None
    n_permutations: int
    random_state: int
    n_jobs: int | None


def induce(data: Dataset, options: Options, progress: Progress = no_progress) -> RuleSet:
    """Learn a rule set."""
    totals = data.class_counts()
    targets = _targets(data, options.target_class)
    empty = RuleSet((), totals)
    if options.combine == "weights":
        empty = replace(empty, intercepts=empty.baseline)
    if not targets or not data.features.n_columns:
        return empty
    search = Search(
        bin_features(data.features, options.n_jobs, part(progress, 0.0, 0.05)),
        options.beam_width,
        options.max_rule_length,
        options.min_covered,
        not options.restrict_equality,
    )

    null, strongest = None, None
    if options.quality == "evd":
        null = fit_null(
            search, data, targets, options.n_permutations, options.random_state,
            options.n_jobs, part(progress, 0.05, 0.6),
        )  # fmt: skip
        p_value, strongest = _strongest_rule(search, data, null, part(progress, 0.6, 0.62))
        empty = replace(empty, null=null, p_value=p_value)
        if options.alpha is not None and p_value > options.alpha:
            return empty
    quality = Quality(options.quality, options.m, empty.prior, null)

    progress = part(progress, 0.62 if null else 0.05, 1.0)
    if options.covering == "keep":
        source = from_residuals(search, data)
    else:
        pool = _cover(search, data, quality, targets, options, part(progress, 0.0, 0.6))
        progress = part(progress, 0.6, 1.0)
        if options.combine == "first":
            rules = _describe_all(pool, search, data, quality, progress)
            return replace(empty, rules=_first_rule_order(rules, options.covering))
        source = from_pool(search, data, pool)

    def select(anchor: Found | None, progress: Progress) -> Selection:
        start = anchor and (anchor, search.cover(anchor.steps))
        selection = Selection(data, quality, source, options.min_covered, start)
        return selection.run(targets, options.max_rules, options.n_jobs, progress)

    selection = select(None, part(progress, 0.0, 0.8))
    if options.alpha is not None and strongest is not None:
        # A model that passed the test should show a rule that does.
        masks = ((each, search.cover(each.steps)) for each in selection.rules)
        if all(_p_value(each, mask, data, null) > options.alpha for each, mask in masks):
            selection = select(strongest, part(progress, 0.8, 0.9))
    if options.covering == "keep":
        # The null assumes that all variation in the class is noise, which is too strict for a
        # rule found on residuals. The unexplained share is itself optimistic, so go halfway.
        quality = replace(quality, mu_share=(1 + selection.unexplained) / 2)
    rules = _describe_all(selection.rules, search, data, quality, part(progress, 0.9, 1.0))
    if options.combine == "first":
        return replace(empty, rules=_first_rule_order(rules, options.covering))
    model = selection.model
    intercepts = np.full(data.n_classes, -math.inf)
    intercepts[model.present] = model.parameters[: model.n_classes]
    weighted = zip(rules, model.rule_weights.tolist(), strict=True)
    rules = [replace(rule, weight=weight) for rule, weight in weighted]
    if null is not None:  # the best attested first
        rules.sort(key=lambda rule: -round(rule.correction.corrected_lrs, 6) if rule.correction else 0)
    return replace(empty, rules=tuple(rules), intercepts=intercepts)


def _first_rule_order(rules: list[Rule], covering: str) -> tuple[Rule, ...]:
    """Where no rows were removed there are no turns to keep, so the surest rule speaks first."""
    return tuple(rules if covering == "remove" else sorted(rules, key=lambda r: -r.probability))


def _targets(data: Dataset, target_class: int | None) -> list[int]:
    """The classes to find rules for: rarest first, then by first occurrence. Ties go that way."""
    classes, first = np.unique(data.classes, return_index=True)
    ranked = classes[np.lexsort((first, data.class_counts()[classes]))].tolist()
    return [each for each in ranked if target_class in (None, each)] if len(ranked) > 1 else []


def _strongest_rule(
    search: Search, data: Dataset, null: Null, progress: Progress
) -> tuple[float, Found | None]:
    """Run the null's own search on the real classes, which makes its p-value a permutation test."""
    weights = pack(data.weights, data.weights)
    best: tuple[float, Found | None] = (1.0, None)
    for done, target in enumerate(null.classes):
        progress(done / len(null.classes))
        beams = search_by_lrs(search, weights, data.classes == target)
        for index, place in enumerate(beams.scores.argmax(axis=1)):
            lrs = beams.scores[index, place]
            if lrs > 0 and (p_value := null.p_value(lrs, target, index + 1)) < best[0]:
                best = p_value, Found(target, beams.rule_steps(index, place))
    return best


def _cover(
    search: Search,
    data: Dataset,
    quality: Quality,
    targets: Sequence[int],
    options: Options,
    progress: Progress,
) -> list[Found]:
    """Each class's rules in the order found. Under `max_rules`, the classes take turns."""
    cover = cover_by_removing if options.covering == "remove" else cover_by_weighting
    limit = options.max_rules if options.combine == "first" else None
    turns = []
    for done, target in enumerate(targets):
        step = part(progress, done / len(targets), (done + 1) / len(targets))
        turns += enumerate(islice(cover(search, data, quality, target, step), limit))
    kept = sorted(turns, key=lambda turn: turn[0])[:limit]
    return sorted((found for _, found in kept), key=lambda found: targets.index(found.target))


def _p_value(found: Found, mask: np.ndarray, data: Dataset, null: Null | None) -> float:
    """Always on all rows, whatever the covering, as only there is the null valid."""
    if null is None:
        return math.nan
    counts, totals, target = data.class_counts(mask), data.class_counts(), found.target
    if not is_richer(counts, totals, target):
        return 1.0
    lrs = likelihood_ratio(counts[target], counts.sum(), totals[target], totals.sum())
    return null.p_value(lrs, target, len(found.steps))


def _describe_all(
    found: Sequence[Found], search: Search, data: Dataset, quality: Quality, progress: Progress
) -> list[Rule]:
    rules = []
    for each in found:
        rules.append(_describe(each, search, data, quality))
        progress(len(rules) / len(found))
    return rules


def _describe(found: Found, search: Search, data: Dataset, quality: Quality) -> Rule:
    """A found rule with its conditions tidied and its numbers worked out."""
    target, steps = found.target, len(found.steps)
    mask = search.cover(found.steps)
    counts, totals = data.class_counts(mask), data.class_counts()
    probability, correction = quality.estimate(*found.turn or (counts, totals), target, steps)

    # The other classes share the rest as their rows do, with one row of the prior added.
    others = (found.turn[0] if found.turn else counts) + quality.prior
    others[target] = 0
    probabilities = others * (1 - probability) / others.sum()
    probabilities[target] = probability
    return Rule(
        conditions=tidy([search.condition(s, data.features) for s in found.steps], data.features),
        target=target,
        counts=tuple(counts.tolist()),
        rows=int(np.count_nonzero(mask)),
        probabilities=tuple(probabilities.tolist()),
        steps=steps,
        correction=correction,
        p_value=_p_value(found, mask, data, quality.null),
        turn_counts=tuple(found.turn[0].tolist()) if found.turn else None,
    )
