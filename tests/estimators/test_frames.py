"""Frames as people have them, and arguments that name their columns."""

import json
import pickle
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV

from orangecontrib import evdrules
from orangecontrib.evdrules.core.data.quantities import as_printed
from orangecontrib.evdrules.estimators import (
    RuleClassifier,
    RuleRegressor,
    TreeClassifier,
    TreeRegressor,
    from_json,
)

ALL = pytest.mark.parametrize(
    "kind", [RuleClassifier, TreeClassifier, RuleRegressor, TreeRegressor]
)
CLASSIFIERS = pytest.mark.parametrize("kind", [RuleClassifier, TreeClassifier])
REGRESSORS = pytest.mark.parametrize("kind", [RuleRegressor, TreeRegressor])
pytestmark = [
    pytest.mark.filterwarnings("error::UserWarning"),
    pytest.mark.filterwarnings("ignore:.*(gives the .* away|looks like|exact duplicates)"),
]
N = 120
STEPS = np.arange(N) % 12
HIGH = (STEPS > 3) * 1
X = pd.DataFrame({"who": np.arange(N) // 2 % 31, "step": STEPS * 1.0, "n": 1 + np.arange(N) % 5})


def fit(kind, X, y=HIGH, **arguments):
    steps = {"trends": False} if "trends" in kind().get_params() else {}
    return kind(n_permutations=19, alpha=0.1, **steps | arguments).fit(X, y)


def stated(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def given(rule, X):
    """Which rows a typed rule covers."""
    model = RuleClassifier(given=[f"IF {rule} THEN y = 1"], search=False, n_permutations=5)
    return model.fit(X, HIGH).coverage(X)[:, 0]


def test_the_order_of_polars_rows_does_not_order_its_categories():
    frame = pl.DataFrame({"kind": [f"k{11 - at:02}" for at in STEPS]})
    expected = str(fit(TreeClassifier, frame))
    assert str(fit(TreeClassifier, frame.cast(pl.Categorical))) == expected


def test_a_tuple_that_names_groups_comes_back_from_json():
    frame = X.set_axis(pd.MultiIndex.from_product([["a"], X.columns]), axis=1)
    model = fit(TreeClassifier, frame, groups=("a", "who"))
    assert str(clone(from_json(model.to_json())).fit(frame, HIGH)) == str(model)


@ALL
def test_polars_and_arrow_keep_their_names(kind):
    frame = X.assign(kind=np.where(STEPS > 8, "a", None))
    expected = fit(kind, frame, pd.Series(HIGH, name="high"))
    table = pa.Table.from_pandas(frame)
    for own in pl.from_pandas(frame), pl.from_pandas(frame).lazy(), table, table.to_batches()[0]:
        model = fit(kind, own, pl.Series("high", HIGH))
        assert str(model) == str(expected)
        reordered = own.select(["kind", "n", "step", "who"])
        np.testing.assert_array_equal(stated(model, reordered), stated(expected, frame))
        assert model.check(reordered).empty and len(model.reasons(reordered)) == N
        orange = evdrules.from_json(model.to_json())
        np.testing.assert_array_equal(orange(reordered), orange(frame))
    groups = [f"p{each}" for each in X["who"]]
    models = (
        kind(n_permutations=19).fit(frame, y, groups=own)
        for y, own in [(HIGH, groups), (pa.chunked_array([HIGH]), pl.Series(groups))]
    )
    assert len({each.to_json() for each in models}) == 1


@ALL
def test_columns_that_are_set_aside(kind):
    model = fit(kind, X, groups="who", counts="n")
    passed = clone(model).set_params(groups=None, counts=None)
    passed.fit(X[["step"]], HIGH, groups=X.who, counts=X.n)
    assert str(model) == str(passed) != str(fit(kind, X[["step"]]))
    assert list(model.feature_importances_) == [0, 1, 0]
    assert list(model.feature_names_in_) == list(X)
    pd.testing.assert_frame_equal(
        model.assess(X, HIGH), passed.assess(X, HIGH, groups=X.who, counts=X.n)
    )
    expected = stated(passed, X)
    np.testing.assert_array_equal(stated(model, X[["step"]]), expected)
    for bare in X.to_numpy(), X[["step"]].to_numpy():
        with pytest.warns(UserWarning, match="X does not have valid feature names"):
            np.testing.assert_array_equal(stated(model, bare), expected)
    for bare in X.to_numpy(), sp.csr_array(X.to_numpy()):
        by_position = from_json(fit(kind, bare, groups=0, counts=2).to_json())
        np.testing.assert_array_equal(stated(by_position, bare), expected)
        assert list(by_position.feature_importances_) == [0, 1, 0]


def test_a_grid_search_keeps_the_groups():
    rng, patient = np.random.default_rng(0), np.arange(400) // 10
    noise = pd.DataFrame(rng.normal(size=(40, 4))[patient]).assign(patient=patient)
    search = GridSearchCV(RuleClassifier(groups="patient"), {"max_rule_length": [2]}, cv=2)
    assert not search.fit(noise, rng.integers(0, 2, 40)[patient]).best_estimator_.rules


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"groups": "whom"}, "groups must name a column of X; got 'whom'"),
        ({"counts": [1, 2]}, "counts must be the name of a column"),
        ({"groups": "n", "counts": "n"}, "must be different columns"),
    ],
)
def test_a_wrong_column_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        fit(RuleClassifier, X, **arguments)


