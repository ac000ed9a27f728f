"""A lesion's asymmetry and the irregularity of its border. Points are (x, y) in its close-up."""

from dataclasses import dataclass

import cv2
import numpy as np

from core.processing.methods.lesions.closeup import CloseUp, lab
from core.support.types import Array

_ANGLES = 360
_COLOUR_WEIGHT = 1 / 40**2
"""In the choice of axes, a colour difference of 40 costs as much as a point with no mirror image."""
_GRAIN = 2.0
"""Detail finer than this many pixels, a thirtieth of the radius, is the pixel grid or the skin's texture."""


@dataclass(frozen=True, eq=False)
class Symmetry:
    """How a lesion folds onto itself along two axes that cross at right angles in its centre.

    Attributes
    ----------
    angle
        That of the first axis, along which it folds best, in radians from x towards y.
    shape
        For each axis, the share of the area whose mirror image lies outside the lesion.
    colour
        The root mean square CIELAB distance between a point and its mirror images.
    """

    centre: Array
    angle: float
    shape: tuple[float, float]
    colour: float

    @property
    def directions(self) -> Array:
        """The unit vector of each axis, as rows."""
        cosine, sine = np.cos(self.angle), np.sin(self.angle)
        return np.array([[cosine, sine], [-sine, cosine]])

    def mirror(self, picture: Array) -> Array:
        """A close-up's picture, reflected in the first axis."""
        flip = 2 * np.outer(*self.directions[[0, 0]]) - np.eye(2)
        matrix = np.column_stack([flip, self.centre - flip @ self.centre])
        return cv2.warpAffine(picture, matrix, picture.shape[1::-1])


@dataclass(frozen=True, eq=False)
class Border:
    """An outline, the ellipse of the same area and proportions, and by what share the outline is longer."""

    outline: Array
    ellipse: Array
    irregularity: float


def symmetry(lesion: CloseUp) -> Symmetry:
    """Try an axis every half degree, and keep the one that mirrors shape and colour best.

    The principal axes would not do, because those of a nearly round lesion point anywhere.
    """
    centre, _ = _moments(lesion.cover)
    inside = np.argwhere(lesion.cover > 0)[:, ::-1]
    radii = np.arange(0.5, np.hypot(*(inside - centre).T).max() + 1)
    turns = np.exp(2j * np.pi * np.arange(_ANGLES) / _ANGLES)[:, None] * radii
    x, y = (centre[0] + turns.real).astype(np.float32), (centre[1] + turns.imag).astype(np.float32)
    mask = (cv2.remap(lesion.cover, x, y, cv2.INTER_LINEAR) > 0.5).astype(float)[..., None]
    colours = cv2.remap(_smooth_within(lab(lesion.photo), lesion.mask), x, y, cv2.INTER_LINEAR) * mask

    def folded(first: Array, second: Array) -> Array:
        # A reflection takes the angle a to 2 * axis - a, so one convolution covers every axis.
        spectrum = (np.fft.rfft(first, axis=0) * np.fft.rfft(second, axis=0)).sum(2) @ radii
        return np.fft.irfft(spectrum, _ANGLES)

    area, shared = (mask[..., 0] @ radii).sum(), folded(mask, mask)
    squares = 2 * (folded((colours**2).sum(2, keepdims=True), mask) - folded(colours, colours)).clip(0)
    unmatched = (1 - shared / area).clip(0, 1)
    best = int(np.argmin(unmatched + _COLOUR_WEIGHT * squares / area))
    axes = [best, (best + _ANGLES // 2) % _ANGLES]
    colour = float(np.sqrt(squares[axes].sum() / max(shared[axes].sum(), 1)))
    return Symmetry(centre, np.pi * best / _ANGLES, tuple(unmatched[axes].tolist()), colour)


def border(lesion: CloseUp) -> Border:
    """Compare the outline with an ellipse, and not a circle, so that an oval lesion counts as regular."""
    contours = cv2.findContours(lesion.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    steps = max(contours, key=len)[:, 0].astype(float)
    damping = np.exp(-2 * (np.pi * 1.5 * _GRAIN * np.fft.rfftfreq(len(steps))) ** 2)
    outline = np.fft.irfft(np.fft.rfft(steps, axis=0) * damping[:, None], len(steps), axis=0)
    centre, covariance = _moments(lesion.cover)
    variances, directions = np.linalg.eigh(covariance + np.eye(2) / 12)
    area = max(cv2.contourArea(outline.astype(np.float32)), 1)
    half_axes = np.sqrt(variances * area / np.pi / np.sqrt(variances.prod()))
    angles = np.linspace(0, 2 * np.pi, _ANGLES, endpoint=False)
    ellipse = centre + (np.column_stack([np.cos(angles), np.sin(angles)]) * half_axes) @ directions.T
    own, regular = (cv2.arcLength(each.astype(np.float32), True) for each in (outline, ellipse))
    return Border(outline, ellipse, max(own / regular - 1, 0))


def _moments(cover: Array) -> tuple[Array, Array]:
    found = cv2.moments(cover)
    covariance = np.array([[found["mu20"], found["mu11"]], [found["mu11"], found["mu02"]]])
    return np.array([found["m10"], found["m01"]]) / found["m00"], covariance / found["m00"]


def _smooth_within(colours: Array, mask: Array) -> Array:
    """Blur without letting in the skin, whose contrast would turn an uneven outline into uneven colour."""
    weights = cv2.erode(mask.astype(np.float32), np.ones((3, 3), np.uint8)) + np.float32(1e-4)
    total, weight = (
        cv2.GaussianBlur(each, (0, 0), _GRAIN) for each in (colours * weights[..., None], weights)
    )
    smooth: Array = total / weight[..., None]
    return smooth
