"""The guided dialog that sets this site's threshold."""

import numpy as np
import pyqtgraph
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QComboBox, QDialog, QDoubleSpinBox, QPushButton, QWidget

from core.session.calibration import Calibration
from core.training.calibration.curve import HIGHEST, LOWEST, MEASURES, Curve
from core.training.calibration.plot import STYLES
from viewer.widgets import theme
from viewer.widgets.labelled_picker import LabelledPicker

_ADVICE = (
    "Use images like those that you will screen, whose diagnosis is known: a folder for each label, a labels "
    "table, or the readings recorded here. Readings made blind are the fairest."
)
_LINES = {"solid": Qt.PenStyle.SolidLine, "dashed": Qt.PenStyle.DashLine, "dotted": Qt.PenStyle.DotLine}


class CalibrationDialog(QDialog):
    """Choose a task and its images, see what each threshold would do, and put one in force."""

    def __init__(self, model: Calibration, parent: QWidget) -> None:
        super().__init__(parent)
        self._model = model
        self.setWindowTitle("Set this site's threshold")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.task, self.finding = QComboBox(), QComboBox()
        self.task.addItems([task.title for task in model.tasks])
        self.task.setCurrentIndex(model.tasks.index(model.task))
        self.picker, self.use = (
            LabelledPicker(model.run, _ADVICE, model.score),
            QPushButton("Use this threshold"),
        )
        self.reset = QPushButton("Return to the models' own")
        self.threshold = QDoubleSpinBox(decimals=3, minimum=LOWEST, maximum=HIGHEST, singleStep=0.01)
        self.point, self.in_force = theme.label(), theme.label(role="small")
        self.plot = pyqtgraph.PlotWidget(background=None, enableMenu=False)
        self.line = pyqtgraph.InfiniteLine(
            movable=True, bounds=(LOWEST, HIGHEST), pen=pyqtgraph.mkPen(theme.TEXT, width=2)
        )
        self._lay_out()
        self._connect()
        self._refresh()
        self.resize(820, 660)

    def _lay_out(self) -> None:
        self.plot.setMouseEnabled(x=False, y=False)
        self.plot.setRange(xRange=(0, 1), yRange=(0, 100))
        self.plot.setLabels(bottom="Threshold", left="Per cent, with 95% intervals")
        self.plot.addLegend(offset=(100, -10), colCount=3)
        self.plot.hideButtons()
        layout = theme.column(
            theme.row(theme.label("1. Which task?"), self.task, stretch=1),
            theme.label("2. Where are your labelled images?"),
            self.picker,
            theme.row(theme.label("3. Drag the line, or type a threshold."), self.finding, self.threshold),
            *(self.plot, self.point, theme.row(self.in_force, self.reset, self.use)),
            margin=14,
        )
        layout.setStretchFactor(self.plot, 1)
        self.setLayout(layout)

    def _connect(self) -> None:
        model = self._model
        self.task.activated.connect(lambda index: model.choose(model.tasks[index]))
        self.finding.activated.connect(self._draw)
        self.threshold.valueChanged.connect(self._show_point)
        self.line.sigDragged.connect(lambda line: self.threshold.setValue(line.value()))
        self.use.clicked.connect(self._use)
        self.reset.clicked.connect(model.reset)
        model.run.changed.connect(self._refresh)
        model.stored.connect(self._show_in_force)
        self.finished.connect(model.close)

    @property
    def _curve(self) -> Curve | None:
        return self._model.curves[self.finding.currentIndex()] if self._model.curves else None

    def _use(self) -> None:
        if self._curve is not None:
            self._model.use(self._curve, self.threshold.value())

    def _refresh(self) -> None:
        model = self._model
        self.finding.clear()
        self.finding.addItems([curve.alarm.name for curve in model.curves])
        self.finding.setVisible(len(model.curves) > 1)
        self._draw()
        self._show_in_force()

    def _draw(self) -> None:
        self.plot.clear()
        for widget in (self.threshold, self.use):
            widget.setEnabled(self._curve is not None)
        if (curve := self._curve) is not None:
            x = np.array([point.threshold for point in curve.points])
            for name, (colour, dash) in STYLES.items():
                value, low, high = 100 * np.array([getattr(point, name) for point in curve.points]).T
                (shade := QColor(colour)).setAlpha(45)
                edges = (pyqtgraph.PlotDataItem(x, each) for each in (low, high))
                self.plot.addItem(pyqtgraph.FillBetweenItem(*edges, brush=shade))
                self.plot.plot(
                    x, value, pen=pyqtgraph.mkPen(colour, width=2, style=_LINES[dash]), name=MEASURES[name]
                )
            self.plot.addItem(self.line)
            self.threshold.setValue(self._model.proposed(curve))
        self._show_point()

    def _show_point(self) -> None:
        self.line.setValue(self.threshold.value())
        curve = self._curve
        self.point.setText(f"At {curve.at(self.threshold.value())}." if curve else "")

    def _show_in_force(self) -> None:
        self.in_force.setText("In force: " + " ".join(self._model.in_force))
        self.reset.setEnabled(self._model.calibrated)
