"""Shapes, words, ramps and noise to refuse. A nearly empty picture resembles the edge of a scan."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from core.support.types import Array


def drawing(rng: Generator) -> Array:
    """A random 8-bit picture, grey or in colour."""
    rows, columns = rng.integers(96, 320, 2).tolist()
    channels = 3 if rng.random() < 0.3 else 1

    def shade(lightest: int = 255) -> list[int]:
        return [int(each) for each in rng.integers(0, lightest, channels, endpoint=True)]

    def point() -> tuple[int, int]:
        return int(rng.integers(columns)), int(rng.integers(rows))

    corners = np.array(
        [shade() for _ in range(4)] if rng.random() < 0.25 else [shade(int(rng.choice([40, 255])))] * 4
    )
    picture = cv2.resize(corners.reshape(2, 2, channels).astype(np.uint8), (columns, rows))
    for _ in range(rng.choice([1, 1, 2, 4, 12])):
        thickness = int(rng.choice([cv2.FILLED, cv2.FILLED, 1, 4]))
        match rng.integers(4):
            case 0:
                cv2.rectangle(picture, point(), point(), shade(), thickness)
            case 1:
                cv2.ellipse(picture, (point(), point(), rng.uniform(0, 180)), shade(), thickness)
            case 2:
                cv2.line(picture, point(), point(), shade(), int(rng.integers(1, 14)))
            case _:
                words = "".join(rng.choice(list(string.ascii_letters + " 0123"), 12))
                cv2.putText(picture, words, point(), cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.4, 1), shade())
    grain = rng.normal(0, rng.choice([0, 0, 3, 20]), (rows, columns, 1)[: picture.ndim])
    grainy: Array = (picture + grain).clip(0, 255).astype(np.uint8)
    return grainy
