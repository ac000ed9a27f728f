"""Lay one photo of a lesion on another, by a turn, a shift and a change of scale.

Points are complex numbers, x + iy, so that such a map is `factor * point + shift`.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from core.processing.methods import contrast, geometry, regions
from core.support.types import Array

SIDE = 512
_TOLERANCE = 4.0
"""In pixels. Skin stretches a little under the dermatoscope's plate."""
_LEAST_MATCHES = 10
_MOST_ZOOM = 4.0
_LEAST_OVERLAP = 0.6
"""The share of the smaller lesion that must lie on the larger. Below it, these are two neighbours."""
_MOST_SCALE_ERROR = 0.01
_LEAST_SPREAD = 0.04 * SIDE
"""How far matches must scatter from any one line, which a ruler or a hair would lie along."""
_STILL, _TILE = 1.5, 32


@dataclass(frozen=True, eq=False)
class Photo:
    """A photo and its lesion, `SIDE` pixels long with square pixels, and its SIFT keypoints."""

    pixels: Array
    mask: Array
    points: Array
    descriptors: Array

    @classmethod
    def of(cls, pixels: Array, mask: Array, aspect: float = 1) -> Photo:
        """Prepare a photo whose pixels are `aspect` times as high as wide."""
        shape = geometry.fitted_shape((round(1000 * aspect * len(pixels)), 1000 * pixels.shape[1]), SIDE)
        pixels = contrast.rgb(geometry.resize(pixels, *shape))
        grey = cv2.createCLAHE(3, (4, 4)).apply(contrast.grey(pixels))
        keypoints, found = cv2.SIFT.create(1500, contrastThreshold=0.015).detectAndCompute(grey, None)
        found = found if keypoints else np.empty((0, 128), np.float32)
        return cls(
            pixels,
            regions.largest(geometry.resize(mask, *shape), 1),
            np.array([complex(*each.pt) for each in keypoints], complex),
            np.sqrt(found / np.maximum(found.sum(1, keepdims=True), 1)),  # RootSIFT, of unit length
        )

    def on_skin(self, points: Array) -> Array:
        """Which points lie clear of the lesion, whose edge moves as it grows."""
        away = cv2.distanceTransform((~self.mask).astype(np.uint8), cv2.DIST_L2, 3)
        clear: Array = away[points.imag.astype(int), points.real.astype(int)] > 0.025 * SIDE
        return clear


@dataclass(frozen=True)
class Alignment:
    """The map from the prior's pixels to the current photo's.

    Attributes
    ----------
    matches
        How many keypoints agree on it.
    by_skin
        Whether it rests on the surrounding skin alone. If not, its scale may hide growth.
    """

    factor: complex
    shift: complex
    matches: int
    by_skin: bool

    @property
    def zoom(self) -> float:
        """How many times larger the prior is drawn."""
        return abs(self.factor)

    def with_zoom(self, zoom: float, about: complex) -> Alignment:
        """The same turn at another scale, which leaves one point of the prior where it was."""
        factor = self.factor * zoom / self.zoom
        return Alignment(factor, self.shift + (self.factor - factor) * about, self.matches, self.by_skin)

    def warp(self, picture: Array, shape: tuple[int, ...], margin: int = 0) -> Array:
        """A picture or a mask of the prior on the current photo's grid, widened by a margin."""
        if picture.dtype == bool:
            return self.warp(picture.astype(np.uint8) * 255, shape, margin) > 127
        a, b = self.factor.real, self.factor.imag
        matrix = np.array([[a, -b, self.shift.real + margin], [b, a, self.shift.imag + margin]])
        return cv2.warpAffine(picture, matrix, (shape[1] + 2 * margin, shape[0] + 2 * margin))


