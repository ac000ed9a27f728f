"""Find each nucleus: a network says where nuclei are and points to their centres, and the pixels vote."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import cv2
import numpy as np

from core.inference.store import ModelStore
from core.io import Image
from core.processing.methods import contrast, geometry
from core.support.types import Array

MODEL, NETWORK = "nuclei", "detector"
VERTICES = 24
OFFSET_UNIT = 8
"""Pixels in one unit of the network's offsets."""

_TILE, _MARGIN, _STRIDE = 512, 40, 16
"""In the network's pixels. The margin is wider than any nucleus, so each is whole in some tile."""
_SHARED = 4
"""Both tiles keep a nucleus this near their border, so that neither can leave it to the other."""
_HAEMATOXYLIN = np.linalg.inv([(0.65, 0.70, 0.29), (0.07, 0.99, 0.11), (0.27, 0.57, 0.78)])[:, 0]
"""What each channel's optical density says of the stain (Ruifrok and Johnston 2001)."""
_DENSITY = -np.log10(np.arange(256).clip(1) / 255).astype(np.float32)
_AROUND, _FAINTEST_SLOPE, _LEAST_PURPLE = 49, 0.008, 0.04
"""The width of a nucleus's surroundings in pixels; then optical densities, the first of them for a pixel."""
_LEAST_TEXTURE = (0.15, 0.45)
"""The share of those surroundings that must show detail, around a purple nucleus and around any other."""
_ANGLES = np.linspace(0, 2 * np.pi, VERTICES, endpoint=False)
_RAYS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)
_RAY_STEP, _RAY_STEPS = 0.15, 24
"""In standard deviations of a nucleus's pixels, of which an ellipse's edge lies at 2."""
_TRIAL_SCALES, _TRIAL_SIDE = (0.18, 0.36, 0.72), 224
_USUAL_AREA_UM2, _LEAST_SAMPLE = 26, 5
"""The median nucleus of the training fields, and how many it takes to find a picture's own."""
PLAUSIBLE_UM = (0.05, 1.5)
"""In coarser pixels, a lymphocyte's nucleus is under four across."""
_MASK_SIDE, _SPARSE = 1024, 0.05

type Reader = Callable[[Array, int, int], Array]
"""Gives a box, in fractions of a picture, as RGB of so many rows and columns."""


@dataclass(frozen=True, eq=False)
class Nuclei:
    """Nuclei in (x, y) full-size pixels, with the origin at the picture's top left corner.

    Attributes
    ----------
    spokes
        From each centre to the vertices of its outline, as (nuclei, `VERTICES`, 2). An outline never
        crosses itself, because its vertices go round the centre.
    haematoxylin
        The mean optical density of that stain inside each.
    """

    centres: Array
    spokes: Array
    haematoxylin: Array

    @classmethod
    def joined(cls, parts: Iterable[Nuclei]) -> Nuclei:
        """Several sets as one, or none as an empty one."""
        empty = cls(
            np.empty((0, 2), np.float32), np.empty((0, VERTICES, 2), np.float16), np.empty(0, np.float32)
        )
        columns = zip(
            *((each.centres, each.spokes, each.haematoxylin) for each in (empty, *parts)), strict=True
        )
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, chosen: Array | slice) -> Nuclei:
        return Nuclei(self.centres[chosen], self.spokes[chosen], self.haematoxylin[chosen])

    def outlines(self) -> Array:
        """Each outline's vertices."""
        vertices: Array = self.centres[:, None] + self.spokes
        return vertices

    def areas(self, step: tuple[float, float] = (1, 1)) -> Array:
        """Each outline's area, where a pixel has this height and width."""
        x, y = np.moveaxis(self.spokes.astype(np.float32), 2, 0)
        return np.asarray((x * np.roll(y, -1, 1) - y * np.roll(x, -1, 1)).sum(1) * (step[0] * step[1] / 2))

    def mask(self, shape: tuple[int, int], zoom: float = 1) -> Array:
        """Where the nuclei lie in a picture that is `zoom` times the full size."""
        painted = np.zeros(shape, np.uint8)
        # OpenCV also paints the pixels that the line merely touches, so the outlines are drawn in a little.
        spokes = self.spokes.astype(np.float32) * zoom
        spokes *= (1 - 0.5 / np.linalg.norm(spokes, axis=2, keepdims=True).clip(0.5)).clip(0)
        for ring in np.rint((self.centres[:, None] * zoom + spokes - 0.5) * 16).astype(np.int32):
            cv2.fillPoly(painted, [ring], (1,), shift=4)
        return painted > 0


