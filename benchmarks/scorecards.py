"""Scorecards beside their rules and Orange's Scoring Sheet. Fills doc/decisions.md."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from Orange.classification import ScoringSheetLearner
from Orange.data import Table
from sklearn.model_selection import StratifiedKFold

from orangecontrib.evdrules import CN2EVDLearner
from orangecontrib.evdrules.experiments.pages import markdown_table, publish, run_command
from orangecontrib.evdrules.experiments.protocol import auc, load_sets

Scores = dict[str, float]
SIZES = ("Rules", "Card items", "Card conditions", "Sheet items")


def ours(train: Table, test: Table) -> Scores:
    model = CN2EVDLearner()(train)
    card = model.scorecard()
    return {
        "Rules AUC": _auc(model, test),
        "Rules": len(model.rules),
        "Card AUC": _auc(card, test),
        "Card items": len(card.rules),
        "Card conditions": card.to_frame()["length"].sum(),
    }


def sheet(train: Table, test: Table) -> Scores:
    np.random.seed(0)  # noqa: NPY002  # it has no seed of its own
    model = ScoringSheetLearner()(train)
    items = np.count_nonzero(model.model.coefficients)
    return {"Sheet AUC": _auc(model, test), "Sheet items": items}


def folded(measure: Callable[[Table, Table], Scores], data: Table) -> pd.Series:
    """Means over five folds."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(data.X, data.Y)
    return pd.DataFrame([measure(data[train], data[test]) for train, test in folds]).mean()


def scorecards(folder: Path, page: Path | None) -> None:
    sets = load_sets(folder / "applied")
    sets = {name: data for name, data in sets.items() if len(data.domain.class_var.values) == 2}
    sheets = pd.DataFrame({name: folded(sheet, data) for name, data in sets.items()}).T
    cards = pd.DataFrame({name: folded(ours, data) for name, data in sets.items()}).T
    frame = cards.join(sheets)
    frame.insert(3, "Loss", frame["Rules AUC"] - frame["Card AUC"])
    frame.loc["**Mean**"] = frame.mean()
    formats = dict.fromkeys(SIZES, ".1f") | {"Loss": "+.4f"}
    publish(page, "scorecards", markdown_table(frame, "Data set", formats))


def _auc(model: Any, test: Table) -> float:
    return auc(test.Y, model(test, model.Probs))


if __name__ == "__main__":
    run_command(__doc__, {"scorecards": scorecards})
