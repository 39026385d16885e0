"""Rules that leave Orange: SQL, Markdown and spreadsheets."""

import csv
import sqlite3
from datetime import UTC, datetime

import markdown
import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from Orange.data import Table, TimeVariable
from Orange.preprocess import Discretize

from orangecontrib.evdrules import CN2EVDLearner, ImpurityTreeLearner
from orangecontrib.evdrules.learners.tables import as_text
from tests.awkward import BARREN, LEARNABLE
from tests.tables import make_table, mixed_table, mixed_tables

LEARNERS = {
    "rules": CN2EVDLearner(n_permutations=19, alpha=None),
    "first rule": CN2EVDLearner.paper(quality="relative-frequency", max_rule_length=3),
    "tree": ImpurityTreeLearner(),
    "multiway tree": ImpurityTreeLearner.id3(),
}


def check_in_sqlite(model, data, time=None, name="patients", **options):
    """Store `data`, with `time` turning seconds into cells, and compare the query's answers."""

    def cell(variable, value):
        if np.isnan(value):
            return None
        if variable.is_discrete:
            return variable.values[int(value)]
        return time(value) if variable.is_time and time else value

    def quoted(text):
        return '"' + text.replace('"', '""') + '"'

    variables = data.domain.attributes
    names = ["key", *(each.name for each in variables)]
    rows = [(i, *map(cell, variables, row)) for i, row in enumerate(data.X.tolist())]
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE {quoted(name)} ({', '.join(map(quoted, names))})")
    database.executemany(f"INSERT INTO {quoted(name)} VALUES ({','.join('?' * len(names))})", rows)
    cursor = database.execute(model.to_sql(name, **options))
    answers, classes = cursor.fetchall(), model.domain.class_var.values
    added = ["prediction", *(f"P({value})" for value in classes)]
    assert [column[0] for column in cursor.description] == names + added
    assert [row[: len(names)] for row in answers] == rows
    assert [row[len(names)] for row in answers] == [classes[int(k)] for k in model(data)]
    probabilities = [row[len(names) + 1 :] for row in answers]
    np.testing.assert_allclose(probabilities, model(data, model.Probs), atol=1e-12)


@given(mixed_tables(), st.sampled_from(list(LEARNERS)))
def test_sql_agrees_with_gaps_unseen_values_and_thresholds(data, learner):
    model, rng = LEARNERS[learner](data), np.random.default_rng(0)
    bounds = [c for rule in model.rules for c in rule.conditions if c.categories is None]
    columns = {}
    for column, variable in enumerate(data.domain.attributes):
        if variable.is_discrete:
            pool = [*variable.values, "never seen", None]
        else:
            own = [at for c in bounds if c.column == column for at in (c.low, c.high)]
            pool = [*filter(np.isfinite, own), *data.X[:5, column], None]
        columns[variable.name] = [pool[at] for at in rng.integers(0, len(pool), 200)]
    check_in_sqlite(model, make_table(columns, "0" * 200, None, data.domain.class_var.values))
    check_in_sqlite(model, data)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    "case",
    ["markup in names", "class value without rows", "adjacent floats", "one class", "no features"],
)
def test_sql_on_awkward_tables(case, learner):
    data = (LEARNABLE | BARREN)[case]()
    check_in_sqlite(LEARNERS[learner](data), data, name='it\'s "ours"; --')


@pytest.mark.parametrize("learner", ["rules", "tree"])
@pytest.mark.parametrize(
    ("has_date", "has_time", "step", "form"),
    [
        (1, 0, 86400, "%Y-%m-%d"),
        (1, 0, 86400, "%Y-%m-%d %H:%M:%S"),
        (1, 1, 3600, "%Y-%m-%d %H:%M:%S"),
        (1, 1, 0.25, "%Y-%m-%d %H:%M:%S.%f"),
        (0, 1, 60, "%H:%M:%S"),
    ],
)
def test_sql_compares_times(learner, has_date, has_time, step, form):
    variable = TimeVariable("when", have_date=has_date, have_time=has_time)
    seconds = 86400 * 18000 * has_date + step * np.arange(90)
    data = make_table({variable: seconds}, "a" * 31 + "b" * 30 + "a" * 29)
    model = LEARNERS[learner](data)
    assert (model(data) == data.Y).all()
    check_in_sqlite(model, data, lambda at: datetime.fromtimestamp(at, UTC).strftime(form))
    check_in_sqlite(model, data, times="epoch")


def test_sql_of_a_thousand_rules_stays_within_the_databases_limits():
    data = make_table({"c": [f"v{i}" for i in range(1100)]}, np.arange(1100) % 2)
    check_in_sqlite(ImpurityTreeLearner.id3()(data), data)
    small = mixed_table(0)
    model = LEARNERS["rules"](small)
    rules = [type(r)(**vars(r) | {"weight": 0.01}) for r in model.rules[:1]] * 1100
    model.rule_set = model.rule_set.of(
        rules, model.rule_set.class_counts, model.rule_set.intercepts
    )
    check_in_sqlite(model, small)


def test_sql_is_not_silent_about_derived_features():
    iris = Table("iris")
    with pytest.raises(ValueError, match="A preprocessor changed 'petal"):
        ImpurityTreeLearner(preprocessors=[Discretize()], max_depth=1)(iris).to_sql("t")
    with pytest.warns(UserWarning, match="as Orange derived them: petal"):
        ImpurityTreeLearner(max_depth=1)(Discretize()(iris)).to_sql("t")
    assert ImpurityTreeLearner()(iris).to_sql("t", schema="s").endswith('FROM "s"."t" t')
    with pytest.raises(ValueError, match="table must be"):
        ImpurityTreeLearner()(iris).to_sql("")


def test_markdown_keeps_names_as_text():
    name = "a<b> *c* |d| [e](f) `g` \\"
    model = LEARNERS["tree"](make_table({name: range(40)}, ["<i>"] * 20 + ["_x_"] * 20))
    page = markdown.markdown(model.to_markdown(), extensions=["tables"])
    assert "<td>a&lt;b&gt; *c* |d| [e](f) `g` \\ &gt; 19</td>" in page
    assert "<td>&lt;i&gt;</td>" in page and "<td>_x_</td>" in page and ">20 of 20<" in page


def test_no_saved_cell_is_a_formula(tmp_path):
    model = LEARNERS["tree"](make_table({"=1+1": range(40)}, ["=A1"] * 20 + ["@x"] * 20))
    for extension in "xlsx", "csv":
        model.to_table().save(str(tmp_path / f"rules.{extension}"))
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "rules.xlsx").active for cell in row]
    assert "f" not in {cell.data_type for cell in cells}
    assert "'=1+1 > 19" in {cell.value for cell in cells}
    with open(tmp_path / "rules.csv", encoding="utf-8") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith(("=", "@"))]
    assert list(model.to_frame()["class"]) == ["=A1", "@x"]
    assert [as_text(each) for each in ("+", "-1", "-1+2", "a=b")] == ["+", "-1", "'-1+2", "a=b"]


def test_the_table_holds_the_frame():
    model = LEARNERS["rules"](Table("heart_disease"))
    frame, table = model.to_frame(), model.to_table()
    assert list(table.get_column("rule")) == list(frame["rule"])
    assert [row["class"].value for row in table] == list(frame["class"])
    np.testing.assert_array_equal(table.get_column("corrected"), frame["corrected"])
    assert len(LEARNERS["rules"](BARREN["one class"]()).to_table()) == 0
