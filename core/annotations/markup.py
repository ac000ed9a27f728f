"""What the reader draws on an image, with undo. Points are (x, y) fractions of the image."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, get_args

import cv2
import numpy as np

from core.io.limits import check_size
from core.processing.methods import geometry
from core.processing.methods.codecs import png
from core.support.types import Array

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

type Shape = Literal[
    "length", "angle", "rectangle", "ellipse", "freehand", "arrow", "text", "ratio", "brush", "eraser"
]
type Point = tuple[float, float]

AREAS = ("rectangle", "ellipse", "freehand")
STROKES = ("brush", "eraser")
_WIDEST_LINE = 32767
_POINTS = {"text": 1, "length": 2, "arrow": 2, "rectangle": 2, "ellipse": 2, "angle": 3, "ratio": 4}


@dataclass(frozen=True)
class Mark:
    """One drawing. A stroke's `radius` is a fraction of the image's width.

    An angle has three points, with the vertex second. A cardiothoracic ratio has four: the two
    ends of the heart, then of the chest. An area's `text` is its class. A freehand area may have
    further `rings`: one that lies inside the area is a hole, and one outside it another part.
    """

    shape: Shape
    points: tuple[Point, ...]
    text: str = ""
    radius: float = 0
    rings: tuple[tuple[Point, ...], ...] = ()

    def fields(self) -> dict[str, Any]:
        """The mark as plain values, to store."""
        fields = {"shape": self.shape, "points": self.points, "text": self.text, "radius": float(self.radius)}
        return fields | ({"rings": self.rings} if self.rings else {})

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Mark:
        """The mark that `fields` gave."""
        lines = (fields["points"], *fields.get("rings", ()))
        points, *rings = (tuple((float(x), float(y)) for x, y in line) for line in lines)
        mark = cls(fields["shape"], points, str(fields["text"]), float(fields["radius"]), tuple(rings))
        counted = len(points) == _POINTS.get(mark.shape, max(len(points), 1))
        if (
            mark.shape not in get_args(Shape.__value__)
            or not counted
            or not all(0 <= v <= 1 for line in (points, *rings) for p in line for v in p)
            or not all(rings)
        ):
            raise ValueError("a mark is malformed")
        return mark

    def outline(self) -> Array:
        """The line to draw, as an array of points."""
        points = np.array(self.points)
        if self.shape == "rectangle":
            (left, top), (right, bottom) = points
            return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        if self.shape == "ellipse":
            angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)[:, None]
            ring: Array = (
                points.mean(0) + np.hstack([np.cos(angles), np.sin(angles)]) * np.ptp(points, axis=0) / 2
            )
            return ring
        return points

    def outlines(self) -> list[Array]:
        """The outline, then any further rings."""
        return [self.outline(), *map(np.array, self.rings)]

    def area(self) -> BaseGeometry:
        """What an area covers, as a valid shape even where its line crosses itself."""
        import shapely  # kept off the path to the first window

        shapes = (
            shapely.make_valid(shapely.Polygon(ring), method="structure", keep_collapsed=False)
            for ring in self.outlines()
            if len(ring) > 2
        )
        area: BaseGeometry = shapely.Polygon()
        for shape in shapes:
            area = area.symmetric_difference(shape)
        return area


@dataclass(frozen=True)
class _State:
    marks: tuple[Mark, ...] = ()
    millimetres: float | None = None


@dataclass(frozen=True)
class Corrections:
    """The reader's brush strokes, and the encoded mask that they were made on, if it is stored.

    A `replacement` stands in for the picture's own mask, as a slice of a volume's outline does.
    """

    strokes: tuple[Mark, ...] = ()
    base: bytes | None = None
    replacement: Array | None = field(default=None, compare=False)

    def __bool__(self) -> bool:
        return bool(self.strokes) or self.replacement is not None

    def applied_to(self, mask: Array) -> Array:
        """The corrected mask."""
        if self.replacement is not None:
            mask = geometry.resize(self.replacement, *mask.shape)
        if not self.strokes:
            return mask
        painted = (geometry.resize(decode_mask(self.base), *mask.shape) if self.base else mask).astype(
            np.uint8
        )
        for stroke in self.strokes:
            line = (np.array([stroke.points[0], *stroke.points]) * mask.shape[::-1]).astype(np.int32)
            width = int(np.clip(round(2 * stroke.radius * mask.shape[1]), 1, _WIDEST_LINE))
            cv2.polylines(painted, [line], False, (int(stroke.shape == "brush"),), width)
        return painted > 0


def encode_mask(mask: Array) -> bytes:
    """A mask as a PNG file, white on black."""
    return png(mask.view(np.uint8) * np.uint8(255))


def decode_mask(content: bytes) -> Array:
    """The mask that `encode_mask` gave."""
    check_size(int.from_bytes(content[20:24]), int.from_bytes(content[16:20]))
    if (picture := cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE)) is None:
        raise ValueError("a stored mask is damaged")
    return picture > 127


class Markup:
    """An image's marks and its manual scale. Every change can be undone."""

    def __init__(self) -> None:
        self._history, self._now = [_State()], 0
        self.base: bytes | None = None

    def adopt(self, marks: Iterable[Mark], millimetres: float | None) -> None:
        """Take in stored marks, as if they had been there before the first change."""
        known = set(self.marks)
        new = tuple(mark for mark in marks if mark not in known)
        self._history = [_State(new + each.marks, each.millimetres or millimetres) for each in self._history]

    @property
    def marks(self) -> tuple[Mark, ...]:
        """The drawings, oldest first."""
        return self._history[self._now].marks

    @property
    def corrections(self) -> Corrections:
        """The corrections to the segmentation."""
        return Corrections(tuple(mark for mark in self.marks if mark.shape in STROKES), self.base)

    @property
    def millimetres(self) -> float | None:
        """The width of a pixel, if the reader has set it."""
        return self._history[self._now].millimetres

    def put(self, new: Mark | None, old: Mark | None = None) -> None:
        """Add a mark, remove one, or both."""
        kept = tuple(mark for mark in self.marks if mark is not old)
        self._record(replace(self._history[self._now], marks=kept + ((new,) if new else ())))

    def calibrate(self, millimetres: float) -> None:
        """Set the width of a pixel."""
        self._record(_State(self.marks, millimetres))

    def step(self, changes: int) -> None:
        """Undo (negative) or redo."""
        self._now = max(0, min(self._now + changes, len(self._history) - 1))

    def _record(self, state: _State) -> None:
        self._now += 1
        self._history[self._now :] = [state]
