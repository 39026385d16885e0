"""Follows a lesson, and holds its notes and its worksheet to what its widgets show.

A test does what the notes tell a student to do. It gives each passage that has a number in it to
`sees`, `says` or `answers`, in the order of reading, with # for a number and @ for a word that may
change. The lesson fails if one of those is out of date, or a number in the notes is left over.
`python -m tests.lessons` writes them instead. See test_lesson_7.py.
"""

import re
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from xml.sax.saxutils import escape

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
_COUNTING = re.compile(r"^\W*\d+(?=\. )|\b(?:[Ll]esson|[Ss]tep) \d+", re.MULTILINE)
IS_WRITING = False


def _plain(text):
    return " ".join(text.replace("*", "").split())


def _pattern(template):
    """It passes over line breaks and emphasis, and "2 rules" is not found in "12 rules"."""
    special = {"#": r"([-−]?\d+(?:[.,]\d+)*)", "@": r"(\w+)", " ": r"\s+"}
    body = r"\**".join(special.get(each, re.escape(each)) for each in template)
    return re.compile(rf"(?<!\d)(?<!\d[.,]){body}(?![.,]?\d)")


class Text:
    """A text whose passages are claimed one by one, and brought up to date."""

    def __init__(self, text):
        self.old, self._claimed, self._values = text, [], {}

    def claim(self, pattern, values=()):
        """The first place that fits the pattern and is still free takes these values."""
        free = (each for each in pattern.finditer(self.old) if self._is_free(*each.span()))
        assert (found := next(free, None)), f"Nothing more fits {pattern.pattern}:\n{self.old}"
        self._claimed.append(found.span())
        self._values |= zip(found.regs[1:], map(str, values), strict=True)

    def unclaimed(self):
        """The numbers that are left, with the words around them."""
        counting = {each.end() for each in _COUNTING.finditer(self.old)}
        left = (n for n in _NUMBER.finditer(self.old) if self._is_free(*n.span()))
        return [
            self.old[max(n.start() - 25, 0) : n.end() + 25] for n in left if n.end() not in counting
        ]

    @property
    def new(self):
        text = self.old
        for (start, end), value in sorted(self._values.items(), reverse=True):
            text = text[:start] + value + text[end:]
        return text

    def _is_free(self, start, end):
        return all(end <= low or high <= start for low, high in self._claimed)


class Lesson(Workflow):
    def __init__(self, scheme, answers):
        super().__init__(scheme)
        (note,) = scheme.annotations
        self.notes, self.worksheet = Text(note.text), Text(answers)

    def read(self, title, template):
        """What stands for each # and @ where the widget first shows this passage."""
        shown = self.shown(title)
        assert (found := _pattern(template).search(shown)), f"{title} lacks {template!r}:\n{shown}"
        return found.groups()

    def says(self, template, *values):
        """The notes have this passage, with these values."""
        self.notes.claim(_pattern(template), values)

    def sees(self, title, template):
        """The notes have this passage, as the widget shows it. Returns its values."""
        self.says(template, *(values := self.read(title, template)))
        return values

    def answers(self, template, *values):
        """As `says`, of the worksheet's answers."""
        self.worksheet.claim(_pattern(template), values)

    def row(self, label, *cells):
        """A table among the answers has this row."""
        pattern = re.compile(rf"(?<=  )\| {re.escape(str(label))} \| (.*) \|$", re.MULTILINE)
        self.worksheet.claim(pattern, [" | ".join(map(str, cells))])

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

    def unfold(self, title):
        """Open a learner's advanced settings."""
        self.widget(title).advanced.toggle.setChecked(True)

    def _in_view(self, title, kind):
        widget = self.widget(title)
        return [each for each in widget.findChildren(kind) if each.isVisibleTo(widget)]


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


def update(path, old, new):
    """Put the new text in the old one's place, or when not writing, insist that it is there."""
    if IS_WRITING:
        before, found, after = path.read_text(encoding="utf-8").rpartition(old)
        assert found
        path.write_text(before + new + after, encoding="utf-8", newline="\n")
    else:
        assert old == new, f"{path.name} is out of date. Run python -m tests.lessons"


@contextmanager
def run_lesson(number):
    (path,) = TUTORIALS.glob(f"lesson-{number}-*.ows")
    page = WORKSHEETS / f"lesson-{number}.md"
    _, answers = page.read_text(encoding="utf-8").split("\n## Answers\n")
    with run_workflow(path) as workflow:
        lesson = Lesson(workflow.scheme, answers)
        assert not lesson.errors()
        assert all(part in lesson.notes.old for part in PARTS), f"The notes need all of {PARTS}"
        faults = crowding(lesson) + hiding(lesson)
        assert not faults, "\n".join(faults)
        yield lesson
        assert not lesson.errors()
        assert not (left := lesson.notes.unclaimed()), f"No test checks the numbers in {left}"
        update(path, escape(lesson.notes.old), escape(lesson.notes.new))
        update(page, answers, lesson.worksheet.new)
