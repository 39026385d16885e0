import numpy as np
from Orange.classification import NaiveBayesLearner
from Orange.data import Table
from Orange.modelling import KNNLearner
from Orange.widgets.evaluate.owparameterfitter import OWParameterFitter
from Orange.widgets.tests.utils import simulate

from orangecontrib.evdrules import CN2EVDLearner, ImpurityTreeLearner, KernelSVMLearner
from orangecontrib.evdrules.widgets.owtune import OWTune
from tests.widgets.base import BackgroundTest


class TestOWTune(BackgroundTest):
    def setUp(self):
        self.widget = self.create_widget(OWTune, stored_settings={"n_folds": 3})
        self.iris = Table("iris")

    def test_two_parameters_are_tuned_and_saved(self):
        self.send(learner=ImpurityTreeLearner())
        assert self.output("learner").grid == {"max_depth": list(range(1, 9))}
        assert self.output("model") is None and "Connect Data" in self.texts()
        self.type_into(self.widget.value_edits[0], "1..2")
        simulate.combobox_activate_item(self.widget.name_combos[1], "binarize")
        self.send(data=self.iris)
        assert self.output("model").best_params == {"max_depth": 2, "binarize": False}
        assert list(self.output("scores").get_column("chosen")) == [0, 0, 1, 0]
        assert "held out" in self.texts() and "max_depth = 2" in self.report()
        self.widget = self.reopened()
        self.send(learner=ImpurityTreeLearner())
        assert self.output("learner").grid == {"max_depth": [1, 2], "binarize": [False, True]}

    def test_another_learner_brings_its_own_parameters(self):
        self.send(learner=ImpurityTreeLearner())
        simulate.combobox_activate_item(self.widget.method_combo, "One validation split")
        self.send(learner=KNNLearner(), data=self.iris)
        assert list(self.output("model").best_params) == ["n_neighbors"]
        assert (self.output("model").folds == 0).sum() == 45
        self.send(learner=NaiveBayesLearner())
        assert "no parameters" in str(self.widget.Error.failed) and self.output("learner") is None

    def test_a_numeric_target_has_its_own_scores(self):
        self.send(learner=KNNLearner(), data=Table("housing"))
        assert self.output("model").scoring == "r2" and self.widget.scoring_combo.isHidden()
        simulate.combobox_activate_item(self.widget.number_scoring_combo, "MAE")
        self.type_into(self.widget.value_edits[0], "1 3 5")
        self.send(data=Table("housing"))
        assert "validation MAE" in self.report() and len(self.output("scores")) == 3
        self.send(data=self.iris)
        assert self.output("model").scoring == "auc"

    def test_bad_values_are_named(self):
        self.send(learner=ImpurityTreeLearner())
        self.type_into(self.widget.value_edits[0], "deep")
        assert "max_depth must be" in str(self.widget.Error.failed)

    def test_our_learners_work_in_oranges_parameter_fitter(self):
        for learner in (
            CN2EVDLearner(n_permutations=19),
            ImpurityTreeLearner(pruning=None),
            KernelSVMLearner(),
        ):
            fitter = self.create_widget(OWParameterFitter)
            self.send(fitter, learner=learner)
            for index in range(len(learner.fitted_parameters)):
                simulate.combobox_activate_index(fitter.controls.parameter_index, index)
            fitter.type, fitter.manual_steps = fitter.MANUAL, "2, 3"
            self.send(fitter, data=self.iris[::3])
            assert not fitter.Error.active and len(fitter.graph.getPlotItem().items) >= 2

    def test_a_gap_in_one_fold_alone_is_no_cause_for_a_warning(self):
        data = self.iris.copy()
        with data.unlocked():
            data.X[60, 2:] = np.nan
        self.send(data=data, learner=ImpurityTreeLearner(pruning=None))
        assert self.output("model") and not self.widget.Warning.active
