"""What the reader draws on an image, with undo. Points are (x, y) fractions of the image."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import cv2
import numpy as np

from core.types import Array

Shape: TypeAlias = Literal[
    "length", "angle", "rectangle", "ellipse", "freehand", "arrow", "text", "ratio", "brush", "eraser"
]
Point: TypeAlias = tuple[float, float]

AREAS = ("rectangle", "ellipse", "freehand")
STROKES = ("brush", "eraser")


@dataclass(frozen=True)
class Mark:
    """One drawing. A stroke's `radius` is a fraction of the image's width.

    An angle has three points, with the vertex second. A cardiothoracic ratio has four: the two
    ends of the heart, then of the chest.
    """

    shape: Shape
    points: tuple[Point, ...]
    text: str = ""
    radius: float = 0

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


@dataclass(frozen=True)
class _State:
    marks: tuple[Mark, ...] = ()
    millimetres: float | None = None


class Markup:
    """An image's marks and its manual scale. Every change can be undone."""

    def __init__(self) -> None:
        self._history, self._now = [_State()], 0

    @property
    def marks(self) -> tuple[Mark, ...]:
        """The drawings, oldest first."""
        return self._history[self._now].marks

    @property
    def strokes(self) -> tuple[Mark, ...]:
        """The corrections to the segmentation."""
        return tuple(mark for mark in self.marks if mark.shape in STROKES)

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


def corrected(mask: Array, strokes: tuple[Mark, ...]) -> Array:
    """A mask with the reader's strokes painted in and out."""
    painted = mask.astype(np.uint8)
    for stroke in strokes:
        line = (np.array([stroke.points[0], *stroke.points]) * mask.shape[::-1]).astype(np.int32)
        width = max(1, round(2 * stroke.radius * mask.shape[1]))
        cv2.polylines(painted, [line], False, (int(stroke.shape == "brush"),), width)
    return painted > 0
