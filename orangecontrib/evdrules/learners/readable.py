"""What rule sets and trees have in common: a list of rules that can be judged and exported."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from Orange.data import Table, Variable

from ..core.arguments import check_choice, check_integer
from ..core.assessment import tally_rules
from ..core.conditions import Rule, coverage, masks
from ..core.dataset import Features
from ..core.notices import warn
from ..core.tasks import Progress, no_progress
from ..exports import sql
from ..exports.frames import assessment_frame, leave_out_frame, rules_frame
from ..exports.markdown import rules_markdown
from ..exports.nulls import NullCell, null_frame
from ..exports.tables import frame_table
from .base import BaseModel
from .encoding import encode_features, known_classes
from .rule_features import with_rule_columns


class ReadableModel(BaseModel):
    """A model that can be read as `rules`, whose conditions index `domain.attributes`."""

    @property
    def rules(self) -> Sequence[Rule]:
        raise NotImplementedError

    @property
    def training_rows(self) -> Table | None:
        """The table that it was fitted on; None in a model that was saved or copied."""
        return self.instances if self.instances is not None and len(self.instances) else None

    def summary(self) -> str:
        """What was found, in a sentence."""
        raise NotImplementedError

    def coverage(self, data: Table) -> np.ndarray:
        """Which rows each rule covers: bool, rows × rules, in `to_frame()`'s order."""
        return coverage([rule.conditions for rule in self.rules], self._features(data))

    def covered_by(self, indices: Iterable[int], data: Table) -> np.ndarray:
        """Which rows any of the rules at `indices` covers."""
        covered = np.zeros(len(data), dtype=bool)
        for mask in masks([self.rules[at].conditions for at in indices], self._features(data)):
            covered |= mask
        return covered

    def assess(
        self, data: Table, at_turn: bool = True, progress: Progress = no_progress
    ) -> pd.DataFrame:
        """How each rule fares on `data`, with a 95% confidence interval for its class's share.

        A rule that was learned on the rows that earlier rules left is judged on such rows too,
        unless `at_turn` is false.
        """
        tallies = self._tally(self.rules, data, self.turns() if at_turn else None, progress)
        return assessment_frame(self.rules, tallies, self.domain)

    def leave_out(self, index: int, data: Table) -> pd.DataFrame:
        """What a rule covers in `data`: whole, then with each of its conditions left out."""
        check_integer("index", index, 0, len(self.rules) - 1)
        rule = self.rules[index]
        shorter = [
            replace(rule, conditions=tuple(other for other in rule.conditions if other is not each))
            for each in rule.conditions
        ]
        return leave_out_frame(rule, self._tally([rule, *shorter], data), self.domain)

    def rule_features(self, data: Table) -> Table:
        """`data` with a 0/1 feature for each rule, which `transform` carries to other tables."""
        return with_rule_columns(data, self.rules, self.domain)

    def null_frame(self) -> pd.DataFrame:
        """The null's parameters, by class and length or by split; empty if there is no null."""
        return null_frame(self.null_cells())

    def to_frame(self) -> pd.DataFrame:
        """The rules as a pandas frame, one a row."""
        return rules_frame(self.rules, self.domain)

    def to_table(self) -> Table:
        """`to_frame()` as an Orange table, in which no text can become a spreadsheet formula."""
        return frame_table(self.to_frame(), "Rules", categories=("class",))

    def to_markdown(self) -> str:
        """The rules as a Markdown table."""
        return rules_markdown(self.rules, self.domain, self.summary())

    def to_sql(self, table: str, *, schema: str | None = None, times: str = "iso") -> str:
        """One SELECT that adds `prediction`, and `P(value)` for each class, to a table's columns.

        `times` says how the table holds times: "iso" for timestamps or their text, in UTC, and
        "epoch" for seconds since 1970.
        """
        if not (isinstance(table, str) and table):
            raise ValueError(f"table must be the name of a table; got {table!r}")
        check_choice("times", times, sql.TIME_FORMATS)
        used = self._used_features()
        if made := [each.name for each in used if each not in self.original_domain]:
            raise ValueError(
                f"A preprocessor changed '{made[0]}', and SQL cannot repeat that. "
                "Fit the model without preprocessors; it needs none."
            )
        if derived := [each.name for each in used if each.compute_value is not None]:
            message = f"The table must hold these as Orange derived them: {', '.join(derived)}."
            warn(message, stacklevel=2)
        source = ".".join(sql.identifier(name) for name in (schema, table) if name)
        tests = [sql.rule_test(rule, self.domain, times) for rule in self.rules]
        return sql.select(source, self.domain, *self._sql_columns(tests))

    def _sql_columns(self, tests: Sequence[str]) -> tuple[str, list[str]]:
        """Expressions for the prediction and the probabilities, given each rule's test."""
        raise NotImplementedError

    def null_cells(self) -> list[NullCell]:
        """What `null_frame` tabulates, with the shuffles' maxima."""
        return []

    def turns(self) -> Sequence[int] | None:
        """Per rule: the group within which it gets only the rows that earlier rules left."""
        removing = any(rule.turn_counts is not None for rule in self.rules)
        return [rule.target for rule in self.rules] if removing else None

    def _tally(
        self,
        rules: Sequence[Rule],
        data: Table,
        turns: Sequence[int] | None = None,
        progress: Progress = no_progress,
    ) -> np.ndarray:
        covered = masks([rule.conditions for rule in rules], self._features(data))
        classes, weights = known_classes(data, self.domain.class_var)
        return tally_rules(rules, covered, classes, weights, turns, progress)

    def _features(self, data: Any) -> Features:
        """The model's features of a table, or of a bare matrix in the model's own columns."""
        matrix = self.data_to_model_domain(data).X if isinstance(data, Table) else data
        return encode_features(matrix, self.domain)

    def _used_features(self) -> list[Variable]:
        columns = sorted({each.column for rule in self.rules for each in rule.conditions})
        return [self.domain.attributes[column] for column in columns]

    def _needed_features(self) -> Iterable[Variable]:
        used = self._used_features()
        if all(variable in self.original_domain for variable in used):
            return used
        return super()._needed_features()  # a preprocessor derived them from unknown sources
