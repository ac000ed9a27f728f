"""From a slider to the redrawn pane, against the same step in scikit-image."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from skimage import exposure, feature, filters
from timing import HERE, Row, launch, milliseconds

from core.io import read_image
from core.processing.methods import contrast, geometry

SQUARE = np.ones((3, 3), bool)
PEERS = {
    "clahe clip_limit": ("CLAHE", lambda picture: exposure.equalize_adapthist(picture, clip_limit=2 / 256)),
    "toggle-contrast radius": (
        "toggle contrast and Canny",
        lambda picture: feature.canny(
            filters.rank.enhance_contrast(contrast.grey(picture), SQUARE), 2, 16, 40
        ),
    ),
}


def lab(options: argparse.Namespace, film: Path, scratch: Path) -> Iterator[Row]:
    """Two steps beside their peers, then the slowest and the median of all sliders."""
    field = next(options.samples.glob("histology-endometrium-normal-*"))
    for name, source, shape in (
        ("3000 x 3000 film", film, (3000, 3000)),
        ("1440 x 1024 field", field, (1024, 1440)),
    ):
        picture = geometry.resize(read_image(source).display, *shape)
        cv2.imwrite(str(scratch / "lab.bmp"), picture if picture.ndim == 2 else picture[..., ::-1])
        times = json.loads(launch(sys.executable, HERE / "sliders.py", scratch / "lab.bmp").output)
        for slider, (title, peer) in PEERS.items():
            theirs = milliseconds(lambda peer=peer, picture=picture: peer(picture))
            yield f"Lab, {name}: {title}", times[slider], "scikit-image", theirs, "ms"
        yield (
            f"Lab, {name}: median of {len(times)} sliders",
            float(np.median(list(times.values()))),
            "60 Hz",
            1000 / 60,
            "ms",
        )
        yield f"Lab, {name}: slowest slider", max(times.values()), "20 Hz", 50, "ms"
