"""The diagnosed pictures that are most like the open one."""

from functools import partial
from typing import NamedTuple

import numpy as np
from psygnal import Signal

from core.analysis.slides import slide_task
from core.inference.pipeline import Inference
from core.io import Image
from core.processing.methods import geometry, stains
from core.session.controller import Session
from core.session.open_image import OpenImage
from core.session.pathology.diagnosed import Diagnosed, DiagnosedPictures, atlases, patient_names, set_atlases
from core.support.errors import ConsiliumError, describe
from core.support.jobs import Latest, Priority, Stamp
from core.support.types import Array
from core.tasks import task_named
from core.tasks.declaration import Task
from core.training.custom.features import picture_of

_SIDE = 260


class Match(NamedTuple):
    """A similar picture, and a small copy of it."""

    picture: Diagnosed
    thumbnail: Array


class SimilarCases:
    """It works only while it is `active`, and shows nothing while the image is blinded."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        self._session, self.privacy = session, session.privacy
        self._searching, self._loading = Latest(session.workers, Priority.RESULT), Stamp()
        self.active, self._middle = False, np.array([0.5, 0.5])
        self.pictures: DiagnosedPictures | None = None
        self.progress: tuple[int, int] | None = None
        self.problem: str | None = None
        self._matches: list[Match] | None = None
        self._loaded_for: Task | None = None
        self._asked: object = None
        session.events.connect_state(self._follow)

    @property
    def image(self) -> OpenImage | None:
        """The open image."""
        return self._session.current

    @property
    def task(self) -> Task | None:
        """The home task of the image's kind, if it has been recognised. No organ need be named."""
        if (opened := self.image) is None or opened.image is None or opened.record is None:
            return None
        if opened.image.slide:
            return slide_task()
        return task_named(opened.accepted[0].kind.home) if opened.accepted else None

    @property
    def matches(self) -> list[Match] | None:
        """The closest first. None until they are known, and while they must stay hidden."""
        return None if self.image is None or self.image.blinded else self._matches

    @property
    def atlases(self) -> list[str]:
        """The atlas folders for this kind of image."""
        return atlases().get(self.task.name, []) if self.task else []

    def set_atlases(self, folders: list[str]) -> None:
        """Search these folders from now on."""
        if self.task is not None:
            set_atlases(self.task, folders)
            self.reload()

    def activate(self, active: bool) -> None:
        """Start following the image, with whatever has been diagnosed by now; or stop."""
        if active != self.active:
            self.active = active
            self.reload()

    def reload(self) -> None:
        """List the diagnosed pictures afresh."""
        self._loading.cancel()
        self._loaded_for = self.pictures = self.progress = self._asked = None
        self._follow()

    def look(self, box: Array) -> None:
        """On a slide, the field in the middle of this box is the one that is compared."""
        if self.image and self.image.image and self.image.image.slide:
            self._middle = (box[:2] + box[2:]) / 2
            self._follow()

    def _follow(self) -> None:
        opened, task = self.image, self.task if self.active else None
        if task is not None and task is not self._loaded_for:
            self._load(task)
        asked = (opened, task, self.pictures, opened and opened.blinded, self._middle.tolist())
        if asked != self._asked:
            self._asked, self._matches, self.problem = asked, None, None
            self._searching.cancel()
            if opened and task and self.pictures and not opened.blinded:
                work = partial(self._search, opened, task, self.pictures, self._middle)
                self._searching.submit(self._session.main.stamp, work, self._found, self._failed)
        self.changed.emit()

    def _load(self, task: Task) -> None:
        session, workers = self._session, self._session.workers

        def advanced(done: int, total: int) -> None:
            if stamp.cancelled or workers.stopping:
                raise ConsiliumError("stopped")
            if done % (total // 200 + 1) == 0:
                workers.post(stamp, self._advance, (done, total))

        def work() -> DiagnosedPictures:
            pictures = DiagnosedPictures(task, session.store, advanced)
            pictures.agreement  # noqa: B018 - it takes seconds, which the window's thread must not spend
            return pictures

        def done(pictures: DiagnosedPictures) -> None:
            self.pictures, self.progress = pictures, None
            self._follow()

        self._loading.cancel()
        self._loading = stamp = Stamp()
        self._loaded_for, self.pictures, self.progress = task, None, (0, 0)
        start = partial(workers.submit, stamp, Priority.RESULT, work, done, self._failed)
        workers.submit(stamp, Priority.STORE, session.recorder.flush, lambda _: start(), self._failed)

    def _search(
        self, opened: OpenImage, task: Task, pictures: DiagnosedPictures, middle: Array
    ) -> list[Match]:
        assert opened.loaded is not None and opened.record is not None
        inference, record, scale = opened.loaded.inference, opened.record, opened.scale
        image, person = inference.image, record.subject
        others = (
            record.case.id if record.case else "",
            *((person.patient_id, person.name) if person else ()),
        )
        if image.slide and (field := task.kind.field):
            if scale is None or scale.unit != "mm":
                raise ConsiliumError(
                    "the slide has no scale, so no field of the right size can be cut from it"
                )
            size = (
                np.multiply((field.rows, field.columns), field.microns / 1000) / scale.spacing / image.shape
            )
            start = (middle - (size := size.clip(max=1)) / 2).clip(0, 1 - size)
            cut = image.slide.read(np.concatenate([start, start + size]), field.rows, field.columns)
            inference = Inference(Image.of(cut), inference.store)
            if inference.input_check.unfit(task.kind) or stains.tissue(cut).mean() < 0.1:
                raise ConsiliumError("there is no tissue in the middle of the view")
        return [
            Match(each, geometry.fit(picture_of(each.image, task).display, _SIDE))
            for each in pictures.nearest(inference, opened.path, patient_names(image, *others))
        ]

    def _advance(self, progress: tuple[int, int]) -> None:
        self.progress = progress
        self.changed.emit()

    def _found(self, matches: list[Match]) -> None:
        self._matches = matches
        self.changed.emit()

    def _failed(self, error: Exception) -> None:
        self.problem, self.progress = describe(error), None
        self.changed.emit()
