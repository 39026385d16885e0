"""Follows a lesson, and holds its notes to what its widgets show.

A test does what the notes tell a student to do. It quotes each passage that has a number in it to
`sees` or `says`, and the lesson fails if a number is left over. See test_lesson_7.py.
"""

import re
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from AnyQt.QtCore import Qt
from AnyQt.QtGui import QTextDocumentFragment
from AnyQt.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QComboBox,
    QGraphicsView,
    QHeaderView,
    QLabel,
    QListView,
    QTabBar,
    QTableView,
    QTextEdit,
    QWidget,
)
from Orange.widgets.tests.utils import simulate

from tests.lessons.canvas import crowding, hiding
from tests.workflows import TUTORIALS, Workflow, run_workflow

WORKSHEETS = Path(__file__).parents[2] / "doc" / "lessons"
PARTS = "Task", "Click", "See", "Question"
_NUMBER = re.compile(r"(?<![\w.,])\d+(?:[.,]\d+)*")  # not the 2 of CN2
_COUNTING = re.compile(r"^\W*\d+\. |\b(?:[Ll]esson|[Ss]tep) \d+", re.MULTILINE)


def _plain(text):
    return " ".join(text.replace("*", "").split())


def _whole(passage):
    """A pattern by which "2 rules" is not found in "12 rules", nor "0.5" in "0.54"."""
    return re.compile(rf"(?<!\d)(?<!\d[.,]){re.escape(_plain(passage))}(?![.,]?\d)")


class Lesson(Workflow):
    def __init__(self, scheme, worksheet):
        super().__init__(scheme)
        notes = "\n".join(note.text for note in scheme.annotations)
        self.notes, self.worksheet = _plain(notes), _plain(worksheet)
        self._unchecked = {each.start(): each[0] for each in _NUMBER.finditer(self.notes)}
        for line in map(_plain, notes.splitlines()):
            for each in _COUNTING.finditer(line):
                start = self.notes.index(line)
                self._check(start + each.start(), start + each.end())

    def says(self, passage):
        """The notes have this passage, which the test has worded from what a widget holds."""
        found = list(_whole(passage).finditer(self.notes))
        assert found, f"The notes do not say {passage!r}:\n{self.notes}"
        for each in found:
            self._check(*each.span())

    def sees(self, title, passage):
        """The notes have this passage, and the widget shows it in the same words."""
        shown = self.shown(title)
        assert _whole(passage).search(shown), f"{title} does not show {passage!r}:\n{shown}"
        self.says(passage)

    def answers(self, passage):
        """As `says`, of the worksheet and its answers."""
        assert _whole(passage).search(self.worksheet), f"The worksheet does not say {passage!r}"

    def shown(self, title):
        """All the text that a student can read in a widget, without turning to another tab."""
        parts = self._in_view(title, QWidget)
        return " | ".join(_plain(text) for part in parts for text in _texts(part) if text)

    def click(self, title, text):
        """Press the button, turn to the tab or choose the list's item that has this text."""
        actions = [b.click for b in self._in_view(title, QAbstractButton) if b.text() == text]
        for bar in self._in_view(title, QTabBar):
            tabs = [at for at in range(bar.count()) if bar.tabText(at) == text]
            actions += [partial(bar.setCurrentIndex, at) for at in tabs]
        for combo in self._in_view(title, QComboBox):
            if combo.findText(text) >= 0:
                actions.append(partial(simulate.combobox_activate_item, combo, text))
        assert len(actions) == 1, f"{title} has {len(actions)} controls that say {text!r}"
        actions[0]()
        self.settle()

    def unchecked(self):
        return [self.notes[max(at - 25, 0) : at + 25] for at in self._unchecked]

    def _in_view(self, title, kind):
        widget = self.widget(title)
        return [each for each in widget.findChildren(kind) if each.isVisibleTo(widget)]

    def _check(self, start, end):
        self._unchecked = {at: n for at, n in self._unchecked.items() if not start <= at < end}


def table_of(view):
    """A dictionary for each row of a table view: its texts, by the columns' titles."""
    model = view.model()
    titles = {
        column: " ".join(str(model.headerData(column, Qt.Horizontal, Qt.DisplayRole)).split())
        for column in range(model.columnCount())
        if not view.isColumnHidden(column)
    }
    return [
        {title: _cell(view, model.index(row, column)) for column, title in titles.items()}
        for row in range(model.rowCount())
    ]


def _cell(view, index):
    value = index.data()
    if value is None or isinstance(value, str):
        return value or ""
    delegate = view.itemDelegateForColumn(index.column()) or view.itemDelegate()
    return delegate.displayText(value, view.locale())


def _texts(part):
    if isinstance(part, QLabel) and part.textFormat() != Qt.PlainText and "</" in part.text():
        return [QTextDocumentFragment.fromHtml(part.text()).toPlainText()]
    if isinstance(part, QLabel | QAbstractButton | QAbstractSpinBox):
        return [part.text()]
    if isinstance(part, QComboBox):
        return [part.currentText()]
    if isinstance(part, QTextEdit):
        return [part.toPlainText()]
    if isinstance(part, QGraphicsView) and part.scene():
        items = [each for each in part.scene().items() if each.isVisible()]
        return [each.toPlainText() for each in items if hasattr(each, "toPlainText")]
    if isinstance(part, QHeaderView) or not isinstance(part, QListView | QTableView):
        return []
    if (model := part.model()) is None:
        return []
    if isinstance(part, QListView):
        return [_cell(part, model.index(row, 0)) for row in range(model.rowCount())]
    return [text for row in table_of(part) for text in row.values()]


@contextmanager
def run_lesson(number):
    (path,) = TUTORIALS.glob(f"lesson-{number}-*.ows")
    worksheet = (WORKSHEETS / f"lesson-{number}.md").read_text(encoding="utf-8")
    assert "\n## Answers\n" in worksheet
    with run_workflow(path) as workflow:
        lesson = Lesson(workflow.scheme, worksheet)
        assert not lesson.errors()
        assert all(part in lesson.notes for part in PARTS), f"The notes need all of {PARTS}"
        faults = crowding(lesson) + hiding(lesson)
        assert not faults, "\n".join(faults)
        yield lesson
        assert not lesson.errors()
        assert not lesson.unchecked(), f"No test checks the numbers in {lesson.unchecked()}"
