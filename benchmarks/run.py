"""Time Consilium and its peers turn about on the same files, and print a table of medians.

Usage: python benchmarks/run.py --peers PYTHON --radiomics PYTHON --samples DIR [--rounds N]

docs/benchmarks.md says how to make the two peer environments. It needs a display (or xvfb-run).
"""

import argparse
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from growth import batches, commands
from lab import lab
from pydicom.data import get_testdata_file
from reading_room import frames, reading_room
from skimage import exposure, feature, filters
from timing import HERE, OURS, SAMPLES, Row, launch, milliseconds

from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import Image, read_image
from core.processing.methods import contrast, edges, geometry, run_lengths, texture
from core.support.jobs import in_order
from core.tasks import all_tasks
from core.tasks.declaration import Task

BATCH = 100


def start_up(options: argparse.Namespace, film: Path, scratch: Path) -> Iterator[Row]:
    """From launch to the film on screen, and to every opinion."""
    name = "RG1_UNCR.dcm" if film.suffix == ".dcm" else film.stem.rpartition("-")[2] + film.suffix
    shown, napari = (
        launch(python, HERE / script, film)
        for python, script in ((sys.executable, "first_picture.py"), (options.peers, "peer_napari.py"))
    )
    yield f"{name}: start to film on screen", shown.seconds, "napari", napari.seconds, "s"
    ours = launch(*OURS, film, "--all-models", "--screenshot", scratch / "window.png")
    peer = launch(options.peers, HERE / "peer_xrv.py", film)
    yield (
        f"{name}: start to six panes and every member",
        ours.seconds,
        "TorchXRayVision",
        peer.seconds,
        "s",
    )
    yield f"{name}: peak memory of that", ours.megabytes, "TorchXRayVision", peer.megabytes, "MB"
    if film.suffix == ".dcm":
        default = launch(*OURS, film, "--screenshot", scratch / "window.png")
        what = f"{name}: start to six panes and all three opinions"
        yield what, default.seconds, "napari, film only", napari.seconds, "s"
        yield what, default.seconds, "TorchXRayVision", peer.seconds, "s"
        yield (
            f"{name}: peak memory for all three opinions",
            default.megabytes,
            "TorchXRayVision",
            peer.megabytes,
            "MB",
        )


def published_answers(task: Task, image: Image, store: ModelStore) -> None:
    """Run a task's published members from the decoded image on."""
    members = [member for member in task.members if member.published]
    list(in_order(partial(Inference(image, store).outputs, task), members))


def scoring(options: argparse.Namespace, film: Path, scratch: Path) -> Iterator[Row]:
    """Each further image, once the models are loaded."""
    small = scratch / "film.png"
    cv2.imwrite(str(small), geometry.resize(read_image(film).display, 512, 512))
    peer = float(launch(options.peers, HERE / "peer_xrv.py", *[small] * (BATCH // 4)).output)
    few, many = (launch(*OURS, "analyze", "--json", *[small] * n).seconds for n in (4, 4 + BATCH))
    yield (
        "`analyze`, three chest tasks: each further 512-pixel film",
        1000 * (many - few) / BATCH,
        "TorchXRayVision",
        peer,
        "ms",
    )
    store = ModelStore()
    for task in (each for each in all_tasks() if each.paper):
        image = read_image(
            small if task.kind.home == "chest-tb" else next(options.samples.glob(SAMPLES[task.name]))
        )
        answer = partial(published_answers, task, image, store)
        answer()
        yield (
            f"`{task.name}`: published members on one image",
            milliseconds(answer),
            "TorchXRayVision",
            peer,
            "ms",
        )


def methods(options: argparse.Namespace, film: Path, scratch: Path) -> Iterator[Row]:
    """The image processing, against the usual libraries."""
    large, square = geometry.resize(read_image(film).display, 3000, 3000), np.ones((3, 3), bool)
    ours, theirs = (
        milliseconds(lambda: contrast.clahe(large, 2, 8)),
        milliseconds(lambda: exposure.equalize_adapthist(large, clip_limit=2 / 256)),
    )
    yield "CLAHE, 3000 x 3000", ours, "scikit-image", theirs, "ms"
    enhanced = contrast.clahe(large, 2, 8)
    ours = milliseconds(lambda: edges.canny(edges.smooth(edges.toggle_contrast(enhanced, 1), 2), 16, 40))
    theirs = milliseconds(lambda: feature.canny(filters.rank.enhance_contrast(enhanced, square), 2, 16, 40))
    yield "CEED-Canny, 3000 x 3000", ours, "scikit-image", theirs, "ms"

    field = contrast.grey(
        geometry.resize(read_image(next(options.samples.glob(SAMPLES["endometrium"]))).display, 1024, 1440)
    )
    ours, theirs = (
        milliseconds(lambda: texture.binary_pattern(field)),
        milliseconds(lambda: feature.local_binary_pattern(field, 8, 1)),
    )
    yield "Binary patterns, 1440 x 1024", ours, "scikit-image", theirs, "ms"
    np.save(scratch / "levels.npy", levels := run_lengths.quantise(cv2.equalizeHist(field), 8))
    theirs = float(launch(options.radiomics, HERE / "peer_radiomics.py", scratch / "levels.npy").output)
    yield (
        "Run-length features, 1440 x 1024",
        milliseconds(lambda: run_lengths.features(levels)),
        "pyradiomics",
        theirs,
        "ms",
    )


REPEATED, ONCE = (start_up, scoring, methods, frames, reading_room), (lab, commands, batches)


def main() -> None:
    """Run every comparison in each round."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--peers", "--radiomics", "--samples"):
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--films", type=int, default=10_000, help="the length of the long batches")
    parser.add_argument("--only", nargs="+", choices=[each.__name__ for each in (*REPEATED, *ONCE)])
    options = parser.parse_args()
    film = Path(str(get_testdata_file("RG1_UNCR.dcm", download=False)))
    plan = [(start_up, each) for each in (film, *sorted(options.samples.glob("chest-xray-*")))]
    plan = (plan + [(each, film) for each in REPEATED[1:]]) * options.rounds + [(each, film) for each in ONCE]
    results: dict[tuple[str, str, str], list[tuple[float, float]]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CONSILIUM_HOME"] = os.path.join(scratch, "home")
        for measure, subject in plan:
            if options.only and measure.__name__ not in options.only:
                continue
            for what, ours, peer, theirs, unit in measure(options, subject, Path(scratch)):
                results.setdefault((what, peer, unit), []).append((ours, theirs))
    print("| What | Consilium | Peer | Its figure | Ratio |\n|---|---:|---|---:|---:|")
    for (what, peer, unit), pairs in results.items():
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        digits = {"s": 2, "ms": 1, "MB": 0}[unit]
        print(
            f"| {what} | {ours:.{digits}f} {unit} | {peer} | {theirs:.{digits}f} {unit} | "
            f"{theirs / ours:.1f} |"
        )


if __name__ == "__main__":
    main()