@ALL
@pytest.mark.parametrize("labels", [[0, 1, 2], [2, 0, 1], [("a", 1), ("a", 2), ("b", 1)]], ids=str)
def test_names_that_are_not_text(kind, labels):
    frame = X.assign(n=X.n.astype(str)).set_axis(pd.Index(labels), axis=1)
    who, step, n = labels
    model = fit(kind, frame, groups=who, monotone={step: "up"}, ordered=[n])
    assert list(model.feature_importances_) == [0, 1, 0]
    for other in frame.iloc[:, ::-1], frame.sort_index(axis=1):
        np.testing.assert_array_equal(stated(model, other), stated(model, frame))
    assert not fit(kind, frame, monotone={step: "down"}).feature_importances_[1]
    assert model.to_sql("t", types={step: "double"}) != model.to_sql("t")


@ALL
def test_an_index_in_another_order_is_told(kind):
    y = pd.Series(HIGH)
    with pytest.warns(UserWarning, match="X and y have the same index labels in another order"):
        model = fit(kind, X, y[::-1])
    with pytest.warns(UserWarning, match="X and y have"):
        model.score(X, y[::-1])
    with pytest.warns(UserWarning, match="X and groups have"):
        model.assess(X, y, groups=X.who[::-1])
    fit(kind, X, y.set_axis(y.index + 1))


@pytest.mark.parametrize(
    "estimator",
    [
        RuleClassifier(target_class=1, costs={1: 3}, monotone={"step": 1}, groups="who"),
        RuleClassifier(given=["IF step > 5 THEN y = 1"], costs="balanced", ordered="auto"),
        TreeClassifier(costs={0: 2.5}, feature_order=["step"], counts="n", random_state=None),
        RuleRegressor(monotone={"step": "up"}, groups="who", max_rules=2),
        TreeRegressor(pruning=None, max_depth=2, counts="n"),
    ],
    ids=repr,
)
def test_a_loaded_estimator_has_its_arguments(estimator):
    model = clone(estimator).set_params(n_permutations=19).fit(X, HIGH)
    loaded = from_json(model.to_json())
    assert loaded.get_params() == clone(loaded).get_params() == model.get_params()
    assert list(loaded.feature_names_in_) == list(X) and loaded.to_json() == model.to_json()


