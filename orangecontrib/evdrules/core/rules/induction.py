"""From a data set to a rule set: bin, fit the null, test for any signal, cover, combine."""

import math
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from itertools import chain, count, islice
from typing import Any

import numpy as np

from ..arguments import plain_arguments, seed_of
from ..dataset import Dataset
from ..model.conditions import Rule, masks
from ..ordering import in_fixed_order
from ..schema import Schema
from ..tasks import Mapper, Progress, collect, no_progress, part, thread_map
from ..units import discounted
from .binning import bin_features
from .candidates import Pool, Residuals, Source, refinements
from .covering import cover_by_removing, cover_by_weighting, is_richer
from .describing import describe, p_value
from .null import Null, fit_null, search_by_lrs
from .options import RuleOptions, target_index
from .quality import Quality
from .record import RuleSet
from .search import Found, Search, pack
from .tiers import Tiers, Weighted
from .weighting import is_large

# Below this many rows, a step is over before another thread would have started on it.
_ROWS_FOR_THREADS = 5_000
_BEYOND_DOUBT = 1e-6  # a p-value that needs no closer look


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
    present = _ranked_classes(schema, data)
    if len(present) < 2 or not data.features.n_columns:
        return empty
    targets = present if target is None else [target]
    with thread_map(options.n_jobs if data.n_rows >= _ROWS_FOR_THREADS else 1) as apply:
        return _Induction(data, options, present, targets, apply, progress).run(empty)


def _with_rules(empty: RuleSet, rules: Sequence[Rule], intercepts: np.ndarray | None) -> RuleSet:
    filled = RuleSet.of(rules, empty.class_counts, intercepts)
    return replace(empty, predictor=filled.predictor, rules=filled.rules)


def _ranked_classes(schema: Schema, data: Dataset) -> list[int]:
    """The classes that occur: rarest first, then by name. Ties between rules go that way."""
    totals = data.target.totals
    return sorted((k for k in schema.target.by_name.tolist() if totals[k]), key=totals.__getitem__)


