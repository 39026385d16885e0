import numpy as np
from Orange.data import Table
from Orange.widgets.tests.utils import simulate

from orangecontrib.evdrules import LinearKernel, PolynomialKernel
from orangecontrib.evdrules.widgets.owkernelsvm import OWKernelSVM
from tests.widgets.base import BackgroundTest


class TestOWKernelSVM(BackgroundTest):
    def setUp(self):
        self.widget = self.create_widget(OWKernelSVM)
        self.iris = Table("iris")[50:]

    def test_a_kernel_is_built_from_parts_and_saved(self):
        self.send(data=self.iris)
        assert (
            self.output("mapped_data") is None and "infinitely" in self.widget.result_label.text()
        )
        simulate.combobox_activate_item(self.widget.kind_combos[0], "Polynomial")
        simulate.combobox_activate_item(self.widget.join_combo, "Plus a second kernel")
        self.widget.controls.a2.setValue(3)
        kernel = PolynomialKernel() + 3 * LinearKernel()
        assert self.widget.formula.text() == "κ(x, x′) = (x·x′ + 1)² + 3 (x·x′)"
        model, mapped = self.output("model"), self.output("mapped_data").X
        assert model.kernel == kernel == self.reopened().kernel()
        np.testing.assert_allclose(mapped @ mapped.T, kernel.gram(model.points(self.iris)))
        support = self.output("support_vectors")
        np.testing.assert_allclose(model.points(support), model.support_vectors)
        assert "x·x′ + 1" in self.report()
        self.send(data=None)
        assert self.output("support_vectors") is None and self.output("mapped_data") is None

    def test_the_boundary_is_drawn_over_the_chosen_features(self):
        self.send(data=self.iris)
        model = self.output("model")
        simulate.combobox_activate_item(self.widget.axis_combos[1], "petal width")
        assert self.output("model") is model and "petal width" in self.texts()
        view = self.widget.fitted.boundary
        columns = np.searchsorted(view.xs, view.points.X[:, 0])
        rows = np.searchsorted(view.ys, view.points.X[:, 1])
        assert np.mean(view.margins[rows, columns].argmax(axis=1) == view.points.Y) > 0.9
        self.send(data=Table("zoo"))
        assert "two different numeric features" in self.texts() and "Gram" in self.texts()

    def test_the_function_that_is_no_kernel_breaks(self):
        self.send(data=self.iris)
        simulate.combobox_activate_item(self.widget.kind_combos[0], "Distance (no kernel)")
        assert np.mean(self.output("model")(self.iris) == self.iris.Y) < 0.6
        assert "Not a kernel" in str(self.widget.Warning.notices) and "Not a kernel" in self.texts()
