"""What the paper's two experiments share: the estimates compared, and how they are scored."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from ..core.tasks import Progress, part, run_tasks
from ..learners.rules import CN2EVDLearner

PAPER_M = (2, 10, 20, 50, 100)
RELATIVE_FREQUENCY, EVD = "Relative frequency", "EVD"

#: Is handed all the results so far, each time that more are in.
Report = Callable[[pd.DataFrame], Any]


def paper_learners(m_values: Sequence[float], **overrides: Any) -> dict[str, CN2EVDLearner]:
    """The paper's learner under each of its estimates, by name."""
    qualities: dict[str, dict[str, Any]] = {RELATIVE_FREQUENCY: {"quality": "relative-frequency"}}
    qualities |= {f"m = {m:g}": {"quality": "m-estimate", "m": m} for m in m_values}
    qualities[EVD] = {}
    return {name: CN2EVDLearner.paper(**own | overrides) for name, own in qualities.items()}


def run_samples(
    function: Callable[..., list[dict[str, Any]]],
    tasks: Sequence[tuple[Any, ...]],
    columns: Sequence[str],
    n_jobs: int | None,
    progress: Progress,
    report: Report | None,
) -> pd.DataFrame:
    """The records of all tasks as one frame; in twenty instalments, if someone is watching."""
    step = math.ceil(len(tasks) / 20) if report else len(tasks)
    records: list[dict[str, Any]] = []
    for start in range(0, len(tasks), step):
        share = part(progress, start / len(tasks), min(start + step, len(tasks)) / len(tasks))
        for result in run_tasks(function, tasks[start : start + step], n_jobs, share):
            records += result
        frame = pd.DataFrame(records, columns=list(columns))
        if report:
            report(frame)
    return frame


def score_estimates(results: pd.DataFrame) -> pd.DataFrame:
    """Table 1's scores for each method in an experiment's results.

    They are the mean `true` probability, the `spearman` correlation of estimated and true, and
    the mean `squared_error`; and the mean `auc` over the samples, if the results have one.
    """
    scores = {}
    for method, own in results.groupby("method", sort=False):
        pairs = own[["estimated", "true"]].dropna().round(12)
        varies = (pairs.nunique() > 1).all()
        scores[method] = {
            "true": pairs["true"].mean(),
            "spearman": pairs["estimated"].corr(pairs["true"], "spearman") if varies else math.nan,
            "squared_error": ((pairs["estimated"] - pairs["true"]) ** 2).mean(),
        }
        if "auc" in own:
            scores[method]["auc"] = own.groupby("sample")["auc"].first().mean()
    return pd.DataFrame.from_dict(scores, orient="index")
