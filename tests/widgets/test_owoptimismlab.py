import numpy as np
from Orange.data import Table

from orangecontrib.evdrules.experiments import artificial_data, artificial_experiment
from orangecontrib.evdrules.widgets.owoptimismlab import OWOptimismLab
from tests.widgets.base import BackgroundTest


class TestOWOptimismLab(BackgroundTest):
    def setUp(self):
        settings = {"n_sets": 3, "m_values": "2", "n_samples": 1}
        self.widget = self.create_widget(OWOptimismLab, stored_settings=settings)

    def test_it_runs_at_once_and_points_appear_as_they_come(self):
        self.widget.controls.signal.setValue(0)
        counts = []
        self.widget.task.partial_result_ready.connect(
            lambda _: counts.append(len(self.widget.board.dots["EVD"].data))
        )
        expected = artificial_experiment(3, signal=0, m_values=[2])
        results = self.output("results")
        np.testing.assert_array_equal(results.get_column("estimated"), expected["estimated"])
        assert set(results.get_column("true")) == {0.5} and counts == [1, 2, 3]
        assert self.widget.table.item(2, 0).text() == "0.250"
        np.testing.assert_array_equal(
            self.output("sample").Y, artificial_data((0, 0), signal=0)[0].Y
        )
        assert "Spearman" in self.report()

    def test_with_data_it_follows_table_2(self):
        self.send(data=Table("iris"))
        scores = self.output("scores")
        assert len(scores) == 4 and scores.get_column("auc").min() > 0.9
        assert len(self.output("sample")) == 75
        self.send(data=Table("housing"))
        assert "regression" in str(self.widget.Error.failed) and self.output("results") is None

    def test_a_bad_m_is_named(self):
        self.type_into(self.widget.m_edit, "2, ten")
        assert "m must be" in str(self.widget.Error.failed)
        self.type_into(self.widget.m_edit, "5 50")
        assert len(self.output("scores")) == 4 and not self.widget.Error.active
