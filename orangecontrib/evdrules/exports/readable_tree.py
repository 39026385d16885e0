"""A tree, read as its leaves."""

from typing import Any

import numpy as np

from ..core.data.dataset import Features
from ..core.decisions.reasons import (
    Evidence,
    tree_evidence,
)
from ..core.decisions.segments import Segmentation, leaf_segments
from .html import tree_html
from .nulls import NullCell, tree_cells
from .readable import Storable
from .tree_text import tree_summary, tree_text


class ReadableTree(Storable):
    """A tree. Its `rules` are its leaves, from left to right."""

    def coverage(self, data: Any) -> np.ndarray:
        """Which leaf each row reaches: bool, rows × leaves, in `to_frame()`'s order."""
        tree = self._fitted.predictor
        return tree.route(self._features(data))[:, None] == tree.leaves

    def summary(self) -> str:
        return tree_summary(self._fitted)

    def _text(self) -> str:
        return tree_text(self._fitted, self._schema)

    def to_html(self) -> str:
        return tree_html(self._fitted, self._schema, self.summary())

    def null_cells(self) -> list[NullCell]:
        return tree_cells(self._fitted, self._schema)

    def _evidence(self, features: Features, predicted: np.ndarray) -> Evidence:
        return tree_evidence(self._fitted.predictor, features, predicted)

    def _segmentation(self, target: int, features: Features, risks: np.ndarray) -> Segmentation:
        tree = self._fitted.predictor
        places = np.zeros(tree.n_nodes, dtype=int)
        places[tree.leaves] = np.arange(tree.n_leaves)
        return leaf_segments(self.rules, target, places[tree.route(features)])

    def _used_columns(self) -> list[int]:
        columns = self._fitted.predictor.column
        return np.unique(columns[columns >= 0]).tolist()
