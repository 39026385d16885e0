"""What rule sets and trees have in common: a list of rules that can be counted and exported."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from Orange.data import Table, Variable

from ..core.conditions import Rule, coverage
from ..core.dataset import Features
from ..exports.frames import rules_frame
from .base import BaseModel
from .encoding import encode_features

if TYPE_CHECKING:
    import pandas as pd


class ReadableModel(BaseModel):
    """A model that can be read as `rules`, whose conditions index `domain.attributes`."""

    @property
    def rules(self) -> Sequence[Rule]:
        raise NotImplementedError

    def coverage(self, data: Table) -> np.ndarray:
        """Which rows each rule covers: bool, rows × rules, in `to_frame()`'s order."""
        return coverage([rule.conditions for rule in self.rules], self._features(data))

    def to_frame(self) -> "pd.DataFrame":
        """The rules as a pandas frame, one a row."""
        return rules_frame(self.rules, self.domain)

    def _features(self, data: Any) -> Features:
        """The model's features of a table, or of a bare matrix in the model's own columns."""
        matrix = self.data_to_model_domain(data).X if isinstance(data, Table) else data
        return encode_features(matrix, self.domain)

    def _needed_features(self) -> Iterable[Variable]:
        columns = sorted({each.column for rule in self.rules for each in rule.conditions})
        used = [self.domain.attributes[column] for column in columns]
        if all(variable in self.original_domain for variable in used):
            return used
        return super()._needed_features()  # a preprocessor derived them from unknown sources
