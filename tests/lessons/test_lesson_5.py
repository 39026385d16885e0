from math import comb

import numpy as np

from tests.lessons.lesson import run_lesson


def test_the_rings_part_after_phi_and_by_kappa_alike():
    with run_lesson(5) as lesson:
        lesson.sees("A line", "45 of 120 wrong")
        lesson.sees("Squared kernel", "0 of 120 wrong")
        lifted = lesson.widget("Squared kernel").fitted.lift
        assert np.array_equal(lifted.points @ lifted.normal > lifted.offset, lifted.classes)
        assert "flat plane" in lesson.shown("Squared kernel")
        x1, x2 = lesson.output("Rings", "Data").X.T
        mapped = lesson.output("Squared kernel", "Mapped Data")
        np.testing.assert_allclose(mapped.X, np.column_stack([x1**2, 2**0.5 * x1 * x2, x2**2]))
        lesson.says("φ(x) = (x₁², √2 x₁x₂, x₂²)")

        for title in "Squared kernel", "A line after φ":
            lesson.sees(title, "6 support vectors")
            lesson.sees(title, "t = 2.71")
        for title in "A line", "Squared kernel", "A line after φ", "Gaussian":
            fitted = lesson.widget(title).fitted
            vectors = len(fitted.model.support_ids)
            lesson.answers(f"| {title} | {fitted.mistakes.total:.0f} | {vectors} |")

        lesson.click("Gaussian", "Distance (no kernel)")
        lesson.sees("Gaussian", "73 of 120 wrong")
        assert "eigenvalue -77.1" in lesson.shown("Gaussian")
        lesson.answers("eigenvalue is −77.1")
        lesson.answers(f"{comb(104, 5):,} columns")
