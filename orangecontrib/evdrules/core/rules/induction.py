"""From a data set to a rule set: bin, fit the null, test for any signal, cover, combine."""

import math
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, islice
from typing import Any

import numpy as np

from ..additive.candidates import Pool, Residuals, Source
from ..additive.scores import Model
from ..additive.squares import LeastSquares
from ..additive.tiers import Tiers, Weighted
from ..additive.weighting import Softmax, is_large
from ..arguments import plain_arguments, seed_of
from ..covering.covering import cover_by_removing, cover_by_weighting, is_richer
from ..covering.quality import Quality
from ..data.constraints import as_numbers, directions
from ..data.dataset import Dataset
from ..data.groups import discounted
from ..data.ordering import in_fixed_order
from ..data.schema import Schema
from ..data.targets import DOWN, UP
from ..model.conditions import Rule, masks
from ..notices import warn
from ..search.binning import bin_features
from ..search.gate import BEYOND_DOUBT, Gate
from ..search.null import Null, fit_null
from ..search.search import Found, Search
from ..search.trends import Trends
from ..tasks import Mapper, Progress, collect, no_progress, part, thread_map
from .describing import Describer
from .finishing import finished
from .given import Given, adopt, check_direction, directed
from .options import (
    RuleOptions,
    RuleRegressionOptions,
    SearchOptions,
    method_of,
    target_index,
    tests_soundness,
)
from .record import RuleSet

# Below this many rows, a step is over before another thread would have started on it.
_ROWS_FOR_THREADS = 5_000


def induce(
    schema: Schema,
    data: Dataset,
    options: SearchOptions,
    progress: Progress = no_progress,
    given: Sequence[Given] = (),
) -> RuleSet:
    """Learn a rule set. `given` is the argument of that name, in the terms of `schema`."""
    data, rising = _prepared(schema, data), directions(schema, options.monotone)
    with thread_map(options.n_jobs if data.n_rows >= _ROWS_FOR_THREADS else 1) as apply:
        fit = partial(_Induction, schema, options, given, rising, apply, progress)
        if isinstance(options, RuleOptions):
            return finished(_of_classes(fit, schema, data, options), schema, data)
        return finished(_of_numbers(fit, data, options), schema, data)


def searches_of(
    schema: Schema, data: Dataset, options: SearchOptions
) -> tuple[Dataset, Search, Search]:
    """The rows as `induce` searches them, its search, and that of its null."""
    data, rising = _prepared(schema, data), directions(schema, options.monotone)
    if schema.is_numeric:
        data = replace(data, target=data.target.tamed())
    fit = _Induction(schema, options, (), rising, map, no_progress, data, data, (), ())
    fit.search = fit._search()
    return fit.data, fit.search, fit._null_search()


def _prepared(schema: Schema, data: Dataset) -> Dataset:
    data = in_fixed_order(schema, data)
    return replace(data, features=as_numbers(schema, data.features))


def _of_classes(fit: Any, schema: Schema, data: Dataset, options: RuleOptions) -> RuleSet:
    totals = data.target.totals
    # Rarest first, then by name. Ties between rules go that way.
    present = sorted(
        (k for k in schema.target.by_name.tolist() if totals[k]), key=totals.__getitem__
    )
    targets = present
    if options.target_class is not None:
        targets = [target_index(options.target_class, schema.target)]
        if not totals[targets[0]]:
            name = schema.target.values[targets[0]]
            raise ValueError(f"target_class is '{name}', but no training row has that class.")
    with np.errstate(divide="ignore"):
        intercepts = np.log(totals / totals.sum()) if options.combine == "weights" else None
    empty = RuleSet.of((), totals, intercepts, arguments=plain_arguments(options, RuleOptions))
    return fit(data, data, present, targets).run(empty)


def _of_numbers(fit: Any, data: Dataset, options: SearchOptions) -> RuleSet:
    arguments, values = plain_arguments(options, RuleRegressionOptions), data.target.values

    def run(target: Any) -> RuleSet:
        record = {"arguments": arguments, "mean": target.mean}
        empty = RuleSet.of((), target.totals, np.array([target.mean]), **record)
        sides = [UP, DOWN] if np.ptp(target.values) else []
        return fit(replace(data, target=target), data, sides, sides).run(empty)

    rule_set = run(tamed := data.target.tamed())
    if (wild := tamed.values != values).any():
        plain = [rule.conditions for rule in rule_set.rules if not rule.is_trend]
        explained = [m for m in masks(plain, data.features) if 2 * wild[m].sum() > m.sum() > 1]
        if explained:  # a value is not wild if it is usual under some rule
            wild &= ~np.any(explained, axis=0)
            rule_set = run(replace(tamed, values=np.where(wild, tamed.values, values)))
    if wild.any():
        warn(
            f"Values of the target that lie far beyond all the others: {wild.sum():,}. The fit "
            f"holds them within {tamed.values.min():.4g} and {tamed.values.max():.4g}."
        )
    return rule_set


