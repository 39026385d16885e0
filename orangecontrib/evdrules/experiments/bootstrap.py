"""The paper's protocol for real data (its Table 2)."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from Orange.data import Table

from ..core.arguments import check_integer, check_jobs
from ..core.data.folds import stratified_holdout
from ..core.tasks import Progress, no_progress
from ..learners.encoding import encode
from ..learners.rules import CN2EVDLearner
from .estimates import PAPER_M, Report, paper_learners, run_samples
from .protocol import auc

DEFAULT = "Our default"
_COLUMNS = ("method", "sample", "rule", "covered", "estimated", "true", "true_at_turn", "auc")


def table_2_learners(
    m_values: Sequence[float] = PAPER_M, **overrides: Any
) -> dict[str, CN2EVDLearner]:
    """The paper's learner under each estimate, and our default."""
    return paper_learners(m_values, **overrides) | {DEFAULT: CN2EVDLearner(**overrides)}


def bootstrap_experiment(
    data: Table,
    learners: Mapping[str, CN2EVDLearner] | None = None,
    *,
    n_samples: int = 10,
    resample: bool = True,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress = no_progress,
    report: Report | None = None,
) -> pd.DataFrame:
    """Learn on bootstrap samples of one half of `data`, and judge each rule on the other half.

    The result has a row per rule: its `method`, `sample`, `rule`, the rows `covered`, its
    `estimated` probability, its class's `true` share on the test half, that share among the test
    rows left at its turn, and its model's `auc`. A model without rules has one row, for its AUC.
    Without `resample`, the training half is used as it is.
    """
    check_integer("n_samples", n_samples, 1)
    check_integer("seed", seed, 0)
    check_jobs(n_jobs)
    train, test = halves(data, seed)
    tasks = [
        (method, learner, sample, train, test, (seed, sample) if resample else None)
        for sample in range(n_samples)
        for method, learner in (learners or table_2_learners()).items()
    ]
    return run_samples(_judge_rules, tasks, _COLUMNS, n_jobs, progress, report)


def halves(data: Table, seed: int) -> tuple[Table, Table]:
    """A stratified training half and test half of the rows that have a class."""
    usable = encode(data)
    if usable.n_rows < 4:
        raise ValueError("Splitting the data in halves takes at least four rows with a class.")
    if usable.features.rows is not None:
        data = data[usable.features.rows]
    held = stratified_holdout(usable.target.classes, 0.5, seed)
    return data[~held], data[held]


def bootstrap_sample(data: Table, seed: tuple[int, int]) -> Table:
    """As many rows, drawn with replacement."""
    return data[np.random.default_rng(seed).integers(0, len(data), len(data))]


def _judge_rules(
    method: str,
    learner: CN2EVDLearner,
    sample: int,
    train: Table,
    test: Table,
    seed: tuple[int, int] | None,
) -> list[dict[str, Any]]:
    model = learner(train if seed is None else bootstrap_sample(train, seed))
    frame = model.to_frame()
    shares = (model.assess(test, at_turn)["actual"] for at_turn in (False, True))
    rules = list(zip(frame["rule"], frame["covered"], frame["corrected"], *shares, strict=True))
    area = auc(test.Y, model(test, model.Probs))
    return [
        dict(zip(_COLUMNS, (method, sample, *rule, area), strict=True))
        for rule in rules or [("", *[math.nan] * 4)]
    ]
