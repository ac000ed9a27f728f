"""Resizing, and boxes that tie a cut-out to its place in the picture.

A box is (top, left, bottom, right) in fractions of the picture, so it holds at any
resolution. It may reach past the picture's edge.
"""

import cv2
import numpy as np

from core.support.types import Array

WHOLE = np.array([0.0, 0.0, 1.0, 1.0])


def resize(picture: Array, rows: int, columns: int) -> Array:
    """Average when shrinking and interpolate when enlarging."""
    if picture.shape[:2] == (rows, columns):
        return picture
    if picture.dtype == bool:
        return resize(picture.astype(np.uint8) * 255, rows, columns) > 127
    shrunk = min(columns, picture.shape[1]), min(rows, picture.shape[0])
    picture = cv2.resize(picture, shrunk, interpolation=cv2.INTER_AREA)
    return cv2.resize(picture, (columns, rows), interpolation=cv2.INTER_LINEAR)


def fit(picture: Array, size: int) -> Array:
    """Resize so that the longer side has `size` pixels, keeping the shape."""
    return resize(picture, *fitted_shape(picture.shape, size))


def shrink(picture: Array, size: int) -> Array:
    """Like `fit`, but a smaller picture keeps its size."""
    return fit(picture, min(size, max(picture.shape[:2])))


def fitted_shape(shape: tuple[int, ...], size: int) -> tuple[int, int]:
    """The rows and columns of a picture whose longer side is brought to `size`."""
    rows, columns = (max(1, round(side * (size / max(shape[:2])))) for side in shape[:2])
    return rows, columns


def square_box(picture: Array) -> Array:
    """The smallest square that holds the picture at its centre."""
    half = max(picture.shape[:2]) / np.array(picture.shape[:2]) / 2
    return np.concatenate([0.5 - half, 0.5 + half])


def mask_box(mask: Array, margin: float) -> Array:
    """The box around a mask, widened by a share of its size; the whole picture if it is empty."""
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    if not width:
        return WHOLE
    start, size = np.array([top, left]) / mask.shape, np.array([height, width]) / mask.shape
    return np.concatenate([start - margin * size, start + (1 + margin) * size]).clip(0, 1)


def cut(picture: Array, box: Array) -> Array:
    """The pixels in a box, at least one, with zeros where it leaves the picture."""
    rows, columns = picture.shape[:2]
    top, left, bottom, right = np.rint(box * (rows, columns, rows, columns)).astype(int)
    top, left = min(top, rows - 1), min(left, columns - 1)
    bottom, right = max(bottom, top + 1, 1), max(right, left + 1, 1)
    inside = picture[max(top, 0) : bottom, max(left, 0) : right]
    beyond = np.maximum([(-top, bottom - rows), (-left, right - columns), (0, 0)], 0)
    return np.pad(inside, beyond[: picture.ndim]) if beyond.any() else inside


def within(box: Array, frame: Array) -> Array:
    """A box in fractions of another box."""
    relative: Array = (box - np.tile(frame[:2], 2)) / np.tile(frame[2:] - frame[:2], 2)
    return relative


def paste(part: Array, box: Array, rows: int, columns: int) -> Array:
    """Undo `cut`: lay a map of the box onto a grid of the whole picture, with zeros around it."""
    return resize(cut(part, within(WHOLE, box)), rows, columns)