@CLASSIFIERS
def test_monotone_takes_a_bare_number_only_where_others_read_it_alike(kind):
    def rises(low, high, rising):
        model = fit(kind, X[["step"]], np.where(HIGH, high, low), monotone={"step": rising})
        return bool(model.feature_importances_[0])

    assert rises(0, 1, 1) and rises(-1, 1, 1) and rises("a", "b", "up") and rises(1, 2, "2")
    assert not (rises(-1, 1, -1) or rises(0, 1, "0") or rises(0, 1, "down"))
    assert rises("down", "flat", "flat") and not rises("up", "very", "up")
    for low, high, rising, advice in [
        (0, 1, 0, "leave it out. For the class, write '0'"),
        (0, 1, -1, "write 'down'"),
        (1, 2, 1, "write 'up'. For the class, write '1'"),
        ("bad", "good", 1, "write 'up'"),
    ]:
        with pytest.raises(ValueError, match=advice):
            rises(low, high, rising)


def test_a_stored_bare_number_becomes_a_name():
    for kind in RuleClassifier, evdrules.CN2EVDLearner:
        new = kind(monotone={"step": 0})
        assert pickle.loads(pickle.dumps(new)).monotone == {"step": 0}
        old = kind.__new__(kind)
        old.__setstate__(vars(new))
        assert old.monotone == {"step": "0"}


def test_single_precision_is_read_as_it_prints():
    rng = np.random.default_rng(0)
    values = np.append(rng.normal(size=999) * 10.0 ** rng.integers(-12, 12, 999), [0, np.inf, 0.4])
    for narrow in values.astype(np.float32), np.float16([0.4, 0.1, 7.3, 1234]):
        np.testing.assert_array_equal(as_printed(narrow), narrow.astype(str).astype(float))


@ALL
def test_single_precision_gives_the_model_of_its_decimals(kind):
    typed = pd.DataFrame({"dose": STEPS / 10})
    expected, single = fit(kind, typed), typed.to_numpy(np.float32)
    for dtype in "float32", "Float32", "float32[pyarrow]":
        assert str(fit(kind, typed.astype(dtype))) == str(expected)
    for bare in single, sp.csc_array(single):
        assert str(fit(kind, bare)) == str(fit(kind, typed.to_numpy()))
    widened = fit(kind, typed.astype("float32").astype(float))
    # These are other numbers, so the null draws other shuffles, and a weight moves a little.
    assert (widened.coverage(typed) == expected.coverage(typed)).all()
    np.testing.assert_allclose(stated(widened, typed), stated(expected, typed), atol=1e-4)
    assert (given("dose ≤ 0.4", typed.astype("float32")) == (STEPS <= 4)).all()


@ALL
def test_a_duration_is_printed_and_typed_with_its_unit(kind):
    frame = pd.DataFrame({"wait": pd.to_timedelta(STEPS, "D")})
    model = from_json(fit(kind, frame).to_json())
    assert "3 days" in str(model)
    objects = pd.DataFrame({"wait": [timedelta(int(each)) for each in STEPS]}, dtype=object)
    others = frame.astype("timedelta64[s]"), frame.astype(str), pl.from_pandas(frame), objects
    for other in *others, frame.astype("duration[ms][pyarrow]"):
        np.testing.assert_array_equal(stated(model, other), stated(model, frame))
    assert "3 hours" in str(fit(kind, frame / 24))
    assert (given("wait > 72 hours", frame) == HIGH).all()
    assert "durations" in fit(kind, pd.DataFrame({"wait": STEPS})).check(frame).problem[0]


def test_a_kept_rule_follows_a_change_of_unit():
    days = pd.DataFrame({"wait": pd.to_timedelta(STEPS, "D")})
    rules = fit(TreeClassifier, days).rules[1:]
    model = fit(RuleClassifier, days / 2 - timedelta(hours=40), given=rules, search=False)
    assert "wait > 72 hours" in model.to_frame().rule[0]


