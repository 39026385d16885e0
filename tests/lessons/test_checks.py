"""The checks of the lessons can fail."""

import pytest

from tests.lessons import lesson as following
from tests.lessons import made_up
from tests.lessons.canvas import crowding, hiding
from tests.lessons.lesson import Lesson, update
from tests.workflows import run_workflow


def test_the_made_up_tables_are_those_of_their_generator():
    for path, text in made_up.texts().items():
        assert path.read_text(encoding="utf-8").splitlines() == text.splitlines(), path.name


def test_a_stale_text_fails_or_is_written(tmp_path, monkeypatch):
    (path := tmp_path / "page.md").write_text("See 3 rules.")
    with pytest.raises(AssertionError, match="out of date"):
        update(path, "3 rules", "4 rules")
    monkeypatch.setattr(following, "IS_WRITING", True)
    update(path, "3 rules", "4 rules")
    assert path.read_text() == "See 4 rules."


def test_a_wrong_or_unchecked_number_and_a_crowded_canvas_are_found():
    with run_workflow("lesson-3-a-tree-by-hand.ows") as workflow:
        (note,) = workflow.scheme.annotations
        text = "**1. Click** CN2 in lesson 2. **See** 1.5 *cats*, 7 cats and 0 of 13 wrong."
        note.set_content(text, "text/plain")
        lesson = Lesson(workflow.scheme, "    | a | 1 | 2 |\n")
        for wrong in "5 cats", "See 1", "dogs":
            with pytest.raises(AssertionError, match="Nothing more fits"):
                lesson.says(wrong)
        with pytest.raises(AssertionError, match="lacks"):
            lesson.sees("By hand", "0 of 13 wrong")
        assert len(lesson.notes.unclaimed()) == 4
        lesson.says("# cats", 2)
        lesson.sees("By hand", "# of # wrong")
        lesson.row("a", 3, "none")
        assert len(lesson.notes.unclaimed()) == 1
        assert lesson.notes.new.endswith("**See** 2 *cats*, 7 cats and 4 of 12 wrong.")
        assert lesson.worksheet.new == "    | a | 3 | none |\n"

        lesson.node("The rows").position = lesson.node("By hand").position
        note.rect = (600, 5, 375, 5)
        lesson.widget("By hand").savedWidgetGeometry = None
        faults = "\n".join(crowding(lesson) + hiding(lesson))
        for fault in "By hand overlaps The rows", "taller", "left of", "By hand needs":
            assert fault in faults
