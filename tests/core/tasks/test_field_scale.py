"""The endometrium set records no scale, so the size of its nuclei stands in for one."""

import cv2
import numpy as np
import pytest

from core.io import read_image
from core.processing.methods import stains
from core.tasks import task_named
from core.training.dataset import read_dataset


def nucleus_width(picture):
    """The typical width of a field's nuclei in pixels, by the blob filter that answers most strongly."""
    stain = stains.haematoxylin(picture).astype(np.float32)
    sigmas = np.geomspace(0.8, 8, 21)
    answers = [
        np.percentile(-cv2.Laplacian(cv2.GaussianBlur(stain, (0, 0), s), cv2.CV_32F) * s * s, 97)
        for s in sigmas
    ]
    return float(2 * np.sqrt(2) * sigmas[np.argmax(answers)])


def test_field_scale_follows_from_nuclei_of_known_size(data):
    def width(paths):
        return np.median([nucleus_width(read_image(path).display) for path in paths[:: len(paths) // 20]])

    task = task_named("endometrium")
    microns = 0.62 * width(sorted((data / "colon-grade" / "images").iterdir()))  # that set records its scale
    own = width([sample.path for sample in read_dataset(task, data).split("train")])
    assert microns / own == pytest.approx(task.kind.field.microns, rel=0.3)
