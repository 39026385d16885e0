"""Runs a workflow file as the canvas does, without a screen."""

import pkgutil
import time
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from unittest.mock import DEFAULT, patch

from AnyQt.QtCore import QEventLoop
from AnyQt.QtWidgets import QApplication
from Orange.canvas.config import Config
from orangecanvas.registry import WidgetRegistry
from orangecanvas.scheme.readwrite import PickleFallback
from orangecanvas.utils import name_lookup
from orangewidget.settings import SettingsHandler
from orangewidget.utils.signals import LazyValue
from orangewidget.workflow.discovery import widget_desc_from_module

from orangecontrib.evdrules import tutorials, widgets

TUTORIALS = Path(tutorials.__file__).parent


@cache
def application():
    return QApplication.instance() or QApplication(["tests"])


@cache
def registry():
    """Every installed widget, found the way the canvas finds them."""
    application()
    found = WidgetRegistry()
    config = Config()
    config.widget_discovery(found).run(config.widgets_entry_points())
    return found


def our_widgets():
    """The classes of all the add-on's widgets."""
    names = (each.name for each in pkgutil.iter_modules(widgets.__path__))
    modules = [import_module(f"{widgets.__name__}.{n}") for n in names if n.startswith("ow")]
    return [name_lookup(widget_desc_from_module(each).qualified_name) for each in modules]


class Workflow:
    def __init__(self, scheme):
        self.scheme = scheme

    def node(self, title):
        (node,) = (node for node in self.scheme.nodes if node.title == title)
        return node

    def widget(self, title):
        return self.scheme.widget_for_node(self.node(title))

    def output(self, title, channel):
        """What a node last sent on a channel, whether or not anything is connected."""
        node = self.node(title)
        sent = self.scheme.signal_manager._SignalManager__node_outputs[node]
        value = next(iter(sent[node.output_channel(channel)].outputs.values()), None)
        return value.get_value() if LazyValue.is_lazy(value) else value

    def errors(self):
        """The error messages that the widgets show."""
        return [
            f"{node.title}: {message}"
            for node in self.scheme.nodes
            for message in self.scheme.widget_for_node(node).Error.active
        ]

    def settle(self, timeout=180):
        """Process events until no widget has work left."""
        manager = self.scheme.signal_manager
        deadline, quiet = time.monotonic() + timeout, 0
        while quiet < 15:  # some widgets start their work from a timer
            assert time.monotonic() < deadline, "the workflow did not settle"
            application().processEvents(QEventLoop.AllEvents, 50)
            busy = manager.has_pending() or manager.active_nodes() or manager.invalidated_nodes()
            quiet = 0 if busy else quiet + 1
            time.sleep(0.01)


@contextmanager
def run_workflow(path, changed=None):
    """Open and run a workflow, given by its path or by its name among the tutorials.

    `changed` has settings by node title, which take the place of the saved ones.
    """
    path = TUTORIALS / path
    known, problems = registry(), []
    scheme = Config().workflow_constructor()
    scheme.set_runtime_env("basedir", str(path.parent))
    try:
        with open(path, "rb") as file:
            scheme.load_from(
                file,
                registry=known,
                error_handler=problems.append,
                pickle_fallback=PickleFallback.RESTRICTED,
            )
        assert not problems
        workflow = Workflow(scheme)
        for title, settings in (changed or {}).items():
            workflow.node(title).properties |= settings
        for node in scheme.nodes:
            scheme.widget_for_node(node)
        workflow.settle()
        yield workflow
    finally:
        # A closed widget's settings would become the defaults, here and in later runs.
        with patch.multiple(SettingsHandler, _prepare_defaults=DEFAULT, write_defaults=DEFAULT):
            scheme.clear()
            application().processEvents()
        scheme.deleteLater()
