"""Compiling in the background, from the moment that one of our widgets is placed."""

from functools import cache
from threading import Thread
from typing import Any

from AnyQt.QtCore import QObject, pyqtSignal
from AnyQt.QtWidgets import QApplication
from orangecanvas.application.application import CanvasApplication

from ..core.jit import on_compile
from ..learners.warming import warm_up

COMPILING = "Compiling the learners, once after installing…"


class _Compiler(QObject):
    said = pyqtSignal(str)

    def run(self) -> None:
        try:
            with on_compile(lambda: self.said.emit(COMPILING)):
                warm_up()
        finally:
            self.said.emit("")


@cache
def _started() -> _Compiler:
    compiler = _Compiler()
    Thread(target=compiler.run, daemon=True).start()  # an executor would hold up Orange's exit
    return compiler


def compile_ahead(widget: Any) -> None:
    """On the canvas, start once, and show the wait under the widget. Elsewhere, do nothing."""
    if isinstance(QApplication.instance(), CanvasApplication):
        _started().said.connect(widget.setStatusMessage)
