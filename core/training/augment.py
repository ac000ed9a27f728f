"""Random changes that stand in for other scanners, framings, stains and file formats."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from core.processing.methods import geometry
from core.support.types import Array
from core.tasks.recipe import Variation


def vary(picture: Array, mask: Array | None, how: Variation, rng: Generator) -> tuple[Array, Array | None]:
    """A variant of an 8-bit picture, and its boolean mask, at any resolution, moved to match."""
    motion = _motion(how, rng)
    border = cv2.BORDER_CONSTANT if how.black_surround else cv2.BORDER_REFLECT_101
    if rng.random() < how.haze:
        picture = _haze(picture, rng)
    picture = _tone(_warp(picture, motion, border), how, rng)
    if how.softest < 1:
        picture = degrade(picture, how.softest, rng)
    return picture, None if mask is None else _warp(mask.astype(np.uint8) * 255, motion, border) > 127


def _motion(how: Variation, rng: Generator) -> Array:
    """An affine map in units of the picture's width, about its centre."""
    degrees = rng.uniform(-how.rotation, how.rotation)
    if how.rotation >= 180 and rng.random() < 0.5:
        degrees = 180 * int(rng.integers(2))  # no mirrored corners, as in real files
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    zoom = np.exp(rng.uniform(*np.log(how.zoom)))
    stretch = how.aspect ** rng.uniform(-0.5, 0.5)
    mirror = rng.choice([-1, 1]) if how.mirror else 1
    linear = np.diag([zoom * stretch * mirror, zoom / stretch]) @ [[cos, -sin], [sin, cos]]
    return np.column_stack([linear, rng.uniform(-how.shift, how.shift, 2)])


def _warp(picture: Array, motion: Array, border: int) -> Array:
    size = np.array(picture.shape[1::-1])
    centre = (size - 1) / 2
    matrix = np.column_stack([motion[:, :2], centre - motion[:, :2] @ centre + motion[:, 2] * size])
    return cv2.warpAffine(picture, matrix, size.tolist(), flags=cv2.INTER_LINEAR, borderMode=border)


def _haze(picture: Array, rng: Generator) -> Array:
    patch: Array = np.zeros((32, 32), np.float32)
    for _ in range(rng.integers(1, 4)):
        shape = (rng.uniform(6, 26, 2).tolist(), rng.uniform(4, 16, 2).tolist(), rng.uniform(0, 180))
        cv2.ellipse(patch, shape, (rng.uniform(0.3, 0.9),), cv2.FILLED)
    if rng.random() < 0.35:  # fluid fills one side from below
        level, side = int(rng.integers(8, 22)), slice(16) if rng.random() < 0.5 else slice(16, 32)
        patch[level:, side] = rng.uniform(0.6, 0.95)
    patch = cv2.GaussianBlur(patch, (0, 0), rng.uniform(1, 3)) * rng.uniform(0.8, 1.1, patch.shape)
    lift = (rng.uniform(160, 230) - picture).clip(0)
    hazy: Array = (picture + geometry.resize(patch, *picture.shape) * lift).astype(np.uint8)
    return hazy


def _tone(picture: Array, how: Variation, rng: Generator) -> Array:
    gamma, bend = rng.uniform(-1, 1, 2) * how.tone * (0.4, 0.06)
    # The ends barely overshoot: clipping would erase dark lungs and pale stroma.
    black, white = (rng.uniform(-0.02, 0.12) * how.tone, 1 + rng.uniform(-0.22, 0.08) * how.tone)
    curve = np.linspace(0, 1, 256) ** np.exp(gamma)
    curve = black + (white - black) * (curve + bend * np.sin(2 * np.pi * curve))
    picture = cv2.LUT(picture, np.rint(255 * curve.clip(0, 1)).astype(np.uint8))
    if picture.ndim == 2 or not how.colour:
        return picture
    saturation, hue = rng.uniform(-1, 1, 2) * how.colour * (0.45, 0.3)
    grey = np.full((3, 3), 1 / 3)
    turn = np.cross(np.eye(3), np.full(3, 3**-0.5))
    mixing = grey + np.exp(saturation) * (np.cos(hue) * (np.eye(3) - grey) + np.sin(hue) * turn)
    tint = np.exp(rng.uniform(-1, 1, (3, 1)) * how.colour * 0.13)
    return cv2.transform(picture, tint * mixing)


def degrade(picture: Array, softest: float, rng: Generator) -> Array:
    """Resample, sharpen or blur, add grain and compress, each some of the time."""
    size = picture.shape[1::-1]
    if rng.random() < 0.5:
        small = np.maximum(np.rint(np.array(size) * rng.uniform(softest, 1)), 1).astype(int).tolist()
        picture = cv2.resize(
            picture, small, interpolation=int(rng.choice([cv2.INTER_AREA, cv2.INTER_LINEAR]))
        )
    if rng.random() < 0.45:
        amount = rng.uniform(-1, 1.5)
        blurred = cv2.GaussianBlur(picture, (5, 5), rng.uniform(0.6, 1.4))
        picture = cv2.addWeighted(picture, 1 + amount, blurred, -amount, 0)
    if rng.random() < 0.5:
        noise = _noise(picture.size.bit_length())[rng.integers(picture.size) :][: picture.size]
        picture = cv2.addWeighted(
            picture, 1, noise.reshape(picture.shape), rng.uniform(0.5, 5) / 32, 0, dtype=cv2.CV_8U
        )
    if rng.random() < 0.5:
        encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 98))])[1]
        picture = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))
    return cv2.resize(picture, size, interpolation=int(rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC])))


@cache
def _noise(bits: int) -> Array:
    """A bank of grain with deviation 32; slicing it is far cheaper than drawing afresh."""
    return np.random.default_rng(0).normal(0, 32, 2 << bits).clip(-127, 127).astype(np.int8)
