"""Tables on which a null for plain rows would miss a real effect, or believe noise."""

import numpy as np
import pandas as pd
import pytest
from Orange.data import StringVariable, Table, table_from_frame
from sklearn.utils.class_weight import compute_sample_weight

from benchmarks.calibration import names
from benchmarks.synthetic import visits
from orangecontrib.evdrules import CN2EVDLearner, ImpurityTreeLearner, ImpurityTreeRegressionLearner
from orangecontrib.evdrules.core.notices import noting
from orangecontrib.evdrules.estimators import (
    RuleClassifier,
    RuleRegressor,
    TreeClassifier,
    TreeRegressor,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ESTIMATORS = {"rules": (RuleClassifier, RuleRegressor), "tree": (TreeClassifier, TreeRegressor)}
SHORT = {"rules": {"max_rule_length": 2}}
BOTH = pytest.mark.parametrize("learner", ESTIMATORS)


def fit(learner, X, y, more=None, **options):
    """The model, and its warnings as one text."""
    estimator = ESTIMATORS[learner][np.asarray(y).dtype.kind == "f"](
        n_permutations=20, **SHORT.get(learner, {}), **options
    )
    model, notices = noting(lambda: estimator.fit(X, y, **more or {}))
    return model, " ".join(notices)


def noise(rng, n_rows):
    return pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["x0", "x1", "x2"])


def patients(rng):
    patient = np.repeat(np.arange(50), 8)
    X = 0.2 * noise(rng, 400) + noise(rng, 50).to_numpy()[patient]
    return X.assign(patient=[f"P{n}" for n in patient]), rng.integers(0, 2, 50)[patient], {}


def copies(rng):
    rows = np.r_[:300, rng.integers(0, 30, 240)]
    return noise(rng, 300).iloc[rows], rows < 30, {}


def means(rng):
    X = pd.DataFrame(np.indices((4, 4, 3)).reshape(3, -1).T, columns=["x0", "x1", "x2"])
    cases = rng.integers(5, 30, len(X))
    return X, rng.normal(5, 1 / np.sqrt(cases)), {"counts": cases}


def walks(rng):
    days = pd.date_range("2023-01-01", periods=400)
    return noise(rng, 400).cumsum().assign(day=days), rng.normal(size=400).cumsum(), {}


def sales(rng):
    """Three rows a day, whose dates are text."""
    X, y, _ = walks(rng)
    rows = np.repeat(np.arange(150), 3)
    return (
        X.iloc[rows].astype({"day": str}).assign(x2=rng.normal(size=450)),
        y[rows] + rng.normal(size=450),
        {},
    )


@BOTH
@pytest.mark.parametrize(
    "table, switch, cause",
    [
        (patients, "groups", "'patient' looks like the id"),
        (copies, "groups", "exact duplicates"),
        (means, "groups", "looks like a mean"),
        (walks, "series", "close in 'day'"),
        (sales, "series", "close in 'day'"),
    ],
)
def test_dependence_that_the_table_shows_demotes_and_removes_nothing(learner, table, switch, cause):
    believed, told = [], ""
    for X, y, more in map(table, map(np.random.default_rng, range(2))):
        model, notices = fit(learner, X, y, more)
        believed.append(names(model, "x"))
        told += notices
    assert not any(believed) and cause in told and f"{switch}=False" in told

    trusting, notices = fit(learner, X, y, more, **{switch: False})
    assert names(trusting, "") and cause not in notices
    assert set(model.to_frame()["rule"]) == set(trusting.to_frame()["rule"])
    order = np.random.default_rng(0).permutation(len(X))
    mixed = fit(learner, X.iloc[order], y[order], {k: v[order] for k, v in more.items()})[0]
    assert mixed.to_json() == model.to_json()


