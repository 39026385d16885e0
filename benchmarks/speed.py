"""Time and memory, beside the peers in the same run. Fills doc/speed.md; keep the machine quiet.

Memory is read from /proc, so that part needs Linux.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib.externals.loky import ProcessPoolExecutor
from Orange.classification import CN2Learner, SklTreeLearner
from Orange.data import Table
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from orangecontrib.evdrules import (
    CN2EVDLearner,
    CN2EVDRegressionLearner,
    ImpurityTreeLearner,
    ImpurityTreeRegressionLearner,
)
from orangecontrib.evdrules.core.tasks import thread_map
from orangecontrib.evdrules.experiments.pages import markdown_table, publish, run_command
from orangecontrib.evdrules.experiments.protocol import evaluate, load_sets

from .common import split
from .synthetic import Concept, boxes, cells

LEARNERS = {"Rules": CN2EVDLearner, "Tree": ImpurityTreeLearner}
NUMBER_LEARNERS = {"Rules": CN2EVDRegressionLearner, "Tree": ImpurityTreeRegressionLearner}
BIG = Concept(1_000_000, 20, 8, boxes)
_ENOUGH_SECONDS = 4  # a job that has taken so long in all is not repeated
FIRST_FIT = """
import sys, time, Orange
data = Orange.data.Table("heart_disease")
start = time.perf_counter()
from orangecontrib import evdrules
getattr(evdrules, sys.argv[1])()(data)
print(time.perf_counter() - start)
"""


def seconds(*jobs: Callable[[], Any], repeats: int = 5) -> list[float]:
    """Each job's least wall time. The jobs take turns, so a busy moment favours none."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(repeats):
        for own, job in zip(times, jobs, strict=True):
            if sum(own) < _ENOUGH_SECONDS:
                start = time.perf_counter()
                job()
                own.append(time.perf_counter() - start)
    return list(map(min, times))


def _table(rows: dict[str, list[Any]], corner: str, formats: dict[str, str]) -> str:
    frame = pd.DataFrame.from_dict(rows, orient="index", columns=list(formats))
    return markdown_table(frame, corner, formats)


def against_cn2(folder: Path, page: Path | None) -> None:
    tables = {
        "heart_disease, 303 rows": Table("heart_disease"),
        "adult-full, the first 5,000 rows": load_sets(folder / "large")["adult-full"][:5000],
    }
    rows = {}
    for name, data in tables.items():
        ours, theirs = seconds(partial(CN2EVDLearner(), data), partial(CN2Learner(), data))
        rows[name] = [ours, theirs, theirs / ours]
    formats = {"Ours, s": ".3f", "Orange, s": ".1f", "Times faster": ".0f"}
    publish(page, "cn2", _table(rows, "Rules", formats))


def against_sklearn(folder: Path, page: Path | None) -> None:
    peers = (
        DecisionTreeClassifier(criterion="entropy", random_state=0),
        RandomForestClassifier(random_state=0),
    )
    rows = {}
    for name, data in load_sets(folder / "large").items():
        encoded = SklTreeLearner().preprocess(data)  # imputed and one-hot, outside the timing
        # First, so that nothing is left to compile.
        scored = {title: evaluate(kind(), *split(data)) for title, kind in LEARNERS.items()}
        jobs = [partial(peer.fit, encoded.X, encoded.Y) for peer in peers]
        tree, forest, *ours = seconds(*jobs, *(partial(k(), data) for k in LEARNERS.values()))
        for (title, scores), own in zip(scored.items(), ours, strict=True):
            size = scores["conditions" if title == "Rules" else "rules"]
            rows[f"{name}, {title.lower()}"] = [own, own / tree, own / forest, scores["auc"], size]
    formats = {
        "Ours, s": ".2f",
        "Times its tree's": ".2f",
        "Times its forest's": ".2f",
        "AUC": ".3f",
        "Conditions or leaves": ".0f",
    }
    publish(page, "sklearn", _table(rows, "Fit", formats))


