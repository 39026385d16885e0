"""What a model whose predictions add up by feature offers its reader."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..core.data.dataset import Features
from ..core.decisions.drift import stability
from ..core.decisions.effects import Effects
from ..core.model.census import Census
from ..core.notices import warn
from .effects import NO_CENSUS, effects_frame
from .readable import Known, Storable, indexed_like


class Explainable(Storable):
    """A rule set or a tree. Each takes `target_class`, by default the rarest, unless numeric."""

    def contributions(self, data: Any, target_class: Any = None) -> pd.DataFrame:
        """A row for each of the data's, and a column for each feature or conjunction in use.

        With `baseline`, a row sums to its score. For rules, that is the log-odds of two classes,
        the class's softmax score among more, or the amount or rate on the scale of the link,
        before any floor. For a tree, it is the probability or the amount.
        """
        names, values = self._contributions(self._features(data), self._target_code(target_class))
        return indexed_like(pd.DataFrame(values, columns=names, copy=False), data)

    def baseline(self, target_class: Any = None) -> float:
        """The score that `contributions` start from: that of an average row, or of the root."""
        return self._baseline(self._target_code(target_class))

    def effects(self, data: Any = None, target_class: Any = None, y: Any = None) -> pd.DataFrame:
        """A row for each band of each feature, and two for each conjunction.

        `effect` is on the scale of `contributions`. With `data`, `rows` and `observed` are of
        those rows, whose outcomes are in `y` or else in the target's column.
        """
        effects, census = self._effects(self._target_code(target_class)), None
        if data is not None:
            census = self._counted(self._features(data), self._known(data, y))
        elif self._fitted.census is None:
            warn(f"{NO_CENSUS} Refit it, or pass data.")
        return effects_frame(effects, self._schema, census)

    def drift(self, data: Any, target_class: Any = None) -> pd.DataFrame:
        """How rows differ from the training rows, for each feature in use. It needs no outcomes.

        `psi` is the population stability index over the feature's bands, and `prediction_shift`
        is how far the change moves the mean probability, amount or rate.
        """
        target, features = self._target_code(target_class), self._features(data)
        if not features.n_rows:
            raise ValueError("The data has no rows.")
        known, indices = self._known(data, None), dict.fromkeys(self._used_columns(), np.nan)
        if self._fitted.census is None:
            warn(f"{NO_CENSUS} Refit it to get the stability index.")
        else:
            indices = self._stability(self._counted(features, known))
        shifts = self._shifts(features, target, known.repeats, indices)
        lines = [(self._schema.features[at].name, indices[at], shifts[at]) for at in indices]
        frame = pd.DataFrame(lines, columns=["feature", "psi", "prediction_shift"])
        frame = frame.astype({"psi": float, "prediction_shift": float})
        return frame.sort_values("psi", ascending=False, kind="stable", ignore_index=True)

    def _known(self, data: Any, y: Any) -> Known:
        """The outcomes: `y`, or else the data's own."""
        raise NotImplementedError

    def _target_code(self, target_class: Any) -> int:
        if target_class is not None:
            return self._class_code(target_class)
        return 0 if self._schema.is_numeric else self._class_code(self.rarest_class)

    def _effects(self, target: int) -> Effects:
        scores = self._scores(target)
        return scores[target if len(scores) > 1 else 0]

    def _counted(self, features: Features, known: Known) -> Census:
        """The model's cells, with the figures of these rows."""
        return self._census().counted(self._fitted.predictor.gaps.read(features), known)

    def _census(self) -> Census:
        return self._fitted.census

    def _stability(self, new: Census) -> dict[int, float]:
        return stability(self._fitted.census, new)

    def _contributions(self, features: Features, target: int) -> tuple[list[str], np.ndarray]:
        """The columns' names, and rows × columns."""
        raise NotImplementedError

    def _baseline(self, target: int) -> float:
        raise NotImplementedError

    def _importances(self, target: int) -> np.ndarray:
        """Per feature: its mean absolute contribution in training."""
        raise NotImplementedError

    def _shifts(
        self, features: Features, target: int, repeats: Any, indices: Mapping[int, float]
    ) -> dict[int, float]:
        """By column: `prediction_shift`."""
        raise NotImplementedError
