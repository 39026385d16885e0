"""The settings that fold away, in every learner's widget."""

from collections.abc import Callable
from copy import copy
from typing import Any

from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QToolButton, QWidget
from Orange.widgets import gui

from .form import Form, plain_label


class Advanced:
    """A bar in `parent`, which unfolds its forms: below itself, or else in `beside`.

    It is bound to the widget's setting `advanced_open`.
    """

    def __init__(
        self,
        parent: QWidget,
        widget: Any,
        changed: Callable[[], None],
        beside: QWidget | None = None,
    ) -> None:
        self._widget, self._changed, self._forms = widget, changed, list[Form]()
        self._arrows = (Qt.RightArrow, Qt.LeftArrow if beside else Qt.DownArrow)
        bar = gui.hBox(parent)
        self.toggle = QToolButton(text="Advanced", checkable=True, autoRaise=True)
        self.toggle.setToolButtonStyle(Qt.ToolButtonTextBesideIcon)
        self.toggle.setToolTip("More settings. Their defaults are nearly always right.")
        bar.layout().addWidget(self.toggle)
        gui.rubber(bar)
        tip = "Put the advanced settings back to their defaults."
        self.reset_button = gui.button(
            bar, None, "Reset", self.reset, autoDefault=False, tooltip=tip
        )
        self.label = plain_label(parent, narrow=True)
        self.body, self._columns = gui.hBox(beside or parent), dict[int, QWidget]()
        self.toggle.setChecked(widget.advanced_open)
        self.toggle.toggled.connect(self._unfold)
        self._unfold(widget.advanced_open)

    def form(self, title: str, column: int = 0) -> Form:
        """A box whose settings count as advanced."""
        if column not in self._columns:
            self._columns[column] = gui.vBox(self.body)
            self._columns[column].layout().setAlignment(Qt.AlignTop)
        self._forms.append(Form(self._columns[column], self._widget, title, self._changed))
        return self._forms[-1]

    def refresh(self) -> None:
        """Name the settings that are not at their defaults."""
        titles = list(dict.fromkeys(self._departures().values()))
        self.label.setText(f"Not at the default: {'; '.join(titles)}.")
        self.label.setVisible(bool(titles))
        self.reset_button.setVisible(bool(titles))

    def reset(self) -> None:
        for name in self._departures():
            setattr(self._widget, name, copy(self._default(name)))
        self._changed()

    def _departures(self) -> dict[str, str]:
        titles = {name: title for form in self._forms for name, title in form.titles.items()}
        return {n: t for n, t in titles.items() if getattr(self._widget, n) != self._default(n)}

    def _default(self, name: str) -> Any:
        """As declared. The handler's own defaults follow the user's last choices."""
        return getattr(type(self._widget), name).default

    def _unfold(self, is_open: bool) -> None:
        self._widget.advanced_open = is_open
        self.toggle.setArrowType(self._arrows[is_open])
        self.body.setVisible(is_open)
