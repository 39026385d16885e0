"""Costs in the learners' widgets, and in Orange's widgets after them."""

import numpy as np
from Orange.data import Table
from Orange.widgets.evaluate.owconfusionmatrix import OWConfusionMatrix, confusion_matrix
from Orange.widgets.evaluate.owtestandscore import OWTestAndScore
from Orange.widgets.tests.utils import simulate

from orangecontrib.evdrules.widgets.owcn2evd import OWCN2EVD
from orangecontrib.evdrules.widgets.owimpuritytree import OWImpurityTree
from orangecontrib.evdrules.widgets.owkernelsvm import OWKernelSVM
from tests.widgets.base import BackgroundTest


class TestCosts(BackgroundTest):
    def scored(self, learner, data):
        """The results of Test and Score, and the false negatives that Confusion Matrix shows."""
        scorer = self.create_widget(OWTestAndScore)
        scorer.resampling = OWTestAndScore.TestOnTrain
        output = scorer.Outputs.evaluations_results
        self.send_signal(scorer.Inputs.learner, learner, 0, widget=scorer)
        self.send_signal(scorer.Inputs.train_data, data, widget=scorer)
        self.process_events(lambda: self.get_output(output, scorer) is not None, timeout=15_000)
        results = self.get_output(output, scorer)
        matrix = self.create_widget(OWConfusionMatrix)
        self.send_signal(matrix.Inputs.evaluation_results, results, widget=matrix)
        missed = int(matrix.tablemodel.item(3, 2).text())
        assert missed == confusion_matrix(results, 0)[1, 0]
        return results, missed

    def test_test_and_score_and_the_confusion_matrix_follow(self):
        data = Table("heart_disease")[::2]
        for kind in OWCN2EVD, OWImpurityTree, OWKernelSVM:
            self.widget = self.create_widget(kind)
            box = self.widget.costs_box
            self.widget.apply()
            plain, missed = self.scored(self.output("learner"), data)
            simulate.combobox_activate_item(box.kind, "One class costs more")
            self.type_into(box.classes.lineEdit(), "1")  # there is no data to choose from
            box.cost.setValue(8)
            assert self.output("learner").costs == {"1": 8}
            costly, fewer = self.scored(self.output("learner"), data)
            np.testing.assert_array_equal(costly.probabilities, plain.probabilities)
            assert fewer == np.sum((data.Y == 1) & (plain.probabilities[0, :, 1] < 1 / 9)) < missed
            assert ("A miss of", "1") in self.widget.get_learner_parameters()
            assert "8.00 × as much" in self.report()
            assert self.reopened().create_learner().costs == {"1": 8}

    def test_a_class_is_chosen_from_the_data_and_outlives_other_data(self):
        self.widget = self.create_widget(OWImpurityTree, {"cost_kind": "class"})
        self.send(data=Table("iris"))
        box = self.widget.costs_box
        simulate.combobox_activate_item(box.classes, "Iris-virginica")
        assert "Iris-virginica (5)" in str(self.output("model"))
        self.send(data=Table("titanic"))
        assert "costs must name values of 'survived'" in str(self.widget.Error.fitting_failed)
        assert box.classes.currentText() == "Iris-virginica"
        simulate.combobox_activate_item(box.kind, "Balanced by rarity")
        assert "no (1), yes (2.096)" in str(self.output("model"))
