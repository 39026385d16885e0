"""Every widget on awkward tables: a result or a message, never an exception."""

import sys
from functools import cache, partial
from unittest.mock import patch

import numpy as np
from Orange.data import ContinuousVariable

from orangecontrib.evdrules import CN2EVDLearner, ImpurityTreeLearner
from orangecontrib.evdrules.experiments import bootstrap
from orangecontrib.evdrules.widgets.owcn2evd import OWCN2EVD
from orangecontrib.evdrules.widgets.owdecisionregions import OWDecisionRegions
from orangecontrib.evdrules.widgets.oweffects import OWEffects
from orangecontrib.evdrules.widgets.owevdcalibration import OWEVDCalibration
from orangecontrib.evdrules.widgets.owimpuritytree import OWImpurityTree
from orangecontrib.evdrules.widgets.owkernelsvm import OWKernelSVM
from orangecontrib.evdrules.widgets.owoptimismlab import OWOptimismLab
from orangecontrib.evdrules.widgets.owruleeditor import OWRuleEditor
from orangecontrib.evdrules.widgets.owruleinspector import OWRuleInspector
from orangecontrib.evdrules.widgets.owsplitexplorer import OWSplitExplorer
from orangecontrib.evdrules.widgets.owtune import OWTune
from tests.awkward import BARREN, LARGE, LEARNABLE, REFUSED
from tests.widgets.base import BackgroundTest

SMALL = {name: make for name, make in LEARNABLE.items() if name not in LARGE}
TABLES = SMALL | BARREN | {name: make for name, (make, _) in REFUSED.items()}


@cache
def rules_for(name):
    return {"model": CN2EVDLearner(n_permutations=19)(TABLES[name]())}


def tree_for(name):
    return {"model": ImpurityTreeLearner(n_permutations=19)(TABLES[name]())}


class TestAnyTable(BackgroundTest):
    def check(self, widget_class, output, settings=None, inputs=lambda name: {}, refuses=()):
        self.widget = self.create_widget(widget_class, stored_settings=settings)
        for name, make in TABLES.items():
            with self.subTest(name), patch.object(sys, "excepthook") as uncaught:
                self.send(data=make(), **inputs("weights" if name in REFUSED else name))
                self.widget.grab()
                uncaught.assert_not_called()
                if name in SMALL and name not in refuses:
                    assert self.output(output) is not None and not self.widget.Error.active
                elif name != "no rows":
                    said = self.widget.Error.active or "No rules" in self.report()
                    assert self.output(output) is not None or said
                if name == "markup in names":
                    assert "a<b>" not in self.report() and "<i>it" not in self.report()

    def test_cn2_evd(self):
        self.check(OWCN2EVD, "model", {"n_permutations": 19})

    def test_impurity_tree(self):
        self.check(OWImpurityTree, "model")

    def test_kernel_svm(self):
        self.check(OWKernelSVM, "model", refuses=["huge numbers"])

    def test_rule_inspector(self):
        self.check(OWRuleInspector, "rules", inputs=tree_for)

    def test_effects(self):
        self.check(OWEffects, "contributions", inputs=rules_for)

    def test_rule_editor(self):
        self.check(OWRuleEditor, "model", inputs=rules_for)

    def test_evd_calibration(self):
        self.check(OWEVDCalibration, "null", inputs=rules_for)

    def test_split_explorer(self):
        self.check(OWSplitExplorer, "node_data")

    def test_decision_regions(self):
        self.widget = self.create_widget(OWDecisionRegions)
        self.send_signal(self.widget.Inputs.learner, ImpurityTreeLearner(pruning=None), 0)
        for name, make in (SMALL | BARREN).items():
            with self.subTest(name), patch.object(sys, "excepthook") as uncaught:
                data = make()
                self.send(data=data.add_column(ContinuousVariable("place"), np.arange(len(data))))
                self.widget.grab()
                uncaught.assert_not_called()
                is_refused = name in ("all-missing column", "huge numbers", "no features")
                assert (self.output("model") is None) == is_refused
                assert self.widget.Error.failed.is_shown() == is_refused
                assert "a<b>" not in self.report() and "<i>it" not in self.report()

    def test_optimism_lab(self):
        quick = partial(bootstrap.table_2_learners, n_permutations=19, max_rule_length=2)
        with patch.object(bootstrap, "table_2_learners", quick):
            self.check(OWOptimismLab, "sample", {"n_sets": 1, "n_samples": 1, "m_values": ""})

    def test_tune(self):
        settings = {"name1": "max_depth", "values1": "1", "n_folds": 2}
        self.check(
            OWTune, "model", settings, lambda _: {"learner": ImpurityTreeLearner(pruning=None)}
        )
