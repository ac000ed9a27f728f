"""How a lesion differs between two photos. A change in size is given only if the camera cannot explain it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from core.processing.methods import regions
from core.processing.methods.lesions.alignment import SIDE, Alignment, Photo, align
from core.processing.methods.lesions.closeup import close_up, is_whole, lab
from core.support.errors import ConsiliumError
from core.support.types import Array

MARGIN = SIDE // 2
"""The outlines' grid is this much wider on each side than the current photo, which the prior may overhang."""
_SCALES_AGREE = 1.05
_NOTABLE_RATIO, _LEAST_EVIDENCE = 1.1, 0.1

type Basis = Literal["scales", "skin", "no scale", "conflict", "cut off"]
"""What the change in size rests on; or why there is none: nothing gives the magnification, the scales
contradict the skin, or a lesion leaves its photo."""


@dataclass(frozen=True, eq=False)
class Change:
    """Two photos and their outlines on one grid.

    Attributes
    ----------
    before, after
        The lesion in the prior and in the current photo. Without a change in size, they have one area.
    area_ratio
        The current area over the prior's, if the `basis` allows it.
    magnified
        Whether the scales alone give the size, and the lesion's own pattern has grown or shrunk by them.
    """

    prior: Photo
    current: Photo
    alignment: Alignment
    basis: Basis
    before: Array
    after: Array
    area_ratio: float | None
    magnified: bool

    @property
    def overlap(self) -> float:
        """Dice of the two outlines."""
        return regions.dice(self.before, self.after)

    @property
    def photos(self) -> tuple[Array, Array]:
        """The prior and the current photo on the outlines' grid, black beyond their edges."""
        return (
            self.alignment.warp(self.prior.pixels, self.current.mask.shape, MARGIN),
            np.pad(self.current.pixels, ((MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0))),
        )

    @cached_property
    def evidence(self) -> float:
        """How far the photos bear out the larger outline, where it reaches beyond the smaller.

        It is 1 if skin there has turned to the lesion's colour, and 0 if it looks the same in both. Each
        photo is judged by its own lesion and skin, so that the light does not matter.
        """
        photos, grown = self.photos, self.after.sum() > self.before.sum()
        lit = np.logical_and(*(photo.any(2) for photo in photos))
        away = cv2.distanceTransform((~(self.before | self.after)).astype(np.uint8), cv2.DIST_L2, 3)
        near = (away > 0) & (away < 0.2 * np.sqrt(self.after.sum()))
        beyond = (self.before ^ self.after) & (self.after if grown else self.before)
        places = [each & lit for each in (near, self.before & self.after, beyond)]
        if not all(each.any() for each in places):
            return 0

        def pigment(photo: Array) -> float:
            skin, lesion, disputed = (lab(photo[each][None])[0].mean(0) for each in places)
            return float((disputed - skin) @ (lesion - skin) / max(((lesion - skin) ** 2).sum(), 1))

        old, new = map(pigment, photos)
        return new - old if grown else old - new

    @property
    def doubtful(self) -> bool:
        """Whether the areas differ notably where the photos look alike, so that an outline may be wrong."""
        ratio = self.area_ratio or 1
        return max(ratio, 1 / ratio) > _NOTABLE_RATIO and self.evidence < _LEAST_EVIDENCE

    @property
    def largest_shift(self) -> float:
        """The furthest that one lesion reaches beyond the other, in the current photo's pixels."""
        return max(
            float(cv2.distanceTransform((~one).astype(np.uint8), cv2.DIST_L2, 5)[other].max(initial=0))
            for one, other in ((self.before, self.after), (self.after, self.before))
        )


def compare(prior: Photo, current: Photo, millimetres: tuple[float, float] | None = None) -> Change:
    """Align two photos of one lesion. `millimetres` is the width of a pixel in each, if both have a scale.

    Raises
    ------
    ConsiliumError
        If one has no outline, or they do not match.
    """
    for name, photo in (("prior", prior), ("open image", current)):
        if close_up(photo.pixels, photo.mask) is None:
            raise ConsiliumError(f"no lesion is outlined in the {name}; paint it with the brush")
    if (found := align(prior, current)) is None:
        raise ConsiliumError(
            "the photos do not match, so nothing is measured. They may show different lesions, "
            "or one that has changed greatly, or differ too much in focus, light or magnification"
        )
    equal_areas = float(np.sqrt(current.mask.sum() / prior.mask.sum()))
    scaled = millimetres[0] / millimetres[1] if millimetres else found.zoom
    disagree = max(scaled / found.zoom, found.zoom / scaled) > _SCALES_AGREE
    basis: Basis
    if not (is_whole(prior.mask) and is_whole(current.mask)):
        basis, zoom = "cut off", found.zoom
    elif found.by_skin and disagree:
        basis, zoom = "conflict", equal_areas
    elif millimetres:
        basis, zoom = "scales", scaled
    else:
        basis, zoom = ("skin", found.zoom) if found.by_skin else ("no scale", equal_areas)
    row, column = np.argwhere(prior.mask).mean(0)
    found = found.with_zoom(zoom, complex(column, row))
    return Change(
        prior,
        current,
        found,
        basis,
        found.warp(prior.mask, current.mask.shape, MARGIN),
        np.pad(current.mask, MARGIN),
        (equal_areas / zoom) ** 2 if basis in ("scales", "skin") else None,
        basis == "scales" and disagree,
    )
