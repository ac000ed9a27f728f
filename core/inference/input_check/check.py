"""The checks on one image: its size, its tags, its kind, and a film's framing."""

import cv2

from core.inference.input_check import framing
from core.inference.input_check.model import FOREIGN, NAME, Likeness, distance, likenesses, unit
from core.inference.store import ModelStore
from core.io import Image
from core.processing.steps import Stages
from core.processing.steps.common import GREY, ORIGINAL, STRETCH, resized
from core.support.once import Once
from core.support.types import Array
from core.tasks import all_kinds, task_named
from core.tasks.declaration import Kind

SIDE = 126
"""The side of what the describer sees."""
SMALLEST_SIDE, SMALLEST_FILM = 64, 180
"""No film that the chest models were tested on is smaller than the second."""

_UNSPECIFIC_MODALITIES = ("", "OT", "SC")
_NEAR_MISS = 1.35
"""Up to this remoteness, a film's framing explains its refusal, and tissue whose organ is named is scored."""
_SURE_OF_FOREIGN = 0.8
_COLOUR_GLANCE = resized(ORIGINAL, SIDE, SIDE)
_GREY_GLANCE = STRETCH.on(GREY.on(_COLOUR_GLANCE))


class InputCheck:
    """The checks on one image, each run at most once and kept in `once`."""

    def __init__(self, image: Image, stages: Stages, store: ModelStore, once: Once) -> None:
        self._image, self._stages, self._store, self._once = image, stages, store, once

    def nearest(self) -> Kind:
        """The kind that the image is most like, however little, among those that its file allows."""
        allowed = [kind for kind in all_kinds() if not self._by_tags(kind) and self._has_colour_for(kind)]
        allowed.sort(key=lambda kind: not kind.colour)  # a colour picture is then described only once
        if not allowed:
            return max(all_kinds(), key=lambda kind: self._image.acquisition.modality in kind.modalities)
        belonging = (kind for kind in allowed if self._likeness(kind).belongs)
        return next(belonging, None) or min(allowed, key=lambda kind: self._likeness(kind).remoteness)

    def objection(self, kind: Kind, chosen: bool = True) -> str | None:
        """Why the models of a kind must not judge this image. `chosen` says that the user named the kind."""
        if reason := self._unusable():
            return reason
        wanted = f"this task needs {_a(kind.title)}" if chosen else f"the models read only {_every_kind()}"
        if reason := self._by_tags(kind):
            return f"{reason}; {wanted}"
        if self._has_colour_for(kind):
            likeness = self._likeness(kind)
            if kind.upright and _is_near(likeness) and (reason := self._unreadable_film(kind)):
                return reason
            is_named_tissue = chosen and task_named(kind.home).confirmation and _is_near(likeness)
            if likeness.belongs or is_named_tissue or self._like_its_examples(kind):
                return None
        return f"this looks like {self._seeming(kind)}; {wanted}"

    def doubt(self, kind: Kind) -> str | None:
        """Why no opinion on an accepted image can be confident."""
        return self._framing(kind)[1] if kind.upright and self._likeness(kind).belongs else None

    def unfit(self, kind: Kind) -> str | None:
        """Why no model of a kind could use this image, however it was trained."""
        if reason := self._unusable() or self._by_tags(kind):
            return reason
        return None if self._has_colour_for(kind) else f"the image is grey, and {_a(kind.title)} is in colour"

    def description(self, kind: Kind) -> Array:
        """The image's DINOv2 summary as a unit vector, in colour or in grey as the kind is."""
        return self.described(kind.colour)

    def described(self, in_colour: bool) -> Array:
        """The image's DINOv2 summary as a unit vector."""
        glance = _COLOUR_GLANCE if in_colour else _GREY_GLANCE
        describer = self._store.network(all_kinds()[0].home, "describer")
        return self._once.get(glance, lambda: unit(describer.run(self._stages[glance])["features"]))

    def _likenesses(self, in_colour: bool) -> dict[str, Likeness]:
        model = self._store.arrays(NAME, "kinds")
        return self._once.get(in_colour, lambda: likenesses(model, self.described(in_colour)))

    def _likeness(self, kind: Kind) -> Likeness:
        return self._likenesses(kind.colour)[kind.home]

    def _like_its_examples(self, kind: Kind) -> bool:
        if kind.examples is None:
            return False
        gate = self._store.arrays(kind.examples, "gate")
        return distance(gate, self.description(kind)) <= float(gate["limit"])

    def _seeming(self, wanted: Kind) -> str:
        """What the picture seems to be. It is named only if it is near that kind's references too."""
        found = self._likenesses(self._image.is_colour)
        name = max(found, key=lambda each: found[each].share)
        if name in FOREIGN and found[name].share > _SURE_OF_FOREIGN and found[name].remoteness <= 1:
            return FOREIGN[name]
        own = next((kind for kind in all_kinds() if kind.home == name), None)
        if own and own.colour and not self._image.is_colour and found[name].remoteness <= 1:
            return f"{_a(own.title)} without its colour"
        if own and own.home != wanted.home and found[name].belongs:
            return _a(own.title)
        return (
            f"a {'colour' if self._image.is_colour else 'grey'} picture of a kind that no model has learned"
        )

    def _has_colour_for(self, kind: Kind) -> bool:
        return self._image.is_colour or not kind.colour

    def _unusable(self) -> str | None:
        if self._image.derived:
            return f"this is {self._image.derived}, which is a result and is never scored"
        if min(self._image.shape) < SMALLEST_SIDE:
            return self._too_small(SMALLEST_SIDE)
        if cv2.meanStdDev(self._stages[_COLOUR_GLANCE])[1].max() < 1:
            return "the image is blank, or has no detail beyond fine noise"
        return None

    def _too_small(self, least: int) -> str:
        rows, columns = self._image.shape
        return f"the image is too small: {columns} x {rows} pixels, where each side needs {least}"

    def _by_tags(self, kind: Kind) -> str | None:
        tags = self._image.acquisition
        if tags.modality not in kind.modalities + _UNSPECIFIC_MODALITIES:
            return f"the file's modality is {tags.modality}"
        for name, value in (("view", tags.view_position), ("body part", tags.body_part)):
            if value in kind.foreign_tags:
                return f"the file's {name} is {value}"
        return None

    def _unreadable_film(self, kind: Kind) -> str | None:
        small = min(self._image.shape) < SMALLEST_FILM
        return self._framing(kind)[0] or (self._too_small(SMALLEST_FILM) if small else None)

    def _framing(self, kind: Kind) -> tuple[str | None, str | None]:
        def judge() -> tuple[str | None, str | None]:
            assert kind.scores is not None
            layout = framing.lung_layout(self._stages[kind.scores])
            return framing.judge(self._store.arrays(NAME, "framing"), self.description(kind), layout)

        return self._once.get("framing", judge)


def _is_near(likeness: Likeness) -> bool:
    return likeness.share > 0.5 and likeness.remoteness <= _NEAR_MISS


def _a(title: str) -> str:
    return f"{'an' if title.startswith('H&E') else 'a'} {title}"


def _every_kind() -> str:
    *others, last = (_a(each.title) for each in all_kinds())
    return f"{', '.join(others)} or {last}"
