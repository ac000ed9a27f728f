"""The endometrium set records no scale, so the size of its nuclei stands in for one."""

import cv2
import numpy as np

from core.io import read_image
from core.processing.methods import contrast
from core.tasks import task_named
from core.training.dataset import read_dataset

SIGMAS = np.geomspace(0.6, 5, 15)
COLON_MICRONS = 0.62


def blob_width(grey):
    """The median width in pixels of the dark blobs. Colour is no guide, as cameras store it coarsely."""
    grey = grey.astype(np.float32)
    answers = np.stack([cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), s), cv2.CV_32F) * s * s for s in SIGMAS])
    best = answers.max(0)
    peaks = (best == cv2.dilate(best, np.ones((3, 3)))) & (best > np.percentile(best, 70))
    return 2 * np.sqrt(2) * np.median(SIGMAS[answers.argmax(0)[peaks]])


def test_the_training_fields_look_like_tissue_of_known_scale_at_the_field_scale(data):
    def greys(paths):
        return [contrast.grey(read_image(path).display) for path in paths[:: len(paths) // 10]]

    def colon_at(microns):
        zoom = COLON_MICRONS / microns
        small = (cv2.resize(each, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA) for each in colon)
        return np.mean([blob_width(cv2.GaussianBlur(each, (0, 0), 0.5)) for each in small])

    task, colon = task_named("endometrium"), greys(sorted((data / "colon-grade" / "images").iterdir()))
    own = np.mean(
        [blob_width(each) for each in greys([s.path for s in read_dataset(task, data).split("train")])]
    )
    assert colon_at(1.5 * task.kind.field.microns) < own < colon_at(task.kind.field.microns / 1.5)
