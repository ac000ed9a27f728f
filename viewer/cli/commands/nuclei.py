"""`consilium nuclei`: count, measure and outline the nuclei of fields and slides."""

import json
import sys
from argparse import Namespace
from pathlib import Path

from tqdm import tqdm

from core.analysis.nuclei import NO_SCALE, NucleiCount, count_nuclei, region_of
from core.export.nuclei import nucleus_features, write_features, write_table
from core.inference.nuclei import PLAUSIBLE_UM
from core.inference.store import ModelStore
from core.io import Image, read_frames
from core.support.errors import UsageError, describe
from viewer.cli.arguments import Add, add_flags, add_models
from viewer.cli.inputs import chosen_files, chosen_store, output_names
from viewer.cli.terminal import printable


def add_arguments(add: Add) -> None:
    """The command's options."""
    add("paths", metavar="PATH", nargs="+", help="a file or a folder")
    add("--out", type=Path, metavar="DIR", help="write each image's outlines there, as NAME.geojson")
    add("--um-per-pixel", type=float, metavar="X", help="the scale (default: the file's, or else none)")
    add(
        "--region",
        type=int,
        nargs=4,
        metavar=("TOP", "LEFT", "BOTTOM", "RIGHT"),
        help="count in this box, in pixels",
    )
    add_models(add)
    add_flags(
        add,
        csv="also write NAME.nuclei.csv, with a row for each nucleus",
        json="print JSON lines",
        overwrite="replace files that are there already",
    )


def run(options: Namespace) -> int:
    """Count each file's nuclei. One that fails does not stop the others."""
    least, most = PLAUSIBLE_UM
    if options.um_per_pixel is not None and not least <= options.um_per_pixel <= most:
        raise UsageError(f"--um-per-pixel must be from {least} to {most}: about 0.5 at 20x, and 0.25 at 40x")
    if options.csv and options.out is None:
        raise UsageError("--csv needs --out DIR")
    store, files, names = chosen_store(options), chosen_files(options), output_names(options.paths)
    written: set[str] = set()
    failed = False
    for file in files:
        try:
            if options.out and names[file].casefold() in written:
                raise UsageError("an earlier file has the same name; give the folder that holds both")
            count = _count(file, names[file], store, options)
            written.add(names[file].casefold())
        except Exception as error:
            failed, reason = True, describe(error)
            if options.json:
                print(json.dumps({"path": file, "status": "error", "reason": reason}))
            else:
                print(printable(f"{file}: {reason}"), file=sys.stderr)
        else:
            record = {"path": file, "status": "ok", "reason": None} | count.record()
            print(json.dumps(record) if options.json else printable(f"{file}: {_words(count)}"), flush=True)
    return int(failed)


def _count(file: str, name: str, store: ModelStore, options: Namespace) -> NucleiCount:
    suffixes = [".geojson"] * bool(options.out) + [".nuclei.csv"] * options.csv
    paths = [options.out / (name + suffix) for suffix in suffixes]
    if not options.overwrite and (taken := [each for each in paths if each.exists()]):
        raise UsageError(f"{taken[0]} exists; give --overwrite to replace it")
    image = _only_picture(file)
    with tqdm(unit="tile", delay=2, leave=False) as bar:

        def advanced(_: int, total: int) -> None:
            bar.total = total
            bar.update()

        region = options.region and region_of(image, options.region)
        count = count_nuclei(image, store, options.um_per_pixel, region, advanced)
    if paths:
        write_features(nucleus_features(count), paths[0])
    if options.csv:
        write_table(count, paths[1])
    return count


def _only_picture(file: str) -> Image:
    if (frames := read_frames(file)).count > 1:
        raise UsageError(f"it has {frames.count} frames, and nuclei are counted in one field or slide")
    return frames.read(0)


def _words(count: NucleiCount) -> str:
    area = count.record()["measures"].get("area")
    size = f"; median area {area['median']:,.1f} {area['unit']}" if area else ""
    unscaled = f"{NO_SCALE} Give it with --um-per-pixel." * (count.unit == "px")
    return " ".join(filter(None, (f"{count.summary}{size}.", unscaled, count.warning)))
