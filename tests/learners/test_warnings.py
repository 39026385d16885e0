"""No silent wrong answer: tables that undermine a model, and files that do not match one."""

import numpy as np
import pandas as pd
import pytest
from Orange.data import ContinuousVariable, StringVariable, Table, TimeVariable, table_to_frame
from Orange.preprocess import Discretize, EntropyMDL, SelectBestFeatures

from orangecontrib.evdrules import (
    CN2EVDLearner,
    ImpurityTreeLearner,
    KernelSVMLearner,
    TunedLearner,
    from_json,
)
from orangecontrib.evdrules.core.notices import collect_notices
from orangecontrib.evdrules.estimators import RuleClassifier, TreeClassifier
from tests.learners.test_units import visits
from tests.tables import make_table, mixed_table

LEARNERS = {
    "rules": CN2EVDLearner(n_permutations=19),
    "tree": ImpurityTreeLearner(n_permutations=10),
    "svm": KernelSVMLearner(),
    "tuned": TunedLearner(ImpurityTreeLearner(pruning=None), {"max_depth": [1, 2]}, n_folds=2),
}
EVERY = pytest.mark.parametrize("learner", LEARNERS.values(), ids=list(LEARNERS))


def notices(function, *arguments):
    with collect_notices() as collected:
        function(*arguments)
    return collected


def with_text(name, texts):
    data = mixed_table(0)
    return data.add_column(StringVariable(name), np.array(texts, dtype=object), to_metas=True)


def oversampled():
    data = mixed_table(0, 200)
    return data[np.append(np.arange(200), np.random.default_rng(0).choice(40, 120))]


def leaking():
    data = mixed_table(0, 300)
    return data.add_column(ContinuousVariable("refund"), data.Y * (1 + np.arange(300)))


UNDERMINED = {
    "exact duplicates": oversampled,
    "'id' looks like the id": lambda: visits(0),
    "'refund' gives the class away": leaking,
    "as text.*'price'": lambda: with_text("price", [f"{n},5" for n in range(150)]),
    "as text.*'born'": lambda: with_text(
        "born", [f"{n % 28 + 1}/03/{1800 + n}" for n in range(150)]
    ),
    "'Yes ' and 'yes'": lambda: make_table({"x": range(30)}, ["yes", "no", "Yes "] * 10),
    "'Paris' and 'paris ' in 'city'": lambda: make_table(
        {"city": ["Paris", "Rome", "paris "] * 10}, "ab" * 15
    ),
    "give their column as counts": lambda: mixed_table(0, weighted=True),
}


@EVERY
@pytest.mark.parametrize("cause", UNDERMINED)
def test_what_undermines_a_model_is_named_once(cause, learner):
    assert pd.Series(notices(learner, UNDERMINED[cause]())).str.contains(cause).tolist() == [True]


@pytest.mark.parametrize("cause", UNDERMINED)
def test_the_estimators_say_the_same(cause):
    data = UNDERMINED[cause]()
    frame = table_to_frame(data, include_metas=True)
    weights = data.W if data.has_weights() else None
    with pytest.warns(UserWarning, match=cause):
        TreeClassifier(max_depth=1).fit(frame.drop(columns="y"), frame["y"], weights)


@pytest.mark.parametrize("name", ["iris", "zoo", "titanic", "heart_disease"])
def test_ordinary_tables_raise_no_alarm(name):
    assert not notices(LEARNERS["tree"], Table(name))


@pytest.mark.parametrize("kind", [CN2EVDLearner, ImpurityTreeLearner])
@pytest.mark.parametrize("step", [Discretize(EntropyMDL()), SelectBestFeatures(k=2)])
def test_a_supervised_preprocessor_withholds_the_tests(kind, step):
    data = Table("heart_disease")
    with pytest.warns(UserWarning, match="A preprocessor uses the class"):
        model = kind([step], n_permutations=19)(data)
    withheld = model.to_frame()[["p_value", "paper_p", "sound", "conditional_p"]]
    assert len(withheld) > 1 and withheld.isna().all(axis=None) and np.isnan(model.p_value)
    assert "sound" not in str(model).lower() and "p <" not in str(model)
    with pytest.raises(ValueError, match="nothing can be called sound"):
        kind([step], sound_only=True, n_permutations=19)(data)
    assert kind([Discretize()], n_permutations=19)(data).to_frame()["sound"].any()


