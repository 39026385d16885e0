"""Saves what users store besides plain models: `python -m tests.stored.save_others`.

That is learners, tables whose columns a model computes, and models of the rarer kinds.
It refuses to replace a released format's files.
"""

import json
import pickle

import numpy as np
from Orange.classification import CN2Learner, KNNLearner
from Orange.data import Domain, Table, TimeVariable, table_to_frame
from Orange.preprocess import Discretize

from orangecontrib import evdrules
from orangecontrib.evdrules import estimators
from orangecontrib.evdrules.learners.rules import CN2EVDFitter
from orangecontrib.evdrules.learners.svm_views import mapped_table
from tests.stored.save_models import FOLDER, ROWS, learners


def heart():
    """heart_disease with a time column, on which the class depends."""
    data = Table("heart_disease")
    days = np.arange(len(data)) % 50 + 30 * data.Y
    return data.add_column(TimeVariable("seen", have_date=True), 86400 * (18000 + days))


def frame_of(data):
    return table_to_frame(data.transform(Domain(data.domain.attributes)))


def others():
    data, tuned = heart(), evdrules.TunedLearner
    tree, rules = evdrules.ImpurityTreeLearner, evdrules.CN2EVDLearner
    svm, small = evdrules.KernelSVMLearner, data[::4]
    noise = Table.from_numpy(data.domain, data.X, np.random.default_rng(0).permutation(data.Y))
    own = evdrules.FunctionKernel(np.dot) + evdrules.OuterKernel(np.sum)
    few = {"n_permutations": 10}
    own_rules = [
        "IF age > 60 THEN diameter narrowing = 1",
        "IF age > 200",
        *rules(**few)(data).rules[:2],
    ]
    limits = {"monotone": {"age": "1"}, "ordered": ["thal"], "costs": {"1": 2}}
    numbers = data.transform(Domain(data.domain.attributes[1:], data.domain["age"]))
    found = {f"learner-{name}": learner for name, learner in learners().items()}
    return found | {
        "learner-preprocessed": rules([Discretize()], max_rules=3, target_class="1"),
        "learner-given": rules(given=own_rules, search=False),
        "learner-constrained": tree(**limits),
        "learner-of-widget": CN2EVDFitter(trends=False, **few),
        "rules-given": rules(given=own_rules, **limits, **few)(data),
        "rules-scorecard": rules(**few)(data).scorecard(),
        "rules-numeric": evdrules.CN2EVDRegressionLearner(**few)(numbers),
        "tree-numeric": evdrules.ImpurityTreeRegressionLearner(**few)(numbers),
        "tree-constrained": tree(**limits, **few)(data),
        "svm-costs": svm(costs="balanced")(small),
        "estimator-rules": estimators.RuleClassifier(**few).fit(frame_of(data), data.Y),
        "estimator-tree": estimators.TreeClassifier(**few).fit(frame_of(data), data.Y),
        "estimator-rules-numeric": estimators.RuleRegressor(**few).fit(
            frame_of(numbers), numbers.Y
        ),
        "estimator-tree-numeric": estimators.TreeRegressor(**few).fit(frame_of(numbers), numbers.Y),
        "rules-times": rules(**few)(data),
        "rules-none": rules(**few)(noise),
        "rules-preprocessed": rules([Discretize()], **few)(data),
        "rules-stock": evdrules.as_readable(CN2Learner()(data[::12])),
        "tree-times": tree(**few)(data),
        "tree-none": tree(**few)(noise),
        "tree-preprocessed": tree([Discretize()], **few)(data),
        "tree-id3": tree.id3(feature_order=["thal", "chest pain"], max_depth=3)(data),
        "tree-cart": tree.cart(n_folds=3)(data),
        "tree-reduced-error": tree(pruning="reduced-error", impurity=np.prod)(data),
        "svm-functions": svm(kernel=own)(small),
        "tuned-rules": tuned(rules(**few), {"max_rules": [2, 4]}, n_folds=2)(data),
        "tuned-svm": tuned(svm(), {"kernel.gamma": [0.01, 0.1]}, n_folds=2)(small),
        "tuned-knn": tuned(KNNLearner(), {"n_neighbors": [3, 9]}, n_folds=2)(small),
        "table-rule-features": rules(max_rules=3, **few)(data).rule_features(data[:2]),
        "table-mapped": mapped_table(svm(kernel=evdrules.LinearKernel())(small), data[:2]),
    }


def behaviour(stored):
    """What each kind must still do after any later release has loaded it."""
    data = heart()[ROWS]
    if isinstance(stored, Table):
        return {"last": data.transform(Domain(stored.domain.attributes[-3:])).X.ravel().tolist()}
    if hasattr(stored, "params"):
        plain = int | float | str | None
        return {name: value for name, value in stored.params.items() if isinstance(value, plain)}
    if hasattr(stored, "get_params"):
        return {"predictions": stored.predict(frame_of(data)).tolist()}
    if stored.domain.has_continuous_class:
        return {
            "predictions": stored(frame_of(data)).tolist(),
            "high": stored.interval(data)[:, 1].tolist(),
        }
    return {
        "probabilities": stored(data, stored.Probs)[:, 1].tolist(),
        "predictions": stored(data).tolist(),
    }


if __name__ == "__main__":
    (FOLDER / "others").mkdir()
    for name, stored in others().items():
        (FOLDER / "others" / f"{name}.pickle").write_bytes(pickle.dumps(stored))
        (FOLDER / "others" / f"{name}.json").write_text(json.dumps(behaviour(stored)) + "\n")
