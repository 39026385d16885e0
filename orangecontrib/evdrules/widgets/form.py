"""A box of labelled controls, each bound to a widget's setting and given a tooltip."""

from collections.abc import Callable, Mapping
from typing import Any

from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QComboBox, QFormLayout, QWidget
from Orange.widgets import gui


class Form(QFormLayout):
    """Its controls call `changed` after the user has changed a setting of `widget`."""

    def __init__(self, parent: QWidget, widget: Any, title: str, changed: Callable[[], None]):
        super().__init__(fieldGrowthPolicy=QFormLayout.AllNonFixedFieldsGrow, verticalSpacing=3)
        self.box = gui.widgetBox(parent, title, orientation=self)
        self._widget, self._changed = widget, changed

    def add(self, label: str | QWidget | None, control: Any, tip: str) -> Any:
        self.addRow(control) if label is None else self.addRow(label, control)
        for each in filter(None, (control, self.labelForField(control))):
            each.setToolTip(tip)
        return control

    def show_row(self, control: QWidget, shown: bool) -> None:
        for each in filter(None, (control, self.labelForField(control))):
            each.setVisible(shown)

    def check_box(self, name: str, label: str) -> QWidget:
        """A check box that is not placed yet, so that it can be another control's label."""
        return gui.checkBox(None, self._widget, name, label, callback=self._changed)

    def spin(
        self, name: str, label: str | QWidget, low: float, high: float, tip: str, step: float = 1
    ) -> QWidget:
        """A spin box; of fractions if `step` is one."""
        kind = {"spinType": float, "decimals": 3} if step < 1 else {}
        options = {"alignment": Qt.AlignRight, "keyboardTracking": False, **kind}
        spin = gui.spin(
            None, self._widget, name, low, high, step, callback=self._changed, **options
        )
        return self.add(label, spin, tip)

    def combo(self, name: str, label: str, choices: Mapping[Any, str], tip: str) -> QComboBox:
        """The setting holds a key of `choices`, so reordering them breaks no saved workflow."""

        def choose(index: int) -> None:
            setattr(self._widget, name, list(choices)[index])
            self._changed()

        def show(value: Any) -> None:
            combo.setCurrentIndex(list(choices).index(value))

        combo = gui.comboBox(None, self._widget, None, items=list(choices.values()))
        combo.activated.connect(choose)
        self._widget.connect_control(name, show)
        show(getattr(self._widget, name))
        return self.add(label, combo, tip)