SPELLINGS = [
    (["0", "1"], ["0.0", "1.0"]),
    (["0", "1"], [0.0, 1.0]),
    ([0.0, 1.0], ["0", " 1"]),
    (["off", "on"], ["OFF", " On "]),
    (["Bern", "Zürich"], ["Bern", "Zu\u0308rich"]),
    (["False", "True"], ["false", "TRUE"]),
    (["False", "True"], [0, 1]),
    ([0, 1], ["False", "True"]),
]


@EVERY
@pytest.mark.parametrize("trained, scored", SPELLINGS)
def test_other_spellings_match(learner, trained, scored):
    model = learner(make_table({"flag": trained * 30}, ["no", "yes"] * 30))
    test = make_table({" Flag": scored}, ["NO ", "YES"], class_values=["YES", "NO "])
    assert not notices(model, test) and model.check(test).empty
    assert list(model(test)) == list(test.Y) and model(test, 1)[1, 0] > 0.8
    assert list(model(pd.DataFrame({"FLAG": scored}))) == [0, 1]
    if hasattr(model, "assess"):
        assert (model.assess(test)["actual"] == 1).all()


def test_a_class_of_numbers_matches_labels_that_spell_them():
    model = LEARNERS["tree"](make_table({"x": range(40)}, [0] * 20 + [1] * 20))
    test = make_table({"x": [0, 39], "y ": [0, 1]}, "ab")
    test = test.transform(type(test.domain)([test.domain["x"]], test.domain["y "]))
    assert list(model(test)) == [0, 1] and list(model.assess(test)["actual"]) == [1, 1]


def test_what_is_ambiguous_or_unknown_counts_as_missing_with_one_warning():
    columns = {"c": ["on", "ON", "idle"] * 40, "x": np.arange(120) // 60, "unused": [0] * 120}
    train = make_table(columns, (np.arange(120) % 3 == 0) + 2 * (np.arange(120) // 60))
    frame = table_to_frame(train)
    models = LEARNERS["tree"](train), RuleClassifier().fit(frame.iloc[:, :3], frame["y"])
    test = make_table({"c": ["On", "new", "new", "ON"], "renamed": [0] * 4}, "0000")
    for model, data in zip(models, (test, table_to_frame(test)), strict=True):
        assert model.check(data).to_dict("list") == {
            "feature": ["c", "x"],
            "problem": ["has values that training never saw, such as 'new', 'On'", "is absent"],
            "rows": [3, 4],
        }
        (warning,) = notices(model.coverage, data)
        assert "'On' (75% of rows); 'x' is absent (100% of rows)" in warning


def test_a_file_that_was_split_wrongly_shows_its_columns():
    model = LEARNERS["tree"](make_table({"x": range(40), "z": range(40)}, "ab" * 20))
    for data in pd.DataFrame({"x;z": ["1;2"]}), make_table({"x;z": ["1;2"]}, "a"):
        with pytest.raises(Exception, match="such as 'x', 'z'. Its first columns: 'x;z'"):
            model(data)


def test_times_as_text_are_read_only_in_iso_form():
    days = 86400.0 * (18262 + np.arange(60))
    trained = make_table({TimeVariable("t", have_date=True): days}, "a" * 30 + "b" * 30)
    model = from_json(LEARNERS["tree"](trained).to_json())
    frame = pd.DataFrame({"t": ["2020-01-02", "2020-02-20T10:00+01:00", "01/02/2020"]})
    assert list(model(frame[:2])) == [0, 1] and list(model.check(frame)["rows"]) == [1]


def test_a_sparse_table_is_scored_without_becoming_dense():
    data = mixed_table(0).to_sparse()
    model = LEARNERS["tree"](mixed_table(0))
    assert model.data_to_model_domain(data).is_sparse()
