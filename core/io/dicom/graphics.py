"""What a DICOM file draws over its pixels: overlay planes (PS3.3 C.9.2) and shutters (C.7.6.11)."""

import cv2
import numpy as np
from pydicom import Dataset

from core.io.dicom.tags import numbers, word
from core.support.types import Array

_DATA, _ORIGIN, _FIRST_FRAME = 0x3000, 0x0050, 0x0051


def overlay_planes(tags: Dataset, frame: int) -> Array | None:
    """True where any overlay plane marks a frame."""
    marked = None
    for group in range(0x6000, 0x6020, 2):
        if (group, _DATA) not in tags:
            continue
        try:
            planes = tags.overlay_array(group)
            top, left = tags[group, _ORIGIN].value
        except AttributeError, KeyError, TypeError, ValueError:
            continue  # a broken overlay must not cost the picture
        if planes.ndim == 3 or (group, _FIRST_FRAME) in tags:
            index = frame + 1 - (tags[group, _FIRST_FRAME].value if (group, _FIRST_FRAME) in tags else 1)
            if not 0 <= index < len(planes := planes.reshape(-1, *planes.shape[-2:])):
                continue
            planes = planes[index]
        shift = np.array([[1.0, 0, left - 1], [0, 1, top - 1]])
        placed = cv2.warpAffine(planes, shift, (tags.Columns, tags.Rows), flags=cv2.INTER_NEAREST) > 0
        marked = placed if marked is None else marked | placed
    return marked


def shutter(tags: Dataset) -> Array | None:
    """True where a shutter covers the picture. DICOM counts rows and columns from 1."""
    if not (shapes := word(tags, "ShutterShape")):
        return None
    row, column = np.ogrid[1 : tags.Rows + 1, 1 : tags.Columns + 1]
    covered = np.zeros((tags.Rows, tags.Columns), bool)
    names = ("LeftVertical", "RightVertical", "UpperHorizontal", "LowerHorizontal")
    edges = [value for name in names for value in numbers(tags, f"Shutter{name}Edge")]
    if "RECTANGULAR" in shapes and len(edges) == 4:
        covered |= (column < edges[0]) | (column > edges[1]) | (row < edges[2]) | (row > edges[3])
    circle = numbers(tags, "CenterOfCircularShutter") + numbers(tags, "RadiusOfCircularShutter")
    if "CIRCULAR" in shapes and len(circle) == 3:
        covered |= (row - circle[0]) ** 2 > circle[2] ** 2 - (column - circle[1]) ** 2
    vertices = numbers(tags, "VerticesOfThePolygonalShutter")
    if "POLYGONAL" in shapes and len(vertices) >= 6 and len(vertices) % 2 == 0:
        polygon = np.array(vertices, np.int32).reshape(-1, 2)[:, ::-1] - 1
        covered |= cv2.fillPoly(np.zeros(covered.shape, np.uint8), [polygon], (1,)) == 0
    return covered if covered.any() and not covered.all() else None
