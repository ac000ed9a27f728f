"""Measure the separate lesions of a mask."""

from collections.abc import Iterator

import cv2
import msgspec
import numpy as np

from core.inference.volume import connected
from core.io.volume import Volume
from core.processing.head_frame import HeadFrame
from core.processing.planes import Axes, Orientation
from core.support.types import Array

_BOTH_SIDES_FROM = 0.25
"""A lesion with this share of its voxels on each side of the head's middle is called midline."""
_EDGES = np.array([[0.5, 0], [-0.5, 0], [0, 0.5], [0, -0.5]])


class Lesion(msgspec.Struct, frozen=True):
    """One connected part of a mask.

    Attributes
    ----------
    longest_mm, perpendicular_mm
        The longest diameter in any axial slice, and the longest at right angles to it in that slice.
    side
        The patient's `left` or `right`, or `midline`. None if the file does not say which is which.
    slices
        The series' slices that hold it, from 0.
    centre
        The index of its deepest voxel in the slice of its diameters.
    """

    volume_ml: float
    longest_mm: float
    perpendicular_mm: float
    side: str | None
    slices: tuple[int, ...]
    centre: tuple[int, int, int]


def grey_voxels(volume: Volume) -> Array:
    """One value for each voxel, with tissue brighter than air."""
    voxels = volume.voxels if volume.voxels.ndim == 3 else volume.voxels[..., 1]
    return voxels.max() - voxels.astype(np.float32) if volume.inverted else voxels


def lesions_of(mask: Array, volume: Volume) -> tuple[Lesion, ...]:
    """The lesions of a mask on the volume's grid, the largest first."""
    if not mask.any():
        return ()
    frame = HeadFrame.around(grey_voxels(volume), volume.affine, volume.centres_mm, Orientation.AXIAL)
    middle_mm = float(frame.wanted[2].mean()) if frame and volume.oriented else None
    found = (_measured(box, inside, volume, middle_mm) for box, inside in connected(mask))
    return tuple(sorted(found, key=lambda lesion: -lesion.volume_ml))


def _measured(box: tuple[slice, ...], inside: Array, volume: Volume, middle_mm: float | None) -> Lesion:
    areas_mm2 = inside.sum((1, 2)) * volume.spacing_mm[1] * volume.spacing_mm[2]
    axes = Axes.nearest(volume.affine, Orientation.AXIAL)
    turned = axes.turn(inside)
    _, down, across = axes.rulers(tuple(each[at] for each, at in zip(volume.centres_mm, box, strict=True)))
    steps_mm = [volume.spacing_mm[axis] for axis in axes.order[1:]]
    longest, perpendicular, _, level = max(
        (*_diameters(rim, (down, across), steps_mm), int(picture.sum()), level)
        for level, picture in enumerate(turned)
        for rim in _rims(picture)
    )
    depth = cv2.distanceTransform(np.pad(turned[level], 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    marker = np.zeros_like(inside)
    axes.turn(marker)[level].flat[depth.argmax()] = True
    index, row, column = (np.argwhere(marker)[0] + [at.start for at in box]).tolist()
    return Lesion(
        float(areas_mm2 @ volume.thickness_mm[box[0]]) / 1000,
        longest,
        perpendicular,
        None if middle_mm is None else _side(turned.sum((0, 1))[across > middle_mm].sum() / inside.sum()),
        tuple(range(box[0].start, box[0].stop)),
        (index, row, column),
    )


def _side(left_share: float) -> str:
    if left_share < _BOTH_SIDES_FROM:
        return "right"
    return "left" if left_share > 1 - _BOTH_SIDES_FROM else "midline"


def _rims(picture: Array) -> Iterator[Array]:
    """The (row, column) of the border pixels of each island."""
    contours, _ = cv2.findContours(
        picture.astype(np.uint8, order="C"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )
    return (contour[:, 0, ::-1] for contour in contours)


def _diameters(rim: Array, rulers: tuple[Array, Array], steps_mm: list[float]) -> tuple[float, float]:
    """Measured between the midpoints of the pixels' edges, where a surface through the mask would run."""
    centres = np.column_stack([rulers[0][rim[:, 0]], rulers[1][rim[:, 1]]])
    points = (centres[:, None] + _EDGES * steps_mm).reshape(-1, 2)
    hull = cv2.convexHull(points.astype(np.float32))[:, 0]
    chords = (hull[:, None] - hull).reshape(-1, 2)
    longest = float(np.linalg.norm(chord := chords[np.linalg.norm(chords, axis=1).argmax()]))
    along, aside = points @ chord / longest, points @ [-chord[1], chord[0]] / longest
    strips = ((along - along.min()) / max(steps_mm)).astype(int)
    low, high = np.full(strips.max() + 1, np.inf), np.full(strips.max() + 1, -np.inf)
    np.minimum.at(low, strips, aside)
    np.maximum.at(high, strips, aside)
    return longest, min(float((high - low).max()), longest)