def align(prior: Photo, current: Photo) -> Alignment | None:
    """By the surrounding skin if possible, or else by the lesion's pattern; None if nothing matches."""
    old, new = _matches(prior, current)
    skin = prior.on_skin(old) & current.on_skin(new)
    # Dust, a reticle and the lens rim stay put whatever is photographed.
    usable = np.abs(old - new) > _STILL
    if not usable.all() and _same_skin(prior, current):
        usable[:] = True
    for chosen, by_skin in ((usable & skin, True), (usable, False)):
        if (fit := _fit(old[chosen], new[chosen], by_skin)) is None:
            continue
        found, agreeing = fit
        in_lesion = np.count_nonzero(~skin[chosen][agreeing])
        if (by_skin or in_lesion >= _LEAST_MATCHES / 2) and _overlaps(found, prior, current):
            return found
    return None


def _matches(prior: Photo, current: Photo) -> tuple[Array, Array]:
    """Mutual nearest neighbours that pass Lowe's ratio test, one for each place."""
    if min(len(prior.points), len(current.points)) < _LEAST_MATCHES:
        return np.empty(0, complex), np.empty(0, complex)
    squares = 2 - 2 * prior.descriptors @ current.descriptors.T
    nearest, (best, second) = squares.argmin(1), np.partition(squares, 1, axis=1)[:, :2].T
    kept = (best < 0.9**2 * second) & (squares.argmin(0)[nearest] == np.arange(len(nearest)))
    old, new = prior.points[kept], current.points[nearest[kept]]
    _, once = np.unique(np.round(old / 2), return_index=True)
    return old[once], new[once]


def _fit(old: Array, new: Array, by_skin: bool) -> tuple[Alignment, Array] | None:
    if len(old) < _LEAST_MATCHES:
        return None
    matrix, inliers = cv2.estimateAffinePartial2D(
        _xy(old), _xy(new), ransacReprojThreshold=_TOLERANCE, maxIters=5000, confidence=0.999
    )
    if matrix is None or (agreeing := inliers[:, 0] > 0).sum() < _LEAST_MATCHES:
        return None
    found = Alignment(complex(*matrix[:, 0]), complex(*matrix[:, 2]), int(agreeing.sum()), by_skin)
    if not 1 / _MOST_ZOOM <= found.zoom <= _MOST_ZOOM:
        return None
    old, new = old[agreeing], new[agreeing]
    scatter = np.sqrt(np.mean(np.abs(found.factor * old + found.shift - new) ** 2))
    scale_error = scatter / np.linalg.norm(new - new.mean())
    spread = max(np.sqrt(abs(np.linalg.eigvalsh(np.cov(_xy(each).T))[0])) for each in (old, new))
    if by_skin and (scale_error > _MOST_SCALE_ERROR or spread < _LEAST_SPREAD):
        return None
    return found, agreeing


def _overlaps(found: Alignment, prior: Photo, current: Photo) -> bool:
    moved = found.warp(prior.mask, current.mask.shape)
    smaller = min(prior.mask.sum() * found.zoom**2, current.mask.sum())
    return bool(smaller and (moved & current.mask).sum() >= _LEAST_OVERLAP * smaller)


def _same_skin(prior: Photo, current: Photo) -> bool:
    """Whether the fine texture agrees in most tiles as the photos lie, so that the camera did not move."""
    if prior.mask.shape != current.mask.shape:
        return False

    def tiles(values: Array) -> Array:
        return geometry.resize(values, *(max(side // _TILE, 1) for side in values.shape))

    greys = [contrast.grey(each.pixels).astype(np.float32) for each in (prior, current)]
    old, new = (cv2.GaussianBlur(each, (0, 0), 1) - cv2.GaussianBlur(each, (0, 0), 3) for each in greys)
    correlation = tiles(old * new) / np.sqrt(tiles(old**2) * tiles(new**2) + 1e-6)
    lit_skin = (tiles((prior.mask | current.mask).astype(np.float32)) == 0) & (tiles(greys[0]) > 40)
    return bool(np.quantile(correlation[lit_skin] if lit_skin.any() else correlation, 0.25) > 0.5)


def _xy(points: Array) -> Array:
    return np.column_stack([points.real, points.imag])
