import numpy as np

from tests.lessons.lesson import run_lesson
from tests.widgets.mouse import point_at


def test_validation_error_turns_while_training_error_falls():
    with run_lesson(10) as lesson:
        regions, data = lesson.widget("Regions"), lesson.output("Noisy disc", "Data")
        regions.show()
        lesson.says(f"{len(data)} made-up rows")
        flipped = np.sum((np.hypot(*(data.X - 50).T) < 36) != data.Y)
        lesson.answers(f"{flipped} of the 300 labels")

        def read(depth):
            regions.slider.setValue(depth - 1)
            lesson.settle()
            assert f"max_depth = {depth}" in lesson.shown("Regions")
            lesson.says(f"depth {depth}")
            lesson.sees("Regions", regions.reading.text().splitlines()[-1])

        for depth in 1, 5, 12:
            read(depth)
        curve = regions.curves["Tree"]
        assert curve["validation"].argmin() == 4 and np.all(np.diff(curve["training"]) < 0)
        for name in "training", "validation":
            errors = " | ".join(f"{each:.1%}" for each in curve[name].iloc[[0, 2, 4, 7, 11]])
            lesson.answers(f"| {name.capitalize()} | {errors} |")
        assert point_at(regions, 0, 50, 50).startswith("IF ")

        lesson.click("Tree", "EVD: against a shuffled target")
        read(12)
        assert np.ptp(regions.curves["Tree"]["validation"][6:]) < 0.01
