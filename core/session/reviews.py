"""Start and stop the survey that belongs with what is on screen."""

from collections.abc import Callable

from psygnal import Signal

from core.analysis.survey import MAX_FIELDS, Survey, cut_fields
from core.inference.opinion import Opinion
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import Image, read_image
from core.io.series import Series
from core.session.open_image import OpenImage
from core.session.viewport import Viewport
from core.support.errors import UsageError
from core.support.jobs import Priority, Stamp, Workers
from core.tasks import all_tasks
from core.tasks.declaration import Task


def slide_task() -> Task:
    """The task that reads the fields of a slide."""
    return next(task for task in all_tasks() if task.kind.field)


class Reviews:
    """Holds at most one survey, and drops it when another series is opened."""

    changed = Signal()

    def __init__(self, viewport: Viewport, store: ModelStore, workers: Workers) -> None:
        self.viewport, self.store, self._workers = viewport, store, workers
        self._changed = self.changed.emit
        self._series: object = None
        viewport.events.connect_state(self._follow)
        self.survey: Survey | None = None
        self._considering: Stamp | None = None
        self._judge: Callable[[int], Opinion] | None = None

    def _follow(self) -> None:
        image = self.viewport.image
        if (series := image and image.series) is not self._series:
            self._series = series
            self.clear()
        if image is not None and image.tasks is not None:
            self.consider(image.series, self.viewport.task)
        self._changed()

    def clear(self) -> None:
        """Stop and forget. The caller announces what takes the survey's place."""
        if self.survey is not None:
            self.survey.stamp.cancel()
        if self._considering is not None:
            self._considering.cancel()
        self.survey = self._judge = self._considering = None

    def stop(self) -> None:
        """Keep what has been scored, and score no more."""
        if self.survey is not None:
            self.survey.stamp.cancel()
            self._changed()

    def resume(self) -> None:
        """Score the rest."""
        if self.survey is not None and self._judge is not None:
            self.survey.start(self._workers, self._judge, self._changed)
            self._changed()

    def consider(self, series: Series, chosen: Task | None) -> None:
        """Score every slice if a task reads such series. The middle one decides; the ends are often empty."""

        def triage() -> tuple[tuple[Task, ...], str | None]:
            return Inference(read(len(series.sources) // 2), self.store).triage(chosen)

        def read(index: int) -> Image:
            return read_image(*series.sources[index])

        def begin(outcome: tuple[tuple[Task, ...], str | None]) -> None:
            tasks, objection = outcome
            if not objection and tasks[0].kind.stacked:
                self._begin(Survey(tasks[0], len(series.sources)), read)

        if len(series.sources) > 1 and self._considering is None:
            self._considering = Stamp()
            self._workers.submit(self._considering, Priority.RESULT, triage, begin, lambda _: None)

    def of_slide(self, case: OpenImage) -> None:
        """Score the tissue in a slide's region, cut into fields at the training images' scale."""
        task, image, scale = slide_task(), case.image, case.scale
        if image is None or (slide := image.slide) is None or scale is None or scale.unit != "mm":
            raise UsageError("the slide has no scale")
        assert task.kind.field is not None
        rows, columns, pixel_mm = (
            task.kind.field.rows,
            task.kind.field.columns,
            task.kind.field.microns / 1000,
        )
        fields = cut_fields(image, case.region, (rows * pixel_mm, columns * pixel_mm), scale.spacing)
        if len(fields.cells) > MAX_FIELDS:
            raise UsageError(
                f"that is {len(fields.cells):,} fields, and the limit is {MAX_FIELDS:,}; mark a region, "
                "or check the scale"
            )
        self._begin(
            Survey(task, len(fields.cells), fields),
            lambda index: Image.of(slide.read(fields.box_of(index), rows, columns)),
        )

    def _begin(self, survey: Survey, read: Callable[[int], Image]) -> None:
        self.stop()
        self.survey = survey
        self._judge = lambda index: Inference(read(index), self.store).opinions(survey.task)[0]
        self.resume()