class Detector:
    """The trained network with its settings. Threads may share it."""

    def __init__(self, store: ModelStore) -> None:
        manifest = store.manifest(MODEL)
        self._network, self._thresholds = store.network(MODEL, NETWORK), manifest.thresholds
        self.version, self.um_per_pixel = manifest.version, float(manifest.training["um_per_pixel"])

    def maps(self, picture: Array) -> Array:
        """For a picture at the network's scale: two logits, then the row and column offsets to a centre."""
        rows, columns = picture.shape[:2]
        padded = cv2.copyMakeBorder(picture, 0, -rows % _STRIDE, 0, -columns % _STRIDE, cv2.BORDER_REFLECT)
        maps: Array = self._network.run(padded)["map"][:, :rows, :columns]
        return (
            maps[[0, 1, 3, 2]] if len(padded) > padded.shape[1] else maps
        )  # the runtime laid it on its side

    def in_tile(self, read: Reader, tiles: Tiles, index: int) -> Nuclei:
        """The nuclei whose centres lie in one tile."""
        core = tiles.cores[index]
        reach = np.ceil(_MARGIN / tiles.zoom)
        start, stop = np.maximum(core[:2] - reach, 0), np.minimum(core[2:] + reach, tiles.shape)
        size = np.rint((stop - start) * tiles.zoom).clip(1).astype(int)
        picture = read(np.concatenate([start, stop]) / np.tile(tiles.shape, 2), *size.tolist())
        found = separate(self.maps(picture), picture, **self._thresholds)
        step = ((stop - start) / size)[::-1]
        centres = found.centres * step + start[::-1]
        slack = _SHARED / tiles.zoom
        own = ((centres[:, ::-1] >= core[:2] - slack) & (centres[:, ::-1] <= core[2:] + slack)).all(1)
        placed = Nuclei(
            centres.astype(np.float32), (found.spokes * step).astype(np.float16), found.haematoxylin
        )
        return placed[own]

    def in_picture(self, picture: Array, spacing_um: tuple[float, float]) -> Nuclei:
        """The nuclei of an RGB picture whose rows and columns are so many micrometres apart."""
        tiles = self.tiles(picture.shape[:2], spacing_um)
        return tiles.merged([self.in_tile(reader_of(picture), tiles, k) for k in range(len(tiles.cores))])

    def tiles(self, shape: Sequence[int], spacing_um: tuple[float, float]) -> Tiles:
        """A picture's tiles. No region changes them, so a region's nuclei are some of the whole's."""
        zoom = np.divide(spacing_um, self.um_per_pixel)
        cuts = [
            np.linspace(0, length, math.ceil(length * each / _TILE) + 1).round()
            for length, each in zip(shape, zoom, strict=True)
        ]
        ends = product(*map(pairwise, cuts))
        return Tiles(
            np.array(shape), zoom, np.array([(top, left, low, right) for (top, low), (left, right) in ends])
        )

    def working_spacing(self, image: Image) -> tuple[float, float]:
        """For an image without a scale, a pixel size at which its nuclei look as the network knows them.

        It is a guess, good to a third or so: nothing may be measured by it.
        """
        read, shape = (
            reader_of(image.display) if image.slide is None else image.slide.read,
            np.array(image.full_shape),
        )
        small = contrast.rgb(geometry.fit(image.display, 16)).astype(int)
        # Blue outlasts green in stained tissue, but not in glass, dust or the black around an eyepiece.
        stained = cv2.blur((small[..., 2] - small[..., 1]).astype(np.float32), (3, 3))
        middle = (np.unravel_index(stained.argmax(), stained.shape) + np.array(0.5)) / stained.shape

        def trial(um: float) -> tuple[float, float]:
            zoom = um / self.um_per_pixel
            size = np.minimum(_TRIAL_SIDE / zoom / shape, 1)
            start = (middle - size / 2).clip(0, 1 - size)
            picture = read(
                np.concatenate([start, start + size]), *(size * shape * zoom).clip(1).astype(int).tolist()
            )
            areas = separate(self.maps(picture), picture, **self._thresholds).areas()
            if len(areas) < _LEAST_SAMPLE:
                return 0, 0.5
            return areas.sum() / picture[..., 0].size, zoom * math.sqrt(_USUAL_AREA_UM2 / np.median(areas))

        um = float(np.clip(max(map(trial, _TRIAL_SCALES))[1], *PLAUSIBLE_UM))
        return um * image.pixel_aspect, um


