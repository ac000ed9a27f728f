"""A slider for each parameter of the chain, made from the steps' declarations."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtWidgets import QGridLayout, QLineEdit, QSizePolicy, QSlider, QWidget

from core.processing.steps import Parameter
from core.session.lab.controller import Lab
from core.support.errors import UsageError
from viewer.widgets import theme

_NOTCHES, _COLUMNS = 1000, 4
_REST_MILLISECONDS = 150


class Dial(QWidget):
    """One parameter: a slider, a number that can be typed, and a reset."""

    moved = Signal(float)
    refused = Signal(Exception)

    def __init__(self, owner: str, parameter: Parameter) -> None:
        super().__init__()
        self.parameter = parameter
        self.slider, self.number = (
            QSlider(Qt.Orientation.Horizontal),
            QLineEdit(),
        )
        self.reset = theme.tool_button("↺", f"Back to {parameter.default:g}")
        self.slider.setMaximum(_NOTCHES)
        self.slider.setPageStep(_NOTCHES // 10)
        self.number.setFixedWidth(48)
        self.number.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.slider.valueChanged.connect(lambda notch: self.moved.emit(parameter.at(notch / _NOTCHES)))
        self.reset.clicked.connect(lambda: self.moved.emit(parameter.default))
        self.number.editingFinished.connect(self._typed)
        title = theme.label(f"{owner}: {parameter.title.lower()} ({parameter.unit})", "small", wrap=False)
        title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setToolTip(
            f"{owner}: {parameter.title.lower()}, from {parameter.low:g} to {parameter.high:g} "
            f"{parameter.unit}"
        )
        self.setLayout(theme.column(title, theme.row(self.slider, self.number, self.reset), spacing=0))

    def show_value(self, value: float) -> None:
        """Show the chain's value."""
        self.number.setText(f"{value:g}")
        self.reset.setEnabled(value != self.parameter.default)
        if not self.slider.isSliderDown() and self.parameter.at(self.slider.value() / _NOTCHES) != value:
            with QSignalBlocker(self.slider):
                self.slider.setValue(round(_NOTCHES * self.parameter.share(value)))

    def _typed(self) -> None:
        if self.number.isModified():
            self.number.setModified(False)
            try:
                self.moved.emit(self.parameter.parse(self.number.text().replace(",", ".")))
            except UsageError as error:
                self.refused.emit(error)
        self.number.clearFocus()


class Sliders(QWidget):
    """A moving slider draws previews, and the exact picture follows once it rests."""

    refused = Signal(Exception)

    def __init__(self, lab: Lab) -> None:
        super().__init__()
        self._lab, self._grid = lab, QGridLayout(self)
        self.dials: dict[tuple[str, Parameter], Dial] = {}
        self._grid.setContentsMargins(4, 0, 4, 0)
        self._grid.setHorizontalSpacing(14)
        self._grid.setVerticalSpacing(2)
        for column in range(_COLUMNS):
            self._grid.setColumnStretch(column, 1)
        self.resting = QTimer(self, singleShot=True, interval=_REST_MILLISECONDS)
        self.resting.timeout.connect(lambda: lab.run())
        lab.stages_changed.connect(self._refresh)

    def _refresh(self) -> None:
        """Bring the sliders up to date with the chain."""
        parameters = self._lab.chain.parameters
        if list(self.dials) != [(link.id, each) for link, each in parameters]:
            for dial in self.dials.values():
                dial.blockSignals(True)
                dial.hide()
                dial.deleteLater()
            self.dials = {(link.id, each): Dial(link.step.title, each) for link, each in parameters}
            for place, ((name, _), dial) in enumerate(self.dials.items()):
                dial.moved.connect(partial(self._move, name, dial.parameter))
                dial.refused.connect(self._refuse)
                self._grid.addWidget(dial, *divmod(place, _COLUMNS))
        for link, each in parameters:
            self.dials[link.id, each].show_value(link.settings[each.name])

    def _refuse(self, error: Exception) -> None:
        self._refresh()
        self.refused.emit(error)

    def _move(self, name: str, parameter: Parameter, value: float) -> None:
        if self._lab.adjust(name, parameter, value):
            self._refresh()
            self.resting.start()
