"""A lesion's measures drawn on its photo, each picture with its own key.

`mask`, `photo` and the hair-free `clean` span the same field, and may differ in size.
"""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from core.processing.methods import contrast, geometry
from core.processing.methods.lesions import shape
from core.processing.methods.lesions.change import Change
from core.processing.methods.lesions.closeup import CloseUp, close_up
from core.processing.methods.lesions.colours import SWATCHES, colours
from core.support.types import Array

type Ink = tuple[int, int, int]

# No lesion has these colours, and colour-blind readers can tell them apart.
BLUE, YELLOW, WHITE, GREEN = (0, 150, 255), (240, 228, 66), (255, 255, 255), (0, 200, 150)
_SUBPIXEL_BITS = 4


def asymmetry(mask: Array, photo: Array, clean: Array) -> Array:
    """The two axes, and the parts of the lesion that have no mirror image in the first."""
    picture, lesion = contrast.rgb(photo).copy(), close_up(clean, mask)
    if lesion is None or not lesion.whole:
        return _unmeasured(picture, mask, lesion)
    found = shape.symmetry(lesion)
    _tint(picture, _placed((lesion.cover - found.mirror(lesion.cover)).clip(0), lesion, picture), GREEN)
    _line(picture, _points(shape.border(lesion).outline, lesion, picture), BLUE, closed=True)
    inside = np.argwhere(lesion.mask)[:, ::-1] - found.centre
    for direction, ink in zip(found.directions, (YELLOW, WHITE), strict=True):
        ends = 1.15 * np.quantile(inside @ direction, (0, 1))
        _line(picture, _points(found.centre + np.outer(ends, direction), lesion, picture), ink)
    return _keyed(picture, [(YELLOW, "best axis"), (WHITE, "cross axis"), (GREEN, "no mirror image")])


def border(mask: Array, photo: Array) -> Array:
    """The outline, the ellipse that it is compared with, and the longest diameter."""
    picture, lesion = contrast.rgb(photo).copy(), close_up(photo, mask)
    if lesion is None or not lesion.whole:
        return _unmeasured(picture, mask, lesion)
    found = shape.border(lesion)
    lengths = np.linalg.norm(found.outline[:, None] - found.outline, axis=2)
    diameter = found.outline[list(np.unravel_index(lengths.argmax(), lengths.shape))]
    for points, ink in ((found.ellipse, WHITE), (found.outline, BLUE), (diameter, YELLOW)):
        _line(picture, _points(points, lesion, picture), ink, closed=len(points) > 2)
    return _keyed(picture, [(BLUE, "border"), (WHITE, "equal ellipse"), (YELLOW, "diameter")])


def colour_map(mask: Array, photo: Array, clean: Array) -> Array:
    """Each colour that is present, painted flat where it lies."""
    picture, lesion = contrast.rgb(photo).copy(), close_up(clean, mask)
    if lesion is None:
        return _unmeasured(picture, mask, lesion)
    found = colours(lesion)
    for number, (name, ink) in enumerate(SWATCHES.items(), 1):
        if name in found.present:
            _tint(picture, _placed(found.labels == number, lesion, picture), ink, opacity=1)
    _outline(picture, geometry.resize(mask, *picture.shape[:2]), BLUE)
    key = [(SWATCHES[name], f"{name} {share:.0%}") for name, share in found.present.items()]
    return _keyed(picture, key or [(None, "None of the six colours")])


def comparison(change: Change, side: int) -> tuple[Array, Array, Array]:
    """The aligned prior, the current photo, and that with both outlines: one square around the lesion."""
    prior, current = change.photos
    left, top, width, height = cv2.boundingRect((change.before | change.after).astype(np.uint8))
    centre, reach = np.array([top + height / 2, left + width / 2]), 0.7 * max(width, height)
    box = np.concatenate([centre - reach, centre + reach]) / np.tile(current.shape[:2], 2)
    prior, current, before, after = (
        geometry.resize(geometry.cut(each, box), side, side)
        for each in (prior, current, change.before, change.after)
    )
    both = current.copy()
    if change.basis != "cut off":
        _tint(both, (after & ~before).astype(np.float32), BLUE, 0.35)
        _tint(both, (before & ~after).astype(np.float32), YELLOW, 0.35)
    _outline(both, before, YELLOW)
    _outline(both, after, BLUE)
    return prior, current, _keyed(both, [(YELLOW, "prior"), (BLUE, "open image")])


def _unmeasured(picture: Array, mask: Array, lesion: CloseUp | None) -> Array:
    """The outline is still drawn, because it may have caught a sticker or the lens rim."""
    _outline(picture, geometry.resize(mask, *picture.shape[:2]), BLUE)
    return _keyed(picture, [(BLUE, "the outline runs off the photo" if lesion else "too little is outlined")])


def _points(points: Array, lesion: CloseUp, picture: Array) -> Array:
    placed: Array = np.column_stack([points, np.ones(len(points))]) @ lesion.placement(picture.shape).T
    return placed


def _placed(weights: Array, lesion: CloseUp, picture: Array) -> Array:
    return cv2.warpAffine(weights.astype(np.float32), lesion.placement(picture.shape), picture.shape[1::-1])


def _tint(picture: Array, weights: Array, ink: Ink, opacity: float = 0.6) -> None:
    touched = weights > 0
    alpha = opacity * weights[touched, None]
    picture[touched] = np.rint(picture[touched] * (1 - alpha) + alpha * ink)


def _outline(picture: Array, mask: Array, ink: Ink) -> None:
    for contour in cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        _line(picture, contour[:, 0], ink, closed=True)


def _line(picture: Array, points: Array, ink: Ink, closed: bool = False) -> None:
    fixed = np.rint(points * 2**_SUBPIXEL_BITS).astype(np.int32)
    width = max(2, round(max(picture.shape) / 320))
    cv2.polylines(picture, [fixed], closed, ink, width, cv2.LINE_AA, _SUBPIXEL_BITS)


def _keyed(picture: Array, entries: Sequence[tuple[Ink | None, str]]) -> Array:
    """Write a key in the middle of the bottom edge, three entries to a line."""
    face, size = cv2.FontFace("sans"), max(round(picture.shape[1] / 40), 15)

    def widths(line: Iterable[tuple[Ink | None, str]]) -> list[int]:
        return [
            cv2.getTextSize((0, 0), words, (0, 0), face, size)[2] + size * (2 if ink else 1)
            for ink, words in line
        ]

    lines = [entries[start : start + 3] for start in range(0, len(entries), 3)]
    for number, line in enumerate(reversed(lines)):
        spans, height = widths(line), size * 8 // 5
        left, bottom = (picture.shape[1] - sum(spans)) // 2, len(picture) - number * height
        cv2.rectangle(picture, (left, bottom - height, sum(spans), height), (60, 60, 60), cv2.FILLED)
        for (ink, words), span in zip(line, spans, strict=True):
            x, y = left + size // 2, bottom - size // 2
            if ink:
                cv2.rectangle(picture, (x, y - size * 3 // 4, size * 3 // 4, size * 3 // 4), ink, cv2.FILLED)
            cv2.putText(picture, words, (x + size * bool(ink), y), WHITE, face, size)
            left += span
    return picture