def numbers(folder: Path, page: Path | None) -> None:
    data, rows = load_sets(folder / "regression")["diamonds"], {}
    tenth = data[np.random.default_rng(0).permutation(len(data))[: len(data) // 10]]
    encoded = SklTreeLearner().preprocess(data)
    (forest,) = seconds(partial(RandomForestRegressor(random_state=0).fit, encoded.X, encoded.Y))
    for title, learner in NUMBER_LEARNERS.items():
        learner()(tenth)  # compiles
        few, whole = seconds(partial(learner(), tenth), partial(learner(), data))
        rows[title] = [whole, forest, whole / forest, few, whole / few]
    formats = {
        "Ours, s": ".2f",
        "Forest, s": ".1f",
        "Times the forest's": ".3f",
        "A tenth of the rows, s": ".2f",
        "Whole over tenth": ".1f",
    }
    publish(page, "numbers", _table(rows, "diamonds", formats))


def _independent_sorts(n_jobs: int) -> None:
    with thread_map(n_jobs) as apply:
        list(apply(lambda seed: np.random.default_rng(seed).random(500_000).sort(), range(40)))


def threads(folder: Path, page: Path | None) -> None:
    tables = {"adult-full": load_sets(folder / "large")["adult-full"]}
    tables["200,000 × 20"] = BIG.draw(0, 200_000)[0]
    rows = {}
    for name, data in tables.items():
        for title, learner in LEARNERS.items():
            one, two = seconds(*(partial(learner(n_jobs=n), data) for n in (1, 2)), repeats=9)
            rows[f"{title}, {name}"] = [one, two, one / two]
    one, two = seconds(partial(_independent_sorts, 1), partial(_independent_sorts, 2))
    rows["The machine's limit: independent sorts"] = [one, two, one / two]
    formats = {"One thread, s": ".2f", "Two, s": ".2f", "Times faster": ".2f"}
    publish(page, "threads", _table(rows, "Fit", formats))


def _added_memory(learner: Callable[[], Any]) -> float:
    """In a new process: the peak during a fit, less the size before it, over the table's size."""

    def kilobytes(field: str) -> int:
        return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    learner()(BIG.draw(0, 10_000)[0])
    data = BIG.draw(0)[0]
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = kilobytes("VmRSS")
    learner()(data)
    return 1024 * (kilobytes("VmHWM") - before) / (data.X.nbytes + data.Y.nbytes)


def _longest_silence(learner: Any, data: Table) -> tuple[Any, float]:
    """A model, and the longest wait between two chances to cancel its fit."""
    times: list[float] = []
    model = learner(data, lambda _done: times.append(time.perf_counter()))
    return model, np.diff(times).max()


def million(_folder: Path, page: Path | None) -> None:
    small, large, rows = BIG.draw(0, 100_000)[0], BIG.draw(0)[0], {}
    for title, learner in LEARNERS.items():
        tenth, whole = seconds(partial(learner(), small), partial(learner(), large), repeats=3)
        model, silence = _longest_silence(learner(), large)
        (predicting,) = seconds(partial(model, large, model.Probs))
        with ProcessPoolExecutor(1) as process:
            memory = process.submit(_added_memory, learner).result()
        rows[title] = [tenth, whole, whole / tenth, memory, silence, len(large) / predicting / 1e6]
    formats = {
        "100,000 rows, s": ".2f",
        "1,000,000 rows, s": ".1f",
        "Ratio": ".1f",
        "Memory added, in tables": ".2f",
        "Longest wait to cancel, s": ".2f",
        "Predictions, million rows/s": ".1f",
    }
    publish(page, "million", _table(rows, "Learner", formats))


def growth(_folder: Path, page: Path | None) -> None:
    concepts = {f"{n:,} columns": Concept(5000, n, n * 2 // 5, boxes) for n in (10, 100, 1000)}
    for n in 4, 12, 26, 50, 100:
        concepts[f"{n} classes"] = Concept(5000, 10, 4, partial(cells, n_classes=n))
    rows = {}
    for name, concept in concepts.items():
        data = concept.draw(0)[0]
        rows[name] = seconds(*(partial(each(), data) for each in LEARNERS.values()), repeats=3)
    publish(page, "growth", _table(rows, "5,000 rows", {"Rules, s": ".2f", "Tree, s": ".2f"}))


def start(_folder: Path, page: Path | None) -> None:
    rows = {}
    for title, learner in LEARNERS.items():
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-c", FIRST_FIT, learner.__name__]
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            first, *later = (
                float(subprocess.check_output(command, env=environment)) for _ in range(3)
            )
        rows[title] = [first, min(later)]
    formats = {"After installing, s": ".1f", "In a later process, s": ".2f"}
    publish(page, "start", _table(rows, "Import and first fit", formats))


if __name__ == "__main__":
    parts = (against_cn2, against_sklearn, numbers, threads, million, growth, start)
    with threadpool_limits(1):
        for learner in LEARNERS.values():
            learner()(BIG.draw(0, 10_000)[0])  # compiles, or loads the compiled code
        run_command(__doc__, {part.__name__: part for part in parts})
