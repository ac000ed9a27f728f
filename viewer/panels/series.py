"""The opinion on a whole series or slide, above that on the open image."""

from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QInputDialog, QLabel, QProgressBar, QPushButton

from core.analysis import Result
from core.analysis.slides import SlideMap
from core.processing.methods import geometry
from core.session.findings import FindingLine
from core.session.series_analysis import SeriesAnalysis
from core.support.errors import sentence
from core.tasks import task_named
from core.tasks.declaration import Task
from viewer.canvas.class_map import class_colours
from viewer.panels.findings import FindingList
from viewer.panels.histogram import small_plot
from viewer.widgets import theme


class SeriesPanel(QFrame):
    """The result in words, then a plot of score against slice or the legend of a slide's class map."""

    slice_chosen = Signal(int)

    def __init__(self, analysis: SeriesAnalysis) -> None:
        super().__init__()
        self.setObjectName("card")
        self._analysis = analysis
        self.title, self.findings, self.state = theme.label(role="caption"), FindingList(), theme.label()
        self.question, self.caveat, self.legend = theme.label(), theme.label(role="small"), QLabel(wordWrap=True)
        self.progress, self.start, self.stop = QProgressBar(), QPushButton(), QPushButton()
        self.plot: pg.PlotWidget | None = None
        self._plotted: Result | None = None
        self._layout = theme.column(
            *(self.title, self.findings, self.state, self.legend, theme.row(self.progress, self.stop)),
            *(self.question, self.start, self.caveat),
            margin=8,
        )
        self.setLayout(self._layout)
        for button in (self.start, self.stop):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.start.clicked.connect(self._start_slide)
        self.stop.clicked.connect(lambda: (analysis.stop if analysis.running else analysis.resume)())
        analysis.changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        analysis, image = self._analysis, self._analysis.viewport.image
        is_slide = bool(image and image.image and image.image.slide)
        unfinished = analysis.running or analysis.stopped
        result = image.overall if image else None
        self.setVisible(image is not None and not image.blinded and (is_slide or unfinished or bool(result)))
        self.findings.show_lines(_lines(result))
        if image is None or self.isHidden():
            return
        self.title.setText("THE MODELS' OPINION, WHOLE " + ("SLIDE" if is_slide else "SERIES"))
        so_far = result.summary if result else "No result yet."
        theme.set_text(self.state, ("Stopped. " * analysis.stopped + so_far) if unfinished else None)
        for widget in (self.progress, self.stop):
            widget.setVisible(unfinished)
        theme.set_progress(self.progress, *((len(result.parts), result.count) if result else (0, 1)))
        self.stop.setText("Stop" if analysis.running else "Resume")
        task = analysis.slide_task if is_slide else None
        question = task.confirmation if task and not analysis.organ_named else None
        what = "all tissue" if image.region is geometry.WHOLE else "the marked region"
        self.start.setVisible(is_slide)
        self.start.setText(f"{'Yes: score' if question else 'Score'} {what}")
        theme.set_text(self.question, question)
        theme.set_text(self.caveat, task and _slide_caveat(task))
        details = result.details if result else None
        theme.set_text(self.legend, _legend(details.task) if isinstance(details, SlideMap) else None)
        self._plot(None if is_slide else result, image.index)

    def _plot(self, result: Result | None, index: int) -> None:
        if result is not self._plotted:
            self._plotted = result
            parts = result.parts.items() if result else ()
            scored = {number: first for number, part in parts if (first := part.most_urgent) and first.answered}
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

    def _start_slide(self) -> None:
        viewport = self._analysis.viewport
        if (image := viewport.image) is None or (scale := image.scale) is None:
            return
        if scale.unit != "mm":
            question = (
                "This slide does not record its scale.\nMicrometres per pixel (about 0.5 at 20x, "
                "0.25 at 40x):"
            )
            microns, accepted = QInputDialog.getDouble(self, "Scale of the slide", question, 0.5, 0.05, 20, 3)
            if not accepted or viewport.image is not image:
                return
            viewport.edit(lambda markup: markup.calibrate(microns / 1000 * scale.spacing[1]))
        self._analysis.score_slide()


def _lines(result: Result | None) -> list[FindingLine]:
    if result is None or not result.complete:
        return []
    return [FindingLine(sentence(result.summary).removesuffix("."), result.severity)]


def _slide_caveat(task: Task) -> str | None:
    if (field := task_named(task.kind.home).kind.field) is None:
        return None
    return (
        "The models were tested on single fields, never on slides. Fields are cut at "
        f"{field.microns:g} µm a pixel, a scale estimated from the nuclei of the training fields. "
        f"Ctrl + drag marks a region. Not assessed: {task.not_assessed}"
    )


def _legend(task: Task) -> str:
    names = {finding: task.labels[finding.labels[0]] for finding in task.findings}
    return " &nbsp; ".join(
        f'<span style="color: {colour}">■</span>&nbsp;'
        + escape(f"{number} {names[finding]}" if finding else "? Uncertain").replace(" ", "&nbsp;")
        for number, (finding, colour) in enumerate(class_colours(task).items(), 1)
    )
