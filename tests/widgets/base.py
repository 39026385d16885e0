import time
from concurrent.futures import wait
from operator import attrgetter

from AnyQt.QtTest import QTest
from AnyQt.QtWidgets import QApplication
from Orange.widgets.tests.base import WidgetTest


class BackgroundTest(WidgetTest):
    """Inputs and outputs go by their attribute names, and wait for the widget's task."""

    def settle(self, widget=None):
        """Orange's `process_events` would sleep for longer than most tasks take."""
        widget, deadline = widget or self.widget, time.monotonic() + 120
        QApplication.processEvents()
        while widget.task is not None:
            assert time.monotonic() < deadline, "the task did not end"
            wait([widget.task.future], timeout=0.05)
            QApplication.processEvents()

    def send(self, widget=None, **inputs):
        widget = widget or self.widget
        signals = [(getattr(widget.Inputs, name), value) for name, value in inputs.items()]
        self.send_signals(signals, widget=widget)
        self.settle(widget)

    def output(self, name, widget=None):
        widget = widget or self.widget
        self.settle(widget)
        return self.get_output(getattr(widget.Outputs, name), widget=widget)

    def reopened(self):
        """A widget with the settings that a saved workflow would hold."""
        settings = self.widget.settingsHandler.pack_data(self.widget)
        return self.create_widget(type(self.widget), stored_settings=settings)

    def report(self):
        self.widget.create_report_html()
        return self.widget.report_html

    def type_into(self, edit, text):
        edit.selectAll()
        QTest.keyClicks(edit, text)
        edit.editingFinished.emit()
        self.settle()

    def texts(self):
        """All the text in the widget's picture."""
        items = attrgetter(self.widget.graph_name)(self.widget).scene().items()
        return "\n".join(item.toPlainText() for item in items if hasattr(item, "toPlainText"))
