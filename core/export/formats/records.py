"""A report's numbers as JSON."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec

from core.annotations.markup import Point
from core.annotations.measurements import feature_records
from core.export.report import Report
from core.inference.opinion import DISCLAIMER
from core.storage.records import Note, Reading


class _Mark(msgspec.Struct):
    shape: str
    points: tuple[Point, ...]
    text: str
    radius: float
    caption: str
    frame: int | None


class _Record(msgspec.Struct):
    opinions: list[dict[str, Any]] = []
    features: list[dict[str, object]] = []
    marks: list[_Mark] = []
    readings: list[Reading] = []
    notes: list[Note] = []
    model_versions: dict[str, str] = {}
    disclaimer: str = DISCLAIMER


def json_record(report: Report, names: Sequence[str]) -> bytes:
    """The content of the file. `names` has what to call each subject."""
    record = _Record()
    for subject, name in zip(report.subjects, names, strict=True):
        result = subject.result
        if result.count > 1 or result.details:
            record.opinions += result.records(name)
        else:
            record.opinions += (each.record(name, subject.frame) for each in result.opinions)
        record.features += feature_records(subject.features())
        for index, mark, words in subject.marks():
            if not (mark.text and report.anonymous):
                frame = subject.analysed.inference(index).image.frame_number
                record.marks.append(_Mark(mark.shape, mark.points, mark.text, mark.radius, words, frame))
        for stored in subject.analysed.records:
            stored = stored.anonymous() if report.anonymous else stored
            record.readings += stored.standing
            record.notes += stored.notes
        record.model_versions |= subject.versions
    # Python's encoder keeps the file in ASCII, which a reader gets right whatever its default encoding.
    return json.dumps(msgspec.to_builtins(record, enc_hook=lambda number: number.item()), indent=1).encode()
