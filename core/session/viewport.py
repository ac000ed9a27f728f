"""A place on the screen that holds one image: the open one, or its prior."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from psygnal import Signal, SignalInstance

from core.analysis import Request
from core.annotations.markup import Corrections, Markup
from core.annotations.measurements import corrected_stages, measure_for_reader
from core.inference.pipeline import Inference
from core.io.series import Series
from core.processing.steps import Step
from core.rendering.catalogue import OUTLINE_VIEWS, views_of
from core.rendering.layers import draw
from core.rendering.tiles import Tile, TiledPyramid
from core.session.analyzer import Analyzer, Triage
from core.session.image_cache import ImageCache, Loaded
from core.session.open_image import OVERLAY_SIDE, Drawn, OpenImage, VolumeOutline
from core.session.privacy import Privacy
from core.session.recorder import Recorder
from core.support.errors import describe
from core.support.jobs import Priority, Stamp, Workers
from core.support.types import Array
from core.tasks.declaration import Task

_GLANCE_SECONDS = 0.03
"""A picture that is flicked past sooner than this never reaches the models."""


class ImageEvents:
    """What can happen to the image in a viewport. Listeners read the new state from the viewport."""

    opened = Signal(description="Another image has taken the place, or none has.")
    loaded = Signal(description="Its pixels have been read, or cannot be.")
    recognised = Signal(description="Its tasks, its refusal or its series are known.")
    view_drawn = Signal()
    tile_read = Signal()
    opinion_given = Signal()
    measured = Signal()
    marked = Signal(description="Its marks or its scale have changed.")
    recorded = Signal(description="What is stored about it, or what may be shown of it, has changed.")

    def connect_state(self, listener: Callable[[], object]) -> None:
        """Tell a listener whenever the image, its tasks or what may be shown of it changes."""
        for signal in (self.opened, self.loaded, self.recognised, self.recorded):
            signal.connect(listener)


class Viewport:
    """Reads an image, recognises its kind, draws its views, measures it and keeps its marks.

    Attributes
    ----------
    vouched
        A series that the patient's history holds, whatever its tags say.
    stamp
        Cancelled when another image takes the place.
    """

    def __init__(
        self, workers: Workers, cache: ImageCache, analyzer: Analyzer, recorder: Recorder, privacy: Privacy
    ) -> None:
        self._workers, self._cache, self._recorder, self._privacy = workers, cache, recorder, privacy
        self.analyzer, self.events = analyzer, ImageEvents()
        self.image: OpenImage | None = None
        self.vouched: Series | None = None
        self.triaged: Callable[[OpenImage, Request], None] = lambda image, request: None
        """Completes a recognised image before any listener hears of it."""
        self.stamp, self._measuring, self._outlining = Stamp(), Stamp(), Stamp()
        self._was_blinded = False
        self._volume_outline: VolumeOutline | None = None
        privacy.changed.connect(self.events.recorded.emit)
        self.events.opinion_given.connect(self._follow_volume)

    def open(self, series: Series | None, index: int = 0, forced: Task | None = None) -> None:
        """Drop everything about the present image and start on another."""
        self.stamp.cancel()
        self.stamp, self._outlining = (stamp := Stamp()), Stamp(stamp)
        self._was_blinded = blind = self._recorder.blind
        self.image = image = (
            None if series is None else OpenImage(series, index, self._privacy, forced=forced, blinded=blind)
        )
        self.events.opened.emit()
        self._volume_outline = image.volume_outline if image else None
        if image is None:
            return
        if (loaded := self._cache.ready(image.source)) is not None:
            self._loaded(image, loaded, _GLANCE_SECONDS)  # at once, so that scrolling shows no blank frame
            return
        failed = announcing(self.events.loaded, lambda error: setattr(image, "error", describe(error)))
        load = partial(self._cache.load, image.source)
        self._workers.submit(stamp, Priority.IMAGE, load, partial(self._loaded, image), failed)

    def reopen(self) -> None:
        """Start afresh on the present image."""
        if (image := self.image) is not None:
            self.open(image.series, image.index, image.forced)

    def edit(self, change: Callable[[Markup], None]) -> None:
        """Change the image's marks, store them, and bring what depends on them up to date."""
        if (image := self.image) is not None:
            before = (image.markup.corrections, image.markup.millimetres)
            self._recorder.edit(image, change)
            if before != (image.markup.corrections, image.markup.millimetres):
                self._outline_again(image)
            self.events.marked.emit()

    def review(self) -> None:
        """Apply blinding afresh, after the reader or their readings have changed."""
        if (image := self.image) is not None:
            self._recorder.review(image)
            if image.blinded != self._was_blinded:
                self._was_blinded, image.measurements = image.blinded, None
                self._measuring.cancel()
                self._outline_again(image)
        self.events.recorded.emit()

    def request_view(self, key: str) -> None:
        """Start drawing a view, unless that has been done or the image does not offer it."""
        image = self.image
        if image is not None and image.loaded and key not in image.views and key in image.steps():
            image.views[key] = None
            self._draw(image, key)

    def measure(self, region: Array | None = None) -> None:
        """Measure the outline and the features, in a new region if one is given."""
        if (image := self.image) is None or image.loaded is None or image.tasks is None:
            return
        image.region, image.measurements = image.region if region is None else region, None
        image.measuring = True
        self._measuring.cancel()
        self._measuring = Stamp(self.stamp)
        subject = (image.loaded.inference, next(iter(image.accepted), None), image.region)
        own = partial(measure_for_reader, *subject, image.scale, _corrections(image), blind=image.blinded)
        lesions = image.volume_outline.measurements() if image.volume_outline else []
        self._workers.submit(
            self._measuring,
            Priority.RESULT,
            lambda: lesions + own(),
            announcing(self.events.measured, partial(setattr, image, "measurements")),
            announcing(self.events.measured, lambda error: setattr(image, "measurements", describe(error))),
        )
        self.events.measured.emit()

    def list_tags(self, stamp: Stamp, done: Callable[[list[str]], None]) -> None:
        """Read the file's DICOM tags, as two lines for each."""

        def read(path: str) -> list[Any]:
            from core.io.dicom.tag_list import list_tags  # pydicom is kept off the path to the first window

            return list_tags(path)

        def lines(row: Any) -> str:
            value = " ".join(row.value.split())
            value = self._privacy.mask(value, "(hidden)") if row.identifying else value
            return f"{'    ' * row.depth}{row.tag} {row.name}\n{'    ' * (row.depth + 1)}{value}"

        if self.image is not None:
            work = partial(read, self.image.path)
            self._workers.submit(
                stamp, Priority.VIEW, work, lambda rows: done(list(map(lines, rows))), lambda _: done([])
            )

    def _follow_volume(self) -> None:
        if (image := self.image) is not None and image.volume_outline is not self._volume_outline:
            self._volume_outline = image.volume_outline
            self._outline_again(image)
            self.events.measured.emit()

    def _outline_again(self, image: OpenImage) -> None:
        self._outlining.cancel()
        self._outlining, image.measuring = Stamp(self.stamp), False
        for key in OUTLINE_VIEWS:
            if key in image.views and key in image.steps():
                self._draw(image, key)
            else:
                image.views.pop(key, None)

    def _draw(self, image: OpenImage, key: str) -> None:
        assert image.loaded is not None
        step, outline, drawn = image.steps()[key], key in OUTLINE_VIEWS, self.events.view_drawn
        self._workers.submit(
            self._outlining if outline else self.stamp,
            Priority.VIEW if key in views_of(None) else Priority.RESULT,
            partial(_draw, image.loaded.inference, step, _corrections(image) if outline else None),
            announcing(drawn, partial(image.views.__setitem__, key)),
            announcing(drawn, lambda error: image.views.__setitem__(key, describe(error))),
        )

    def _loaded(self, image: OpenImage, loaded: Loaded, pause: float = 0) -> None:
        stamp = self.stamp

        def triage() -> Triage | None:
            time.sleep(pause)
            if stamp.cancelled:
                return None
            return self.analyzer.triage(loaded.inference, image.source, loaded.key, image.forced)

        def keep(found: Triage) -> None:
            image.tasks, image.objection, image.question = found.tasks, found.objection, found.question
            self.triaged(image, found.request)
            self._recorder.review(image)
            self._was_blinded = image.blinded

        def failed(error: Exception) -> None:
            image.tasks, image.error = (), describe(error)

        def attached() -> None:
            if image.markup.corrections or image.markup.millimetres:
                self._outline_again(image)
            self.review()

        image.loaded = loaded
        self._recorder.attach(image, stamp, attached)
        if isinstance(loaded.pyramid, TiledPyramid):
            loaded.pyramid.forget_pending()
            loaded.pyramid.request = partial(self._fetch_tile, loaded.pyramid)
        self.events.loaded.emit()
        ends = (announcing(self.events.recognised, each) for each in (keep, failed))
        self._workers.submit(stamp, Priority.TRIAGE, triage, *ends)

    def _fetch_tile(self, pyramid: TiledPyramid, tile: Tile) -> None:
        self._workers.submit(
            self.stamp,
            Priority.TRIAGE,
            partial(pyramid.read, tile),
            announcing(self.events.tile_read, partial(pyramid.keep, tile)),
            lambda _: None,  # the overview goes on standing in for a damaged tile
        )


def announcing(signal: SignalInstance, keep: Callable[[Any], None]) -> Callable[[Any], None]:
    """A receiver for a job's outcome that keeps it and then tells the listeners."""

    def receive(outcome: Any) -> None:
        keep(outcome)
        signal.emit()

    return receive


def _corrections(image: OpenImage) -> Corrections:
    """The reader's strokes, on the series' outline if it has one."""
    if (volume := image.volume_outline) is None:
        return image.markup.corrections
    return Corrections(image.markup.corrections.strokes, replacement=volume.mask_of(image.index))


def _draw(inference: Inference, step: Step, corrections: Corrections | None) -> Drawn:
    return Drawn.of(draw(step, corrected_stages(inference, step, corrections), OVERLAY_SIDE))
