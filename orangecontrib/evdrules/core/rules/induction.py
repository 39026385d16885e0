"""From a data set to a rule set: bin, fit the null, test for any signal, cover, combine."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from ..arguments import plain_arguments, seed_of
from ..dataset import Dataset
from ..model.conditions import Rule
from ..ordering import in_fixed_order
from ..schema import Schema
from ..tasks import Mapper, Progress, collect, no_progress, part, thread_map
from .binning import bin_features
from .candidates import Source, from_pool, from_residuals
from .covering import Found, cover_by_removing, cover_by_weighting
from .describing import describe, p_value
from .null import Null, fit_null, search_by_lrs
from .options import RuleOptions, target_index
from .quality import Quality
from .record import RuleSet
from .search import Search, pack
from .selection import Selection

# Below this many rows, a step is over before another thread would have started on it.
_ROWS_FOR_THREADS = 5_000


def induce(
    schema: Schema, data: Dataset, options: RuleOptions, progress: Progress = no_progress
) -> RuleSet:
    """Learn a rule set."""
    data = in_fixed_order(schema, data)
    totals, target = data.target.totals, None
    if options.target_class is not None:
        target = target_index(options.target_class, schema.target)
        if not totals[target]:
            name = schema.target.values[target]
            raise ValueError(f"target_class is '{name}', but no training row has that class.")
    with np.errstate(divide="ignore"):
        intercepts = np.log(totals / totals.sum()) if options.combine == "weights" else None
    empty = RuleSet.of((), totals, intercepts, arguments=plain_arguments(options, RuleOptions))
    targets = _targets(data, target)
    if not targets or not data.features.n_columns:
        return empty
    with thread_map(options.n_jobs if data.n_rows >= _ROWS_FOR_THREADS else 1) as apply:
        return _Induction(data, options, targets, apply, progress).run(empty)


def _with_rules(empty: RuleSet, rules: Sequence[Rule], intercepts: np.ndarray | None) -> RuleSet:
    filled = RuleSet.of(rules, empty.class_counts, intercepts)
    return replace(empty, predictor=filled.predictor, rules=filled.rules)


def _targets(data: Dataset, target_class: int | None) -> list[int]:
    """The classes to find rules for: rarest first, then by first occurrence. Ties go that way."""
    present = np.flatnonzero(data.target.totals).tolist()
    ranked = sorted(
        present, key=lambda k: (data.target.totals[k], np.argmax(data.target.classes == k))
    )
    return [each for each in ranked if target_class in (None, each)] if len(ranked) > 1 else []


class _Induction:
    """One fit's stages, and what they share."""

    def __init__(
        self,
        data: Dataset,
        options: RuleOptions,
        targets: Sequence[int],
        apply: Mapper,
        progress: Progress,
    ) -> None:
        self.data, self.options, self.targets, self.apply = data, options, targets, apply
        self._progress, self._done = progress, 0.0
        self.search = Search(
            bin_features(data.features, apply, self._stage(0.05)),
            options.beam_width,
            options.max_rule_length,
            options.min_covered,
            not options.restrict_equality,
        )

    def run(self, empty: RuleSet) -> RuleSet:
        """Fill in `empty`."""
        options, null, strongest = self.options, None, None
        if options.quality == "evd":
            null = fit_null(
                self.search, self.data, self.targets, options.n_permutations,
                seed_of(options.random_state), options.n_jobs, self._stage(0.6),
            )  # fmt: skip
            best_p, strongest = self._strongest_rule(null)
            empty = replace(empty, null=null, p_value=best_p)
            if options.alpha is not None and best_p > options.alpha:
                return empty
        quality = Quality(options.quality, options.m, empty.prior, null)

        if options.covering == "keep":
            selection = self._select(quality, from_residuals(self.search, self.data), strongest)
            # The null takes all variation in the class for noise, which is too strict for rules
            # found on residuals. The unexplained share is itself optimistic, so go halfway.
            quality = replace(quality, mu_share=(1 + selection.unexplained) / 2)
        else:
            pool = self._cover(quality)
            if options.combine == "first":
                return self._first_rules(empty, self._describe(pool, quality))
            source = from_pool(self.search, self.data, pool, self._stage(0.1))
            selection = self._select(quality, source, strongest)
        rules = self._describe(selection.rules, quality)
        if options.combine == "first":
            return self._first_rules(empty, rules)

        model = selection.model
        intercepts = np.full(self.data.target.n_classes, -math.inf)
        intercepts[model.present] = model.parameters[: model.n_classes]
        weighted = zip(rules, model.rule_weights.tolist(), strict=True)
        rules = [replace(rule, weight=weight) for rule, weight in weighted]
        # The best attested rule comes first; without a null, they stay in the order chosen.
        rules.sort(key=lambda r: -round(r.correction.corrected_lrs, 6) if r.correction else 0)
        return _with_rules(empty, rules, intercepts)

    def _stage(self, share: float) -> Progress:
        """Progress for the next stage, which takes `share` of what is left."""
        start, self._done = self._done, self._done + share * (1 - self._done)
        return part(self._progress, start, self._done)

    def _strongest_rule(self, null: Null) -> tuple[float, Found | None]:
        """The null's own search on the real classes: its p-value is a permutation test."""
        weights = pack(self.data.weights, self.data.weights)

        def search_class(target: int) -> list[tuple[float, Found]]:
            beams = search_by_lrs(self.search, weights, self.data.target.classes == target)
            return [
                (
                    null.p_value(lrs, target, index + 1),
                    Found(target, beams.rule_steps(index, place)),
                )
                for index, place in enumerate(beams.scores.argmax(axis=1))
                if (lrs := beams.scores[index, place]) > 0
            ]

        found = collect(
            self.apply(search_class, self.targets), len(self.targets), self._stage(0.03)
        )
        return min(chain(*found), key=lambda pair: pair[0], default=(1.0, None))

    def _cover(self, quality: Quality) -> list[Found]:
        """Each class's rules in the order found. Under `max_rules`, the classes take turns."""
        options, targets, progress = self.options, self.targets, self._stage(0.6)
        cover = cover_by_removing if options.covering == "remove" else cover_by_weighting
        limit = options.max_rules if options.combine == "first" else None
        turns: list[tuple[int, Found]] = []
        for done, target in enumerate(targets):
            step = part(progress, done / len(targets), (done + 1) / len(targets))
            turns += enumerate(islice(cover(self.search, self.data, quality, target, step), limit))
        kept = sorted(turns, key=lambda turn: turn[0])[:limit]
        return sorted((found for _, found in kept), key=lambda found: targets.index(found.target))

    def _select(self, quality: Quality, source: Source, strongest: Found | None) -> Selection:
        data, options = self.data, self.options

        def select(anchor: tuple[Found, np.ndarray] | None) -> Selection:
            selection = Selection(data, quality, source, options.min_covered, anchor)
            return selection.run(self.targets, options.max_rules, self.apply, self._stage(0.8))

        selection = select(None)
        if options.alpha is None or strongest is None:
            return selection
        for found in selection.rules:
            counts = data.target.counts(self.search.cover(found.steps))
            if p_value(found, counts, data.target.totals, quality.null) <= options.alpha:
                return selection
        # A model that passed the test should show a rule that does.
        return select((strongest, self.search.cover(strongest.steps)))

    def _describe(self, found: Sequence[Found], quality: Quality) -> list[Rule]:
        rules = self.apply(lambda each: describe(each, self.search, self.data, quality), found)
        return collect(rules, len(found), self._stage(1.0))

    def _first_rules(self, empty: RuleSet, rules: list[Rule]) -> RuleSet:
        """Where no rows were removed there are no turns to keep, so the surest rule is first."""
        if self.options.covering != "remove":
            rules.sort(key=lambda rule: -rule.probability)
        return _with_rules(empty, rules, None)
