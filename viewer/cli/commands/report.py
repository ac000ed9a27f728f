"""`consilium report`: write each image's report."""

import sys
from argparse import Namespace
from pathlib import Path

from core.export.bundle import FORMATS, Exporter
from core.export.report import Report
from core.inference.pipeline import Inference
from core.io.series import Source
from viewer.cli.arguments import Add, add_flags, add_images
from viewer.cli.commands.common import (
    Picture,
    chosen_files,
    chosen_store,
    chosen_task,
    examine_all,
    output_names,
    printable,
)


def add_arguments(add: Add) -> None:
    """The command's options."""
    add_images(add)
    add("--out", type=Path, metavar="DIR", required=True, help="a.dcm becomes DIR/a.dcm.pdf and so on")
    add_flags(
        add,
        pdf="a one-page report (with no format named: this and --dicom)",
        dicom="a Secondary Capture, a Segmentation and a Structured Report",
        csv="opinions and features as a table",
        json="opinions, features and readings",
        mask="the outline as a PNG file",
        hide_identity="leave out names, ids, dates, notes and file names",
        overwrite="replace earlier reports, instead of numbering the new ones",
    )


def run(options: Namespace) -> int:
    """Report on each file."""
    task, files = chosen_task(options), chosen_files(options)
    formats = [name for name in FORMATS if getattr(options, name)] or ["pdf", "dicom"]
    exporter, names = Exporter(options.out, formats, options.overwrite), output_names(options.paths)
    if options.hide_identity:
        names = {file: f"image-{number:03}" for number, file in enumerate(names, 1)}
        print("Identity is hidden, but text burnt into the pixels stays.", file=sys.stderr)

    def write(picture: Picture, inference: Inference) -> list[Path]:
        name = names[picture.path] + (f".frame-{picture.number:04}" if picture.number else "")
        source = Source(picture.path, (picture.number or 1) - 1)
        return exporter.write(
            Report.of(source, inference, task, name if options.hide_identity else None), name
        )

    failed = False
    for picture, written, error in examine_all(list(dict.fromkeys(files)), chosen_store(options), write):
        failed |= error is not None
        if error:
            print(printable(f"{picture}: {error}"), file=sys.stderr)
        for path in written or ():
            print(printable(str(path)))
    return int(failed)
