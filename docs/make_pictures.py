"""Draw each method's steps into docs/pictures. Run it from the source folder.

The film is pydicom-data's sample. The other inputs are drawn here, because the labelled images
may not be redistributed.
"""

from pathlib import Path

import cv2
import numpy as np
from pydicom.data import get_testdata_file

from core.images import Image, read_image
from core.methods import contrast, geometry
from core.models.examination import Examination
from core.models.store import ModelStore
from core.tasks import task_named
from core.types import Array
from core.views.catalogue import views_of
from core.views.layers import draw, flatten

SIDE = 220
rng = np.random.default_rng(1)


def cloud(scale: float) -> Array:
    """Smooth noise with deviation 1."""
    noise = cv2.GaussianBlur(rng.normal(size=(480, 480)), (0, 0), scale)
    return noise / noise.std()


def radius(row: float = 240, column: float = 240, stretch: float = 1) -> Array:
    """Each pixel's distance from a point."""
    rows, columns = np.indices((480, 480))
    return np.hypot(rows - row, (columns - column) * stretch)


def lesion() -> Array:
    """A brown patch under hair."""
    pigment = (0.5 + (120 - radius() + 14 * cloud(22)) / 40).clip(0, 1) * (0.85 + 0.08 * cloud(6))
    photo = (np.array([226, 178, 166]) - pigment[..., None] * (115, 115, 120)).astype(np.uint8)
    for _ in range(12):
        centre, axes = rng.integers(-150, 630, 2).tolist(), rng.integers(200, 480, 2).tolist()
        cv2.ellipse(photo, centre, axes, rng.uniform(0, 180), 0, 200, (55, 38, 35), 2, cv2.LINE_AA)
    return photo


def brain() -> Array:
    """A skull, a brain and a bright mass."""
    head = radius(stretch=1.2)
    tissue = (head < 185) * (72 + 8 * np.tanh(2 * cloud(7))) + (abs(head - 203) < 7) * 200
    mass = (radius(190, 300) + 6 * cloud(12) < 42) * 120
    return cv2.GaussianBlur(tissue + mass + abs(5 * cloud(0.5)), (0, 0), 1).clip(0, 255).astype(np.uint8)


def field() -> Array:
    """Glands lined with nuclei, in a pink stroma."""
    glands, picture = cloud(24), np.array([228, 160, 190]) + 9 * cloud(2)[..., None]
    picture[glands > 0.9] = (246, 240, 242)
    picture[cloud(2.2) > np.where(abs(glands - 0.6) < 0.25, -0.1, np.where(glands > 0.85, 9, 1.5))] = (
        95,
        60,
        140,
    )
    return cv2.GaussianBlur(picture, (0, 0), 0.8).clip(0, 255).astype(np.uint8)


def strip(name: str, task_name: str, image: Image, views: str) -> None:
    """Write some views side by side, each under its name."""
    examination, steps, tiles = Examination(image, ModelStore()), views_of(task_named(task_name)), []
    for view in views.split():
        picture = flatten(draw(steps[view], examination.stages), image.display)
        tile = np.pad(contrast.rgb(geometry.resize(picture, SIDE, SIDE)), ((24, 2), (2, 2), (0, 0)))
        tiles.append(
            cv2.putText(tile, view, (4, 17), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (230,) * 3, 1, cv2.LINE_AA)
        )
    target = Path(__file__).parent / "pictures" / f"{name}.jpg"
    cv2.imwrite(str(target), np.hstack(tiles)[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])


film = read_image(str(get_testdata_file("RG1_UNCR.dcm", download=False)))
strip("tuberculosis", "chest-tb", film, "original input-vgg16-enhanced input-vgg16-edge edge-difference")
strip("covid", "chest-covid", film, "original template input-cnn-lstm lung-fields")
strip(
    "skin", "skin-lesion", Image.of(lesion()), "original hair-mask hair-removed input-cnn-28 lesion-outline"
)
strip("brain", "brain-tumor", Image.of(brain()), "median threshold solidity tumour-outline wavelet pca")
strip("endometrium", "endometrium", Image.of(field()), "original input-elm-glrlm run-length lbp nuclei")
