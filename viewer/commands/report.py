"""`consilium report`: write each image's report."""

import sys
from argparse import Namespace
from pathlib import Path

from core.export.bundle import FORMATS, Exporter
from core.export.report import Report
from core.images.series import Source
from core.models.examination import Examination
from viewer.commands.common import (
    Picture,
    chosen_files,
    chosen_store,
    chosen_task,
    examine_all,
    output_names,
    printable,
)


def run(options: Namespace) -> int:
    """Report on each file."""
    task, files = chosen_task(options), chosen_files(options)
    formats = [name for name in FORMATS if getattr(options, name)] or ["pdf", "dicom"]
    exporter, names = Exporter(options.out, formats, options.overwrite), output_names(options.paths)
    if options.hide_identity:
        names = {file: f"image-{number:03}" for number, file in enumerate(names, 1)}
        print("Identity is hidden, but text burnt into the pixels stays.", file=sys.stderr)

    def write(picture: Picture, examination: Examination) -> list[Path]:
        name = names[picture.path] + (f".frame-{picture.number:04}" if picture.number else "")
        source = Source(picture.path, (picture.number or 1) - 1)
        return exporter.write(
            Report.of(source, examination, task, name if options.hide_identity else None), name
        )

    failed = False
    for picture, written, error in examine_all(list(dict.fromkeys(files)), chosen_store(options), write):
        failed |= error is not None
        if error:
            print(printable(f"{picture}: {error}"), file=sys.stderr)
        for path in written or ():
            print(printable(str(path)))
    return int(failed)
