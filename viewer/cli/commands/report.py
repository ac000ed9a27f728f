"""`consilium report`: write a report for each image or series."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from core.analysis import Picture, Request, analyze
from core.analysis.batches import each_picture
from core.export.bundle import FORMATS, Exporter, Written
from core.export.deidentify import BurntInIdentityError, Deidentifier
from core.export.report import Analysed, Report
from core.inference.pipeline import Inference
from core.io import Image
from core.io.series import Series, Source, list_series
from core.storage.readings import ReadingStore
from core.storage.reports import ReportStore
from core.support.errors import ModelError, UsageError, describe
from core.support.jobs import in_order
from viewer.cli.arguments import Add, add_flags, add_images
from viewer.cli.inputs import chosen_files, chosen_store, chosen_task, output_names, with_progress
from viewer.cli.terminal import printable

type _Outcome = tuple[str, int, Written]
"""What was reported on, how many files that is the first to cover, and what came of it."""


def add_arguments(add: Add) -> None:
    """The command's options."""
    add_images(add)
    add("--out", type=Path, metavar="DIR", required=True, help="a.dcm becomes DIR/a.dcm.pdf and so on")
    add("--per", choices=("image", "series"), default="image", help="what one report covers (default: image)")
    add_flags(
        add,
        pdf="the report as a PDF file (with no format named: this and --dicom)",
        dicom="a Secondary Capture, a Segmentation and a Structured Report",
        dicom_pdf="the report as a DICOM Encapsulated PDF",
        csv="opinions and features as a table",
        json="opinions, features and readings",
        mask="the outline as a PNG file, or a volume's as a NIfTI file",
        geojson="a slide's fields and their results, for QuPath",
        hide_identity="leave out names, ids, dates, typed words and file names",
        accept_burnt_in="with --hide-identity, export pictures that are marked as showing the identity",
        overwrite="replace earlier reports, instead of numbering the new ones",
    )
    add(
        "--blank",
        type=_rectangle,
        action="append",
        metavar="X,Y,W,H",
        help="with --hide-identity, black out these pixels in every picture; may be repeated",
    )


def run(options: argparse.Namespace) -> int:
    """Report on each image or series."""
    if (options.blank or options.accept_burnt_in) and not options.hide_identity:
        raise UsageError("--blank and --accept-burnt-in go with --hide-identity")
    files, batch, failed = list(dict.fromkeys(chosen_files(options))), _Batch(options), False
    if options.hide_identity and not options.blank:
        print("Identity is hidden, but text burnt into the pixels stays.", file=sys.stderr)
    outcomes = batch.per_series(files) if options.per == "series" else batch.per_image(files)
    for subject, _, written in with_progress(outcomes, len(files), lambda each: each[1]):
        failed |= bool(written.failures)
        for failure in written.failures:
            print(printable(f"{subject}: {failure}"), file=sys.stderr)
        for path in written.paths:
            print(printable(str(path)))
    return int(failed)


class _Batch:
    def __init__(self, options: argparse.Namespace) -> None:
        self._task, self._store = chosen_task(options), chosen_store(options)
        self._readings, self._reports = ReadingStore(), ReportStore()
        formats = [name for name in FORMATS if getattr(options, name)] or ["pdf", "dicom"]
        self._exporter = Exporter(options.out, formats, options.overwrite)
        self._names, self._deidentifier = output_names(options.paths), None
        if options.hide_identity:
            self._deidentifier = Deidentifier(options.blank or (), options.accept_burnt_in)
            self._names = {file: f"image-{number:03}" for number, file in enumerate(self._names, 1)}

    def per_image(self, files: Sequence[str]) -> Iterator[_Outcome]:
        request = Request(self._store, self._task, all_models=True)

        def write(source: Source, number: int | None, image: Image) -> Written:
            inference = Inference(image, self._store)
            result = analyze(Picture(source, inference), request)
            subject = Analysed(Series((source,)), result, self._store, self._readings, {0: inference})
            return self._write(subject, self._names[source.path] + (f".frame-{number:04}" if number else ""))

        for path, number, written in each_picture(files, write, _failure):
            yield f"{path}, frame {number}" if number else path, int(number in (None, 1)), written

    def per_series(self, files: Sequence[str]) -> Iterator[_Outcome]:
        request, listed = Request(self._store, self._task), list_series(files)

        def write(numbered: tuple[int, Series]) -> _Outcome:
            number, series = numbered
            paths = list(dict.fromkeys(each.path for each in series.sources))
            try:
                subject = Analysed(series, analyze(series, request), self._store, self._readings)
                written = self._write(subject, self._stem(number, series, paths))
            except Exception as error:
                written = _failure(error)
            return paths[0], len(paths), written

        return in_order(write, enumerate(listed, 1))

    def _stem(self, number: int, series: Series, paths: Sequence[str]) -> str:
        """A series takes its first file's name, and says so if it has more."""
        if self._deidentifier:
            return f"{'series' if len(series.sources) > 1 else 'image'}-{number:03}"
        return self._names.get(paths[0], os.path.basename(paths[0])) + ".series" * (len(paths) > 1)

    def _write(self, subject: Analysed, stem: str) -> Written:
        if failures := [each.reason for each in subject.result.opinions if each.status == "error"]:
            raise ModelError(failures[0])
        return self._exporter.write(Report([subject], self._reports, self._deidentifier), stem)


def _failure(error: Exception) -> Written:
    options = " (--blank X,Y,W,H or --accept-burnt-in)" * isinstance(error, BurntInIdentityError)
    return Written([], [describe(error) + options])


def _rectangle(text: str) -> tuple[int, ...]:
    numbers = tuple(int(each) if each.strip().isdecimal() else -1 for each in text.split(","))
    if len(numbers) != 4 or min(numbers) < 0 or not all(numbers[2:]):
        raise argparse.ArgumentTypeError("give left, top, width and height in pixels, such as 0,0,400,60")
    return numbers
