"""Outlined fields, what the network should say about them, and fields in which it should find nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from core.support.types import Array

_NEGATIVE_SIDE = 512
_INKS = ((20, 40, 150), (15, 110, 70), (20, 20, 25), (190, 30, 40), (70, 30, 130), (30, 120, 170))
_DEFOCUS_UM = (1.4, 6)
"""The range of Gaussian sigmas at which no nucleus has an edge that could be measured."""


class Field(NamedTuple):
    """An RGB picture, a number for each nucleus's pixels with 0 between them, and the scale."""

    picture: Array
    instances: Array
    um_per_pixel: float


def targets(instances: Array) -> Array:
    """For each pixel: whether it is nucleus, its depth from 0 to 1, and the way to the centre.

    Returns (rows, columns, 4). The last two are the row and column offsets in pixels.
    """
    wanted = np.zeros((*instances.shape, 4), np.float32)
    for number, box in enumerate(ndimage.find_objects(instances), 1):
        if box is not None:
            inside = instances[box] == number
            depth = cv2.distanceTransform(np.pad(inside, 1).astype(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
            places = np.argwhere(inside)
            wanted[box][inside] = np.column_stack(
                [np.ones(len(places)), depth[inside] / depth.max(), places.mean(0) - places]
            )
    return wanted


def glass(random: np.random.Generator) -> Field:
    """Bare glass under uneven, tinted light, with sensor noise and some dust."""
    light = random.uniform(170, 255) * random.uniform(0.9, 1.03, 3) * (1 + 0.03 * _clouds(random, 3))
    dust = np.zeros((_NEGATIVE_SIDE,) * 2, np.float32)
    for centre in random.integers(_NEGATIVE_SIDE, size=(random.choice([0, 5, 30]), 2)):
        cv2.circle(dust, centre.tolist(), int(random.integers(1, 14)), random.uniform(0.05, 0.6), -1)
    light *= 1 - cv2.GaussianBlur(dust, (0, 0), random.uniform(0.7, 5))[..., None]
    picture = (light + random.normal(0, random.uniform(0, 6), light.shape)).clip(0, 255).astype(np.uint8)
    return Field(picture, np.zeros(dust.shape, np.uint16), 0.25)


def inked(field: Field, random: np.random.Generator) -> Field:
    """A field with a marker pen's strokes and spatter, and without the nuclei that they hide."""
    cover = np.zeros(field.instances.shape, np.uint8)
    for _ in range(random.integers(1, 5)):
        path = random.uniform(0, cover.shape[::-1], (random.integers(2, 5), 2)).astype(np.int32)
        cv2.polylines(cover, [path], False, 255, int(np.exp(random.uniform(1, 5))), cv2.LINE_AA)
    for centre in random.uniform(0, cover.shape[::-1], (random.choice([0, 25]), 2)).astype(int):
        cv2.circle(cover, centre.tolist(), int(random.integers(3, 30)), 255, -1, cv2.LINE_AA)
    hidden = np.bincount(field.instances.ravel(), cover.ravel() - 127.0) > 0
    mottle = random.choice([0, 0.05, 0.15]) * _clouds(random, int(random.integers(8, 80)), cover.shape)
    opacity = random.uniform(0.85 if field.instances.any() else 0.45, 1)
    alpha = cv2.GaussianBlur(cover, (0, 0), random.uniform(0.3, 4))[..., None] / 255 * (opacity + mottle)
    ink = (random.choice(_INKS) + random.normal(0, 15, 3)).clip(0, 255)
    picture = field.picture + (ink - field.picture) * alpha.clip(0, 1)
    instances = np.where(hidden[field.instances], 0, field.instances)
    return Field(picture.astype(np.uint8), instances, field.um_per_pixel)


def defocused(field: Field, random: np.random.Generator) -> Field:
    """A field so far out of focus that nothing in it should be counted."""
    sigma = np.exp(random.uniform(*np.log(_DEFOCUS_UM))) / field.um_per_pixel
    picture = cv2.GaussianBlur(field.picture, (0, 0), sigma)
    return Field(picture, np.zeros_like(field.instances), field.um_per_pixel)


def thinned(field: Field, random: np.random.Generator) -> Field:
    """A field with only some of its nuclei, on a pale ground, as in fat or oedema.

    The outlined fields are all crowded, so a network would otherwise take a lone nucleus for dust.
    """
    picture, instances, scale = field
    kept = (random.random(instances.max() + 1) < random.uniform(0.08, 0.4))[instances] & (instances > 0)
    halo = cv2.dilate(kept.astype(np.float32), np.ones((3, 3)), iterations=int(random.integers(1, 4)))
    share = cv2.GaussianBlur(halo, (0, 0), random.uniform(0.7, 2))[..., None]
    nuclei = cv2.dilate((instances > 0).astype(np.uint8), np.ones((7, 7)))[..., None] > 0
    stroma = np.where(nuclei, cv2.dilate(cv2.medianBlur(picture, 9), np.ones((21, 21))), picture)
    ground = 255 * (cv2.GaussianBlur(stroma, (0, 0), 1.5) / 255) ** random.uniform(0.05, 0.6)
    mixed = 255 * ((picture * share + ground * (1 - share)) / 255) ** random.uniform(0.6, 1)
    return Field(mixed.astype(np.uint8), instances * kept, scale)


def negatives(fields: Sequence[Field], count: int, seed: int) -> dict[str, list[Field]]:
    """`count` synthetic fields of each kind. Only pen marks on tissue leave some nuclei to find."""
    random = np.random.default_rng(seed)

    def tissue() -> Field:
        picture, instances, scale = fields[int(random.integers(len(fields)))]
        corner = np.s_[:_NEGATIVE_SIDE, :_NEGATIVE_SIDE]
        return Field(picture[corner], instances[corner], scale)

    return {
        "blank glass": [glass(random) for _ in range(count)],
        "pen marks": [inked(glass(random), random) for _ in range(count)],
        "blur": [defocused(tissue(), random) for _ in range(count)],
        "pen marks on tissue": [inked(tissue(), random) for _ in range(count)],
    }


def _clouds(
    random: np.random.Generator, cells: int, shape: tuple[int, ...] = (_NEGATIVE_SIDE, _NEGATIVE_SIDE)
) -> Array:
    coarse = random.normal(size=(cells, cells)).astype(np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)[..., None]
