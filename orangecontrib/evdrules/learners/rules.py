"""CN2 with the EVD correction, as an Orange learner and model."""

import math
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from Orange.base import Learner, Model
from Orange.classification.rules import _RuleClassifier
from Orange.data import DiscreteVariable, Domain, Table

from ..core.arguments import check_choice, check_integer, check_jobs, check_number
from ..core.conditions import Rule
from ..core.rules.induction import COMBINATIONS, COVERINGS, Options, induce
from ..core.rules.null import Null
from ..core.rules.quality import QUALITIES
from ..core.rules.ruleset import RuleSet
from ..core.tasks import Progress
from ..exports.frames import explanation_frame
from ..exports.nulls import NullCell, rule_set_cells
from ..exports.rule_set_text import rule_set_summary, rule_set_text
from ..exports.sql import rule_set_columns
from .base import BaseLearner
from .encoding import encode
from .readable import ReadableModel
from .rule_viewer import ViewerRule, viewer_rules

MAX_BEAM_WIDTH = 100
MAX_RULE_LENGTH = 30
MIN_PERMUTATIONS, MAX_PERMUTATIONS = 5, 100_000


class CN2EVDModel(ReadableModel, _RuleClassifier):
    """Rules with corrected probabilities. `print` it to read them."""

    def __init__(self, domain: Domain, rule_set: RuleSet, alpha: float | None) -> None:
        Model.__init__(self, domain)  # `_RuleClassifier` would overwrite `rule_list`
        self.rule_set = rule_set
        self.alpha = alpha

    @property
    def rules(self) -> Sequence[Rule]:
        return self.rule_set.rules

    @property
    def null(self) -> Null | None:
        """What the search finds in shuffled classes; None unless the quality was "evd"."""
        return self.rule_set.null

    @property
    def p_value(self) -> float:
        """The test of the whole model, which `alpha` gates; NaN without a null."""
        return self.rule_set.p_value

    @property
    def intercept(self) -> pd.Series:
        """Each class's score before any rule fires."""
        return pd.Series(self.rule_set.baseline, index=self.domain.class_var.values)

    def predict(self, X: Any) -> np.ndarray:
        return self.rule_set.predict(self._features(X))

    def explain(self, data: Table) -> pd.DataFrame:
        """One line for each row of `data` and each rule that fires on it, with what it added.

        The softmax of `intercept` plus a row's `contribution`s, by `class`, is its prediction.
        """
        fired = self.rule_set.contributions(self._features(data))
        return explanation_frame(self.rules, fired, self.domain)

    def summary(self) -> str:
        return rule_set_summary(self.rule_set, self.alpha)

    def __str__(self) -> str:
        return rule_set_text(self.rule_set, self.domain, self.alpha)

    def __repr__(self) -> str:
        return f"<CN2EVDModel: {self.summary()}>"

    @cached_property
    def rule_list(self) -> list[ViewerRule]:
        """The rules as Orange's CN2 Rule Viewer reads them, with the default rule last."""
        return viewer_rules(self.rule_set, self.domain, self.original_domain)

    def _sql_columns(self, tests: Sequence[str]) -> tuple[str, list[str]]:
        return rule_set_columns(self.rule_set, tests, self.domain)

    def null_cells(self) -> list[NullCell]:
        return rule_set_cells(self.rule_set, self.domain)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("rule_list", None)
        return state


