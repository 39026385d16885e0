"""What a rule set offers its reader, beyond what a tree does."""

from typing import Any, Self

import numpy as np
import pandas as pd

from ..core.arguments import check_integer
from ..core.data.dataset import Features
from ..core.decisions import scorecard
from ..core.decisions.reasons import (
    Evidence,
    rule_set_evidence,
    sum_evidence,
)
from ..core.model.conditions import Rule
from ..inputs.given import edited
from .frames import explanation_frame
from .html import card_html, rules_html
from .markdown import card_markdown
from .nulls import NullCell, rule_set_cells
from .readable import Storable
from .rule_columns import evidence_note
from .rule_set_text import default_text, rule_set_summary, rule_set_text
from .scorecard import card_summary, card_text


class ReadableRules(Storable):
    """A rule set."""

    def edit_rule(self, index: int, text: str) -> Rule:
        """One of `rules`, changed to say `text`. As `given`, it stays corrected for its search."""
        check_integer("index", index, 0, len(self.rules) - 1)
        return edited(self.rules[index], text, self._schema)

    @property
    def intercept(self) -> Any:
        """Each class's score before any rule fires, as a series; for a numeric target, a number."""
        if self._schema.is_numeric:
            return self._fitted.baseline[0]
        return pd.Series(self._fitted.baseline, index=self._schema.target.values)

    def explain(self, data: Any) -> pd.DataFrame:
        """One line for each row of `data` and each rule that fires on it, with what it added.

        The softmax of `intercept` plus a row's `contribution`s, by `class`, is its prediction.
        For a numeric target, that sum itself is.
        """
        fired = self._fitted.contributions(self._features(data))
        return explanation_frame(self.rules, fired, self._schema)

    def scorecard(self, max_points: int = 9, target_class: Any = None) -> Self:
        """A model of two classes that predicts from whole `points`, at most `max_points` a rule.

        They count towards `target_class`, by default the rarer class, and negative ones away
        from it. Rules that round to no points are left out.
        """
        target = self._class_code(self.rarest_class if target_class is None else target_class)
        return self._with_fitted(scorecard.to_scorecard(self._fitted, max_points, target))

    @property
    def points_class(self) -> str | None:
        """The class that a scorecard's points count towards; None for any other model."""
        scale = self._fitted.scale
        return scale and self._schema.target.values[scale.target]

    def totals(self, data: Any) -> np.ndarray:
        """On a scorecard: each row's points."""
        return scorecard.totals(self._fitted, self._features(data))

    def risk_table(self) -> pd.DataFrame:
        """On a scorecard: each `total`, and the `probability` of `points_class` that it gives."""
        totals, risks = scorecard.risks(self._fitted)
        return pd.DataFrame({"total": totals, "probability": risks})

    def _with_fitted(self, fitted: Any) -> Self:
        """A model of the same front end, with these rules."""
        raise NotImplementedError

    def _class_counts(self) -> np.ndarray:
        return self._fitted.class_counts

    def _evidence(self, features: Features, predicted: np.ndarray) -> Evidence:
        weigh = sum_evidence if self._schema.is_numeric else rule_set_evidence
        return weigh(self._fitted, features, predicted)

    def to_frame(self) -> pd.DataFrame:
        frame = super().to_frame()
        if self._fitted.scale:
            frame.insert(2, "points", np.array([rule.points for rule in self.rules], dtype=int))
        return frame

    def to_markdown(self) -> str:
        if self._fitted.scale:
            return card_markdown(self._fitted, self._schema)
        return super().to_markdown()

    def summary(self) -> str:
        if self._fitted.scale:
            return card_summary(self._fitted, self._schema)
        return rule_set_summary(self._fitted)

    def _text(self) -> str:
        if self._fitted.scale:
            return card_text(self._fitted, self._schema)
        return rule_set_text(self._fitted, self._schema)

    def to_html(self) -> str:
        if self._fitted.scale:
            return card_html(self._fitted, self._schema)
        ending = f"{default_text(self._fitted, self._schema)}\n{evidence_note(self.rules)}"
        return rules_html(self.rules, self._schema, self.summary(), ending)

    def null_cells(self) -> list[NullCell]:
        return rule_set_cells(self._fitted, self._schema)
