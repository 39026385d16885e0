"""The choice of the columns that hold groups and counts."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from AnyQt.QtWidgets import QWidget
from Orange.data import Table

from ...learners.evaluation import MAX_CASES, evaluation_data
from .form import Form, NameCombo

EVALUATION = (
    "Test and Score knows nothing of groups or counts. Give it the output Evaluation Data, and "
    f"choose 'Cross validation by feature', by fold. Counts are sampled down to {MAX_CASES:,}."
)


class UnitsBox:
    """Bound to a widget's settings `groups` and `counts`, which hold names."""

    def __init__(self, parent: QWidget, widget: Any, changed: Callable[[], None]) -> None:
        form, self._widget = Form(parent, widget, "Rows", changed), widget
        tip = "Rows with the same value, such as one patient's visits, are not independent."
        self.groups = form.add("Groups:", NameCombo(widget, "groups", "(none)", changed), tip)
        tip = "Each row stands for this many cases."
        self.counts = form.add("Counts:", NameCombo(widget, "counts", "(none)", changed), tip)

    def offer(self, data: Table | None) -> None:
        columns = () if data is None else (*data.domain.metas, *data.domain.attributes)
        self.groups.offer([each.name for each in columns])
        self.counts.offer([each.name for each in columns if each.is_continuous])

    def arguments(self) -> dict[str, Any]:
        return {name: getattr(self._widget, name) or None for name in ("groups", "counts")}

    def send_evaluation_data(self, data: Table | None, learner: Any = None) -> None:
        """`learner` names the columns that the box does not."""
        named = {k: v or getattr(learner, k, None) for k, v in self.arguments().items()}
        self._widget.Information.evaluation(EVALUATION, shown=any(named.values()))
        cases = None
        if data and any(named.values()):
            with suppress(ValueError):  # the fit says what is wrong
                cases = evaluation_data(data, **named)
        self._widget.Outputs.evaluation_data.send(cases)

    def report_items(self) -> list[tuple[str, Any]]:
        return [(name.title(), value) for name, value in self.arguments().items() if value]
