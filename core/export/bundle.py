"""Write a report in several formats under one name."""

import itertools
import os
import threading
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from pydicom import Dataset

from core.export.dicom.values import encode
from core.export.formats.objects import DicomObjects, numbered
from core.export.formats.pdf import pdf
from core.export.formats.records import json_record
from core.export.pictures import mask_png
from core.export.report import Report
from core.export.report.anonymous import blanked_mask
from core.export.tables import measurement_table
from core.support.errors import describe
from core.support.files import write_files

type _Writers = dict[str, Callable[[], bytes]]

FORMATS = {
    "pdf": "PDF",
    "dicom": "DICOM picture, segmentation and structured report",
    "dicom_pdf": "DICOM Encapsulated PDF",
    "csv": "Opinions and features as a table",
    "json": "Opinions, features and readings as JSON",
    "mask": "The outline as a mask",
    "geojson": "A slide's fields as GeoJSON",
}


class Written(NamedTuple):
    """The files of one report, and why any other is missing."""

    paths: list[Path]
    failures: list[str]


class Exporter:
    """One run of exports into a folder. Threads may share it."""

    def __init__(self, folder: Path, formats: Collection[str], overwrite: bool = False) -> None:
        self._folder, self._formats, self._overwrite = folder, formats, overwrite
        self._lock, self._taken = threading.Lock(), set[str]()

    def write(self, report: Report, stem: str) -> Written:
        """Write every file that can be made. A name that is taken, and must stay, gets a number."""
        contents, written = dict[str, bytes](), Written([], [])
        objects = cache(partial(DicomObjects, report))  # one for both formats, so that they share a study
        for name in (name for name in FORMATS if name in self._formats):
            try:
                writers = _writers(report, objects, name, stem)
            except Exception as error:
                written.failures.append(f"no {name.replace('_', '-')} files: {describe(error)}")
                continue
            for suffix, write in writers.items():
                try:
                    contents[suffix] = write()
                except Exception as error:
                    written.failures.append(f"no {suffix} file: {describe(error)}")
        stem = self._free(stem, contents)
        for suffix, content in contents.items():
            try:
                write_files(self._folder, {stem + suffix: content})
                written.paths.append(self._folder / (stem + suffix))
            except Exception as error:
                written.failures.append(f"no {suffix} file: {describe(error)}")
        return written

    def _free(self, stem: str, suffixes: Collection[str]) -> str:
        with self._lock:
            for number in itertools.count(1):
                name = stem if number == 1 else f"{stem} ({number})"
                exists = any(os.path.lexists(self._folder / f"{name}{suffix}") for suffix in suffixes)
                if name.casefold() not in self._taken and (self._overwrite or not exists):
                    break
            self._taken.add(name.casefold())
        return name


def _writers(report: Report, objects: Callable[[], DicomObjects], name: str, stem: str) -> _Writers:
    """The writer of each file of a format, by its suffix."""
    names = [
        stem + numbered("", index) if report.anonymous else each.name
        for index, each in enumerate(report.subjects)
    ]
    match name:
        case "pdf":
            return {".pdf": lambda: pdf(report.illustrated)}
        case "dicom":
            return {suffix: partial(_encoded, make) for suffix, make in objects().results().items()}
        case "dicom_pdf":
            return {".pdf.dcm": partial(_encoded, objects().encapsulated_pdf)}
        case "csv":
            pairs = zip(names, report.subjects, strict=True)
            return {".csv": lambda: measurement_table((n, e.result.opinions, e.features()) for n, e in pairs)}
        case "json":
            return {".json": partial(json_record, report, names)}
    return dict(_of_subjects(report, name))


def _of_subjects(report: Report, name: str) -> Iterator[tuple[str, Callable[[], bytes]]]:
    for index, subject in enumerate(report.subjects):
        if subject.additions is not None:
            for suffix, write in subject.additions.files.get(name, {}).items():
                yield numbered(suffix, index), partial(write, report.anonymous)
        elif name == "mask" and subject.mask is not None:
            (mask,) = blanked_mask(subject.mask, report.clearance(subject)[1])
            place = f".image-{subject.key_index + 1:04}" * (len(subject.series.sources) > 1)
            yield numbered(f"{place}.mask.png", index), partial(mask_png, mask)


def _encoded(make: Callable[[], Dataset]) -> bytes:
    return encode(make())
