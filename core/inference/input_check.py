"""Tell which kind of image this is, or why no model should judge it.

An image belongs to a kind if frozen DINOv2 describes it much as it does some of that kind's
training images, and if its tags and its anatomy agree.
"""

from collections.abc import Mapping

import cv2
import numpy as np

from core.inference.manifest import softmax
from core.inference.store import ModelStore
from core.io import Image
from core.processing.steps import Stages, Step
from core.processing.steps.common import GREY, ORIGINAL, STRETCH, resized
from core.support.errors import ModelError
from core.support.once import Once
from core.support.types import Array
from core.tasks import all_kinds
from core.tasks.declaration import Kind

SIDE = 126
SMALLEST_SIDE = 64
REFERENCE_LENGTH = 500
"""References are vectors of this length, which lets 8-bit integers hold them."""
POSES = ("upright", "negative", "turned")

_UNSPECIFIC_MODALITIES = ("", "OT", "SC")
_NEIGHBOURS = 3
_NEAR_MISS = 1.35
"""Up to this multiple of a kind's limit, a refusal is explained in that kind's terms."""
_SURE_OF_POSE = 0.8
_COLOUR_GLANCE = resized(ORIGINAL, SIDE, SIDE)
_GREY_GLANCE = STRETCH.on(GREY.on(_COLOUR_GLANCE))


def glance(kind: Kind) -> Step:
    """The step that gives the describer's input for a kind."""
    return _COLOUR_GLANCE if kind.colour else _GREY_GLANCE


def unit(vectors: Array) -> Array:
    """Vectors scaled to length 1."""
    scaled: Array = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled


def as_references(descriptions: Array) -> Array:
    """Descriptions in the form in which they are stored."""
    references: Array = np.rint(unit(descriptions) * REFERENCE_LENGTH).clip(-127, 127).astype(np.int8)
    return references


def distance(references: Array, description: Array) -> float:
    """How far a unit description lies from the nearest few references."""
    similarity = np.einsum("ij,j", references, description, dtype=np.float32) / REFERENCE_LENGTH
    return float(np.sqrt(max(1 - np.sort(similarity)[-_NEIGHBOURS:].mean(), 0)))


class InputCheck:
    """The checks on one image, each run at most once and kept in `once`."""

    def __init__(self, image: Image, stages: Stages, store: ModelStore, once: Once) -> None:
        self._image, self._stages, self._store, self._once = image, stages, store, once

    def nearest(self) -> Kind:
        """The kind that the image is most like, however little."""
        kind = min(all_kinds(), key=self._remoteness_if_known)
        if self._remoteness_if_known(kind) > 1:
            for each in all_kinds():
                self._remoteness(each)  # the image may be of a kind whose model is broken: say so
        return kind

    def objection(self, kind: Kind, chosen: bool = True) -> str | None:
        """Why the models of a kind must not judge this image. `chosen` says that the user named the kind."""
        if reason := self.unfit(kind) if chosen else self._unusable():
            return reason
        remoteness = self._remoteness(kind)
        if remoteness <= _NEAR_MISS and (reason := self._by_tags(kind) or self._by_anatomy(kind)):
            return reason
        if remoteness <= 1:
            return None
        if not chosen:
            *others, last = (each.title for each in all_kinds())
            return f"the image is unlike any {', '.join(others)} or {last} that the models learned from"
        if self._remoteness_if_known(other := min(all_kinds(), key=self._remoteness_if_known)) <= 1:
            return f"the image looks like a {other.title}, not a {kind.title}"
        return f"the image is unlike any {kind.title} that the models learned from"

    def unfit(self, kind: Kind) -> str | None:
        """Why no model of a kind could use this image, however it was trained."""
        if reason := self._unusable() or self._by_tags(kind):
            return reason
        grey = kind.colour and not self._image.is_colour
        return f"the image is grey, and a {kind.title} must be in colour" if grey else None

    def description(self, kind: Kind) -> Array:
        """The image's DINOv2 summary, as a unit vector."""
        describer = self._store.network(kind.home, "describer")
        picture = self._stages[glance(kind)]
        return self._once.get((describer, glance(kind)), lambda: unit(describer.run(picture)["features"]))

    def _remoteness(self, kind: Kind) -> float:
        """The distance to a kind, as a multiple of the distance at which images are refused."""
        if kind.colour and not self._image.is_colour:
            return np.inf
        gate = self._gate(kind)
        return self._once.get(
            kind, lambda: distance(gate["references"], self.description(kind)) / float(gate["limit"])
        )

    def _remoteness_if_known(self, kind: Kind) -> float:
        try:
            return self._remoteness(kind)
        except ModelError:
            return np.inf

    def _gate(self, kind: Kind) -> Mapping[str, Array]:
        return self._store.arrays(kind.examples or kind.home, "gate")

    def _unusable(self) -> str | None:
        rows, columns = self._image.shape
        if min(rows, columns) < SMALLEST_SIDE:
            return f"the image is too small: {columns} x {rows} pixels, where each side needs {SMALLEST_SIDE}"
        if cv2.meanStdDev(self._stages[_COLOUR_GLANCE])[1].max() < 1:
            return "the image is blank, or has no detail beyond fine noise"
        return None

    def _by_tags(self, kind: Kind) -> str | None:
        tags = self._image.acquisition
        if tags.modality not in kind.modalities + _UNSPECIFIC_MODALITIES:
            return f"the file's modality is {tags.modality}, so it is not a {kind.title}"
        for name, value in (("view", tags.view_position), ("body part", tags.body_part)):
            if value in kind.foreign_tags:
                return f"the file's {name} is {value}, so it is not a {kind.title}"
        return None

    def _by_anatomy(self, kind: Kind) -> str | None:
        if kind.upright:
            gate = self._gate(kind)
            shares = softmax(gate["pose"] @ self.description(kind) + gate["pose_bias"])
            if shares[0] < 1 - _SURE_OF_POSE:
                if POSES[shares.argmax()] == "negative":
                    return (
                        "the film looks like a negative, with dark bones; export it again the usual way round"
                    )
                return (
                    "the film looks sideways or upside down, or is not a frontal view; "
                    "check it and its side marker"
                )
        return kind.check(self._stages[kind.scores]) if kind.check and kind.scores else None
