"""Pictures to teach with when nothing is open."""

import importlib.util
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from core.export.pictures import write_png
from core.processing.methods import edges
from core.support.paths import home
from core.support.types import Array
from core.tasks.declaration import Task

_SIDE = 640


def sample_film() -> str | None:
    """The chest film of the pydicom-data package, if that is installed."""
    package = importlib.util.find_spec("data_store")
    return str(Path(package.origin).parent / "data" / "RG1_UNCR.dcm") if package and package.origin else None


def picture_for(task: Task | None) -> str:
    """A file that suits a task: the sample film, or a generated pattern."""
    home_task = task.kind.home if task else ""
    if home_task == "chest-tb" and (film := sample_film()):
        return film
    make = _PATTERNS.get(home_task, _chart)
    path, rng = home() / "patterns" / f"test-pattern-{make.__name__[1:]}.png", np.random.default_rng(0)
    picture = edges.smooth(make(rng), 1)
    grain = rng.normal(0, 3, picture.shape[:2] + (1,) * (picture.ndim - 2))
    home().mkdir(0o700, parents=True, exist_ok=True)
    write_png(path, (picture + grain).clip(0, 255).astype(np.uint8))
    return str(path)


def _chart(_: np.random.Generator) -> Array:
    """Ever fainter discs on a ramp, above ever finer bars."""
    across = np.linspace(0, 1, _SIDE, dtype=np.float32)
    chart: Array = np.tile(30 + 190 * across, (_SIDE, 1))
    for row, column in np.ndindex(4, 7):
        disc = cv2.circle(
            np.zeros_like(chart), (50 + 90 * column, 60 + 100 * row), 30, (32 / 2**row,), cv2.FILLED
        )
        chart += disc
    chart[-190:] = 125 + np.outer(np.linspace(70, 2, 190), np.sign(np.sin(20 * across + 240 * across**3)))
    return chart


def _head(_: np.random.Generator) -> Array:
    """A skull, a brain, two ventricles and a bright lesion."""
    head: Array = np.zeros((_SIDE, _SIDE), np.float32)
    for x, y, width, height, angle, level in (
        (320, 320, 470, 580, 0, 200),
        (320, 320, 445, 555, 0, 20),
        (320, 320, 420, 530, 0, 85),
        (290, 310, 36, 160, 10, 25),
        (350, 310, 36, 160, -10, 25),
        (420, 210, 90, 76, 30, 190),
    ):
        cv2.ellipse(head, ((x, y), (width, height), angle), (level,), cv2.FILLED)
    return head


def _mole(rng: np.random.Generator) -> Array:
    """A brown patch under dark strands."""
    skin: Array = np.full((480, _SIDE, 3), (226, 178, 165), np.float32)
    for x, y in rng.normal((320, 240), 38, (24, 2)).astype(int).tolist():
        cv2.circle(skin, (x, y), 55, (np.array((135, 85, 60)) * rng.uniform(0.7, 1.2)).tolist(), cv2.FILLED)
    skin = edges.smooth(skin, 9)
    for x, y in rng.integers(0, _SIDE, (12, 2)).tolist():
        start = float(rng.uniform(0, 360))
        cv2.ellipse(skin, (x, y), (300, 220), start, 0, 130, (60, 42, 38), 3, cv2.LINE_AA)
    return skin


def _glands(rng: np.random.Generator) -> Array:
    """Rings of nuclei in pink stroma."""
    field: Array = np.full((480, _SIDE, 3), (228, 165, 200), np.float32)
    places = rng.uniform(0, _SIDE, (900, 2))
    for centre in np.array([(130, 130), (390, 150), (230, 360), (520, 350)]):
        cv2.circle(field, centre.tolist(), 48, (245, 238, 245), cv2.FILLED)
        angles = rng.uniform(0, 2 * np.pi, (110, 1))
        ring = centre + np.hstack([np.cos(angles), np.sin(angles)]) * rng.uniform(58, 76, (110, 1))
        places = np.vstack([places[np.hypot(*(places - centre).T) > 84], ring])
    for place in places.tolist():
        cv2.ellipse(field, (place, (8, 13), float(rng.uniform(0, 180))), (85, 45, 135), cv2.FILLED)
    return field


_PATTERNS: dict[str, Callable[[np.random.Generator], Array]] = {
    "brain-tumor": _head,
    "skin-lesion": _mole,
    "endometrium": _glands,
}