class _Induction:
    """One fit's stages, and what they share."""

    def __init__(
        self,
        schema: Schema,
        options: SearchOptions,
        given: Sequence[Given],
        rising: dict[int, int],
        apply: Mapper,
        progress: Progress,
        data: Dataset,
        observed: Dataset,
        present: Sequence[int],
        targets: Sequence[int],
    ) -> None:
        """`observed` differs from `data` only by its wild values."""
        self.schema, self.options, self.method = schema, options, method_of(options)
        self.given, self.rising, self.apply = given, rising, apply
        self.counted, self.data = data, replace(data, target=discounted(data.target))
        self.observed, self.present, self.targets = observed.target, present, targets
        self._progress, self._done = progress, 0.0

    def run(self, empty: RuleSet) -> RuleSet:
        """Fill in `empty`."""
        options, method, varies = self.options, self.method, len(self.present) > 1
        if not self.data.features.n_columns or not (varies or self.given):
            return empty
        self.given = [directed(each, self.data, self.present) for each in self.given]
        for each in self.given:
            check_direction(each, self.schema, self.rising)
        self.search = self._search()
        anchors = [adopt(each, self.search, self.schema, self.data.features) for each in self.given]
        if not varies:
            quality = Quality(method.quality, method.m, empty.prior)
            rules = self._describe(anchors, quality)
            return empty.with_rules([replace(rule, weight=0.0) for rule in rules], empty.intercepts)

        null, strongest = next((each.null for each in self.given if each.null), None), None
        is_unmeasured = null is None and any(each.steps for each in self.given)
        if method.quality != "evd":
            null = None
        elif options.search or is_unmeasured:
            null, best_p, strongest = self._test()
            empty = replace(empty, p_value=best_p if options.search else math.nan)
        empty = replace(empty, null=null)
        if not options.search or empty.p_value > (options.alpha or 1):
            if not anchors:
                return empty
            self.targets, strongest = [], None

        quality = Quality(method.quality, method.m, empty.prior, null)
        if method.covering == "keep":
            source: Source = Residuals(self.search, self.targets, self.apply)
        elif method.combine == "first":
            return self._first_rules(empty, self._describe(self._cover(quality), quality))
        else:
            pool, totals = self._cover(quality), self.data.target.totals
            source = Pool([r for r in pool if is_richer(self._counts(r), totals, r.target)])
        return self._finish(empty, self._weigh(source, quality, anchors, strongest), quality)

    def _search(self) -> Search:
        options, features = self.options, self.data.features
        bins, trends = bin_features(features, self.apply, self._stage(0.05)), None
        if isinstance(options, RuleRegressionOptions):
            columns = enumerate(self.schema.features)
            skipped = {at for at, each in columns if each.ordered or not options.trends}
            trends = Trends(bins, features, skipped, self.rising)
        # What is left of a row's weight within its group, at most.
        worth = float(np.max(self.data.weights / self.counted.weights))
        return Search(
            bins,
            options.beam_width,
            options.max_rule_length,
            options.min_covered * worth,
            not options.restrict_equality,
            not options.restrict_equality and self.method.covering == "keep",
            self.method.min_positives * worth,
            self.rising,
            trends,
        )

    def _test(self) -> tuple[Null, float, Found | None]:
        """The null, the model's p-value, and the rule that has it."""
        options, seed = self.options, seed_of(self.options.random_state)
        outcomes = self.data.target.scores() if self.schema.is_numeric else self.data.target
        pooled = is_large(self.data.n_rows, len(self.targets))
        while True:
            null = fit_null(
                self._null_search(), outcomes, self.targets, options.n_permutations, seed,
                options.n_jobs, self._stage(0.2 if pooled else 0.4), pooled,
            )  # fmt: skip
            best_p, strongest = Gate(self.search, outcomes, null).strongest(
                self.targets, self.method.covering == "keep", self.apply, lambda: self._stage(0.02)
            )
            if not pooled or best_p < BEYOND_DOUBT:
                return null, best_p, strongest
            pooled = False

    def _null_search(self) -> Search:
        """In the null, a copy that stands for many rows counts as one."""
        target, search = self.data.target, self.search
        if target.repeats is None or target.groups is not None:
            return search
        many = target.repeats.mean()
        return replace(
            search, min_covered=search.min_covered / many, min_positives=search.min_positives / many
        )

    def _empty_model(self, ridge: float) -> Model:
        if self.search.trends:
            return LeastSquares(self.data.target, self.search.trends)
        return Softmax(self.data.target, self.present, ridge)

    def _weigh(
        self, source: Source, quality: Quality, anchors: Sequence[Found], strongest: Found | None
    ) -> Weighted:
        shared = self.targets, self.search, source, quality.null, self.options
        tiers, alpha = Tiers(self._empty_model, *shared, self._ticker(0.9)), self.options.alpha
        weighted = tiers.run(anchors)
        if self.data.target.groups is not None:
            # Strong rules can hide how much a group's rows share, so measure that again.
            counted = self.counted.target
            again = discounted(counted, counted.residual_correlation(weighted.predictions))
            if again.totals.sum() < 0.9 * self.data.target.totals.sum():
                self.data = replace(self.data, target=again)
                weighted = tiers.run(anchors)
        if strongest is None or alpha is None or anchors:
            return weighted
        describer = self._describer(quality)
        if any(describer.p_value(rule) <= alpha for rule in weighted.weights):
            return weighted
        return tiers.run([strongest])  # a model that passed the test should show a rule that does

    def _finish(self, empty: RuleSet, weighted: Weighted, quality: Quality) -> RuleSet:
        """The rules with their weights and tests."""
        model, weights, p_values = weighted.model, weighted.weights, weighted.p_values
        if self.method.covering == "keep":
            quality = replace(quality, unexplained=weighted.unexplained)
        sound = {
            r for r, p in p_values.items() if p <= (self.options.alpha or 0) and weights.get(r)
        }
        left = (
            self.data.target.outcomes - model.predictions()[UP] if self.schema.is_numeric else None
        )
        rules = self._describe(list(weights), quality, sound, left)
        amounts = model.amounts() if self.schema.is_numeric else {}
        for index, (found, weight) in enumerate(weights.items()):
            own: dict[str, Any] = {"weight": weight} if self.method.combine == "weights" else {}
            if self.schema.is_numeric:
                amount, error = amounts[found] if weight else (-0.0 if found.target else 0.0, 0.0)
                span = rules[index].conditions[0] if found.is_trend else None
                units = span.high - span.low if span else 1
                own = {"weight": amount / units, "error": error / units}
            if tests_soundness(self.options):
                own |= {"conditional_p": p_values.get(found, 1.0), "sound": found in sound}
            rules[index] = replace(rules[index], **own)
        if self.method.combine == "first":
            return self._first_rules(empty, rules)
        return empty.with_rules(rules, model.intercepts)

    def _counts(self, rule: Found) -> np.ndarray:
        return self.data.target.counts(self.search.mask(rule.cover))

    def _ticker(self, share: float) -> Callable[[], None]:
        """Progress for a stage whose number of steps is not known in advance."""
        progress, ticks = self._stage(share), count()
        return lambda: progress(1 - 0.5 ** (next(ticks) / (40 * max(len(self.targets), 1))))

    def _stage(self, share: float) -> Progress:
        """Progress for the next stage, which takes `share` of what is left."""
        start, self._done = self._done, self._done + share * (1 - self._done)
        return part(self._progress, start, self._done)

    def _cover(self, quality: Quality) -> list[Found]:
        """Each class's rules in the order found. Under `max_rules`, the classes take turns."""
        method, targets, progress = self.method, self.targets, self._stage(0.6)
        cover = cover_by_removing if method.covering == "remove" else cover_by_weighting
        limit = self.options.max_rules if method.combine == "first" else None
        turns: list[tuple[int, Found]] = []
        for done, target in enumerate(targets):
            step = part(progress, done / len(targets), (done + 1) / len(targets))
            turns += enumerate(islice(cover(self.search, self.data, quality, target, step), limit))
        kept = sorted(turns, key=lambda turn: turn[0])[:limit]
        return sorted((found for _, found in kept), key=lambda found: targets.index(found.target))

    def _describer(self, quality: Quality, residuals: Any = None) -> Describer:
        return Describer(self.schema, self.search, self.data, self.observed, quality, residuals)

    def _describe(
        self,
        found: Sequence[Found],
        quality: Quality,
        sound: Container[Found] = (),
        residuals: Any = None,
    ) -> list[Rule]:
        describer = self._describer(quality, residuals)
        rules = self.apply(lambda rule: describer.describe(rule, rule in sound), found)
        return collect(rules, len(found), self._stage(1.0))

    def _first_rules(self, empty: RuleSet, rules: list[Rule]) -> RuleSet:
        """Where no rows were removed there are no turns to keep, so the surest rule is first."""
        if self.method.covering != "remove":
            rules.sort(key=lambda rule: (not rule.sound, -rule.probability))
        covered = np.zeros(self.data.n_rows, dtype=bool)
        for mask in masks([rule.conditions for rule in rules], self.data.features):
            covered |= mask
        return replace(empty.with_rules(rules, None), uncovered=self.observed.counts(~covered))
