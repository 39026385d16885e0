"""The rule learner's arguments, declared once for Orange and for scikit-learn."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

from ..arguments import (
    MAX_PERMUTATIONS,
    MIN_PERMUTATIONS,
    check_choice,
    check_integer,
    check_jobs,
    check_number,
)
from ..constraints import Constrained
from ..schema import Column
from .quality import QUALITIES

COVERINGS = ("keep", "weighted", "remove")
COMBINATIONS = ("weights", "first")
MAX_BEAM_WIDTH = 100
MAX_RULE_LENGTH = 30


@dataclass(kw_only=True, repr=False, eq=False)
class RuleOptions(Constrained):
    """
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
        Leave out ≠ conditions, and sets of categories.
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
    sound_only : bool
        Leave out the supporting rules.
    """

    quality: str = "evd"
    m: float = 2.0
    beam_width: int = 5
    max_rule_length: int = 6
    max_rules: int | None = None
    min_covered: float = 1
    target_class: str | int | None = None
    restrict_equality: bool = False
    covering: str = "keep"
    combine: str = "weights"
    alpha: float | None = 0.05
    n_permutations: int = 100
    random_state: int | None = 0
    n_jobs: int | None = None
    sound_only: bool = False

    @classmethod
    def paper(cls, **overrides: Any) -> Self:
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

    def _check_arguments(self) -> None:
        self._check_constraints()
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
        check_choice("sound_only", self.sound_only, (False, True))
        if self.sound_only and not tests_soundness(self):
            raise ValueError(
                "sound_only needs the test of soundness, and so quality='evd', "
                "covering='keep' and an alpha."
            )


def tests_soundness(options: RuleOptions) -> bool:
    return options.quality == "evd" and options.covering == "keep" and options.alpha is not None


def target_index(target_class: str | int, target: Column) -> int:
    """The position of the class that `target_class` gives by name or index."""
    if target_class in target.values:
        return target.values.index(target_class)
    if isinstance(target_class, Integral) and target_class < len(target.values):
        return int(target_class)
    raise ValueError(
        f"target_class must name a value of '{target.name}' "
        f"({', '.join(target.values)}) or give its index; got {target_class!r}"
    )
