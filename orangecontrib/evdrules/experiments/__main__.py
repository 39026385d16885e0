"""Reruns the paper's experiments, and the comparison with Orange's learners."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from Orange.classification import (
    CN2Learner,
    CN2UnorderedLearner,
    LogisticRegressionLearner,
    RandomForestLearner,
)

from ..learners.rules import CN2EVDLearner
from .artificial import artificial_experiment
from .bootstrap import bootstrap_experiment
from .estimates import EVD, PAPER_M, paper_learners, score_estimates
from .pages import markdown_table, publish, run_command
from .protocol import FORMATS, compare, load_sets

# The paper's Table 1, from m = 0 to m = 100. For EVD it gives only words.
_PAPER_TABLE_1 = {
    "true": [0.68, 0.68, 0.68, 0.68, 0.67, 0.66, "“the same as the highest”"],
    "spearman": [0.00, 0.54, 0.68, 0.72, 0.70, 0.65, "“clearly superior”"],
    "squared_error": [0.119, 0.074, 0.027, 0.015, 0.009, 0.010, "“a little better”"],
}
# The EVD columns of the paper's Table 2, in hundredths: error and AUC.
_PAPER_TABLE_2 = {
    "adult": (4, 84), "australian": (5, 91), "balance": (5, 82), "breast-lju": (6, 62),
    "breast-wsc": (5, 98), "car": (4, 90), "credit": (6, 91), "german": (4, 73),
    "hayes-roth": (8, 90), "hepatitis": (7, 77), "ionosphere": (3, 92), "iris": (4, 95),
    "lymphography": (5, 81), "monks-1": (6, 100), "monks-2": (5, 64), "monks-3": (3, 99),
    "mushroom": (1, 100), "pima": (5, 76), "saheart": (7, 65), "shuttle": (11, 98),
    "tic-tac-toe": (1, 100), "titanic": (2, 77), "voting": (4, 96), "wine": (5, 94),
    "zoo": (4, 99),
}  # fmt: skip


def table_1(_folder: Path, page: Path | None) -> None:
    results = artificial_experiment()
    scores, table = score_estimates(results), {}
    titles = {"true": "True probability", "spearman": "Spearman", "squared_error": "Error"}
    for name, title in titles.items():
        table[title] = scores[name]
        table[f"{title}, paper"] = pd.Series(_PAPER_TABLE_1[name], scores.index)
    formats = {name: ".2f" for name in table if not name.startswith("Error")}
    publish(page, "table-1", markdown_table(pd.DataFrame(table), "Estimate", formats))
    if page is None:
        return
    figure = Figure(figsize=(10, 5.4), layout="constrained")
    panels = figure.subplots(2, 4, sharex=True, sharey=True).ravel()
    for axes, (method, own) in zip(panels, results.groupby("method", sort=False), strict=False):
        axes.axline((0.5, 0.5), slope=1, color="grey", linewidth=1)
        axes.scatter(own["true"], own["estimated"], 7, "#D55E00" if method == EVD else "#0072B2")
        axes.set(title=method, xlim=(0.35, 1.02), ylim=(0.35, 1.02))
    panels[-1].remove()
    panels[3].tick_params(labelbottom=True)
    figure.supxlabel("true probability")
    figure.supylabel("estimated probability")
    (page.parent / "images").mkdir(exist_ok=True)
    figure.savefig(page.parent / "images" / "figures-1-and-5.png", dpi=100)


def table_2(folder: Path, page: Path | None) -> None:
    variants = {
        "paper() with weighted covering": CN2EVDLearner.paper(covering="weighted"),
        "paper() with at most 3 conditions": CN2EVDLearner.paper(max_rule_length=3),
    }
    learners = paper_learners(PAPER_M)
    scores, causes = {}, {}
    for name, data in load_sets(folder / "paper").items():
        results = bootstrap_experiment(data, learners | variants)
        scores[name] = score_estimates(results)
        at_turn = results[results["method"] == EVD].assign(true=results["true_at_turn"])
        plain = bootstrap_experiment(data, {EVD: learners[EVD]}, n_samples=1, resample=False)
        causes[name] = pd.concat(
            [
                scores[name].loc[[EVD]].set_axis(["paper()"]),
                score_estimates(at_turn).set_axis(["paper(), on test rows left at a rule's turn"]),
                score_estimates(plain).set_axis(["paper() without bootstrap"]),
                scores[name].loc[list(variants)],
            ]
        )
    for half, (score, marker) in enumerate([("squared_error", "table-2a"), ("auc", "table-2b")]):
        table = pd.DataFrame({name: own[score] for name, own in scores.items()}).T[list(learners)]
        printed = {name: values[half] / 100 for name, values in _PAPER_TABLE_2.items()}
        table.insert(len(learners), "EVD, paper", pd.Series(printed))
        table.loc["**Mean**"] = table.mean()
        publish(page, marker, markdown_table(table, "Data set"))
    means = pd.concat(causes).groupby(level=1, sort=False).mean()[["squared_error", "auc"]]
    publish(page, "causes", markdown_table(means.set_axis(["Error", "AUC"], axis=1), "Variant"))


def comparison(folder: Path, page: Path | None) -> None:
    learners = {
        "paper()": CN2EVDLearner.paper(),
        "Orange CN2": CN2Learner(),
        "Orange CN2, unordered": CN2UnorderedLearner(),
        "Logistic regression": LogisticRegressionLearner(),
        "Random forest, 100 trees": RandomForestLearner(n_estimators=100, random_state=0),
    }
    sets = load_sets(folder / "paper")
    scores = compare(learners, sets)
    means = pd.DataFrame({name: own.mean() for name, own in scores.items()}).T
    publish(page, "comparison", markdown_table(means.drop(columns="CPU s"), "Learner", FORMATS))


if __name__ == "__main__":
    run_command(__doc__, {"table-1": table_1, "table-2": table_2, "comparison": comparison})
