"""The estimators, as someone with a DataFrame uses them."""

import pickle
import subprocess
import sys
from datetime import date, time
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from Orange.data import Table, table_to_frame
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from orangecontrib import evdrules
from orangecontrib.evdrules.estimators import RuleClassifier, TreeClassifier, from_json

KINDS = pytest.mark.parametrize("kind", [RuleClassifier, TreeClassifier])
LEARNERS = {RuleClassifier: evdrules.CN2EVDLearner, TreeClassifier: evdrules.ImpurityTreeLearner}
RELATIVE = {
    f"check_sample_weight_equivalence_on_{storage}_data": "Weights are relative."
    for storage in ("dense", "sparse")
}
N = 80
HALVES = np.arange(N) >= N // 2


@pytest.fixture(scope="module")
def heart():
    frame = table_to_frame(Table("heart_disease"))
    return frame.iloc[:, :-1], frame.iloc[:, -1]


@parametrize_with_checks(
    [RuleClassifier(n_permutations=20), TreeClassifier(n_permutations=20)],
    expected_failed_checks=lambda _: RELATIVE,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_importing_loads_neither_orange_nor_qt():
    script = (
        "import sys; from orangecontrib.evdrules.estimators import TreeClassifier as T;"
        "print(T().fit([[0], [1]] * 20, [0, 1] * 20).to_html()[:5],"
        "[m for m in sys.modules if m.startswith(('Orange', 'PyQt', 'AnyQt'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "<div> []\n"


@KINDS
def test_they_find_the_orange_learners_model(kind, heart):
    X, y = heart
    data = Table("heart_disease")
    model = LEARNERS[kind]()(data)
    for frame in X, X.astype(dict.fromkeys(X.select_dtypes("category"), object)).convert_dtypes():
        estimator = kind().fit(frame, y)
        np.testing.assert_allclose(estimator.predict_proba(frame), model(data, 1), atol=1e-9)
    estimator = kind().fit(X, y)
    assert str(estimator) == str(model) and estimator.to_sql("t") == model.to_sql("t")
    pd.testing.assert_frame_equal(estimator.assess(X, y), model.assess(data))
    assert set(kind().get_params()) == set(LEARNERS[kind]().params) - {"preprocessors"}


def two(low, high, dtype=None):
    return pd.Series([high if each else low for each in HALVES[1:]] + [None], dtype=dtype)


@KINDS
@pytest.mark.parametrize(
    "column",
    [
        two("a", "b"),
        two("a", "b", "string"),
        two(3, 7, "category"),
        two(False, True),
        two(False, True, "boolean"),
        two(1, 5, "Int64"),
        two(0.5, 1.5, "Float32"),
        two(Decimal(1), Decimal(2)),
        two("a", 2),
        two("2020-01-01", "2021-01-01", "datetime64[s]"),
        two("2020-01-01", "2021-01-01", "datetime64[ns, Europe/Paris]"),
        two("2020-01", "2021-01", "period[M]"),
        two(date(1500, 1, 1).replace(year=1900), date(2021, 1, 1)),
        two(time(8), time(17, 30)),
        two("1 day", "3 days", "timedelta64[s]"),
    ],
    ids=lambda column: f"{column.dtype}-{column[0]}",
)
def test_any_kind_of_column_with_a_gap(kind, column):
    X, y = pd.DataFrame({"x": column}), np.append(HALVES[1:], True)
    estimator = kind().fit(X, y)
    assert list(estimator.predict(X)[:-1]) == list(y[:-1]) and estimator.classes_.dtype == bool
    loaded = from_json(estimator.to_json())
    assert np.array_equal(loaded.predict(X), estimator.predict(X))
    assert str(loaded) == str(estimator)


@KINDS
def test_columns_go_by_name_and_arrays_by_position(kind, heart):
    X, y = heart
    estimator = kind().fit(X, y)
    expected = estimator.predict_proba(X)
    for other in X[X.columns[::-1]].assign(extra=1), X.to_numpy(object):
        np.testing.assert_array_equal(estimator.predict_proba(other), expected)
    with pytest.warns(UserWarning, match="'thal' is absent"):
        estimator.predict(X.drop(columns="thal"))
    with pytest.raises(ValueError, match="several columns named 'age'"):
        estimator.predict(pd.concat([X, X["age"]], axis=1))
    numbers = X.select_dtypes("number").to_numpy()
    dense, sparse = (kind().fit(each, y) for each in (numbers, sp.csr_array(numbers)))
    assert dense.to_frame().equals(sparse.to_frame())


@KINDS
def test_in_scikit_learns_tools(kind, heart):
    X, y = heart
    pipeline = make_pipeline(FunctionTransformer(), kind(n_permutations=19))
    assert cross_val_score(pipeline, X, y, cv=3, scoring="roc_auc").mean() > 0.8
    search = GridSearchCV(kind(n_permutations=19), {"alpha": [1e-300, 0.05]}, cv=2).fit(X, y)
    assert search.best_params_ == {"alpha": 0.05}
    importances = pd.Series(search.best_estimator_.feature_importances_, X.columns)
    assert importances.sum() == pytest.approx(1)
    assert importances.idxmax() in ("thal", "chest pain", "major vessels colored")
    with pytest.raises(NotFittedError):
        kind().to_frame()


@KINDS
def test_documents_pass_between_the_front_ends(kind):
    data = Table.from_table_rows(Table("titanic"), slice(None, None, 3))
    backwards = type(data.domain.class_var)("survived", ["yes", "no"])
    data = data.transform(type(data.domain)(data.domain.attributes, backwards))
    model, frame = LEARNERS[kind](n_permutations=19)(data), table_to_frame(data)
    estimator = pickle.loads(pickle.dumps(from_json(model.to_json())))
    assert list(estimator.classes_) == ["no", "yes"] and clone(estimator).n_permutations == 19
    np.testing.assert_array_equal(estimator.predict_proba(frame), model(data, 1)[:, ::-1])
    assert str(evdrules.from_json(estimator.to_json())) == str(model)


def test_the_target_class_is_a_label_and_names_are_not_stored():
    X = pd.DataFrame({"x": np.arange(N), "name": [f"person {n}" for n in range(N)]})
    estimator = RuleClassifier(target_class=1).fit(X, 1 + HALVES)
    assert set(estimator.to_frame()["class"]) == {"1"} and "person" not in estimator.to_json()
    assert set(estimator.explain(X)["row"]) == set(range(N // 2))


def test_pruning_on_other_rows():
    X = np.arange(N)[:, None]
    for labels, n_leaves in (HALVES, 2), (~HALVES, 1):
        tree = TreeClassifier(pruning="reduced-error", pruning_data=(X, labels)).fit(X, HALVES)
        assert len(tree.rules) == n_leaves


@KINDS
def test_a_notebook_shows_names_as_text(kind):
    X = pd.DataFrame({"<script>$a$": np.arange(N)})
    estimator = kind().fit(X, np.where(HALVES, "<b>x", "&"))
    model = evdrules.from_json(estimator.to_json())
    for page in (
        estimator._repr_mimebundle_()["text/html"],
        estimator._repr_html_(),
        model._repr_html_(),
    ):
        assert "<table>" in page and "&lt;script&gt;" in page
        assert not any(raw in page for raw in ("<script>", "<b>x", "$a$"))
        assert ("└─" in page) == (kind is TreeClassifier)
    assert kind.__name__ in kind()._repr_html_()
