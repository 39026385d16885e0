"""Our models' warnings in Orange's Predictions, which has no way to ask a model for any."""

import sys
from types import FrameType
from typing import Any

from ..learners.base import MISMATCH_LISTENERS

_PREDICTIONS = "Orange.widgets.evaluate.owpredictions"
_POLL_MS = 200


def listen() -> None:
    MISMATCH_LISTENERS.append(_show)


def _show(model: Any, message: str) -> None:
    """If that widget is the model's caller, give it the message through its public `warning`."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__") != _PREDICTIONS:
        frame = frame.f_back
    widget = frame and frame.f_locals.get("self")
    if not (widget and hasattr(widget, "predictors")):
        return
    from AnyQt.QtCore import QTimer

    timer = widget.findChild(QTimer, __name__)
    if timer is None:
        timer = QTimer(widget, objectName=__name__, interval=_POLL_MS)
        timer.shown = {}
        timer.timeout.connect(lambda: _refresh(widget, timer))
    timer.shown[id(model)] = model, widget.data, f"{model.name}: {message}"
    _refresh(widget, timer)


def _refresh(widget: Any, timer: Any) -> None:
    """The widget tells nobody of new inputs, so we look until no message is left."""
    present = {id(slot.predictor) for slot in widget.predictors}
    timer.shown = {k: v for k, v in timer.shown.items() if k in present and v[1] is widget.data}
    text = "\n".join(message for _, _, message in timer.shown.values())
    if text != timer.property("text"):
        timer.setProperty("text", text)
        widget.warning(text or None)
    timer.start() if text else timer.stop()
