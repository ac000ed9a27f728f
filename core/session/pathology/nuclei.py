"""Counts the nuclei of the open image, or of a region on it."""

import os
from functools import partial

import numpy as np
from psygnal import Signal

from core.analysis.nuclei import NucleiCount, count_nuclei
from core.annotations.markup import AREAS, Mark
from core.inference.store import ModelStore
from core.processing.methods import geometry
from core.session.open_image import OpenImage
from core.session.pathology.objectives import Objective, saved_objectives
from core.session.viewport import Viewport
from core.support.errors import ConsiliumError, describe
from core.support.jobs import Priority, Stamp, Workers
from core.support.types import Array


class NucleiSession:
    """While it is `active`, a field is counted whenever it, its region or its scale changes.

    A slide takes minutes, so it is counted only when that is asked for, or within a region.

    Attributes
    ----------
    progress
        The tiles that are done and their number, while counting.
    lit
        Which of the counted nuclei the user has picked out.
    """

    changed = Signal()

    def __init__(self, viewport: Viewport, store: ModelStore, workers: Workers) -> None:
        self.viewport, self._store, self._workers = viewport, store, workers
        self.active, self._stamp = False, Stamp()
        self.count: NucleiCount | None = None
        self.problem: str | None = None
        self.progress: tuple[int, int] | None = None
        self.lit: Array | None = None
        self._asked: object = None
        self._confirmed: dict[tuple[str, int], Objective | None] = {}
        viewport.events.connect_state(self._follow)
        viewport.events.marked.connect(self._follow)
        viewport.events.measured.connect(self._follow)

    @property
    def image(self) -> OpenImage | None:
        """The open image, once it and its stored scale have been read."""
        opened = self.viewport.image
        return opened if opened and opened.image and opened.record is not None else None

    @property
    def region(self) -> Mark | None:
        """The box of the Region tool, or else the newest area that was drawn."""
        if (opened := self.image) is None:
            return None
        if opened.region is not geometry.WHOLE:
            top, left, bottom, right = opened.region.tolist()
            return Mark("rectangle", ((left, top), (right, bottom)))
        return next((mark for mark in reversed(opened.markup.marks) if mark.shape in AREAS), None)

    @property
    def objective(self) -> Objective | None:
        """The objective that was confirmed for this batch, where the image has no scale of its own."""
        return self._confirmed.get(self._batch()) if self.unscaled else None

    @property
    def unscaled(self) -> bool:
        """Whether neither the file nor a calibration gives a scale."""
        return bool(self.image and self.image.scale and self.image.scale.unit != "mm")

    @property
    def must_confirm(self) -> bool:
        """Whether the user has yet to say which objective took this folder's pictures of this size."""
        return self.unscaled and self._batch() not in self._confirmed

    def objectives(self) -> list[Objective]:
        """Those that have been remembered for pictures of this size."""
        return [each for each in saved_objectives() if each.longer_side == self._batch()[1]]

    def confirm(self, objective: Objective | None) -> None:
        """Name this batch's objective, or with None say that it is not known."""
        self._confirmed[self._batch()] = objective
        self._follow()

    def activate(self, active: bool) -> None:
        """Start or stop following the image."""
        self.active = active
        self._follow()

    def start(self) -> None:
        """Count now."""
        if (opened := self.image) is None or (image := opened.image) is None:
            return

        def advanced(done: int, total: int) -> None:
            if stamp.cancelled:
                raise ConsiliumError("stopped")
            self._workers.post(stamp, self._advance, (done, total))

        def work() -> NucleiCount:
            count = count_nuclei(image, self._store, um_per_pixel, region, advanced)
            count.measures  # noqa: B018 - a slide's take seconds, which the window's thread must not spend
            return count

        self.stop()
        self._stamp = stamp = Stamp(self.viewport.stamp)
        um_per_pixel, region = self._um_per_pixel(), self.region
        self._workers.submit(stamp, Priority.RESULT, work, self._end, partial(self._end, None))
        self._advance((0, 0))

    def stop(self) -> None:
        """Drop the count, finished or not."""
        self._stamp.cancel()
        self._end(None)

    def light(self, chosen: Array | None) -> None:
        """Pick out some nuclei by their indices, or none."""
        self.lit = None if chosen is None or self.count is None else np.asarray(chosen)
        self.changed.emit()

    def _batch(self) -> tuple[str, int]:
        if (opened := self.image) is None or opened.image is None:
            return "", 0
        return os.path.dirname(os.path.abspath(opened.path)), max(opened.image.full_shape)

    def _um_per_pixel(self) -> float | None:
        if (opened := self.image) and (image := opened.image) and (millimetres := opened.markup.millimetres):
            return 1000 * millimetres * image.shape[1] / image.full_shape[1]
        return self.objective.um_per_pixel if self.objective else None

    def _follow(self) -> None:
        opened, unanswered = self.image, self.must_confirm
        asked = (opened, self.region, self._um_per_pixel(), unanswered)
        if asked != self._asked:
            self._asked = asked if self.active else None
            self.stop()
            if (
                self.active
                and opened
                and opened.image
                and not unanswered
                and (self.region or not opened.image.slide)
            ):
                self.start()

    def _advance(self, progress: tuple[int, int]) -> None:
        self.progress = progress
        self.changed.emit()

    def _end(self, count: NucleiCount | None, error: Exception | None = None) -> None:
        self.count, self.problem = count, describe(error) if error else None
        self.progress = self.lit = None
        self.changed.emit()
