"""A slide's share of a report: its map, its counts and its most suspicious fields."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from core.analysis import slide_map
from core.analysis.slides import SlideMap
from core.annotations import geojson
from core.export.report.additions import Additions, Analysed, KeyImage
from core.export.report.document import Measured, Number, Row, Table
from core.inference.opinion import printed
from core.processing.methods import contrast, geometry

_SIDE, _SHOWN, _OPACITY = 720, 6, 0.5
_SIGNS_FROM = 22


def additions(subject: Analysed) -> Additions | None:
    """None unless the subject is a slide that was scored."""
    if not isinstance(details := subject.result.details, SlideMap):
        return None
    total, counts = subject.result.count, [each for each in slide_map.counted(details) if each[1]]
    rows = [
        Row(f"{each.words} ({each.sign} on the map)", count / total, f"{count:,}") for each, count in counts
    ]
    numbers = [Number(f"Fields: {each.words.lower()}", count) for each, count in counts]
    return Additions(
        about="whole slide, {1:,} x {0:,} pixels".format(*subject.image.full_shape),
        pictures=partial(_pictures, subject, details),
        lines=[slide_map.caveat(details.task)],
        tables=[Table("Fields of tissue", rows)],
        measured=[
            Measured("Fields", [f"Fields scored: {total:,}"], [Number("Fields scored", total), *numbers])
        ],
        files={"geojson": {geojson.SUFFIX: partial(_for_qupath, subject, details)}},
    )


def _pictures(subject: Analysed, details: SlideMap) -> list[KeyImage]:
    result, image, field = subject.result, subject.image, details.task.kind.field
    assert image.slide is not None and field is not None
    shown = slide_map.suspicious(result)[:_SHOWN]
    overview = contrast.rgb(geometry.fit(image.display, _SIDE))
    cells = cv2.resize(
        slide_map.colours(result), overview.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT
    )
    mapped = np.rint(overview + (cells[..., :3] - overview.astype(float)) * (cells[..., 3:] > 0) * _OPACITY)
    mapped = mapped.astype(np.uint8)
    size = np.divide(overview.shape[:2], details.fields.shape)
    for index, entry in slide_map.entries(result).items() if size.min() >= _SIGNS_FROM else ():
        top, left = (details.fields.cells[index] * size).astype(int).tolist()
        cv2.putText(
            mapped, entry.sign, (left + 4, top + 17), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (0, 0, 0), 1, cv2.LINE_AA
        )
    located, fields = overview.copy(), []
    for letter, index in zip("ABCDEF", shown, strict=False):
        box, opinion = details.fields.boxes[index], result.parts[index].opinions[0]
        top, left, bottom, right = np.rint(box * np.tile(overview.shape[:2], 2)).astype(int).tolist()
        for ink, extra in (((255, 255, 255), 3), ((0, 0, 0), 0)):
            cv2.rectangle(located, (left, top), (right, bottom), ink, 2 + extra)
            place = (
                (left + 6, top + 28)
                if right - left > 36
                else (min(right + 5, located.shape[1] - 24), max(bottom, 26))
            )
            cv2.putText(located, letter, place, cv2.FONT_HERSHEY_SIMPLEX, 1, ink, 2 + extra, cv2.LINE_AA)
        title = f"Field {letter}. {opinion.headline} ({printed(opinion.headline_score)})"
        fields.append(KeyImage(title, image.slide.read(box, field.rows, field.columns), whole=False))
    return [
        KeyImage("Map of the fields (unvalidated)", mapped, image.pixel_aspect),
        *[KeyImage("Where the most suspicious fields lie", located, image.pixel_aspect)] * bool(fields),
        *fields,
    ]


def _for_qupath(subject: Analysed, details: SlideMap, anonymous: bool) -> bytes:
    def fields() -> Iterator[dict[str, object]]:
        for index, entry in slide_map.entries(subject.result).items():
            box = details.fields.boxes[index] * np.tile(subject.image.full_shape, 2)
            outline = geojson.polygon(box[[[1, 0], [3, 0], [3, 2], [1, 2]]])
            yield geojson.feature(
                outline, "tile", entry.words, subject.result.parts[index].opinions[0].probabilities
            )

    regions = geojson.region_features(subject.record(0).marks, subject.image, labelled=not anonymous)
    return b"".join(geojson.encoded([*regions, *fields()]))
