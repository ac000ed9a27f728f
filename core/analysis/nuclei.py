"""Count and measure the nuclei of a field, a drawn region or a slide."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np

from core.annotations.markup import Mark
from core.annotations.rulers import Scale, area_of
from core.inference.nuclei import PLAUSIBLE_UM, Detector, Nuclei, Tiles, reader_of, sparse_warning
from core.inference.store import ModelStore
from core.io import Image
from core.processing.methods import geometry, stains
from core.support.errors import UsageError
from core.support.types import Array

MOST_NUCLEI, _MOST_TILES = 2_000_000, 100_000
NO_SCALE = "The scale is not known, so sizes are in pixels and there is no density."
_BLOCK = 20_000
_THREADS = 2
"""Each thread keeps the 170 MB that the network needs for a tile, so memory bounds them."""
_MODALITIES = ("", "OT", "SC", "SM", "GM", "XC")


class Measure(NamedTuple):
    """One number for each nucleus."""

    title: str
    unit: str
    values: Array

    @property
    def heading(self) -> str:
        """The title with its unit."""
        return f"{self.title} ({self.unit})" if self.unit else self.title


@dataclass(frozen=True, eq=False)
class NucleiCount:
    """Some nuclei, and the area in which they were looked for: on a slide, that of the tissue.

    `step` is a full-size pixel's height and width in `unit`, which is µm only if the scale is known.
    """

    nuclei: Nuclei
    step: tuple[float, float]
    unit: str
    area: float
    model_version: str

    @property
    def density(self) -> float | None:
        """Nuclei in a square millimetre."""
        return 1e6 * len(self.nuclei) / self.area if self.unit == "µm" and self.area else None

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """Size, shape and staining, by name."""
        nuclei, unit = self.nuclei, self.unit
        blocks = [
            _shapes(nuclei[start : start + _BLOCK], self.step) for start in range(0, len(nuclei) + 1, _BLOCK)
        ]
        area, perimeter, long, short = np.hstack(blocks)
        return {
            "area": Measure("Area", f"{unit}²", area),
            "circularity": Measure("Circularity", "", 4 * np.pi * area / perimeter**2),
            "haematoxylin": Measure("Haematoxylin", "OD", nuclei.haematoxylin),
            "long_axis": Measure("Long axis", unit, long),
            "short_axis": Measure("Short axis", unit, short),
            "perimeter": Measure("Perimeter", unit, perimeter),
        }

    @property
    def warning(self) -> str | None:
        """Why the count may be far too low."""
        return sparse_warning(float(self.measures["area"].values.sum()) / self.area if self.area else 0)

    @property
    def summary(self) -> str:
        """The count and the density in words."""
        count = f"{len(self.nuclei):,} {'nucleus' if len(self.nuclei) == 1 else 'nuclei'}"
        if self.density is None:
            return count
        return f"{count} in {self.area / 1e6:.3g} mm², or {self.density:,.0f} per mm²"

    def record(self) -> dict[str, Any]:
        """What `consilium nuclei --json` prints."""
        scaled = self.unit == "µm"
        return {
            "count": len(self.nuclei),
            "um_per_pixel": self.step[1] if scaled else None,
            "area_mm2": self.area / 1e6 if scaled else None,
            "density_per_mm2": self.density,
            "measures": {
                name: {
                    "unit": each.unit or None,
                    "mean": float(each.values.mean()),
                    "sd": float(each.values.std()),
                }
                | dict(
                    zip(
                        ("q1", "median", "q3"), np.percentile(each.values, (25, 50, 75)).tolist(), strict=True
                    )
                )
                for name, each in self.measures.items()
                if len(self.nuclei)
            },
            "warning": self.warning,
            "model_version": self.model_version,
        }


def count_nuclei(
    image: Image,
    store: ModelStore,
    um_per_pixel: float | None = None,
    region: Mark | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> NucleiCount:
    """The nuclei whose centres lie in a region, or in the whole image.

    Parameters
    ----------
    um_per_pixel
        The width of a full-size pixel, which overrules the file's.
    progress
        Told how many tiles are done, of how many. It may raise to cancel.
    """
    if not image.is_colour and np.ptp(image.display) > 64:  # bare glass can be a perfect grey
        raise UsageError("the image is grey, and nuclei are found in H&E colour")
    if (modality := image.acquisition.modality) not in _MODALITIES:
        raise UsageError(f"the file's modality is {modality}, so it is not histology")
    shape, detector = np.array(image.full_shape), Detector(store)
    spacing = _spacing_um(image, um_per_pixel)
    tiles = detector.tiles(shape.tolist(), spacing or detector.working_spacing(image))
    tissue = stains.tissue(image.values) if image.slide else None
    read, wanted = (
        image.slide.read if image.slide else reader_of(image.display),
        _wanted(tiles, region, tissue),
    )
    found: list[Nuclei] = []
    total = 0
    with ThreadPoolExecutor(_THREADS) as pool:
        for nuclei in pool.map(
            lambda index: detector.in_tile(read, tiles, index), wanted, buffersize=_THREADS + 1
        ):
            found.append(nuclei)
            if (total := total + len(nuclei)) > MOST_NUCLEI:
                raise UsageError(f"there are over {MOST_NUCLEI:,} nuclei here; count them a region at a time")
            progress(len(found), len(wanted))
    nuclei = tiles.merged(found)
    if region is not None:
        import shapely

        nuclei = nuclei[shapely.contains_xy(region.area(), *(nuclei.centres / shape[::-1]).T)]
    step = spacing or (image.pixel_aspect, 1.0)
    area = _share(image, region, tissue) * float(np.prod(shape * np.array(step)))
    return NucleiCount(nuclei, step, "µm" if spacing else "px", area, detector.version)


def region_of(image: Image, corners: Sequence[float]) -> Mark:
    """The region with this top, left, bottom and right in full-size pixels."""
    rows, columns = image.full_shape
    top, left, bottom, right = corners
    if not (0 <= top < bottom <= rows and 0 <= left < right <= columns):
        raise UsageError(
            f"the region is empty or leaves the image, which has {rows} rows and {columns} columns"
        )
    return Mark("rectangle", ((left / columns, top / rows), (right / columns, bottom / rows)))


def _spacing_um(image: Image, um_per_pixel: float | None) -> tuple[float, float] | None:
    if um_per_pixel is not None:
        rows, columns = um_per_pixel * image.pixel_aspect, um_per_pixel
    elif image.spacing_mm:
        rows, columns = (
            1000 * np.multiply(image.spacing_mm, image.shape) / np.array(image.full_shape)
        ).tolist()
    else:
        return None
    least, most = PLAUSIBLE_UM
    if not (least <= rows <= most and least <= columns <= most):
        raise UsageError(
            f"nuclei need {least} to {most} µm a pixel, which is 10x or more, and this is {columns:.3g}"
        )
    return rows, columns


def _wanted(tiles: Tiles, region: Mark | None, tissue: Array | None) -> list[int]:
    """The tiles that touch the region, and on a slide some tissue."""
    if len(tiles.cores) > _MOST_TILES:
        raise UsageError(f"at this scale the image is over {_MOST_TILES:,} tiles; check the scale")
    boxes = tiles.cores / np.tile(tiles.shape, 2)
    kept = np.ones(len(boxes), bool)
    if region is not None:
        import shapely

        kept = shapely.intersects(shapely.box(*boxes.T[[1, 0, 3, 2]]), region.area())
    if tissue is not None:
        near = cv2.dilate(tissue.view(np.uint8), np.ones((3, 3), np.uint8))
        kept &= [geometry.cut(near, box).any() for box in boxes]
    return np.flatnonzero(kept).tolist()


def _share(image: Image, region: Mark | None, tissue: Array | None) -> float:
    """How much of the image was searched."""
    if region is None:
        return 1.0 if tissue is None else float(tissue.mean())
    share = area_of(region, image, Scale((1 / image.shape[0], 1 / image.shape[1]), ""))
    if tissue is None or not share:
        return share
    import shapely

    left, top, right, bottom = (shape := region.area()).bounds
    x, y = np.meshgrid(np.linspace(left, right, 200), np.linspace(top, bottom, 200))
    inside = shapely.contains_xy(shape, x, y)
    rows, columns = (
        (each[inside] * side).astype(int) for each, side in zip((y, x), tissue.shape, strict=True)
    )
    return share * float(tissue[rows, columns].sum() / max(len(rows), 1))


def _shapes(nuclei: Nuclei, step: tuple[float, float]) -> Array:
    """Rows of area, perimeter, and the axes of the ellipse that has each outline's second moments."""
    x, y = np.moveaxis(nuclei.spokes * np.array(step[::-1]), 2, 0)
    u, v = np.roll(x, -1, 1), np.roll(y, -1, 1)
    area = nuclei.areas(step)
    weights = (x * v - u * y) / area[:, None]
    across, down = (weights * (x + u)).sum(1) / 6, (weights * (y + v)).sum(1) / 6
    xx = (weights * (x * x + x * u + u * u)).sum(1) / 12 - across**2
    yy = (weights * (y * y + y * v + v * v)).sum(1) / 12 - down**2
    xy = (weights * (x * v + 2 * x * y + 2 * u * v + u * y)).sum(1) / 24 - across * down
    half, gap = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    axes = 4 * np.sqrt(np.maximum([half + gap, half - gap], 0))
    return np.array([area, np.hypot(u - x, v - y).sum(1), *axes], np.float32)
