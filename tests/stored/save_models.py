"""Saves the models of a new format version: `python -m tests.stored.save_models`.

It refuses to replace a released format's files, which later releases must open as they are.
"""

import json
import pickle
from pathlib import Path

from Orange.data import Table

from orangecontrib import evdrules
from orangecontrib.evdrules.core.formats.document import FORMAT_VERSION

FOLDER = Path(__file__).parent / f"format-{FORMAT_VERSION}"
ROWS = slice(None, None, 12)


def learners():
    tree, rules = evdrules.ImpurityTreeLearner, evdrules.CN2EVDLearner
    composed = 2 * evdrules.GaussianKernel(0.1) + evdrules.PolynomialKernel(0.1, 1, 2)
    return {
        "rules": rules(),
        "rules-paper": rules.paper(max_rules=8, n_permutations=20),
        "rules-m-estimate": rules(quality="m-estimate", covering="weighted", max_rules=5),
        "tree": tree(),
        "tree-c45": tree.c45(max_depth=3),
        "svm": evdrules.KernelSVMLearner(),
        "svm-composed": evdrules.KernelSVMLearner(kernel=composed * evdrules.LinearKernel()),
        "tuned-tree": evdrules.TunedLearner(tree(), {"max_depth": [1, 3]}),
    }


def behaviour(model):
    """What a model must still do after any later release has loaded it."""
    data = Table("heart_disease")[ROWS]
    found = {"probabilities": model(data, model.Probs)[:, 1].tolist()}
    if not isinstance(model, evdrules.KernelSVMModel):
        readable = evdrules.as_readable(model)
        frame = readable.to_frame().fillna({"corrected": -1})  # a trend states no probability
        found |= frame[["rule", "class", "covered", "corrected"]].to_dict("list")
        found["coverage"] = readable.coverage(data).sum(axis=0).tolist()
        found["mu"] = readable.null_frame()["mu"].tolist()
    return found


if __name__ == "__main__":
    FOLDER.mkdir()
    for name, learner in learners().items():
        model = learner(Table("heart_disease"))
        (FOLDER / f"{name}.pkcls").write_bytes(pickle.dumps(model))
        if hasattr(model, "to_json"):
            (FOLDER / f"{name}.model.json").write_text(model.to_json() + "\n")
        (FOLDER / f"{name}.json").write_text(json.dumps(behaviour(model)) + "\n")
