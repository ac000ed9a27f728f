"""The change in a skin lesion, from the prior to the open image."""

from psygnal import Signal

from core.annotations.dermoscopy import Comparison, Lesion, is_dermoscopy
from core.processing.methods.lesions import drawing
from core.session.open_image import OpenImage
from core.session.relation import Relation, relation
from core.session.viewport import Viewport
from core.support.errors import describe, sentence
from core.support.jobs import Latest, Priority, Stamp, Workers
from core.support.types import Array

_SIDE = 400


class LesionChange:
    """Follows both viewports, their corrections and their scales, until it is closed.

    Attributes
    ----------
    comparison, pictures
        The result and its three pictures. Both go as soon as anything that they rest on changes.
    message
        Why there is no result.
    """

    changed = Signal()

    def __init__(self, prior: Viewport, main: Viewport, workers: Workers) -> None:
        self._viewports, self._job = (prior, main), Latest(workers, Priority.RESULT)
        self._state: object = None
        self.comparison: Comparison | None = None
        self.pictures: tuple[Array, ...] = ()
        self.message = ""
        self._signals = [
            signal
            for events in (prior.events, main.events)
            for signal in (events.opened, events.loaded, events.recognised, events.recorded, events.marked)
        ]
        for signal in self._signals:
            signal.connect(self._follow)
        self._follow()

    def close(self) -> None:
        """Stop following."""
        self._job.cancel()
        for signal in self._signals:
            signal.disconnect(self._follow)

    def _follow(self) -> None:
        prior, current = (viewport.image for viewport in self._viewports)
        objection = _objection(prior, current, relation(*self._viewports))
        images = [each for each in (prior, current) if each and not objection]
        inputs = [
            (each.loaded.inference, each.scale, each.markup.corrections) for each in images if each.loaded
        ]
        if (objection, inputs) == self._state:
            return
        self._state = (objection, inputs)
        self._job.cancel()
        self._show(objection or "Aligning…")
        if objection:
            return
        backwards = _later(*images)

        def work() -> tuple[Comparison, tuple[Array, ...]]:
            old, new = (Lesion.of(*each) for each in inputs)
            found = new.since(old)
            if backwards:
                found.notes.insert(0, "The prior is the later photo, so growth shows as shrinking.")
            return found, drawing.comparison(found.change, _SIDE)

        self._job.submit(
            Stamp(), work, lambda done: self._show("", *done), lambda e: self._show(sentence(describe(e)))
        )

    def _show(self, message: str, found: Comparison | None = None, pictures: tuple[Array, ...] = ()) -> None:
        self.message, self.comparison, self.pictures = message, found, pictures
        self.changed.emit()


def _objection(prior: OpenImage | None, current: OpenImage | None, related: Relation) -> str | None:
    if prior is None or current is None or prior.source == current.source:
        return "Open the earlier photo and keep it as the prior (K), then open the later one."
    for name, each in (("prior", prior), ("open image", current)):
        if each.error is None and each.tasks is None:
            return "Reading the photos…"
        if not any(map(is_dermoscopy, each.accepted)):
            return f"The {name} is not accepted as a dermoscopy photo."
        if each.blinded:
            return "Hidden until you record your reading of both photos."
    if related is Relation.ANOTHER_PATIENT:
        return "The files name different patients, so nothing is compared."
    return None


def _later(one: OpenImage, other: OpenImage) -> bool:
    first, second = (each.image.acquisition.study_date if each.image else "" for each in (one, other))
    return bool(second) and first > second
