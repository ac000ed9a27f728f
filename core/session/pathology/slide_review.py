"""Scores the open slide, and keeps track of where the reader has looked."""

from functools import partial

import numpy as np
from psygnal import Signal

from core.analysis import Result, SlideRegion, slide_map
from core.analysis.slides import SlideMap, of_slide, recall_slide, slide_digest, slide_task
from core.processing.methods import geometry, stains
from core.session.analyzer import Analyzer
from core.session.open_image import OpenImage
from core.session.recorder import Recorder
from core.session.viewport import Viewport
from core.storage.results import ResultStore, digest
from core.support.errors import ConsiliumError
from core.support.jobs import Priority, Stamp, Workers
from core.support.types import Array
from core.tasks.declaration import Task

_TRAIL_SIDE = 256
_LOOKED_AT_UM = 2.0
"""Tissue counts as looked at from about 5x: so many micrometres in a pixel of the screen."""
_ASSUMED_UM = 0.5


class SlideReview:
    """Its result, or progress, is the slide's `overall`. Scoring starts as soon as the organ is known.

    Attributes
    ----------
    trail
        Which cells of a grid over the slide this reader has had on screen, at 5x or more.
    place
        The position, among the suspicious fields, of the one that was last stepped to.
    """

    changed = Signal()

    def __init__(self, viewport: Viewport, analyzer: Analyzer, workers: Workers, recorder: Recorder) -> None:
        self.viewport, self._analyzer, self._workers, self._recorder = viewport, analyzer, workers, recorder
        self._results, self._scoring, self.running = ResultStore(), Stamp(), False
        self.slide: OpenImage | None = None
        self.trail: Array | None = None
        self.place: int | None = None
        self.field: int | None = None
        self._visible, self._tissue, self._trail_name = geometry.WHOLE, np.empty(0, bool), ""
        viewport.events.connect_state(self._follow)
        viewport.events.measured.connect(self.changed.emit)
        viewport.events.marked.connect(self.changed.emit)

    @property
    def result(self) -> Result | None:
        """The result or the progress, if it may be seen."""
        return self.slide.overall if self.slide else None

    @property
    def task(self) -> Task | None:
        """The task that was chosen, or named for this slide. None while the organ is still to be asked."""
        if self.slide is None:
            return None
        details = (result := self.slide.unblinded.overall) and result.details
        named = self._analyzer.task or self._recorder.organ(self.slide.source, self.slide.key)
        return named or (details.task if isinstance(details, SlideMap) else None)

    @property
    def looked_at(self) -> float | None:
        """The share of the tissue that has been looked at."""
        return (
            float(self.trail[self._tissue].mean()) if self.trail is not None and self._tissue.any() else None
        )

    def score(self, box: Array) -> None:
        """Score the tissue in a box. If no organ has been named, this is the user's yes to the question."""
        if (slide := self.slide) is None or slide.image is None or (scale := slide.scale) is None:
            return

        def report(result: Result) -> None:
            if stamp.cancelled:
                raise ConsiliumError("paused")
            self._workers.post(stamp, self._keep, result)

        def ended(result: Result) -> None:
            self.running = False
            self._keep(result)

        if (task := self.task) is None:
            self._recorder.name_organ(slide.source, task := slide_task(), slide.key)
        self._scoring.cancel()
        self._scoring = stamp = Stamp(self.viewport.stamp)
        self.running, self.place, self.field = True, None, None
        region = SlideRegion(slide.source, slide.image, box, scale.spacing if scale.unit == "mm" else None)
        work = partial(of_slide, region, self._analyzer.request(task), report, lambda: self._visible)
        self._workers.submit(stamp, Priority.SERIES, work, ended, lambda error: ended(Result.of_error(error)))
        self.changed.emit()

    def pause(self) -> None:
        """Score no more. What has been scored is stored."""
        self._scoring.cancel()
        self.running = False
        self.changed.emit()

    def resume(self) -> None:
        """Score the rest of the same box."""
        details = self.slide and (result := self.slide.unblinded.overall) and result.details
        self.score(details.box if isinstance(details, SlideMap) else geometry.WHOLE)

    def step(self, by: int) -> Array | None:
        """The box of the next or the previous suspicious field, if there is one."""
        result = self.result
        if (
            result is None
            or not isinstance(result.details, SlideMap)
            or not (order := slide_map.suspicious(result))
        ):
            return None
        start = order.index(self.field) if self.field in order else -1 if by > 0 else 0
        self.place = (start + by) % len(order)
        self.field = order[self.place]
        self.changed.emit()
        return np.asarray(result.details.fields.boxes[self.field])

    def look(self, box: Array, pixels_per_point: float) -> None:
        """Note that the view rests on a box, with so many full-size pixels in each of the screen's."""
        self._visible = box
        if self.slide is None or self.trail is None or (image := self.slide.image) is None:
            return
        scale, full = self.slide.scale, image.full_shape[1] / image.shape[1]
        microns = 1000 * scale.spacing[1] / full if scale and scale.unit == "mm" else _ASSUMED_UM
        top, left, bottom, right = np.rint(box * np.tile(self.trail.shape, 2)).astype(int)
        if microns * pixels_per_point <= _LOOKED_AT_UM and not self.trail[top:bottom, left:right].all():
            self.trail[top:bottom, left:right] = True
            write = partial(self._results.put, self._trail_name, "", np.packbits(self.trail).tobytes())
            self._workers.submit(Stamp(), Priority.STORE, write)
            self.changed.emit()

    def _follow(self) -> None:
        opened = self.viewport.image
        ready = opened and opened.image and opened.image.slide and opened.record is not None
        if (slide := opened if ready else None) is not self.slide:
            self.slide, self.running, self._visible = slide, False, geometry.WHOLE
            self.trail = self.place = self.field = None
            if slide is not None:
                self._recall(slide)
        self._note_seen()
        self.changed.emit()

    def _recall(self, slide: OpenImage) -> None:
        image = slide.image
        assert image is not None
        reader, request = self._recorder.reader, self._analyzer.request(self.task)

        def read() -> tuple[Result | None, Array, str, bytes | None]:
            tissue = geometry.fit(stains.tissue(image.values), _TRAIL_SIDE)
            name = digest(slide_digest(image), "looked at", reader)
            return recall_slide(slide.source, image, request), tissue, name, self._results.get(name, "")

        def keep(found: tuple[Result | None, Array, str, bytes | None]) -> None:
            result, self._tissue, self._trail_name, packed = found
            seen = np.unpackbits(np.frombuffer(packed or b"\0", np.uint8), count=self._tissue.size)
            self.trail = seen.reshape(self._tissue.shape) > 0
            if self.running:
                return
            if result is not None:
                self._keep(result)
            elif self.task is not None:
                self.score(geometry.WHOLE)
            self.changed.emit()

        self._workers.submit(
            self.viewport.stamp, Priority.RESULT, read, keep, lambda e: self._keep(Result.of_error(e))
        )

    def _keep(self, result: Result) -> None:
        assert self.slide is not None
        self.slide.unblinded.overall = result
        self._note_seen()
        self.viewport.events.opinion_given.emit()
        self.changed.emit()

    def _note_seen(self) -> None:
        if self.slide and self.result and self.result.parts:
            self.slide.seen = True
            self._recorder.note_shown(self.slide.series, self.slide.key)
