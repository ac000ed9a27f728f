"""Analyses the whole of the open series or slide."""

from functools import partial

from psygnal import Signal

from core.analysis import Result, SlideRegion, analyze
from core.io.series import Series
from core.session.analyzer import Analyzer
from core.session.open_image import OpenImage
from core.session.recorder import Recorder
from core.session.viewport import Viewport
from core.support.errors import ConsiliumError
from core.support.jobs import Priority, Stamp, Workers
from core.tasks import all_tasks
from core.tasks.declaration import Task


class SeriesAnalysis:
    """A series starts by itself, and a slide when the user says. The result is the image's `overall`."""

    changed = Signal()

    def __init__(self, viewport: Viewport, analyzer: Analyzer, workers: Workers, recorder: Recorder) -> None:
        self.viewport, self._analyzer, self._workers, self._recorder = viewport, analyzer, workers, recorder
        self._series: Series | None = None
        self._subject: Series | SlideRegion | None = None
        self._result: Result | None = None
        self._stamp, self.running = Stamp(), False
        viewport.events.connect_state(self._follow)
        viewport.events.measured.connect(self.changed.emit)
        recorder.organ_named.connect(self._ask_again)

    @property
    def slide_task(self) -> Task:
        """The task that would read the open slide."""
        return self._named() or next(task for task in all_tasks() if task.kind.field)

    @property
    def organ_named(self) -> bool:
        """Whether the user has said which task suits the open slide."""
        return self._named() is not None

    @property
    def stopped(self) -> bool:
        """Whether an analysis was begun and can be resumed."""
        return self._subject is not None and not self.running and not (self._result and self._result.complete)

    def score_slide(self) -> None:
        """Take `slide_task` as right for the open slide, and score the tissue in its region."""
        image = self.viewport.image
        if image is None or image.image is None or (scale := image.scale) is None:
            return
        if not self.organ_named:
            self._recorder.name_organ(image.source, self.slide_task, image.key)
        spacing_mm = scale.spacing if scale.unit == "mm" else None
        self._begin(SlideRegion(image.source, image.image, image.region, spacing_mm))

    def stop(self) -> None:
        """Keep what has been scored, and score no more."""
        self._stamp.cancel()
        self.running = False
        self.changed.emit()

    def resume(self) -> None:
        """Score the rest. What was scored before is stored."""
        if (subject := self._subject) is None:
            return
        self._stamp.cancel()
        self._stamp, self.running = (stamp := Stamp()), True

        def report(result: Result) -> None:
            if stamp.cancelled:
                raise ConsiliumError("stopped")
            self._workers.post(stamp, self._keep, result)

        if isinstance(subject, SlideRegion):
            work = partial(analyze, subject, self._analyzer.request(self.slide_task), report)
        else:
            work = partial(self._analyzer.analyze, subject, report)
        self._workers.submit(
            stamp, Priority.SERIES, work, self._keep, lambda error: self._keep(Result.of_error(error))
        )
        self.changed.emit()

    def forget(self) -> None:
        """Stop, and drop the result. The next image to be recognised starts afresh."""
        self._stamp.cancel()
        self._series = self._subject = self._result = None
        self.running = False

    def _named(self) -> Task | None:
        image = self.viewport.image
        organ = self._recorder.organ(image.source, image.key) if image and image.loaded else None
        return self._analyzer.task or organ

    def _follow(self) -> None:
        image = self.viewport.image
        if image is None or image.series is not self._series:
            if image is None or not isinstance(self._subject, SlideRegion) or self._subject.source != image.source:
                self.forget()
            self._series = image.series if image else None
        if image is not None:
            self._attach(image)
            if self._subject is None and image.tasks is not None and len(image.series.sources) > 1:
                self._begin(image.series)
        self.changed.emit()

    def _ask_again(self) -> None:
        if self._result and any(each.question for each in self._result.opinions):
            self.resume()

    def _begin(self, subject: Series | SlideRegion) -> None:
        self._subject = subject
        self.resume()
        self._keep(None)

    def _keep(self, result: Result | None) -> None:
        self._result = result
        self.running &= result is None or not result.complete
        if (image := self.viewport.image) is not None:
            self._attach(image)
            self._recorder.review(image)
        self.viewport.events.opinion_given.emit()
        self.changed.emit()

    def _attach(self, image: OpenImage) -> None:
        image.unblinded.overall = self._result
