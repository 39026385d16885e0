"""Impurities, pruning methods and the default tree. Fills doc/tree-results.md."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from Orange.classification import SklTreeLearner, TreeLearner
from Orange.data import DiscreteVariable, Domain, Table
from scipy.stats import binomtest

from orangecontrib.evdrules import ImpurityTreeLearner
from orangecontrib.evdrules.experiments import cross_validate
from orangecontrib.evdrules.experiments.pages import markdown_table, publish, run_command
from orangecontrib.evdrules.experiments.protocol import evaluate, load_sets, names_a_probe

from . import common, synthetic

FORMATS = {"Leaves": ".1f", "Bias": "+.3f", "Sound only: leaves": ".1f"}
N_PROBE_FITS = 10


def _scores(learner: object, sets: dict[str, Table]) -> pd.DataFrame:
    scores = {name: cross_validate(learner, data) for name, data in sets.items()}
    return pd.DataFrame({name: common.summary(own, "Leaves") for name, own in scores.items()}).T


def comparison(folder: Path, page: Path | None) -> None:
    tree, sets = ImpurityTreeLearner, load_sets(folder / "paper")
    others = ("reduced-error", "error-based", "cost-complexity", None)
    groups = {
        "pruning": {"**evd**, the default": tree()} | {str(p): tree(pruning=p) for p in others},
        "impurity": {
            f"{impurity}, {title}": tree(impurity=impurity, pruning=pruning)
            for title, pruning in (("EVD pruning", "evd"), ("unpruned", None))
            for impurity in ("entropy", "gini", "gain-ratio", "minority")
        },
        "learner": {
            "id3()": tree.id3(),
            "c45()": tree.c45(),
            "cart()": tree.cart(),
            "Orange Tree": TreeLearner(),
            "scikit-learn, entropy": SklTreeLearner(criterion="entropy", random_state=0),
        },
    }
    for group, learners in groups.items():
        means = pd.DataFrame({name: _scores(own, sets).mean() for name, own in learners.items()})
        publish(page, group, markdown_table(means.T, group.capitalize(), FORMATS))


def _with_id(data: Table) -> Table:
    order = np.random.default_rng(0).permutation(len(data)).astype(float)
    return data.add_column(DiscreteVariable("row id", [f"r{i}" for i in range(len(data))]), order)


def traps(folder: Path, page: Path | None) -> None:
    learner, sets = ImpurityTreeLearner(), load_sets(folder / "paper")
    with_id = _scores(learner, {name: _with_id(data) for name, data in sets.items()})
    cost = _scores(learner, sets)["AUC"] - with_id["AUC"]
    test = synthetic.XOR.draw(100, 2000)[0]
    found = sum(
        evaluate(learner, synthetic.XOR.draw(seed)[0], test)["auc"] > 0.95 for seed in range(100)
    )
    text = (
        f"- An id column lowers the mean AUC on the {len(sets)} sets by {cost.mean():.4f}, and by "
        f"{cost.max():.4f} at worst ({cost.idxmax()}).\n"
        f"- XOR of two among five numeric features, in 400 rows, is found (AUC above 0.95) in "
        f"{found} of 100 tables."
    )
    publish(page, "traps", text)


def shuffled(folder: Path, page: Path | None) -> None:
    publish(page, "shuffled", common.shuffled(ImpurityTreeLearner(), folder, 1))


def large(folder: Path, page: Path | None) -> None:
    publish(page, "large", common.large_sets(ImpurityTreeLearner(), folder, "Leaves"))
    publish(page, "hard", common.known_truth(ImpurityTreeLearner(), synthetic.HARD, "Leaves"))


def applied(folder: Path, page: Path | None) -> None:
    sets = load_sets(folder / "applied")
    frame = _scores(ImpurityTreeLearner(), sets)[["AUC", "Brier", "Leaves"]]
    sound = _scores(ImpurityTreeLearner(sound_only=True), sets)
    frame["Sound only: AUC"], frame["Sound only: leaves"] = sound["AUC"], sound["Leaves"]
    if (path := folder.parent / "peers-applied.csv").exists():
        peers = pd.read_csv(path).query("group == 'applied'")
        aucs = peers.pivot(index="set", columns="learner", values="auc")
        frame = frame.join(aucs.add_suffix(": AUC"))
    frame.loc["**Mean**"] = frame.mean()
    publish(page, "applied", markdown_table(frame, "Data set", FORMATS))


def _correlated(seed: int) -> Table:
    """Each column of the three boxes comes with two blurred copies."""
    data = synthetic.Concept(600, 6, 0, synthetic.boxes).draw(seed)[0]
    blur = np.random.default_rng([seed, 1]).normal(0, 0.1, (len(data), 12))
    X = np.hstack([data.X, np.tile(data.X, 2) + blur])
    features = [data.domain[0].copy(name=f"x{i}") for i in range(X.shape[1])]
    return Table.from_numpy(Domain(features, data.domain.class_var), X, data.Y)


def probes(folder: Path, page: Path | None) -> None:
    def drawn(concept: synthetic.Concept) -> Callable[[int], Table]:
        return lambda seed: concept.draw(seed)[0]

    made_up = {name: drawn(each) for name, each in (synthetic.HARD | synthetic.RARE).items()}
    made_up["Three boxes; each column with two blurred copies"] = _correlated
    groups = {
        title: list(load_sets(folder / name).values()) * N_PROBE_FITS
        for title, name in (("The 25 sets", "paper"), ("The applied sets", "applied"))
    }
    groups |= {name: list(map(draw, range(5 * N_PROBE_FITS))) for name, draw in made_up.items()}
    learners = {"In a sound split": True, "In any split": False}
    rows = {}
    for name, tables in groups.items():
        rows[name] = {"Fits": float(len(tables))}
        for title, sound_only in learners.items():
            # The seeds are far from the made-up tables' own, whose random numbers they would share.
            learner, seeded = ImpurityTreeLearner(sound_only=sound_only), enumerate(tables, 1000)
            named = [names_a_probe(learner, data, seed)[1] for seed, data in seeded]
            rows[name][title] = float(np.mean(named))
    formats = {"Fits": ".0f"} | dict.fromkeys(learners, ".1%")
    publish(page, "probes", markdown_table(pd.DataFrame(rows).T, "Tables", formats))


def intervals(_: Path, page: Path | None) -> None:
    leaves = []
    for name, concept in (synthetic.HARD | synthetic.RARE).items():
        test, truth = concept.draw(common.N_DRAWS, 5 * common.N_TEST_ROWS)
        for seed in range(common.N_DRAWS):
            model = ImpurityTreeLearner()(concept.draw(seed)[0])
            for rule, covered in zip(model.rules, model.coverage(test).T, strict=True):
                if covered.any():
                    true = truth[covered, rule.target].mean()
                    test_of_rows = binomtest(round(rule.positives), rule.rows)
                    low, high = test_of_rows.proportion_ci(method="wilson")
                    ratio = (rule.corrected_high - rule.corrected_low) / (high - low)
                    holds = rule.corrected_low <= true <= rule.corrected_high
                    leaves.append((name, holds, low <= true <= high, ratio))
    frame = pd.DataFrame(leaves, columns=["table", "Holds", "Wilson's holds", "Width"])
    frame = pd.concat([frame, frame.assign(table="**All leaves**")])
    how = {"Holds": "mean", "Wilson's holds": "mean", "Width": "median"}
    formats = {"Holds": ".1%", "Wilson's holds": ".1%", "Width": ".2f"}
    table = frame.groupby("table", sort=False).agg(how)
    publish(page, "intervals", markdown_table(table, "Table", formats))


if __name__ == "__main__":
    parts = comparison, applied, probes, intervals, traps, shuffled, large
    run_command(__doc__, {part.__name__: part for part in parts})
