"""The six colours of the ABCD rule of dermoscopy, named by fixed limits in CIELAB."""

from dataclasses import dataclass

import cv2
import numpy as np

from core.processing.methods.lesions.closeup import RADIUS, CloseUp, lab
from core.support.types import Array

SWATCHES = {
    "light brown": (205, 150, 90),
    "dark brown": (110, 62, 28),
    "black": (15, 15, 15),
    "blue-grey": (95, 135, 180),
    "red": (220, 50, 70),
    "white": (255, 255, 255),
}
"""Each colour's name, and the RGB in which it is drawn."""
LEAST_SHARE = 0.05
"""A colour is present if it covers this much of the lesion."""

_LIGHT_SKIN = np.array([216, 188, 174])
_MOST_GAIN, _MOST_TINT = 1.25, 1.35
_DARKEST_SKIN = 50
"""Below this lightness, the skin's own pigment cannot be told from the colour of the light."""


@dataclass(frozen=True, eq=False)
class Colours:
    """The colours of a close-up.

    Attributes
    ----------
    labels
        Each pixel's place in `SWATCHES`, counted from 1; 0 outside the lesion and where it looks like skin.
    shares
        How much of the lesion each colour covers.
    balanced
        Whether there was light skin around the lesion by which to correct the camera's cast.
    """

    labels: Array
    shares: dict[str, float]
    balanced: bool

    @property
    def present(self) -> dict[str, float]:
        """The shares of the colours that count, judged in whole percent as they are shown."""
        return {name: share for name, share in self.shares.items() if round(share, 2) >= LEAST_SHARE}


def colours(lesion: CloseUp) -> Colours:
    """Name the colour of each pixel, after a median filter has removed glints and single dots."""
    photo, mask = cv2.medianBlur(lesion.photo, 5), lesion.mask
    away = cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    around = photo[(away > 0.15 * RADIUS) & (away < 0.45 * RADIUS) & (photo.max(2) > 40)]
    skin = np.median(around, axis=0) if len(around) > RADIUS else None
    balanced = skin is not None and bool(lab(skin[None, None])[0, 0, 0] >= _DARKEST_SKIN)
    gains = _gains(skin) if skin is not None and balanced else np.ones(3)
    skin_colour = lab(((_LIGHT_SKIN if skin is None else skin) * gains).clip(0, 255)[None, None])[0, 0]
    labels = _named(lab((photo * gains).clip(0, 255)), skin_colour) * mask
    counts = np.bincount(labels[mask], minlength=len(SWATCHES) + 1)
    return Colours(labels, dict(zip(SWATCHES, (counts[1:] / counts.sum()).tolist(), strict=True)), balanced)


def _gains(skin: Array) -> Array:
    """Move the skin towards one colour, but only as far as cameras differ."""
    wanted = np.log(_LIGHT_SKIN / np.maximum(skin, 1))
    exposure, tint = np.log([_MOST_GAIN, _MOST_TINT])
    gains: Array = np.exp(
        wanted.mean().clip(-exposure, exposure) + (wanted - wanted.mean()).clip(-tint, tint)
    )
    return gains


def _named(colour: Array, skin: Array) -> Array:
    lightness, a, b = np.moveaxis(colour, 2, 0)
    chroma, hue = np.hypot(a, b), np.degrees(np.arctan2(b, a))
    rules = {  # the first that holds
        "black": (lightness < 25) & (chroma < 16),
        "white": (lightness > max(skin[0] + 4, 70)) & (chroma < 12),
        "skin": np.linalg.norm(colour - skin, axis=2) < 9,
        "blue-grey": (lightness < 68) & ((chroma < 9) | ((b < 4) & (a < 25))),
        "red": (a > 22) & (hue < 30) & (lightness > 30),
        "dark brown": lightness < 47,
        "light brown": (hue > 30) & (chroma > 12),
    }
    numbers = {name: number for number, name in enumerate(SWATCHES, 1)}
    return np.select(list(rules.values()), [numbers.get(name, 0) for name in rules]).astype(np.uint8)
