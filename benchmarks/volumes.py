"""Time a volume from file to outline, the frames of the three planes, and the opening of a long CT.

Usage: python benchmarks/volumes.py VOLUME [--peers PYTHON] [--only outline frames ct]

VOLUME is a brain MR of 240 x 240 x 155 voxels, and PYTHON has monai and nibabel. It needs a display.
"""

import argparse
import itertools
import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from pydicom import dcmread, uid
from pydicom.data import get_testdata_file
from timing import HERE, OURS, launch, milliseconds

SLICES = 1000


def outline(options: argparse.Namespace, scratch: Path) -> Iterator[str]:
    """Both programs from their start, with every core."""
    ours = launch(*OURS, "analyze", options.volume, "--per", "series", "--json")
    yield f"File to outline: {ours.seconds:.1f} s, {ours.megabytes:.0f} MB"
    if options.peers:
        peer = launch(options.peers, HERE / "peer_monai.py", options.volume)
        ratio = peer.seconds / ours.seconds
        yield f"SegResNet: {peer.seconds:.1f} s, {peer.megabytes:.0f} MB; ratio {ratio:.1f}"


def frames(options: argparse.Namespace, scratch: Path) -> Iterator[str]:
    """From a movement to all three planes painted, with the outline showing."""
    from driver import application, open_window, wait_until

    window = open_window([options.volume])
    window.volumes.action.trigger()
    viewer = window.volumes.viewer
    wait_until(lambda: window.session.workers.idle)
    viewer.go_to_lesion()
    wait_until(lambda: window.session.workers.idle and not window.volumes.page.resting.isActive())

    def median(move: Callable[[int], None]) -> float:
        steps = itertools.islice(itertools.cycle([1] * 10 + [-1] * 10), 100)
        return statistics.median(
            milliseconds(lambda n=n: (move(n), application.processEvents())) for n in steps
        )

    for plane in window.volumes.page.planes:
        yield f"Scrolling, {plane.orientation}: {median(plane.scroll_by):.1f} ms"
    dragged = median(lambda step: viewer.move(viewer.main, viewer.point + np.array([step, step, 0])))
    yield f"Dragging the crosshair: {dragged:.1f} ms"
    window.close()


def ct(options: argparse.Namespace, scratch: Path) -> Iterator[str]:
    """From launch to the first picture, for one slice and for a folder of them."""
    tags = dcmread(get_testdata_file("CT_small.dcm"))
    tags.set_pixel_data(tags.pixel_array.repeat(4, 0).repeat(4, 1), "MONOCHROME2", 16)
    (folder := scratch / "ct").mkdir()
    for number in range(SLICES):
        tags.SOPInstanceUID, tags.ImagePositionPatient = uid.generate_uid(), [0, 0, number]
        tags.save_as(folder / f"{number:04}.dcm")
    one, every = (
        launch(sys.executable, HERE / "first_picture.py", each) for each in (folder / "0000.dcm", folder)
    )
    yield f"First picture of a CT: {one.seconds:.2f} s for one slice, {every.seconds:.2f} s for {SLICES:,}"


if __name__ == "__main__":
    groups = {each.__name__: each for each in (outline, ct, frames)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("volume")
    parser.add_argument("--peers")
    parser.add_argument("--only", nargs="+", choices=groups, default=list(groups))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CONSILIUM_HOME"] = scratch
        for name in options.only:
            print(*groups[name](options, Path(scratch)), sep="\n", flush=True)
