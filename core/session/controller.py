"""The window's controller: it turns requests into jobs and their results into a `OpenImage`."""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from core.annotations.markup import Corrections, Markup
from core.annotations.measurements import corrected_stages, measure_all
from core.inference.opinion import Opinion
from core.inference.pipeline import Inference, refused
from core.inference.store import ModelStore
from core.io.series import Series, Source
from core.processing.steps import Step
from core.rendering.catalogue import OUTLINE_VIEWS, views_of
from core.rendering.layers import draw
from core.rendering.tiles import Tile, TiledPyramid
from core.session.batch_scoring import BatchScoring
from core.session.image_cache import ImageCache, Loaded
from core.session.open_image import OVERLAY_SIDE, Drawn, OpenImage
from core.session.recorder import Recorder
from core.session.reviews import Reviews
from core.support.errors import describe
from core.support.jobs import Priority, Stamp, Workers
from core.support.types import Array
from core.tasks import all_kinds
from core.tasks.declaration import Task

Change = Literal[
    "case", "image", "tasks", "view", "tiles", "opinion", "measurements", "markup", "survey", "record", "list"
]

_GLANCE_SECONDS = 0.03
"""A picture that is flicked past sooner than this never reaches the models."""


class Session:
    """All methods, and `changed`, run on the thread that calls `workers.deliver`.

    Without `all_members`, the members outside an ensemble are not asked.
    """

    def __init__(self, store: ModelStore, task: Task | None = None, all_members: bool = True) -> None:
        self.store, self.workers, self.image_cache = store, Workers(), ImageCache(store)
        self.changed: Callable[[Change], None] = lambda change: None
        self.reviews = Reviews(store, self.workers, lambda: self.changed("survey"))
        self.recorder = Recorder(self.workers, self._journal_changed)
        self.batch_scoring = BatchScoring(store, self.workers, lambda: self.changed("list"))
        self.case: OpenImage | None = None
        self.task, self.all_members = task, all_members
        self._stamp, self._measuring, self._outlining = Stamp(), Stamp(), Stamp()
        self._was_blinded = False
        self._confirmed: set[tuple[str, Task]] = set()

    def open(self, series: Series | None, index: int = 0, forced: bool = False) -> None:
        """Drop everything about the present image and start on another."""
        previous = self.case
        self._stamp.cancel()
        self._stamp, self._outlining = (stamp := Stamp()), Stamp(stamp)
        self.case = (
            None if series is None else OpenImage(series, index, forced=forced, blinded=self.recorder.blind)
        )
        self._was_blinded = self.recorder.blind
        if previous is not None and previous.series is not series:
            self.reviews.clear()
        self.changed("case")
        if (case := self.case) is None:
            return
        if (loaded := self.image_cache.ready(case.source)) is not None:
            self._loaded(case, loaded, _GLANCE_SECONDS)  # at once, so that scrolling shows no blank frame
            return
        failed = self._keeper("image", lambda error: setattr(case, "error", describe(error)))
        load = partial(self.image_cache.load, case.source)
        self.workers.submit(stamp, Priority.IMAGE, load, partial(self._loaded, case), failed)

    def adopt(self, series: Series, index: int) -> None:
        """Go to a picture. If it was opened alone before its series was known, carry on with it."""
        if (
            self.case is not None
            and self.case.source == series.sources[index]
            and self.case.series is not series
        ):
            self.case.series, self.case.index = series, index
            self.reviews.clear()
            self.reviews.consider(series, self.task)
            self.changed("tasks")
        else:
            self.open(series, index)

    def prefetch(self, source: Source) -> None:
        """Read an image that is likely to be opened next."""
        self.workers.submit(
            self._stamp, Priority.PREFETCH, partial(self.image_cache.load, source), None, lambda _: None
        )

    def anticipate(self, source: Source) -> None:
        """Recognise a picture while Qt starts. Its examination keeps the result."""

        def load_describer() -> None:
            self.store.network(all_kinds()[0].home, "describer")  # every kind has the same one

        for work in (load_describer, lambda: self.image_cache.load(source).inference.triage(self.task)):
            self.workers.submit(self._stamp, Priority.TRIAGE, work, None, lambda _: None)

    def choose_task(self, task: Task | None) -> None:
        """Overrule recognition, or with None return to it."""
        self.task = task
        self.reviews.clear()
        if self.case is not None:
            self.open(self.case.series, self.case.index)

    def force(self) -> None:
        """Score a refused image all the same. It stays marked as refused."""
        if self.case is not None:
            self.open(self.case.series, self.case.index, forced=True)

    def answer(self, confirmed: bool) -> None:
        """Answer the case's question. A yes holds for every image in the same folder."""
        if (case := self.case) is None:
            return
        if confirmed:
            self._confirmed |= {(_folder(case.path), task) for task in case.accepted}
            self.changed("list")
            self.open(case.series, case.index, case.forced)
        else:
            case.declined = True
            self.changed("tasks")

    def must_confirm(self, task: Task, path: str) -> bool:
        """Whether the user has yet to answer a task's question for a file's folder."""
        asks = task.confirmation is not None and task is not self.task
        return asks and (_folder(path), task) not in self._confirmed

    def read_as(self, reader: str, blind: bool) -> None:
        """Name the reader, and turn blind reading on or off."""
        self.recorder.blind = blind
        if reader != self.recorder.reader:
            self.recorder.hand_over(reader)
            if self.case is not None:
                self.open(self.case.series, self.case.index, self.case.forced)
        self._journal_changed()

    def edit(self, change: Callable[[Markup], None]) -> None:
        """Change the image's marks, store them, and bring what depends on them up to date."""
        if (case := self.case) is not None:
            before = (case.markup.corrections, case.markup.millimetres)
            self.recorder.edit(case, change)
            if before != (case.markup.corrections, case.markup.millimetres):
                self._outline_again(case)
            self.changed("markup")

    def _outline_again(self, case: OpenImage) -> None:
        self._outlining.cancel()
        self._outlining, case.measuring = Stamp(self._stamp), False
        for key in OUTLINE_VIEWS:
            if key in case.views and key in case.steps():
                self._draw(case, key)
            else:
                case.views.pop(key, None)

    def _journal_changed(self) -> None:
        if (case := self.case) is not None:
            self.recorder.review(case)
            if case.blinded != self._was_blinded:
                self._was_blinded, case.measurements = case.blinded, None
                self._measuring.cancel()
                self._outline_again(case)
        self.changed("record")

    def request_view(self, key: str) -> None:
        """Start drawing a view, unless that has been done or the case does not offer it."""
        if (case := self.case) is not None and key not in case.views and key in case.steps() and case.loaded:
            case.views[key] = None
            self._draw(case, key)

    def _draw(self, case: OpenImage, key: str) -> None:
        assert case.loaded is not None
        step, outline = case.steps()[key], key in OUTLINE_VIEWS
        self.workers.submit(
            self._outlining if outline else self._stamp,
            Priority.VIEW if key in views_of(None) else Priority.RESULT,
            partial(_draw, case.loaded.inference, step, case.markup.corrections if outline else None),
            self._keeper("view", partial(case.views.__setitem__, key)),
            self._keeper("view", lambda error: case.views.__setitem__(key, describe(error))),
        )

    def measure(self, region: Array | None = None) -> None:
        """Measure the features, in a new region if one is given."""
        if (case := self.case) is None or case.loaded is None or case.tasks is None:
            return
        case.region, case.measurements = case.region if region is None else region, None
        case.measuring = True
        self._measuring.cancel()
        self._measuring = Stamp(self._stamp)
        inference, marked = case.loaded.inference, (case.scale, case.markup.corrections)
        self.workers.submit(
            self._measuring,
            Priority.RESULT,
            partial(measure_all, inference, case.accepted, case.region, *marked, blind=case.blinded),
            self._keeper("measurements", partial(setattr, case, "measurements")),
            self._keeper("measurements", lambda error: setattr(case, "measurements", describe(error))),
        )
        self.changed("measurements")

    def close(self) -> None:
        """Cancel what is queued and wait for what is running."""
        self._stamp.cancel()
        self.batch_scoring.cancel()
        self.workers.shut_down()

    def _keeper(self, change: Change, keep: Callable[[Any], None]) -> Callable[[Any], None]:
        def receive(outcome: Any) -> None:
            keep(outcome)
            self.changed(change)

        return receive

    def _loaded(self, case: OpenImage, loaded: Loaded, pause: float = 0) -> None:
        stamp, task = self._stamp, self.task

        def triage() -> Any:
            time.sleep(pause)
            return None if stamp.cancelled else loaded.inference.triage(task)

        def failed(error: Exception) -> None:
            case.tasks, case.error = (), describe(error)

        def attached() -> None:
            if case.markup.corrections or case.markup.millimetres:
                self._outline_again(case)
            self._journal_changed()

        case.loaded = loaded
        self.recorder.attach(case, self._stamp, attached)
        if isinstance(loaded.pyramid, TiledPyramid):
            loaded.pyramid.forget_pending()
            loaded.pyramid.request = partial(self._fetch_tile, loaded.pyramid)
        self.changed("image")
        self.workers.submit(
            self._stamp,
            Priority.TRIAGE,
            triage,
            partial(self._triaged, case, loaded.inference),
            self._keeper("tasks", failed),
        )

    def _fetch_tile(self, pyramid: TiledPyramid, tile: Tile) -> None:
        self.workers.submit(
            self._stamp,
            Priority.TRIAGE,
            partial(pyramid.read, tile),
            self._keeper("tiles", partial(pyramid.keep, tile)),
            lambda _: None,  # the overview goes on standing in for a damaged tile
        )

    def _triaged(
        self, case: OpenImage, inference: Inference, triage: tuple[tuple[Task, ...], str | None]
    ) -> None:
        case.tasks, case.objection = triage
        case.question = next((t.confirmation for t in case.accepted if self.must_confirm(t, case.path)), None)
        for task in case.asked:
            self._ask(case, inference, task)
        self.reviews.consider(case.series, self.task)
        self.recorder.review(case)
        self._was_blinded = case.blinded
        self.changed("tasks")

    def _ask(self, case: OpenImage, inference: Inference, task: Task) -> None:
        def keep(opinion: Opinion) -> None:
            case.opinions[task] = refused(opinion, case.objection)
            self.recorder.review(case)

        def failed(error: Exception) -> None:
            keep(Opinion(task, "error", describe(error)))

        try:
            ensemble = inference.ensemble(task)
        except Exception as error:
            return failed(error)
        for member in task.members if self.all_members else ensemble:
            priority = Priority.ENSEMBLE if member in ensemble else Priority.OTHER_MEMBER
            done = self._keeper("opinion", partial(case.members.__setitem__, member))
            self.workers.submit(self._stamp, priority, partial(inference.member_opinion, task, member), done)
        work = partial(inference.opinion, task)
        return self.workers.submit(
            self._stamp, Priority.RESULT, work, self._keeper("opinion", keep), self._keeper("opinion", failed)
        )


def _folder(path: str) -> str:
    return os.path.dirname(os.path.abspath(path))


def _draw(inference: Inference, step: Step, corrections: Corrections | None) -> Drawn:
    return Drawn.of(draw(step, corrected_stages(inference, step, corrections), OVERLAY_SIDE))