@REGRESSORS
@pytest.mark.parametrize("resolution", ["s", "ns"])
def test_a_duration_as_the_target(kind, resolution):
    y = pd.Series(pd.to_timedelta(2 + 5 * HIGH, "D"), name="wait").dt.as_unit(resolution)
    model = fit(kind, X, y)
    assert "wait (days)" in str(model) and model.predict(X).dtype == y.dtype
    assert r2_score(y, model.predict(X)) > 0.95 and from_json(model.to_json()).score(X, y) > 0.95
    assert model.interval(X).dtype == y.dtype
    assert model.assess(X, y).equals(model.assess(X, 2 + 5 * HIGH))


@CLASSIFIERS
def test_time_zones_are_named_and_no_clock_moves_silently(kind):
    naive = pd.DataFrame({"at": datetime(2021, 7, 1) + pd.to_timedelta(STEPS, "h")})
    paris = naive.apply(lambda column: column.dt.tz_localize("Europe/Paris"))
    tokyo = paris.apply(lambda column: column.dt.tz_convert("Asia/Tokyo"))
    zoned, plain = from_json(fit(kind, paris).to_json()), fit(kind, naive)
    assert "UTC" in str(zoned) and "UTC" not in str(plain)
    for other in tokyo, tokyo.astype(str), tokyo.astype(object), pl.from_pandas(tokyo):
        assert (zoned.predict(other) == HIGH).all()
    for other in naive, naive.astype(str):
        with pytest.warns(UserWarning, match="'at' has times without a zone.* Europe/Paris"):
            zoned.predict(other)
    with pytest.warns(UserWarning, match="'at' has times in Asia/Tokyo, which are converted"):
        plain.predict(tokyo)
    assert (given("at > 2021-07-01 03:30", paris) == HIGH).all()  # summer time


@CLASSIFIERS
def test_the_last_date_is_a_date(kind):
    ends = [date(9999, 12, 31) if each > 3 else date(2024, 1, 1 + each) for each in STEPS]
    frame = pd.DataFrame({"ends": ends})
    arrow = frame.astype("date32[pyarrow]")
    for own in frame, pl.DataFrame({"ends": ends}), arrow:
        model = fit(kind, own)
        assert (model.predict(frame.astype(str)) == HIGH).all() and "9998-12-31" in str(model)


@ALL
def test_infinity_is_a_large_number(kind):
    for sign in 1, -1:
        ratios = np.where(HIGH, sign * np.inf, np.where(STEPS == 0, np.nan, STEPS))
        model = fit(kind, pd.DataFrame({"ratio": ratios}))
        probe = pd.DataFrame({"ratio": [sign * np.inf, sign * 1e300, 2, np.nan]})
        np.testing.assert_allclose(model.predict(probe), [1, 1, 0, 0], atol=0.1)
        np.testing.assert_array_equal(model.predict(probe.astype(str)), model.predict(probe))
        assert "e+" not in str(model)


def test_an_older_model_reads_single_precision_as_it_did():
    frame = pd.DataFrame({"dose": STEPS / 10})
    model = RuleClassifier(given=["IF dose > 0.3 THEN y = 1"], search=False).fit(frame, HIGH)
    old = from_json(json.dumps(json.loads(model.to_json()) | {"version": 2}))
    for each in old, pickle.loads(pickle.dumps(old)), evdrules.from_json(old.to_json()):
        assert (each.coverage(frame.astype("float32"))[:, 0] == (STEPS >= 3)).all()


@REGRESSORS
@pytest.mark.parametrize("scale", [1e-90, -1e-7, 1e20])
def test_a_regressor_prints_at_any_scale(kind, scale):
    model = fit(kind, X, (STEPS + 5 * HIGH + np.sin(np.arange(N))) * scale)
    assert "step" in str(model) and "step" in model.to_html() and "predict" in dir(model)
