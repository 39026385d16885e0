"""The checks of the lessons can fail."""

import pytest

from tests.lessons.canvas import crowding, hiding
from tests.lessons.lesson import Lesson
from tests.workflows import run_workflow


def test_a_wrong_or_unchecked_number_and_a_crowded_canvas_are_found():
    with run_workflow("lesson-7-no-free-lunch.ows") as workflow:
        (note,) = workflow.scheme.annotations
        note.set_content(
            "**1. Click** CN2 in lesson 2. **See** 1.5 cats, 300 and 301.", "text/plain"
        )
        lesson = Lesson(workflow.scheme, "")
        for wrong in "5 cats", "See 1", "30":
            with pytest.raises(AssertionError, match="do not say"):
                lesson.says(wrong)
        with pytest.raises(AssertionError, match="does not show"):
            lesson.sees("Choose", "301")
        assert len(lesson.unchecked()) == 3
        lesson.says("1.5 cats")
        lesson.sees("Choose", "300")
        assert len(lesson.unchecked()) == 1

        lesson.node("kNN").position = lesson.node("Rules").position
        note.rect = (600, 5, 375, 5)
        lesson.widget("Scores").savedWidgetGeometry = None
        faults = "\n".join(crowding(lesson) + hiding(lesson))
        for fault in (
            "kNN to Scores overlaps Learner from Rules",
            "taller",
            "left of",
            "Scores needs",
        ):
            assert fault in faults