class _Induction:
    """One fit's stages, and what they share."""

    def __init__(
        self,
        data: Dataset,
        options: RuleOptions,
        present: Sequence[int],
        targets: Sequence[int],
        apply: Mapper,
        progress: Progress,
    ) -> None:
        self.counted, self.data = data, replace(data, target=discounted(data.target))
        self.options, self.targets, self.apply = options, targets, apply
        self.present, self._progress, self._done = present, progress, 0.0
        self.search = Search(
            bin_features(data.features, apply, self._stage(0.05)),
            options.beam_width,
            options.max_rule_length,
            options.min_covered * self._worth(),
            not options.restrict_equality,
            not options.restrict_equality and options.covering == "keep",
        )

    def _worth(self) -> float:
        """What is left of a row's weight within its group, at most."""
        return float(np.max(self.data.weights / self.counted.weights))

    def run(self, empty: RuleSet) -> RuleSet:
        """Fill in `empty`."""
        options, null, strongest = self.options, None, None
        if options.quality == "evd":
            null, best_p, strongest = self._test()
            empty = replace(empty, null=null, p_value=best_p)
            if options.alpha is not None and best_p > options.alpha:
                return empty
        quality = Quality(options.quality, options.m, empty.prior, null)
        if options.covering == "keep":
            source: Source = Residuals(self.search, self.targets, self.apply)
        elif options.combine == "first":
            return self._first_rules(empty, self._describe(self._cover(quality), quality))
        else:
            pool, totals = self._cover(quality), self.data.target.totals
            source = Pool([r for r in pool if is_richer(self._counts(r), totals, r.target)])

        weights, p_values, intercepts, unexplained, _ = self._weigh(source, null, strongest)
        if options.covering == "keep":
            quality = replace(quality, unexplained=unexplained)
        sound = {rule for rule, p in p_values.items() if p <= (options.alpha or 0)}
        rules = self._describe(list(weights), quality, sound)
        for index, (found, weight) in enumerate(weights.items()):
            if options.combine == "weights":
                rules[index] = replace(rules[index], weight=weight)
            if p_values:
                test: dict[str, Any] = {"conditional_p": p_values[found], "sound": found in sound}
                rules[index] = replace(rules[index], **test)
        if options.combine == "first":
            return self._first_rules(empty, rules)
        return _with_rules(empty, rules, intercepts)

    def _test(self) -> tuple[Null, float, Found | None]:
        """The null, the model's p-value, and the rule that has it."""
        options, seed = self.options, seed_of(self.options.random_state)
        pooled = is_large(self.data.n_rows, len(self.targets))
        while True:
            null = fit_null(
                self._null_search(), self.data, self.targets, options.n_permutations, seed,
                options.n_jobs, self._stage(0.2 if pooled else 0.4), pooled,
            )  # fmt: skip
            best_p, strongest = self._strongest_rule(null)
            if not pooled or best_p < _BEYOND_DOUBT:
                return null, best_p, strongest
            pooled = False

    def _null_search(self) -> Search:
        """In the null, a copy that stands for many rows counts as one."""
        target = self.data.target
        if target.repeats is None or target.groups is not None:
            return self.search
        return replace(self.search, min_covered=self.search.min_covered / target.repeats.mean())

    def _weigh(self, source: Source, null: Null | None, strongest: Found | None) -> Weighted:
        target, alpha, tick = self.data.target, self.options.alpha, self._ticker(0.9)
        shared = self.present, self.targets, self.search, source, null, self.options
        tiers = Tiers(target, *shared, tick)
        weighted = tiers.run()
        if target.groups is not None:
            # Strong rules can hide how much a group's rows share, so measure that again.
            left = self.counted.target.residual_correlation(weighted.probabilities)
            if (
                again := discounted(self.counted.target, left)
            ).totals.sum() < 0.9 * target.totals.sum():
                self.data, tiers = replace(self.data, target=again), replace(tiers, target=again)
                weighted, target = tiers.run(), again
        if strongest is None or alpha is None:
            return weighted
        for rule in weighted.weights:
            if p_value(rule, self._counts(rule), target.totals, null) <= alpha:
                return weighted
        return tiers.run(strongest)  # a model that passed the test should show a rule that does

    def _counts(self, rule: Found) -> np.ndarray:
        return self.data.target.counts(self.search.mask(rule.cover))

    def _ticker(self, share: float) -> Callable[[], None]:
        """Progress for a stage whose number of steps is not known in advance."""
        progress, ticks = self._stage(share), count()
        return lambda: progress(1 - 0.5 ** (next(ticks) / (40 * len(self.targets))))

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
                (null.p_value(lrs, target, index + 1), beams.found(target, index, place))
                for index, place in enumerate(beams.scores.argmax(axis=1))
                if (lrs := beams.scores[index, place]) > 0
            ]

        def search_pairs(target: int) -> list[tuple[float, Found]]:
            """The null never tries the halves, so they pay for their number as well."""
            halves = self.search.halves(target)
            extra = 4 * math.log(max(len(halves), 1))
            pairs = [weights.where(self.data.target.classes == target)]
            return [
                (null.p_value(2 * gain - sum(rule.freedoms) - extra, target, 2), rule)
                for half in halves
                for rule, gain in refinements(self.search, half, pairs)
            ]

        best: tuple[float, Found | None] = 1.0, None
        for search in search_class, search_pairs:
            if best[0] > _BEYOND_DOUBT and (
                search is search_class or self.options.covering == "keep"
            ):
                found = collect(
                    self.apply(search, self.targets), len(self.targets), self._stage(0.02)
                )
                best = min([best, *chain(*found)], key=lambda pair: pair[0])
        return best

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

    def _describe(
        self, found: Sequence[Found], quality: Quality, sound: Container[Found] = ()
    ) -> list[Rule]:
        def one(rule: Found) -> Rule:
            return describe(
                rule, self.search, self.data, self.counted.target, quality, rule in sound
            )

        rules = self.apply(one, found)
        return collect(rules, len(found), self._stage(1.0))

    def _first_rules(self, empty: RuleSet, rules: list[Rule]) -> RuleSet:
        """Where no rows were removed there are no turns to keep, so the surest rule is first."""
        if self.options.covering != "remove":
            rules.sort(key=lambda rule: (not rule.sound, -rule.probability))
        covered = np.zeros(self.data.n_rows, dtype=bool)
        for mask in masks([rule.conditions for rule in rules], self.data.features):
            covered |= mask
        return replace(
            _with_rules(empty, rules, None), uncovered=self.counted.target.counts(~covered)
        )
