"""Asks the models about the open image."""

from functools import partial

from psygnal import Signal

from core.analysis import Picture, Request, Result, analyze
from core.inference.pipeline import Inference
from core.session.analyzer import Analyzer
from core.session.open_image import OpenImage
from core.session.recorder import Recorder
from core.session.viewport import Viewport, announcing
from core.support.jobs import Priority, Workers
from core.tasks import all_tasks, learned_tasks
from core.tasks.declaration import Task


class Opinions:
    """What the opinion panel shows and does.

    Without `all_members`, the members outside an ensemble are not asked.
    """

    changed = Signal()

    def __init__(
        self, viewport: Viewport, analyzer: Analyzer, workers: Workers, recorder: Recorder, all_members: bool
    ) -> None:
        self._viewport, self._analyzer, self._workers, self._recorder = viewport, analyzer, workers, recorder
        self.store, self.all_members = analyzer.store, all_members
        viewport.triaged = self._start
        viewport.events.connect_state(self.changed.emit)
        viewport.events.opinion_given.connect(self.changed.emit)
        recorder.organ_named.connect(self._follow_organ)

    @property
    def image(self) -> OpenImage | None:
        """The image that the opinions are about."""
        return self._viewport.image

    @property
    def forcible(self) -> tuple[Task, ...]:
        """The tasks that could score a refused image: the chosen one, or else any, as none recognised it."""
        return (self._analyzer.task,) if self._analyzer.task else (*all_tasks(), *learned_tasks())

    def force(self, task: Task) -> None:
        """Score a refused image all the same. It stays marked as refused."""
        if (image := self.image) is not None:
            self._viewport.open(image.series, image.index, task)

    def answer(self, confirmed: bool) -> None:
        """Say whether the tissue is from the organ that the image's question names."""
        if (image := self.image) is None or image.question is None:
            return
        if confirmed:
            self._recorder.name_organ(image.source, image.question, image.key)
        else:
            image.declined = True
            self._viewport.events.recognised.emit()

    def _follow_organ(self) -> None:
        if (image := self.image) and image.question and self._recorder.organ(image.source, image.key):
            self._viewport.reopen()

    def _start(self, image: OpenImage, request: Request) -> None:
        if not image.asked or image.loaded is None:
            return

        def keep(result: Result) -> None:
            output.take(image.asked, result)
            self._recorder.review(image)

        inference, output, given = (
            image.loaded.inference,
            image.unblinded,
            self._viewport.events.opinion_given,
        )
        for task in image.asked:
            if image.forced or not inference.too_young(task):
                self._ask_members(image, inference, task)
        work = partial(analyze, Picture(image.source, inference), request)
        ends = (keep, lambda error: keep(Result.of_error(error)))
        self._workers.submit(
            self._viewport.stamp, Priority.RESULT, work, *(announcing(given, each) for each in ends)
        )

    def _ask_members(self, image: OpenImage, inference: Inference, task: Task) -> None:
        """Members run side by side, and the inference keeps their outputs for `analyze` and the heat map."""
        try:
            ensemble = inference.ensemble(task)
        except Exception:  # the task's opinion will name the cause
            return
        given = self._viewport.events.opinion_given
        for member in task.members if self.all_members else ensemble:
            priority = Priority.ENSEMBLE if member in ensemble else Priority.OTHER_MEMBER
            done = announcing(given, partial(image.unblinded.members.__setitem__, (task, member)))
            work = partial(inference.member_opinion, task, member)
            self._workers.submit(self._viewport.stamp, priority, work, done)