class CN2EVDLearner(BaseLearner):
    """Learns a few rules whose probabilities are corrected for the search that found them.

    Parameters
    ----------
    quality : "evd", "m-estimate", "laplace" or "relative-frequency"
        The estimate that guides the search and that rules state. Only "evd" fits a null, so
        only it has p-values and heeds `alpha`.
    m : float
        The m of the m-estimate.
    beam_width : int
        How many partial rules the search keeps at each length.
    max_rule_length : int
        The most conditions in a rule; an interval counts as two.
    max_rules : int or None
        The most rules in the model.
    min_covered : float
        The fewest training rows, by weight, that a rule may cover.
    target_class : str, int or None
        Find rules for this class value alone, given by name or index.
    restrict_equality : bool
        Leave out ≠ conditions.
    covering : "keep", "weighted" or "remove"
        What happens to the rows that a rule covers.
    combine : "weights" or "first"
        Add up fitted weights, or take each class's first rule that fires.
    alpha : float or None
        Return no rules unless the model's p-value is at most this. None turns the test off.
    n_permutations : int
        How many shuffles of the class make up the null.
    random_state : int or None
        The seed of the shuffles. None draws a new one for each fit.
    n_jobs : int or None
        Threads, as in joblib. The model does not depend on it.
    preprocessors : list or None
        Orange's preprocessors. None is needed.
    """

    __returns__ = CN2EVDModel
    name = "CN2 EVD"

    def __init__(
        self,
        preprocessors: Any = None,
        *,
        quality: str = "evd",
        m: float = 2.0,
        beam_width: int = 5,
        max_rule_length: int = 6,
        max_rules: int | None = None,
        min_covered: float = 1,
        target_class: str | int | None = None,
        restrict_equality: bool = False,
        covering: str = "keep",
        combine: str = "weights",
        alpha: float | None = 0.05,
        n_permutations: int = 100,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(preprocessors=preprocessors)
        self.quality = quality
        self.m = m
        self.beam_width = beam_width
        self.max_rule_length = max_rule_length
        self.max_rules = max_rules
        self.min_covered = min_covered
        self.target_class = target_class
        self.restrict_equality = restrict_equality
        self.covering = covering
        self.combine = combine
        self.alpha = alpha
        self.n_permutations = n_permutations
        self.random_state = random_state
        self.n_jobs = n_jobs
        self._check_arguments()

    @classmethod
    def paper(cls, **overrides: Any) -> "CN2EVDLearner":
        """The configuration of Možina et al.; keywords override it."""
        preset: dict[str, Any] = {
            "beam_width": 5,
            "max_rule_length": 10,
            "covering": "remove",
            "combine": "first",
            "alpha": None,
            "n_permutations": 100,
        }
        return cls(**preset | overrides)

    @property
    def fitted_parameters(self) -> list[Any]:
        parameter = Learner.FittedParameter
        return [
            parameter("max_rule_length", "Conditions per rule", int, 1, MAX_RULE_LENGTH),
            parameter("max_rules", "Number of rules", int, 1, 100),
            parameter("min_covered", "Rows per rule", int, 1, 1000),
            parameter("beam_width", "Beam width", int, 1, MAX_BEAM_WIDTH),
        ]

    def _check_arguments(self) -> None:
        check_choice("quality", self.quality, QUALITIES)
        check_number("m", self.m, 0)
        check_integer("beam_width", self.beam_width, 1, MAX_BEAM_WIDTH)
        check_integer("max_rule_length", self.max_rule_length, 1, MAX_RULE_LENGTH)
        check_integer("max_rules", self.max_rules, 1, optional=True)
        check_number("min_covered", self.min_covered, 0)
        if not isinstance(self.target_class, str):
            check_integer("target_class", self.target_class, 0, optional=True)
        check_choice("restrict_equality", self.restrict_equality, (False, True))
        check_choice("covering", self.covering, COVERINGS)
        check_choice("combine", self.combine, COMBINATIONS)
        check_number("alpha", self.alpha, 0, 1, optional=True, strict=True)
        check_integer("n_permutations", self.n_permutations, MIN_PERMUTATIONS, MAX_PERMUTATIONS)
        check_integer("random_state", self.random_state, 0, math.inf, optional=True)
        check_jobs(self.n_jobs)

    def _fit(self, data: Table, progress: Progress) -> CN2EVDModel:
        dataset = encode(data)
        arguments = self.params
        del arguments["preprocessors"]
        arguments["restrict_equality"] = bool(self.restrict_equality)
        if self.random_state is None:
            arguments["random_state"] = np.random.SeedSequence().entropy
        if self.target_class is not None:
            target = arguments["target_class"] = self._target_index(data.domain.class_var)
            if not dataset.totals[target]:
                name = data.domain.class_var.values[target]
                raise ValueError(f"target_class is '{name}', but no training row has that class.")
        rule_set = induce(dataset, Options(**arguments), progress)
        return CN2EVDModel(data.domain, rule_set, self.alpha)

    def _target_index(self, class_var: DiscreteVariable) -> int:
        if self.target_class in class_var.values:
            return class_var.values.index(self.target_class)
        if isinstance(self.target_class, Integral) and self.target_class < len(class_var.values):
            return int(self.target_class)
        raise ValueError(
            f"target_class must name a value of '{class_var.name}' "
            f"({', '.join(class_var.values)}) or give its index; got {self.target_class!r}"
        )
