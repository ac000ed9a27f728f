"""Regions as GeoJSON, as QuPath writes and reads it.

Coordinates are (x, y) in full-size pixels from the top left corner of the scanned area.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from core.annotations.markup import AREAS, Mark
from core.io import Image
from core.support.errors import UsageError
from core.support.types import Array

SUFFIX = ".geojson"
MOST_REGIONS = 2000
_MOST_BYTES = 256 * 1024**2
_OVERHANG = 0.02
"""The share of its area by which a region may leave the image before it is taken to be another's."""


class _Class(msgspec.Struct):
    """A derived class, such as "Tumor: Positive", lists its parts in `names`."""

    name: str = ""
    names: list[str] = []


class _Properties(msgspec.Struct, rename="camel"):
    object_type: str = "annotation"
    name: str | None = None
    classification: _Class | str | None = None
    child_objects: list[_Feature] = []

    @property
    def label(self) -> str:
        own = self.classification
        return (own.name or ": ".join(own.names) if isinstance(own, _Class) else own) or self.name or ""


class _Feature(msgspec.Struct):
    """QuPath 0.2 kept the object's type in `id`."""

    geometry: dict[str, Any] | None
    properties: _Properties | None = None
    id: str | int = ""


def feature(
    geometry: Mapping[str, Any],
    kind: str,
    label: str = "",
    measurements: Mapping[str, float] | None = None,
) -> dict[str, Any]:
    """An object whose `kind` is QuPath's `annotation`, `detection` or `tile`."""
    properties = {
        "objectType": kind,
        "classification": label and {"name": label},
        "measurements": measurements,
    }
    return {"type": "Feature", "geometry": geometry, "properties": {k: v for k, v in properties.items() if v}}


def polygon(ring: Array) -> dict[str, Any]:
    """The geometry of one ring, which this closes."""
    points = np.round(ring.astype(float), 2).tolist()
    return {"type": "Polygon", "coordinates": [[*points, points[0]]]}


def encoded(features: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    """A FeatureCollection piece by piece, since a slide's nuclei would fill the memory."""
    yield b'{"type": "FeatureCollection", "features": ['
    for index, each in enumerate(features):
        yield b"," * bool(index) + b"\n" + msgspec.json.encode(each)
    yield b"\n]}\n"


def region_features(marks: Iterable[Mark], image: Image, labelled: bool = True) -> Iterator[dict[str, Any]]:
    """The areas among some marks, as annotations. Their classes are typed text, so may be withheld."""
    for mark in (each for each in marks if each.shape in AREAS):
        shape = shapely.set_precision(
            shapely.transform(mark.area(), np.array(image.full_shape)[::-1].__mul__), 0.01
        )
        if not shape.is_empty:
            yield feature(shape.__geo_interface__, "annotation", mark.text * labelled)


def beside(path: str) -> Path | None:
    """The annotations that lie beside an image, under its name with or without its suffix."""
    return next(
        (each for each in (Path(path + SUFFIX), Path(path).with_suffix(SUFFIX)) if each.is_file()), None
    )


def read_regions(path: Path, image: Image) -> list[Mark]:
    """A file's annotated areas with their classes. Detections, lines and points are passed over."""
    if path.stat().st_size > _MOST_BYTES:
        raise UsageError(f"{path.name} is over {_MOST_BYTES >> 20} MiB; export the annotations alone")
    try:
        content = json.loads(path.read_bytes())  # not msgspec: QuPath writes NaN, which strict JSON lacks
        listed = content.get("features", [content]) if isinstance(content, dict) else content
        shapes = list(_areas(msgspec.convert(listed, list[_Feature])))
    except (ValueError, RecursionError, shapely.errors.ShapelyError) as error:
        raise UsageError(f"{path.name} is damaged, or is not GeoJSON as QuPath exports it") from error
    if len(shapes) > MOST_REGIONS:
        raise UsageError(f"{path.name} has {len(shapes):,} annotations, and the limit is {MOST_REGIONS:,}")
    size, marks = np.array(image.full_shape)[::-1], []
    inside = [shapely.intersection(shape, shapely.box(0, 0, *size)) for _, shape in shapes]
    if sum(each.area for each in inside) < (1 - _OVERHANG) * sum(shape.area for _, shape in shapes):
        raise UsageError(
            f"the regions in {path.name} leave this image of {size[0]:,} x {size[1]:,} pixels; "
            "they were drawn on another, or at another size"
        )
    for (label, _), shape in zip(shapes, inside, strict=True):
        rings = shapely.get_rings(shapely.get_parts(shape))
        points = [
            tuple(map(tuple, (np.array(ring.coords)[:-1] / size).clip(0, 1).tolist())) for ring in rings
        ]
        marks += [Mark("freehand", points[0], label, rings=tuple(points[1:]))] if points else []
    return marks


def _areas(features: Iterable[_Feature]) -> Iterator[tuple[str, BaseGeometry]]:
    for each in features:
        about = each.properties or _Properties()
        detected = each.id in ("PathDetectionObject", "PathCellObject", "PathTileObject")
        if each.geometry and about.object_type == "annotation" and not detected:
            shape = shapely.from_geojson(msgspec.json.encode(each.geometry))
            if shape.area:
                yield about.label, shapely.make_valid(shape, method="structure", keep_collapsed=False)
        yield from _areas(about.child_objects)
