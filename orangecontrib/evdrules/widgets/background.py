"""Work off the GUI thread, for every widget of ours.

Widget discovery takes the first named widget in a module, so these bases have no name.
"""

import html
from collections.abc import Callable
from typing import Any

from AnyQt.QtCore import Qt
from Orange.widgets import gui
from Orange.widgets.utils.concurrent import ConcurrentWidgetMixin, TaskState
from Orange.widgets.utils.owlearnerwidget import OWBaseLearner
from Orange.widgets.widget import Msg

from ..core.jit import on_compile
from ..core.tasks import Progress
from ..learners.encoding import count_classless

COMPILING = "Compiling, once after installation…"


class Cancelled(Exception):
    """Unwinds a task whose result nobody wants any more."""


def run(work: Callable[[Progress], Any], state: TaskState) -> Any:
    """Call `work(progress)` as a widget's task: `self.start(run, work)`."""

    def progress(done: float, *_message: str) -> None:
        if state.is_interruption_requested():
            raise Cancelled
        state.set_progress_value(100 * done)

    with on_compile(lambda: state.set_status(COMPILING)):
        return work(progress)


class BackgroundLearnerWidget(OWBaseLearner, ConcurrentWidgetMixin, openclass=True):
    """A learner widget that fits in the background and says what it found."""

    class Warning(OWBaseLearner.Warning):
        classless_rows = Msg("Rows without a class are left out: {}.")

    def __init__(self) -> None:
        ConcurrentWidgetMixin.__init__(self)
        OWBaseLearner.__init__(self)
        self.statusMessageChanged.connect(self._show_status)

    def describe_model(self, model: Any) -> str:
        """What a fit found, in plain text."""
        raise NotImplementedError

    def add_bottom_buttons(self) -> None:
        self.result_label = gui.widgetLabel(gui.vBox(self.controlArea, "Result"), "")
        self.result_label.setTextFormat(Qt.PlainText)
        self.result_label.setWordWrap(True)
        self.result_label.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        super().add_bottom_buttons()

    def update_model(self) -> None:
        self.cancel()
        self.show_fitting_failed(None)
        self.Warning.classless_rows.clear()
        self.model: Any = None
        if not self.check_data():
            self.result_label.setText("Connect Data to see the model." if not self.data else "")
            self._send_model()
            return
        if classless := count_classless(self.data):
            self.Warning.classless_rows(classless)
        self.result_label.setText("Fitting…")
        learner, data = self.learner, self.data
        self.start(run, lambda progress: learner(data, progress))

    def on_done(self, model: Any) -> None:
        self.model = model
        model.name = self.effective_learner_name()
        self.result_label.setText(self.describe_model(model))
        self._send_model()

    def on_exception(self, error: Exception) -> None:
        self.result_label.setText("")
        self.show_fitting_failed(error)
        self._send_model()

    def on_partial_result(self, _result: Any) -> None:
        pass

    def send_report(self) -> None:
        # Orange does not escape report items, and they may hold users' names.
        items = [("Name", self.effective_learner_name()), *self.get_learner_parameters()]
        if self.model is not None:
            items.append(("Result", self.describe_model(self.model)))
        self.report_items([(name, html.escape(str(value))) for name, value in items])
        if self.data:
            target = ", ".join(variable.name for variable in self.data.domain.class_vars)
            shape = [("Rows", len(self.data)), ("Features", len(self.data.domain.attributes))]
            self.report_items("Data", [*shape, ("Target", html.escape(target))])

    def onDeleteWidget(self) -> None:
        self.data: Any = None  # an apply that is already queued must not start a fit
        self.shutdown()
        super().onDeleteWidget()

    def _show_status(self, message: str) -> None:
        if message:
            self.result_label.setText(message)
