"""Cut a crop from a slice and its neighbours, and vary it as scanners, sequences and heads vary."""

import math

import cv2
import numpy as np

from core.processing.head_frame import NEIGHBOURS, SIDE, TISSUE_LEVEL
from core.support.types import Array

_MIDDLE = len(NEIGHBOURS) // 2
_AT_THE_TUMOUR = 0.6

type _Random = np.random.Generator


def example(slices: Array, mask: Array, lone: bool, side: int, random: _Random) -> tuple[Array, Array]:
    """Grey levels as (neighbours, side, side), and the middle slice's shares of tumour.

    Parameters
    ----------
    slices, mask
        8-bit, on the head frame.
    lone
        Whether a single picture stands in for its own neighbours.
    """
    placing = _placing(slices[_MIDDLE], mask, side, random)
    if np.mean(slices[_MIDDLE] < 2) > 0.4 and random.random() < 0.25:
        slices = _with_scalp(slices, random)

    def warped(picture: Array, sway: float) -> Array:
        moved = placing + random.normal(0, sway, (2, 3)) * (1, 1, SIDE / 2)
        return cv2.warpAffine(picture, moved, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    # Each neighbour moves a little on its own. Copies of a lone picture move more, to pass for anatomy.
    sways = [(0.012 if lone else 0.002) * bool(offset) for offset in NEIGHBOURS]
    values = np.array(list(map(warped, slices, sways, strict=True)), np.float32) / TISSUE_LEVEL
    if random.random() < 0.15:
        values = _with_spots(values, random)
    return (_rescanned(values, random) * TISSUE_LEVEL).clip(0, 255), warped(mask, 0) / np.float32(255)


def _placing(picture: Array, mask: Array, side: int, random: _Random) -> Array:
    """The map from the crop to the frame."""
    centre = SIDE / 2 + random.uniform(-8, 8, 2)
    if side < SIDE:
        wanted = mask > 127 if mask.any() and random.random() < _AT_THE_TUMOUR else picture > 30
        if (places := np.flatnonzero(wanted)).size:
            centre = np.array(divmod(random.choice(places), SIDE))[::-1] + random.uniform(-0.2, 0.2, 2) * side
            centre = centre.clip(0.4 * side, SIDE - 0.4 * side)
    angle = random.uniform(-math.pi, math.pi) if random.random() < 0.04 else random.uniform(-0.35, 0.35)
    steps = np.exp(random.uniform(-0.15, 0.2) + random.uniform(-0.06, 0.06, 2)) * (random.choice((-1, 1)), 1)
    linear = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]) * steps
    return np.column_stack([linear, centre - linear @ (side / 2, side / 2)])


def _field(side: int, cells: int, random: _Random) -> Array:
    """Smooth noise of about unit size, with so many cells across."""
    return cv2.resize(random.standard_normal((cells, cells), np.float32), (side, side))


def _with_spots(values: Array, random: _Random) -> Array:
    """Small bright spots in the tissue, like those of ageing and sclerosis, which are not tumours."""
    side = values.shape[-1]
    spots = np.array([(_field(side, side // 6, random) - 1.5) * 4 for _ in values]).clip(0, 1)
    tissue = (cv2.blur(values[_MIDDLE], (15, 15)) > 0.8) & (values > 0.7)
    return np.asarray(values + spots * tissue * random.uniform(0.2, 0.7))


def _with_scalp(slices: Array, random: _Random) -> Array:
    """A bright rim beyond a dark gap, so that a missing skull says nothing about the label."""
    nearness = np.array([cv2.GaussianBlur((each > 4).astype(np.float32), (0, 0), 5) for each in slices])
    rim = (1 - ((nearness - 0.1) / 0.07) ** 2).clip(0) * (slices <= 4) * (1 + 0.25 * _field(SIDE, 16, random))
    return np.asarray((slices + rim * random.uniform(0.5, 2.2) * TISSUE_LEVEL).clip(0, 255), np.uint8)


def _rescanned(values: Array, random: _Random) -> Array:
    """Other contrast, shading, sharpness and noise."""
    shading = random.uniform(-0.15, 0.15) + _field(values.shape[-1], 3, random) * random.uniform(0, 0.12)
    values = values ** math.exp(random.uniform(-0.3, 0.3)) * np.exp(shading)
    if random.random() < 0.4:
        blurred = np.array([cv2.blur(each, (3, 3)) for each in values])
        values = values + (blurred - values) * random.uniform(-0.7, 1)
    if random.random() < 0.3:
        values = abs(values + random.standard_normal(values.shape, np.float32) * random.uniform(0, 0.08))
    return np.asarray(values[[_MIDDLE] * len(values)] if random.random() < 0.05 else values)
