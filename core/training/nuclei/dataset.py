"""A folder of outlined fields: `labels.csv` with the columns file, mask, source and split."""

from pathlib import Path

import cv2
import numpy as np

from core.io import read_image
from core.support.errors import DatasetError
from core.training.labels import read_table
from core.training.nuclei.fields import Field

_USUAL_UM_PER_PIXEL = 0.25
_LEAST_MEDIAN_AREA = 160
"""In pixels. At 0.25 µm that would be 10 µm², smaller than a lymphocyte's nucleus."""


def read_fields(folder: Path, split: str) -> dict[str, list[Field]]:
    """One split's fields by source. A row without `um_per_pixel` is at 0.25, as a 40x scan is."""
    table = (folder if (folder / "labels.csv").is_file() else folder / "nuclei") / "labels.csv"
    if not table.is_file():
        raise DatasetError(f"there is no labels.csv in {folder} or {table.parent}")
    fields: dict[str, list[Field]] = {}
    for line, row in read_table(table, needs=("file",)):
        if row.get("split", "").lower() == split:
            if not row.get("mask"):
                raise DatasetError(f"{table}, line {line}: the mask is empty")
            picture = read_image(table.parent / row["file"]).display
            instances = read_image(table.parent / row["mask"]).values.astype(np.uint16)
            if picture.shape != (*instances.shape, 3):
                raise DatasetError(f"{table}, line {line}: a field is in colour, and its mask has its size")
            scale = float(row.get("um_per_pixel") or _USUAL_UM_PER_PIXEL)
            fields.setdefault(row.get("source") or "unnamed", []).append(Field(picture, instances, scale))
    return fields


def as_scanned(fields: list[Field]) -> list[Field]:
    """Training fields as JPEG of varied quality, as scanners store them.

    Public sets mix in 20x fields without saying which, so one with tiny nuclei is taken to be that.
    """
    scanned = []
    for index, (picture, instances, scale) in enumerate(fields):
        stream = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80 + 5 * (index % 4)])[1]
        areas = np.unique(instances, return_counts=True)[1][1:]
        coarse = scale == _USUAL_UM_PER_PIXEL and len(areas) and np.median(areas) < _LEAST_MEDIAN_AREA
        decoded = np.asarray(cv2.imdecode(stream, cv2.IMREAD_COLOR_RGB))
        scanned.append(Field(decoded, instances, 2 * scale if coarse else scale))
    return scanned
