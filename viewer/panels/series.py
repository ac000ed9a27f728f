"""The opinion on a whole series or slide, above that on the open image."""

from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QInputDialog, QLabel, QProgressBar, QPushButton

from core.analysis.survey import Survey
from core.processing.methods import geometry
from core.session.reviews import Reviews, slide_task
from core.support.errors import UsageError, sentence
from viewer.canvas.overlays import finding_colour
from viewer.panels.histogram import small_plot
from viewer.widgets import theme


class SurveyPanel(QFrame):
    """A plot of score against slice, or a slide's class legend; with progress and a summary."""

    slice_chosen = Signal(int)

    def __init__(self, reviews: Reviews) -> None:
        super().__init__()
        self.setObjectName("card")
        self._reviews = reviews
        reviews.changed.connect(self.refresh)
        reviews.viewport.events.measured.connect(self.refresh)
        self.title, self.summary = theme.label(role="caption"), theme.label(role="headline")
        self.caveat, self.legend = theme.label(role="notice"), QLabel(wordWrap=True)
        self.progress, self.start, self.stop = QProgressBar(), QPushButton(), QPushButton()
        self.start.clicked.connect(self._start_slide)
        self.stop.clicked.connect(self._stop_or_resume)
        self.plot: pg.PlotWidget | None = None
        self._plotted: object = None
        self._layout = theme.column(
            self.title,
            self.summary,
            self.legend,
            theme.row(self.progress, self.stop),
            self.caveat,
            self.start,
            margin=10,
        )
        self.setLayout(self._layout)
        self.hide()

    def refresh(self) -> None:
        """Bring the panel up to date."""
        opened, survey = self._reviews.viewport.image, self._reviews.survey
        is_slide = bool(opened and opened.image and opened.image.slide)
        self.setVisible((is_slide or survey is not None) and not (opened and opened.blinded))
        if opened is None or self.isHidden():
            return
        self.title.setText("WHOLE SLIDE" if is_slide else "WHOLE SERIES")
        theme.set_text(self.summary, survey.summary() if survey else None)
        unfinished = survey is not None and len(survey.opinions) < survey.count
        for widget in (self.progress, self.stop):
            widget.setVisible(unfinished)
        if survey is not None:
            theme.set_progress(self.progress, len(survey.opinions), survey.count)
            self.stop.setText("Cancel" if survey.running else "Resume")
        self.start.setVisible(is_slide)
        self.start.setText(
            f"Yes: score {'all tissue' if opened.region is geometry.WHOLE else 'the marked region'}"
        )
        theme.set_text(self.caveat, _slide_caveat() if is_slide else None)
        theme.set_text(self.legend, _legend(survey) if survey and is_slide else None)
        if survey is not None and not is_slide:
            self._plot(survey, opened.index)
        elif self.plot is not None:
            self.plot.hide()

    def _plot(self, survey: Survey, index: int) -> None:
        if self.plot is None:
            self.plot = small_plot(120)
            self.plot.setYRange(0, 1)
            self.plot.getAxis("left").setTicks([[(0, "0"), (1, "1")]])
            self.plot.setToolTip("Each slice's score. Click to go to a slice.")
            self.plot.scene().sigMouseClicked.connect(self._jump)
            self._threshold = self.plot.addLine(y=0, pen=pg.mkPen(theme.MUTED, style=Qt.PenStyle.DashLine))
            self._here = self.plot.addLine(x=0, pen=theme.TEXT)
            self.scores = self.plot.plot(
                pen=theme.CALM,
                symbol="o",
                symbolSize=4,
                symbolPen=None,
                symbolBrush=theme.CALM,
                connect="finite",
            )
            self._layout.insertWidget(2, self.plot)
        self.plot.show()
        self.plot.setXRange(0.5, survey.count + 0.5, padding=0)
        self._here.setValue(index + 1)
        if self._plotted != (survey, len(survey.opinions)):
            self._plotted = (survey, len(survey.opinions))
            self._threshold.setValue(
                self._reviews.store.manifest(survey.task.name).thresholds[survey.task.alarms[0].name]
            )
            scores = np.full(survey.count, np.nan)
            for number, opinion in survey.opinions.items():
                scores[number] = np.nan if opinion.headline_score is None else opinion.headline_score
            self.scores.setData(
                *((np.arange(survey.count) + 1, scores) if np.isfinite(scores).any() else ([], []))
            )

    def _jump(self, click: Any) -> None:
        if self.plot is not None:
            self.slice_chosen.emit(round(self.plot.getViewBox().mapSceneToView(click.scenePos()).x()) - 1)

    def _stop_or_resume(self) -> None:
        reviews = self._reviews
        (reviews.stop if reviews.survey and reviews.survey.running else reviews.resume)()

    def _start_slide(self) -> None:
        opened = self._reviews.viewport.image
        if opened is None or (scale := opened.scale) is None:
            return
        if scale.unit != "mm":
            question = (
                "This slide does not record its scale.\nMicrometres per pixel (about 0.5 at 20x, "
                "0.25 at 40x):"
            )
            microns, accepted = QInputDialog.getDouble(self, "Scale of the slide", question, 0.5, 0.05, 20, 3)
            if not accepted or self._reviews.viewport.image is not opened:
                return
            self._reviews.viewport.edit(lambda markup: markup.calibrate(microns / 1000 * scale.spacing[1]))
        try:
            self._reviews.of_slide(opened)
        except UsageError as error:
            theme.set_text(self.summary, sentence(str(error)))


def _slide_caveat() -> str:
    task = slide_task()
    assert task.kind.field is not None
    return (
        "Unvalidated: the models were tested on single fields, never on slides. Fields are cut at "
        f"{task.kind.field.microns:g} µm a pixel, a scale estimated from the nuclei of the training fields. "
        "Ctrl + drag marks a region. Not assessed: "
        f"{task.not_assessed[0].lower()}{task.not_assessed[1:]}\n\n{task.confirmation}"
    )


def _legend(survey: Survey) -> str:
    entries = [(finding.name, survey.task.labels[finding.labels[0]]) for finding in survey.task.findings]
    return " &nbsp; ".join(
        f'<span style="color: {finding_colour(survey, name)}">■</span>&nbsp;'
        + escape(words).replace(" ", "&nbsp;")
        for name, words in (*entries, (None, "Uncertain"))
    )
