"""How learners are compared: five stratified folds, and four scores."""

import math
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from Orange.data import Domain, Table
from scipy.stats import rankdata
from sklearn.model_selection import StratifiedKFold

from ..core.stats.scoring import score
from ..core.tasks import Progress, no_progress, run_tasks
from ..learners.readable import ReadableModel

#: How the manual's tables head and print `cross_validate`'s scores.
TITLES = {
    "auc": "AUC",
    "brier": "Brier",
    "rules": "Rules",
    "conditions": "Conditions",
    "rule_error": "Rule error",
    "rule_bias": "Rule bias",
    "outside": "⚠",
    "seconds": "CPU s",
}
FORMATS = {"Rules": ".1f", "Conditions": ".1f", "Rule bias": "+.3f", "⚠": ".1%", "CPU s": ".2f"}


def load_sets(folder: str | Path) -> dict[str, Table]:
    """Every .tab file in `folder`, by name."""
    paths = sorted(Path(folder).glob("*.tab*"))
    if not paths:
        raise FileNotFoundError(f"There is no .tab file in {folder}.")
    return {path.name.split(".")[0]: Table(str(path)) for path in paths}


def auc(classes: np.ndarray, probabilities: np.ndarray) -> float:
    """One against the rest, pooled: the classes' Mann-Whitney U over their pairs."""
    member = classes[:, None] == np.arange(probabilities.shape[1])
    sizes = member.sum(axis=0)
    # Rounded, so that floating-point noise breaks no ties.
    ranks = rankdata(probabilities.round(12), axis=0)
    pairs = sizes @ (len(classes) - sizes)
    return float((ranks[member].sum() - sizes @ (sizes + 1) / 2) / pairs) if pairs else math.nan


def brier(classes: np.ndarray, probabilities: np.ndarray) -> float:
    """Squared error, summed over classes and averaged over rows."""
    return score("brier", classes.astype(int), np.ones(len(classes)), classes, probabilities)


def evaluate(learner: Any, train: Table, test: Table) -> dict[str, float]:
    """Fit on `train` and score on `test`. What a model does not have is NaN."""
    start = time.process_time()
    model = learner(train)
    seconds = time.process_time() - start
    probabilities = model(test, model.Probs)
    scores = {"auc": auc(test.Y, probabilities), "brier": brier(test.Y, probabilities)}
    scores |= dict.fromkeys(("rules", "conditions", "rule_error", "rule_bias", "outside"), math.nan)
    if isinstance(model, ReadableModel):
        assessed = model.assess(test, at_turn=False)
        gaps = assessed["corrected"] - assessed["actual"]
        scores["rules"] = len(model.rules)
        scores["conditions"] = sum(len(rule.conditions) for rule in model.rules)
        scores |= {"rule_error": (gaps**2).mean(), "rule_bias": gaps.mean()}
        scores["outside"] = assessed["outside"].mean()
    elif hasattr(model, "rule_list"):  # Orange's CN2, whose last rule is the default
        scores["rules"] = len(model.rule_list) - 1
        scores["conditions"] = sum(rule.length for rule in model.rule_list)
    elif hasattr(model, "leaf_count"):
        scores["rules"] = model.leaf_count()
    elif hasattr(getattr(model, "skl_model", None), "get_n_leaves"):
        scores["rules"] = model.skl_model.get_n_leaves()
    return scores | {"seconds": seconds}


def cross_validate(
    learner: Any, data: Table, n_jobs: int | None = None, progress: Progress = no_progress
) -> dict[str, float]:
    """Means over five folds of `auc`, `brier`, `rules`, `conditions`, `rule_error`, `rule_bias`,
    `outside` and `seconds` (the process's CPU time for one fit, so meaningful on one thread)."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(data.X, data.Y)
    tasks = [(learner, data[train], data[test]) for train, test in folds]
    means = pd.DataFrame(run_tasks(evaluate, tasks, n_jobs, progress)).mean()
    return {str(name): float(value) for name, value in means.items()}


def compare(learners: dict[str, Any], sets: dict[str, Table]) -> dict[str, pd.DataFrame]:
    """By learner: its cross-validated scores on each set, under their titles."""
    return {
        name: pd.DataFrame(
            [cross_validate(learner, data) for data in sets.values()], list(sets)
        ).rename(columns=TITLES)
        for name, learner in learners.items()
    }


def names_a_probe(learner: Any, data: Table, seed: int) -> tuple[bool, bool]:
    """Add a shuffled copy of each feature. Does a sound line name one, and does any line?"""
    rng, domain = np.random.default_rng(seed), data.domain
    copies = [each.copy(name=f"{each.name} (probe)") for each in domain.attributes]
    X = np.hstack([data.X, rng.permuted(data.X, axis=0)])
    both = Domain([*domain.attributes, *copies], domain.class_var)
    rules = learner(Table.from_numpy(both, X, data.Y)).rules
    named = [rule for rule in rules if any(c.column >= len(copies) for c in rule.conditions)]
    return any(rule.sound for rule in named), bool(named)


def recurrence(learner: Any, data: Table, seed: int) -> float:
    """The share of the sound rules, trends aside, that a fit on nine tenths of the rows finds.

    A rule recurs if its cover correlates by 0.8 or more, either way, with a sound one's there.
    """
    kept = np.sort(np.random.default_rng(seed).permutation(len(data))[: len(data) * 9 // 10])
    first, second = (
        model.coverage(data)[:, [bool(rule.sound and rule.tests) for rule in model.rules]]
        for model in (learner(data), learner(data[kept]))
    )
    count = first.shape[1]
    if not (count and second.shape[1]):
        return 0.0 if count else math.nan
    correlations = np.corrcoef(first, second, rowvar=False)[:count, count:]
    return float(np.mean(np.abs(correlations).max(axis=1) >= 0.8))
