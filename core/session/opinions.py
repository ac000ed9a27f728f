"""Asks the models about the open image."""

import os
from functools import partial

from psygnal import Signal

from core.inference.opinion import Opinion
from core.inference.pipeline import Inference, refused
from core.inference.store import ModelStore
from core.session.open_image import OpenImage
from core.session.recorder import Recorder
from core.session.viewport import Viewport, announcing
from core.support.errors import describe
from core.support.jobs import Priority, Workers
from core.tasks.declaration import Task


class Opinions:
    """What the opinion panel shows and does.

    Without `all_members`, the members outside an ensemble are not asked.
    """

    changed = Signal()
    confirmed = Signal()

    def __init__(
        self, viewport: Viewport, store: ModelStore, workers: Workers, recorder: Recorder, all_members: bool
    ) -> None:
        self._viewport, self._workers, self._recorder = viewport, workers, recorder
        self.store, self.all_members = store, all_members
        self._confirmed: set[tuple[str, Task]] = set()
        viewport.triaged = self._start
        viewport.events.connect_state(self.changed.emit)
        viewport.events.opinion_given.connect(self.changed.emit)

    @property
    def image(self) -> OpenImage | None:
        """The image that the opinions are about."""
        return self._viewport.image

    def force(self) -> None:
        """Score a refused image all the same. It stays marked as refused."""
        self._viewport.reopen(forced=True)

    def answer(self, confirmed: bool) -> None:
        """Answer the image's question. A yes holds for every image in the same folder."""
        if (image := self.image) is None:
            return
        if confirmed:
            self._confirmed |= {(_folder(image.path), task) for task in image.accepted}
            self.confirmed.emit()
            self._viewport.reopen()
        else:
            image.declined = True
            self._viewport.events.recognised.emit()

    def must_confirm(self, task: Task, path: str) -> bool:
        """Whether the user has yet to answer a task's question for a file's folder."""
        asks = task.confirmation is not None and task is not self._viewport.task
        return asks and (_folder(path), task) not in self._confirmed

    def _start(self, image: OpenImage) -> None:
        assert image.loaded is not None
        waiting = (task.confirmation for task in image.accepted if self.must_confirm(task, image.path))
        image.question = next(waiting, None)
        for task in image.asked:
            self._ask(image, image.loaded.inference, task)

    def _ask(self, image: OpenImage, inference: Inference, task: Task) -> None:
        stamp, given, output = self._viewport.stamp, self._viewport.events.opinion_given, image.unblinded

        def keep(opinion: Opinion) -> None:
            output.opinions[task] = refused(opinion, image.objection)
            self._recorder.review(image)

        def failed(error: Exception) -> None:
            keep(Opinion(task, "error", describe(error)))

        try:
            ensemble = inference.ensemble(task)
        except Exception as error:
            failed(error)
            return
        for member in task.members if self.all_members else ensemble:
            priority = Priority.ENSEMBLE if member in ensemble else Priority.OTHER_MEMBER
            done = announcing(given, partial(output.members.__setitem__, member))
            self._workers.submit(stamp, priority, partial(inference.member_opinion, task, member), done)
        work = partial(inference.opinion, task)
        self._workers.submit(stamp, Priority.RESULT, work, announcing(given, keep), announcing(given, failed))


def _folder(path: str) -> str:
    return os.path.dirname(os.path.abspath(path))
