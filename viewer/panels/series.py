"""The opinion on a whole series, above that on the open image."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QProgressBar, QPushButton

from core.analysis import Result
from core.session.findings import FindingLine
from core.session.series_analysis import SeriesAnalysis
from viewer.panels.findings import FindingList
from viewer.widgets import theme
from viewer.widgets.chart import Chart


class SeriesPanel(QFrame):
    """The result in words, then a plot of score against slice."""

    slice_chosen = Signal(int)

    def __init__(self, analysis: SeriesAnalysis) -> None:
        super().__init__()
        self.setObjectName("card")
        self._analysis = analysis
        self.findings, self.state = FindingList(), theme.label()
        self.progress, self.stop = QProgressBar(), QPushButton()
        self.plot = Chart(80)
        self.plot.setToolTip(
            "Each slice's score, and the threshold as a dashed line. Click to go to a slice."
        )
        self.plot.clicked.connect(self.slice_chosen)
        self._plotted: Result | None = None
        title = theme.label("THE MODELS' OPINION, WHOLE SERIES", "caption")
        layout = theme.column(
            title, self.findings, self.state, self.plot, theme.row(self.progress, self.stop), margin=8
        )
        self.setLayout(layout)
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
        self.plot.mark(image.index if image else 0)
        if result is not self._plotted:
            self._plotted = result
            self._plot(result)
        if result is not None:
            theme.set_text(
                self.state, None if result.complete else "Stopped. " * (not running) + result.summary
            )
            for widget in (self.progress, self.stop):
                widget.setVisible(not result.complete)
            theme.set_progress(self.progress, len(result.parts), result.count)
            self.stop.setText("Stop" if running else "Resume")

    def _plot(self, result: Result | None) -> None:
        parts = result.parts.items() if result else ()
        scores = {
            index: first.leading
            for index, part in parts
            if (first := part.most_urgent) and first.answered and first.leading
        }
        threshold = next((each.threshold for each in scores.values()), None)
        self.plot.setVisible(threshold is not None)
        if result is not None and threshold is not None:
            heights = np.full(result.count, np.nan)
            heights[list(scores)] = [each.value for each in scores.values()]
            self.plot.show_bars(heights, ("Slice 1", str(result.count)), threshold)
