"""Large folders, a large slide, and frame times, on files that are made here."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import imagecodecs
import pydicom
import tifffile
from timing import HERE, Row, launch, milliseconds

from core.io import find_images, read_image
from core.io.series import list_series
from core.processing.methods import geometry

FILES, SLIDE_SIDE, TILE = 2000, 50_000, 256
FRAME_MS = 1000 / 60


def make_folder(folder: Path, model: Path) -> None:
    """Twenty series of a hundred copies of one real slice."""
    folder.mkdir()
    tags = pydicom.dcmread(model)
    for number in range(FILES):
        tags.SeriesInstanceUID, tags.ImagePositionPatient = f"1.2.3.{number // 100}", [0, 0, number % 100]
        tags.save_as(folder / f"IM{number}")


def make_slide(path: Path, field: Path) -> None:
    """A JPEG pyramid whose every tile is the same piece of a real field."""
    tile = imagecodecs.jpeg8_encode(read_image(field).display[:TILE, :TILE], 70)
    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for level, side in enumerate(SLIDE_SIDE // 4**n for n in range(4)):
            tiles = (tile for _ in range((-(-side // TILE)) ** 2))
            file.write(
                tiles,
                shape=(side, side, 3),
                dtype="u1",
                tile=(TILE, TILE),
                compression="jpeg",
                subfiletype=min(level, 1),
            )


def frames(options: argparse.Namespace, film: Path, scratch: Path) -> Iterator[Row]:
    """Six panes of a large film against six layers in napari's grid; then stepping through such films."""
    if not (folder := scratch / "large").exists():
        folder.mkdir()
        for number in range(6):
            cv2.imwrite(
                str(folder / f"{number}.tif"), geometry.resize(read_image(film).values[number:], 3000, 3000)
            )
    ours = json.loads(launch(sys.executable, HERE / "frames.py", folder / "0.tif").output)
    theirs = json.loads(launch(options.peers, HERE / "peer_napari_frames.py", folder / "0.tif").output)
    for action, time in ours.items():
        yield f"3000 x 3000 film, six panes: a frame of {action}", time, "napari", theirs[action], "ms"
    (time,) = json.loads(launch(sys.executable, HERE / "frames.py", folder).output).values()
    yield "The next such film of a worklist, prefetched", time, "60 Hz", FRAME_MS, "ms"


def reading_room(options: argparse.Namespace, film: Path, scratch: Path) -> Iterator[Row]:
    """Each figure beside its yardstick."""
    folder, slide = scratch / "folder", scratch / "slide.tif"
    if not folder.exists():
        make_folder(folder, next(options.samples.glob("*-dicom/N2D_0255.dcm")))
        make_slide(slide, next(options.samples.glob("histology-endometrium-normal-*")))

    def shown(path: Path) -> float:
        return launch(sys.executable, HERE / "first_picture.py", path).seconds

    yield (
        "Folder of 2,000 DICOM files: start to first image",
        shown(folder),
        "one of them alone",
        shown(folder / "IM0"),
        "s",
    )
    yield "Slide of 50,000 x 50,000: start to overview", shown(slide), "RG1_UNCR.dcm", shown(film), "s"
    ours = milliseconds(lambda: list_series(find_images([str(folder)])))
    yield (
        "Listing that folder",
        ours,
        "a loop of `dcmread`",
        milliseconds(lambda: all(map(pydicom.dcmread, folder.iterdir()))),
        "ms",
    )
    for name, path in (
        ("Series, six panes", folder),
        ("Slide", slide),
    ):
        outcome = launch(sys.executable, HERE / "frames.py", path)
        for action, time in json.loads(outcome.output).items():
            yield f"{name}: a frame of {action}", time, "60 Hz", FRAME_MS, "ms"
    yield "Slide: peak memory while panning across it", outcome.megabytes, "the limit", 600, "MB"
