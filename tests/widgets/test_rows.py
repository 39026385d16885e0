"""Groups, counts and SQL tables on the canvas, and the gains that a call list has."""

from unittest.mock import patch

import numpy as np
import pytest
from Orange.classification import KNNLearner
from Orange.data import ContinuousVariable, Table
from Orange.evaluation import AUC, CrossValidationFeature

from orangecontrib.evdrules import ImpurityTreeLearner, evaluation_data
from orangecontrib.evdrules.widgets.owcn2evd import OWCN2EVD
from orangecontrib.evdrules.widgets.owimpuritytree import OWImpurityTree
from orangecontrib.evdrules.widgets.owkernelsvm import OWKernelSVM
from orangecontrib.evdrules.widgets.owtune import OWTune
from tests.tables import make_table
from tests.widgets.base import BackgroundTest
from tests.workflows import our_widgets


def counted_titanic(times=1):
    data = Table("titanic")
    _, first, counts = np.unique(np.c_[data.X, data.Y], True, return_counts=True, axis=0)
    return data[first].add_column(ContinuousVariable("n"), counts * float(times))


def auc(cases, learner):
    return AUC(CrossValidationFeature(feature=cases.domain["fold"])(cases, [learner]))[0]


def test_counted_rows_score_as_their_cases_do():
    cases = evaluation_data(counted_titanic(), counts="n")
    assert len(set(cases.ids)) == 2201 and set(cases.get_column("n")) == {1}
    assert 0.72 < auc(cases, ImpurityTreeLearner(counts="n", pruning=None)) < 0.8
    sample = evaluation_data(counted_titanic(10**5), counts="n", max_cases=5000)
    assert len(sample) == 5000 and sample.Y.mean() == pytest.approx(cases.Y.mean(), abs=0.02)


def test_no_group_is_in_two_folds():
    rng = np.random.default_rng(0)
    patients = np.arange(200).repeat(5)
    columns = {"x": rng.random(200)[patients], "patient": patients}
    data = make_table(columns, rng.integers(2, size=200)[patients])
    cases = evaluation_data(data, groups="patient")
    assert len(set(zip(cases.get_column("patient"), cases.get_column("fold"), strict=True))) == 200
    assert auc(cases, KNNLearner(3)) < 0.62
    with pytest.raises(ValueError, match="two groups"):
        evaluation_data(data[:5], groups="patient")


def test_the_gains_are_those_of_the_call_list():
    data = Table("heart_disease")
    model = ImpurityTreeLearner(pruning=None, max_depth=3)(data[::2])
    gains, calls = model.gains(data[1::2], "1"), model.call_list(data[1::2], "1")
    called = np.rint(gains["share"] * len(calls)).astype(int)
    assert len(gains) > 3
    np.testing.assert_allclose(gains["captured"], calls.Y.cumsum()[called - 1] / calls.Y.sum())


class LargeSqlTable(Table):
    def approx_len(self):
        return 10**9


class TestWidgets(BackgroundTest):
    def test_each_learner_offers_evaluation_data_when_it_is_needed(self):
        for kind in OWCN2EVD, OWImpurityTree, OWKernelSVM, OWTune:
            for counts in "", "n":
                self.widget = self.create_widget(kind, stored_settings={"counts": counts})
                with patch.object(self.widget, "compute"):
                    self.send(data=counted_titanic())
                assert self.widget.Information.evaluation.is_shown() == bool(counts)
                assert len(self.output("evaluation_data") or ()) == 2201 * bool(counts)

    @patch("Orange.widgets.utils.sql.SqlTable", LargeSqlTable)
    def test_every_table_input_asks_to_download_a_large_sql_table(self):
        large = LargeSqlTable.from_numpy(None, np.eye(2))
        for kind in our_widgets():
            self.widget = self.create_widget(kind)
            inputs = [each for each in kind.get_signals("inputs") if each.type is Table]
            for signal in inputs:
                with self.subTest(f"{kind.name}: {signal.name}"):
                    for each in signal, *(other for other in inputs if other is not signal):
                        getattr(self.widget, each.handler)(large if each is signal else None)
                    self.widget.handleNewSignals()
                    assert self.widget.Error.download_sql_data.is_shown()
                    getattr(self.widget, signal.handler)(None)
                    assert not self.widget.Error.download_sql_data.is_shown()
