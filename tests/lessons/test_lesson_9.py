import numpy as np
from Orange.widgets.tests.utils import simulate

from tests.lessons.lesson import run_lesson


def test_a_product_parts_the_quadrants_and_a_sum_the_island():
    with run_lesson(9) as lesson:

        def read(title, wrong):
            lesson.sees(title, wrong)
            fitted = lesson.widget(title).fitted
            width = "none" if isinstance(fitted.mapped, str) else fitted.mapped.X.shape[1]
            lesson.answers(f"| {fitted.model.kernel} | {fitted.mistakes.total:.0f} | {width} |")

        read("Product", "25 of 100 wrong")
        lesson.click("Product", "Plus a second kernel")
        read("Product", "25 of 100 wrong")
        lesson.click("Product", "Times a second kernel")
        read("Product", "0 of 100 wrong")
        lesson.sees("Product", "φ has 4 columns")
        mapped = lesson.output("Product", "Mapped Data")
        assert np.array_equal(mapped.X[:, 1] > 0, mapped.Y)

        island = lesson.widget("Sum")
        read("Sum", "24 of 120 wrong")
        lesson.click("Sum", "Plus a second kernel")
        read("Sum", "0 of 120 wrong")
        x1, x2, height = island.fitted.lift.points.T
        np.testing.assert_allclose(height, x1**2 + x2**2)
        simulate.combobox_activate_item(island.kind_combos[1], "Distance (no kernel)")
        lesson.settle()
        read("Sum", "46 of 120 wrong")
        assert "Not a kernel" in str(island.Warning.notices)

        lesson.click("Sum", "Nothing")
        lesson.click("Sum", "f(x)·f(x′), f = ‖x‖²")
        lesson.answers(f"alone gets {island.fitted.mistakes.total:.0f} rows wrong")
