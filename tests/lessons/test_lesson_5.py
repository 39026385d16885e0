import numpy as np

from tests.workflows import run_workflow


def test_the_rings_part_after_phi_and_by_kappa_alike():
    with run_workflow("lesson-5-the-kernel-trick.ows") as lesson:
        assert not lesson.errors()
        titles = "A line", "Squared kernel", "A line after φ", "Gaussian", "No kernel"
        models = line, squared, after_phi, _, _ = [lesson.output(t, "Model") for t in titles]
        mapped = lesson.output("Squared kernel", "Mapped Data")
        assert len(lesson.widget("Mapped rows").input.table) == 120
        assert "eigenvalue" in str(lesson.widget("No kernel").Warning.notices)

    right = [np.mean(model(model.instances) == model.instances.Y) for model in models]
    assert right[0] < 0.75 and right[1:4] == [1, 1, 1] and right[4] < 0.75
    x1, x2 = line.instances.X.T
    np.testing.assert_allclose(mapped.X, np.column_stack([x1**2, 2**0.5 * x1 * x2, x2**2]))
    np.testing.assert_array_equal(squared.support_ids, after_phi.support_ids)
    np.testing.assert_allclose(
        squared.decision_function(line.instances), after_phi.decision_function(mapped), atol=1e-4
    )
