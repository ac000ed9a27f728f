"""Analyses the whole of the open series."""

from dataclasses import replace
from functools import partial

from psygnal import Signal

from core.analysis import Result
from core.analysis.result import Details
from core.io.series import Series
from core.session.analyzer import Analyzer
from core.session.recorder import Recorder
from core.session.viewport import Viewport
from core.support.errors import ConsiliumError
from core.support.jobs import Priority, Stamp, Workers


class SeriesAnalysis:
    """It starts once the first picture is recognised. Its result, or progress, is each image's `overall`."""

    changed = Signal()

    def __init__(self, viewport: Viewport, analyzer: Analyzer, workers: Workers, recorder: Recorder) -> None:
        self.viewport, self._analyzer, self._workers, self._recorder = viewport, analyzer, workers, recorder
        self._series: Series | None = None
        self._result: Result | None = None
        self._stamp, self.running = Stamp(), False
        viewport.events.connect_state(self._follow)
        recorder.organ_named.connect(self._ask_again)

    def stop(self) -> None:
        """Keep what has been scored, and score no more."""
        self._stamp.cancel()
        self.running = False
        self.changed.emit()

    def resume(self) -> None:
        """Score the rest. What was scored before is stored."""

        def report(result: Result) -> None:
            if stamp.cancelled:
                raise ConsiliumError("stopped")
            self._workers.post(stamp, self._keep, result)

        if (series := self._series) is not None:
            self._stamp.cancel()
            self._stamp, self.running = (stamp := Stamp()), True
            work = partial(self._analyzer.analyze, series, report)
            self._workers.submit(
                stamp, Priority.SERIES, work, self._keep, lambda error: self._keep(Result.of_error(error))
            )
            self._keep(Result((), count=len(series.sources)))

    def amend(self, details: Details) -> None:
        """Give the result the reader's corrected outline."""
        if self._result is not None:
            self._keep(replace(self._result, details=details))

    def forget(self) -> None:
        """Stop, and drop the result. The next image to be recognised starts afresh."""
        self._stamp.cancel()
        self._series = self._result = None
        self.running = False

    def _follow(self) -> None:
        image = self.viewport.image
        if image is None or image.series is not self._series:
            self.forget()
        if image is not None and len(image.series.sources) > 1:
            image.unblinded.overall = self._result
            if self._series is None and (image.tasks is not None or image.error):
                self._series = image.series
                self.resume()
        self.changed.emit()

    def _ask_again(self) -> None:
        if self._result and any(each.question for each in self._result.opinions):
            self.resume()

    def _keep(self, result: Result) -> None:
        self._result, self.running = result, not result.complete
        if (image := self.viewport.image) is not None:
            image.unblinded.overall = result
            self._recorder.review(image)
        self.viewport.events.opinion_given.emit()
        self.changed.emit()
