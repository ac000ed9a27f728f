"""Nuclei as GeoJSON for QuPath, and as a table with a row for each."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from core.analysis.nuclei import NucleiCount
from core.annotations import geojson
from core.support.files import replacing


def nucleus_features(count: NucleiCount) -> Iterator[dict[str, Any]]:
    """Each nucleus as a detection with its measurements."""
    nuclei, measures = count.nuclei, count.measures.values()
    for index in range(len(nuclei)):
        outline = geojson.polygon(nuclei.centres[index] + nuclei.spokes[index])
        numbers = {each.heading: round(float(each.values[index]), 4) for each in measures}
        yield geojson.feature(outline, "detection", measurements=numbers)


def write_features(features: Iterable[Mapping[str, Any]], path: Path) -> Path:
    """Write a FeatureCollection."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.writelines(geojson.encoded(features))
    return path


def write_table(count: NucleiCount, path: Path) -> Path:
    """Write CSV, with the mark by which spreadsheets know that it is UTF-8."""
    measures = count.measures.values()
    rows = zip(*count.nuclei.centres.T, *(each.values for each in measures), strict=True)
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(["Nucleus", "X (px)", "Y (px)", *(each.heading for each in measures)])
        table.writerows(
            [number, *(round(float(each), 4) for each in row)] for number, row in enumerate(rows, 1)
        )
    return path