@BOTH
def test_real_effects_stay_sound_beside_dates_codes_and_frequencies(learner):
    rng = np.random.default_rng(0)
    days = rng.integers(0, 700, 1500)
    X = noise(rng, 1500).assign(joined=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"))
    X["code"] = rng.integers(0, 40, 1500).astype(str)
    y = rng.normal(size=1500) + (X["x0"] > 0) + (days > 300)
    model, notices = fit(learner, X, y)
    assert names(model, "x0") and names(model, "joined") and not notices

    cases = pd.DataFrame({"x": days % 2, "y": rng.poisson(2 + days % 2) * 1.0})
    cells = cases.value_counts().reset_index()
    model, notices = fit(learner, cells[["x"]], cells["y"], {"counts": cells["count"]})
    assert names(model, "x") and not notices

    X, y, _ = walks(rng)
    X["promotion"] = rng.random(400) < 0.3
    assert names(fit(learner, X, y / 4 + 6 * X["promotion"])[0], "promotion")


def test_series_names_any_column_and_leaves_it_a_feature():
    X, y, _ = walks(np.random.default_rng(0))
    X = X.drop(columns="day").assign(week=np.arange(400))
    model, notices = fit("tree", X, y, series="week")
    assert not names(model, "") and "'week'" in notices and model.n_features_in_ == 4
    assert names(fit("tree", X, y)[0], "")
    assert not names(fit("tree", X.set_axis(pd.date_range("2020", periods=400)), y)[0], "")
    table = table_from_frame(X.assign(y=y))
    columns = table.domain.attributes
    table = table.transform(type(table.domain)(columns[:3], columns[4], columns[3:4]))
    assert not ImpurityTreeRegressionLearner(series="week")(table).to_frame()["sound"].any()
    with pytest.raises(ValueError, match=r"series must name a column.*'month'"):
        fit("tree", X, y, series="month")


@pytest.mark.parametrize("kind", [CN2EVDLearner, ImpurityTreeLearner])
def test_an_id_among_the_metas_counts_too(kind):
    data = visits(1)
    domain = type(data.domain)(data.domain[:3], data.domain.class_var, [StringVariable("id")])
    data = Table.from_numpy(domain, data.X[:, :3], data.Y, data.X[:, 3:].astype(str))
    sound = [kind(groups=g, n_permutations=20)(data).to_frame()["sound"] for g in (None, False)]
    assert not sound[0].any() and sound[1].any()


@BOTH
def test_copies_of_a_rare_class_are_no_evidence_once_named_as_groups(learner):
    tables = map(copies, map(np.random.default_rng, range(4)))
    assert not any(names(fit(learner, X, y, {"groups": X.index})[0], "x") for X, y, _ in tables)


@BOTH
def test_an_effect_on_how_long_a_group_lasts_is_found(learner):
    rng = np.random.default_rng(0)
    trial = rng.integers(0, 2, 600)
    months = rng.geometric(np.where(trial, 0.2, 0.04))
    member = np.repeat(np.arange(600), months.clip(max=12))
    quits = pd.Series(member).groupby(member).cumcount() + 1 == months[member]
    X = noise(rng, 600).assign(trial=trial).iloc[member].reset_index(drop=True)
    model = fit(learner, X, quits, {"groups": member})[0]
    assert names(model, "trial") and not names(model, "x")


@BOTH
def test_an_effect_within_a_few_large_groups_is_found(learner):
    rng, site = np.random.default_rng(0), np.arange(1200) % 6
    X = noise(rng, 1200)
    y = 0.7 * (X["x0"] > 0) + rng.normal(size=6)[site] + rng.normal(size=1200)
    assert names(fit(learner, X, y, {"groups": site})[0], "x0")


@BOTH
def test_amounts_that_are_mostly_zero_or_heavy_tailed(learner):
    rng = np.random.default_rng(0)
    X = noise(rng, 6000)
    claims = (rng.random(6000) < 0.05) * np.where(X["x0"] > 0, 6, 1) * rng.lognormal(0, 0.3, 6000)
    for y in claims, np.exp(X["x0"] + 2 * rng.normal(size=6000)):
        model = fit(learner, X, y)[0]
        assert model.predict(X).sum() == pytest.approx(y.sum(), rel=0.01)
        assert model.predict(3 * X).min() >= 0
        assert y is not claims or model.to_frame().query("sound")["rule"].str.contains("x0").any()


@BOTH
def test_weights_that_balance_a_class_add_no_evidence(learner):
    rng = np.random.default_rng(0)
    X = noise(rng, 3000)
    y = rng.random(3000) < np.where(X["x0"] > 2.2, 0.7, 0.01)
    model = fit(learner, X, y, {"sample_weight": compute_sample_weight("balanced", y)})[0]
    assert names(model, "x0") and len(model.rules) <= len(fit(learner, X, y)[0].rules) + 1
    frame, shares = model.to_frame().dropna(subset="corrected"), model.predict_proba(X)[:, 1]
    assert frame["corrected"].between(frame["corrected_low"], frame["corrected_high"]).all()
    assert (shares[y].mean() + shares[~y].mean()) / 2 == pytest.approx(0.5, abs=0.05)
