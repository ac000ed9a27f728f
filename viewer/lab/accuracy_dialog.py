"""Plots what the lab's chain does to accuracy on a labelled folder."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QWidget

from core.session.lab.accuracy import Comparison
from core.session.lab.folder_experiment import FolderExperiment
from viewer.widgets import theme
from viewer.widgets.labelled_picker import LabelledPicker

_ADVICE = (
    "Give a folder for each label, or a labels table. Use images that the models were not trained on. "
    "They were trained without these steps, so this shows what they tolerate, not what retraining would give."
)


class AccuracyDialog(QDialog):
    """A point for the images as they are and one for each variant, with 95% intervals."""

    def __init__(self, model: FolderExperiment, parent: QWidget) -> None:
        super().__init__(parent)
        self._model = model
        self.setWindowTitle("Accuracy on a labelled folder")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.across = QCheckBox(f"Also try five values of {model.swept}".replace("&", "&&"))
        self.picker = LabelledPicker(
            model.run, _ADVICE, lambda data, said: model.score(data, said, self.across.isChecked())
        )
        self.plot, self.summary = pg.PlotWidget(background=None, enableMenu=False), theme.label()
        self.plot.setMouseEnabled(x=False, y=False)
        self.plot.setYRange(0, 100)
        self.plot.setLabels(left="Balanced accuracy in per cent, with 95% intervals")
        self.plot.hideButtons()
        self.summary.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        title = theme.label(f"{model.run.task.title}: the effect of {model.subject}", "headline")
        layout = theme.column(title, self.across, self.picker, self.plot, self.summary, margin=14)
        layout.setStretchFactor(self.plot, 1)
        self.setLayout(layout)
        self.across.setVisible(bool(model.swept))
        model.run.changed.connect(self._refresh)
        self.finished.connect(model.run.close)
        self._refresh()
        self.resize(820, 660)

    def _refresh(self) -> None:
        self.plot.clear()
        found = self._model.comparison
        self.plot.showAxis("bottom", found is not None)
        lines = list(map(str, (found, *found.effects))) if found else []
        if len(lines) > 2:
            lines.insert(2, f"{self._model.swept}:")
        self.summary.setText("\n".join(lines))
        if found is not None:
            self._draw(found)

    def _draw(self, found: Comparison) -> None:
        names = ["As they are", *(each.name for each in found.effects)]
        value, low, high = 100 * np.array([found.plain, *(each.accuracy for each in found.effects)]).T
        x = np.arange(len(names), dtype=float)
        self.plot.addLine(y=value[0], pen=pg.mkPen(theme.MUTED, style=Qt.PenStyle.DashLine))
        self.plot.addItem(
            pg.ErrorBarItem(x=x, y=value, top=high - value, bottom=value - low, beam=0.1, pen=theme.TEXT)
        )
        self.plot.plot(x[2:], value[2:], pen=pg.mkPen(theme.CALM, width=2))
        inks = [pg.mkBrush(theme.CALM if place else theme.MUTED) for place in x]
        self.plot.plot(x, value, pen=None, symbol="o", symbolPen=None, symbolBrush=inks)
        self.plot.getAxis("bottom").setTicks([list(zip(x.tolist(), names, strict=True))])
        self.plot.setLabel("bottom", self._model.swept * (len(names) > 2))
        self.plot.setXRange(-0.5, len(names) - 0.5, padding=0)