@dataclass(frozen=True, eq=False)
class Tiles:
    """Boxes in full-size pixels that cover a picture. `zoom` takes its rows and columns to the network's."""

    shape: Array
    zoom: Array
    cores: Array

    def merged(self, found: Sequence[Nuclei]) -> Nuclei:
        """Tiles' nuclei, with each that two of them found on their border counted once."""
        from scipy.spatial import KDTree  # kept off the path to the first window

        nuclei = Nuclei.joined(found)
        tile = np.repeat(np.arange(len(found)), [len(each) for each in found])
        places = nuclei.centres * self.zoom[::-1]
        first, second = KDTree(places).query_pairs(2 * _SHARED, output_type="ndarray").T
        radii = (
            np.linalg.norm(nuclei.spokes[[first, second]] * self.zoom[::-1], axis=-1)
            .mean(-1)
            .max(0, initial=0)
        )
        same = (tile[first] != tile[second]) & (
            np.linalg.norm(places[first] - places[second], axis=1) < radii
        )
        return nuclei[np.delete(np.arange(len(nuclei)), second[same])] if same.any() else nuclei


def nuclei_mask(image: Image, store: ModelStore) -> Array:
    """Where a field's nuclei lie, at no more than the size at which outlines are shown."""
    shape = geometry.fitted_shape(image.shape, min(_MASK_SIDE, max(image.shape)))
    if image.slide or not image.is_colour:
        return np.zeros(shape, bool)
    detector, (rows, columns) = Detector(store), 1000 * np.array(image.spacing_mm or (0, 0))
    usable = PLAUSIBLE_UM[0] <= columns <= PLAUSIBLE_UM[1]
    found = detector.in_picture(image.display, (rows, columns) if usable else detector.working_spacing(image))
    return found.mask(shape, max(shape) / max(image.shape))


def sparse_warning(share: float) -> str | None:
    """What must stand beside any figure of nuclei that cover this share of what was searched."""
    if share >= _SPARSE:
        return None
    return (
        "Few or no nuclei were found. If this is cellular tissue, they are not resolved and the figures are "
        "far too low: the detector needs a sharp H&E picture, best at 20x or 40x."
    )


def reader_of(picture: Array) -> Reader:
    """Reads a picture as a slide is read."""
    return lambda box, rows, columns: contrast.rgb(geometry.resize(geometry.cut(picture, box), rows, columns))


