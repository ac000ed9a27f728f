"""Write an image's report in several formats under one name."""

import itertools
import json
import os
import threading
from collections.abc import Collection
from pathlib import Path

from msgspec import to_builtins

from core.annotations.markup import encode_mask
from core.annotations.measurements import feature_records
from core.export.report import Report
from core.export.tables import measurement_table
from core.inference.opinion import DISCLAIMER
from core.storage.records import new_id
from core.support.files import write_files
from core.support.jobs import in_a_process

FORMATS = {
    "pdf": "a one-page PDF",
    "dicom": "DICOM picture, segmentation and structured report",
    "csv": "opinions and features as a table",
    "json": "opinions, features and readings as JSON",
    "mask": "the outline as a PNG mask",
}


class Exporter:
    """One run of exports into a folder. Threads may share it.

    `apart` encodes DICOM in a process of its own. A window needs that, because highdicom loads its
    tables in one call that holds the interpreter for a quarter of a second, and keeps them for good.
    """

    def __init__(
        self, folder: Path, formats: Collection[str], overwrite: bool = False, apart: bool = False
    ) -> None:
        self._folder, self._formats, self._overwrite, self._apart = folder, formats, overwrite, apart
        self._salt, self._lock, self._taken = new_id(), threading.Lock(), set[str]()

    def write(self, report: Report, stem: str) -> list[Path]:
        """Write the files. A name that is taken gets a number, unless an earlier run may be overwritten."""
        contents = self._contents(report)
        with self._lock:
            for number in itertools.count(1):
                name = stem if number == 1 else f"{stem} ({number})"
                exists = any(os.path.lexists(self._folder / f"{name}{suffix}") for suffix in contents)
                if name.casefold() not in self._taken and (self._overwrite or not exists):
                    break
            self._taken.add(name.casefold())
        files = {f"{name}{suffix}": content for suffix, content in contents.items()}
        return [self._folder / file for file in write_files(self._folder, files)]

    def _contents(self, report: Report) -> dict[str, bytes]:
        """The writers are imported on first use; each takes a noticeable time to load."""
        contents = {}
        if "pdf" in self._formats:
            from core.export.pdf import pdf

            contents[".pdf"] = pdf(report)
        if "dicom" in self._formats:
            from core.export.dicom.content import Content

            encode = Content.of(report, self._salt).files
            contents |= in_a_process(encode) if self._apart else encode()
        if "csv" in self._formats:
            contents[".csv"] = measurement_table(report.name, report.opinions, report.measurements())
        if "json" in self._formats:
            contents[".json"] = json.dumps(_record(report), indent=1).encode()
        if "mask" in self._formats and (mask := report.mask()) is not None:
            contents[".mask.png"] = encode_mask(mask)
        return contents


def _record(report: Report) -> dict[str, object]:
    frame = report.source.frame + 1 if report.source.frame else None
    return {
        "opinions": [each.record(report.name, frame) for each in report.opinions],
        "features": feature_records(report.measurements()),
        "marks": [mark.fields() | {"caption": words} for mark, words in report.marks()],
        "readings": to_builtins(report.record.readings),
        "notes": to_builtins(report.record.notes),
        "model_versions": report.versions(),
        "disclaimer": DISCLAIMER,
    }
