"""The opinion on a whole series, above that on the open image."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QProgressBar, QPushButton

from core.analysis import Result
from core.session.findings import FindingLine
from core.session.series_analysis import SeriesAnalysis
from viewer.panels.findings import FindingList
from viewer.panels.histogram import small_plot
from viewer.widgets import theme


class SeriesPanel(QFrame):
    """The result in words, then a plot of score against slice."""

    slice_chosen = Signal(int)

    def __init__(self, analysis: SeriesAnalysis) -> None:
        super().__init__()
        self.setObjectName("card")
        self._analysis = analysis
        self.findings, self.state = FindingList(), theme.label()
        self.progress, self.stop = QProgressBar(), QPushButton()
        self.plot: pg.PlotWidget | None = None
        self._plotted: Result | None = None
        title = theme.label("THE MODELS' OPINION, WHOLE SERIES", "caption")
        self._layout = theme.column(
            title, self.findings, self.state, theme.row(self.progress, self.stop), margin=8
        )
        self.setLayout(self._layout)
        self.stop.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.stop.clicked.connect(lambda: (analysis.stop if analysis.running else analysis.resume)())
        analysis.changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        image, running = self._analysis.viewport.image, self._analysis.running
        result = image.overall if image and len(image.series.sources) > 1 else None
        self.setVisible(result is not None)
        self.findings.show_lines(
            [FindingLine(result.summary, result.severity)] if result and result.complete else []
        )
        self._plot(result, image.index if image else 0)
        if result is not None:
            theme.set_text(
                self.state, None if result.complete else "Stopped. " * (not running) + result.summary
            )
            for widget in (self.progress, self.stop):
                widget.setVisible(not result.complete)
            theme.set_progress(self.progress, len(result.parts), result.count)
            self.stop.setText("Stop" if running else "Resume")

    def _plot(self, result: Result | None, index: int) -> None:
        if result is not self._plotted:
            self._plotted = result
            parts = result.parts.items() if result else ()
            scored = {
                number: first for number, part in parts if (first := part.most_urgent) and first.answered
            }
            leading = next((each.leading for each in scored.values()), None)
            if result is None or leading is None or leading.threshold is None:
                if self.plot is not None:
                    self.plot.hide()
                return
            plot = self.plot or self._make_plot()
            scores = np.full(result.count, np.nan)
            scores[list(scored)] = [each.headline_score for each in scored.values()]
            self.scores.setData(np.arange(result.count) + 1, scores)
            self._threshold.setValue(leading.threshold)
            plot.setXRange(0.5, result.count + 0.5, padding=0)
            plot.show()
        if self.plot is not None:
            self._here.setValue(index + 1)

    def _make_plot(self) -> pg.PlotWidget:
        self.plot = plot = small_plot(90)
        plot.setYRange(0, 1)
        plot.getAxis("left").setTicks([[(0, "0"), (1, "1")]])
        plot.setToolTip("Each slice's score, and the threshold as a dashed line. Click to go to a slice.")
        plot.scene().sigMouseClicked.connect(self._jump)
        self._threshold = plot.addLine(y=0, pen=pg.mkPen(theme.MUTED, style=Qt.PenStyle.DashLine))
        self._here = plot.addLine(x=0, pen=theme.TEXT)
        self.scores = plot.plot(
            pen=theme.CALM, symbol="o", symbolSize=4, symbolPen=None, symbolBrush=theme.CALM, connect="finite"
        )
        self._layout.insertWidget(2, plot)
        return plot

    def _jump(self, click: Any) -> None:
        if self.plot is not None:
            self.slice_chosen.emit(round(self.plot.getViewBox().mapSceneToView(click.scenePos()).x()) - 1)