def separate(maps: Array, picture: Array, *, pixel: float, nucleus: float, votes: float) -> Nuclei:
    """The nuclei that the network's maps describe, in the maps' pixels.

    Parameters
    ----------
    pixel, nucleus
        The score from which a pixel is part of a nucleus, and the mean score that a nucleus needs.
    votes
        How thickly the pixels' votes must fall to make a centre.
    """
    shape, score = maps.shape[1:], 1 / (1 + np.exp(-maps[0].clip(-20, 20)))
    inside = np.nonzero(score > pixel)
    aims = [
        np.rint(inside[axis] + OFFSET_UNIT * maps[2 + axis][inside]).clip(0, shape[axis] - 1).astype(int)
        for axis in (0, 1)
    ]
    ballots = np.bincount(np.ravel_multi_index(aims, shape), minlength=score.size).reshape(shape)
    thickness = cv2.GaussianBlur(ballots.astype(np.float32), (0, 0), 1.2)
    peaks = (thickness >= cv2.dilate(thickness, np.ones((5, 5), np.uint8))) & (thickness > votes)
    if not peaks.any():
        return Nuclei.joined([])
    gaps, nearest = cv2.distanceTransformWithLabels((~peaks).view(np.uint8), cv2.DIST_L2, 3)
    near = gaps[*aims] < OFFSET_UNIT
    rows, columns = inside[0][near], inside[1][near]
    owner = np.unique(nearest[*aims][near], return_inverse=True)[1]
    areas = np.bincount(owner)

    def mean(values: Array) -> Array:
        return np.asarray(np.bincount(owner, values) / areas)

    centres = np.column_stack([mean(columns), mean(rows)])
    x, y = columns - centres[owner, 0], rows - centres[owner, 1]
    # A pixel is a square, whose own variance is a twelfth.
    spread = np.array([[mean(x * x) + 1 / 12, mean(x * y)], [mean(x * y), mean(y * y) + 1 / 12]]).transpose(
        2, 0, 1
    )
    owners = np.full(shape, -1, np.int32)
    owners[rows, columns] = owner
    kept = np.flatnonzero((mean(score[rows, columns]) >= nucleus) & _in_tissue(picture, score, centres))
    stain = mean(_DENSITY[picture[rows, columns]] @ _HAEMATOXYLIN).clip(0).astype(np.float32)
    return Nuclei(centres[kept] + 0.5, _spokes(owners, kept, centres[kept], spread[kept]), stain[kept])


def _in_tissue(picture: Array, score: Array, centres: Array) -> Array:
    """Dust and drops of ink look like nuclei, but lie on featureless glass. A grey speck needs more proof."""
    density = cv2.GaussianBlur(_DENSITY[picture], (0, 0), 1)
    green = np.ascontiguousarray(density[..., 1])
    slope = cv2.magnitude(cv2.Sobel(green, -1, 1, 0), cv2.Sobel(green, -1, 0, 1)) / 8
    between = cv2.dilate((score > 0.3).view(np.uint8), np.ones((5, 5), np.uint8)) == 0
    x, y = np.rint(centres).astype(int).T
    textured, room = (
        cv2.blur(each.astype(np.float32), (_AROUND, _AROUND))[y, x]
        for each in (between & (slope > _FAINTEST_SLOPE), between)
    )
    purple = density[y, x, 1] - density[y, x, 2] > _LEAST_PURPLE
    return np.asarray(textured >= room * np.where(purple, *_LEAST_TEXTURE))


def _spokes(owners: Array, numbers: Array, centres: Array, spread: Array) -> Array:
    """How far each nucleus reaches along rays that are spaced to suit its own ellipse."""
    rays = (np.linalg.cholesky(spread) @ _RAYS).astype(np.float32)
    steps = (np.arange(_RAY_STEPS, dtype=np.float32) + 0.5) * _RAY_STEP
    x, y = (
        np.rint(centres[:, axis, None, None].astype(np.float32) + rays[:, axis, :, None] * steps + 1)
        .astype(np.int32)
        .clip(0, owners.shape[1 - axis] + 1)
        for axis in (0, 1)
    )
    reach = (np.pad(owners, 1, constant_values=-1)[y, x] == numbers[:, None, None]).sum(2).clip(1) * _RAY_STEP
    # Whole pixels make the reach jagged, which would lengthen every perimeter.
    smooth = (2 * reach + np.roll(reach, 1, 1) + np.roll(reach, -1, 1)) / 4
    spokes: Array = (rays * smooth[:, None]).transpose(0, 2, 1)
    return spokes
