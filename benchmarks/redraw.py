"""How long Decision Regions takes from the end of a fit to the painted picture.

Run `python -m benchmarks.redraw`. The table is of the kind that Paint Data sends.
"""

import time
from typing import Any

import numpy as np
from AnyQt.QtWidgets import QApplication
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from Orange.modelling import KNNLearner, RandomForestLearner

from orangecontrib.evdrules import CN2EVDLearner, ImpurityTreeLearner, KernelSVMLearner
from orangecontrib.evdrules.widgets.owdecisionregions import OWDecisionRegions

N_ROWS, N_REPEATS = 500, 9
_DOMAIN = Domain(list(map(ContinuousVariable, "xy")), DiscreteVariable("Class", ["C1", "C2", "C3"]))


def painted(seed: int) -> Table:
    """Three overlapping blots."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(3, size=N_ROWS)
    centres = np.array([[0.3, 0.3], [0.7, 0.4], [0.5, 0.7]])
    return Table.from_numpy(_DOMAIN, rng.normal(centres[classes], 0.12), classes)


def redraw(learners: list[Any]) -> np.ndarray:
    """Median seconds on the clock, and of the processor. Models come fitted, so no fit is timed."""
    widget, times = OWDecisionRegions(), []
    widget.show()
    for seed in range(N_REPEATS):
        widget.data = painted(seed)
        widget.models = [learner(widget.data) for learner in learners]
        start = np.array([time.perf_counter(), time.process_time()])
        widget.handleNewSignals()
        while widget.task is not None:
            time.sleep(0.002)
            QApplication.processEvents()
        widget.grab()
        times.append([time.perf_counter(), time.process_time()] - start)
    widget.hide()
    widget.onDeleteWidget()
    return np.median(times, axis=0)


def main() -> None:
    _application = QApplication([])
    ours = [ImpurityTreeLearner(), CN2EVDLearner(), KernelSVMLearner()]
    for learners in (*([each] for each in (*ours, KNNLearner(), RandomForestLearner())), ours):
        clock, processor = redraw(learners)
        names = ", ".join(each.name for each in learners)
        print(f"{names}: {clock:.2f} s on the clock, {processor:.2f} s of processor time")


if __name__ == "__main__":
    main()
