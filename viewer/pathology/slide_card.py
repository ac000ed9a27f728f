"""The opinion on a whole slide, above the other opinions."""

from html import escape

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QInputDialog, QLabel, QProgressBar, QPushButton

from core.analysis import Result, slide_map
from core.analysis.slides import SlideMap, slide_task
from core.inference.opinion import printed
from core.processing.methods import geometry
from core.session.findings import FindingLine
from core.session.pathology.slide_review import SlideReview
from viewer.panels.findings import FindingList
from viewer.widgets import theme

_NO_SCALE = "This slide does not record its scale.\nMicrometres a pixel (about 0.5 at 20x, and 0.25 at 40x):"


class SlideCard(QFrame):
    """The organ's question; then the progress, the result in words, the legend and the suspicious fields."""

    stepped = Signal(int)

    def __init__(self, review: SlideReview) -> None:
        super().__init__()
        self.setObjectName("card")
        self._review = review
        self.findings, self.state, self.legend = FindingList(), theme.label(), QLabel(wordWrap=True)
        self.field, self.caveat, self.trail = (
            theme.label(),
            theme.label(role="notice"),
            theme.label(role="small"),
        )
        self.progress, self.pause, self.start = QProgressBar(), QPushButton(), QPushButton()
        self.next = QPushButton("Next suspicious field (S)")
        for button in (self.pause, self.start, self.next):
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.pause.clicked.connect(lambda: (review.pause if review.running else review.resume)())
        self.start.clicked.connect(self._start)
        self.next.clicked.connect(lambda: self.stepped.emit(1))
        title = theme.label("THE MODELS' OPINION, WHOLE SLIDE", "caption")
        self.setLayout(
            theme.column(
                *(title, self.findings, self.state, theme.row(self.progress, self.pause), self.start),
                *(self.legend, self.next, self.field, self.caveat, self.trail),
                margin=8,
            )
        )
        review.changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        review = self._review
        slide, result, task = review.slide, review.result, review.task
        self.setVisible(slide is not None and not slide.blinded)
        complete = result is not None and result.complete
        self.findings.show_lines(
            [FindingLine(result.summary, result.severity)] if result and complete else []
        )
        if slide is None or slide.blinded:
            return
        details = result.details if result and isinstance(result.details, SlideMap) else None
        question = f"{slide_task().confirmation} A yes holds for the whole case, or else the folder."
        unfinished = review.running or (result is not None and not complete)
        theme.set_text(self.state, self._state(result) if unfinished else None if task else question)
        for widget in (self.progress, self.pause):
            widget.setVisible(unfinished)
        theme.set_progress(
            self.progress, *((len(result.parts), result.count) if result and not complete else (0, 0))
        )
        self.pause.setText("Pause" if review.running else "Resume")
        what = "all the tissue" if slide.region is geometry.WHOLE else "the marked region"
        self.start.setText(f"Score {what}" if task else f"Yes: score {what}")
        self.start.setVisible(details is None or details.box.tolist() != slide.region.tolist())
        theme.set_text(self.legend, _legend(details) if details else None)
        self.next.setVisible(bool(result and result.parts))
        theme.set_text(self.field, self._field(result) if result else None)
        notes = (
            (slide_map.caveat(task), task.assumption or "", f"Not assessed: {task.not_assessed}")
            if details and task
            else ()
        )
        theme.set_text(self.caveat, " ".join(notes))
        seen = review.looked_at
        theme.set_text(
            self.trail, None if seen is None else f"You have seen {seen:.0%} of the tissue at 5x or more."
        )

    def _state(self, result: Result | None) -> str:
        if result is None or result.complete:
            return "Finding the tissue…"
        paused = "Paused. " * (not self._review.running)
        return f"{paused}Scored {len(result.parts):,} of {result.count:,} fields. No result yet."

    def _field(self, result: Result) -> str | None:
        if (index := self._review.field) not in result.parts or index is None:
            return None
        opinion, order = result.parts[index].opinions[0], slide_map.suspicious(result)
        place = f"Field {order.index(index) + 1} of {len(order):,}" if index in order else "This field"
        score = f" ({opinion.leading.name} {printed(opinion.leading.value)})" if opinion.leading else ""
        return f"{place}. {opinion.headline}{score}"

    def _start(self) -> None:
        review = self._review
        if (slide := review.slide) is None or (scale := slide.scale) is None:
            return
        if scale.unit != "mm":
            microns, accepted = QInputDialog.getDouble(
                self, "Scale of the slide", _NO_SCALE, 0.5, 0.05, 20, 4
            )
            if not accepted or review.slide is not slide:
                return
            review.viewport.edit(lambda markup: markup.calibrate(microns / 1000 * scale.spacing[1]))
        review.score(slide.region)


def _legend(details: SlideMap) -> str:
    return "<br>".join(
        f'<span style="color: rgb{entry.colour}">■</span> <b>{entry.sign}</b> &nbsp;'
        f"{escape(entry.words)}: {count:,}"
        for entry, count in slide_map.counted(details)
        if count
    )
