"""Grey-level run-length matrices and eight features of them (Rulaningtyas et al. 2024)."""

from collections.abc import Iterator

import cv2
import numpy as np

from core.support.types import Array


def quantise(picture: Array, levels: int) -> Array:
    """Grey levels 1 to `levels`, in even steps over the 8-bit range."""
    return cv2.LUT(picture, (np.arange(256) * levels // 256 + 1).astype(np.uint8))


def _directions(levels: Array) -> Iterator[Array]:
    """The picture at 0, 45, 90 and 135 degrees, each as one line with zeros between its rows.

    With a zero after each row, a step of one row and one column is a fixed stride through
    memory, so folding the line at that stride and transposing it lays a direction out flat.
    """
    rows, columns = levels.shape
    line = np.zeros((rows + 3) * (columns + 2), np.uint8)
    line[: rows * (columns + 1)].reshape(rows, -1)[:, :columns] = levels
    yield line
    for stride in (columns, columns + 1, columns + 2):
        yield cv2.transpose(line[: len(line) // stride * stride].reshape(-1, stride)).ravel()


def _runs(line: Array) -> tuple[Array, Array]:
    """Each run's level and length, in a line that ends in zero."""
    ends = np.flatnonzero(line[:-1] != line[1:])
    return line[ends], np.diff(ends, prepend=-1)


def matrices(levels: Array) -> Iterator[Array]:
    """For each direction, the number of runs by (level - 1, length - 1)."""
    count = int(levels.max()) + 1
    for line in _directions(levels):
        level, length = _runs(line)
        length *= count
        length += level
        cells = np.bincount(length, minlength=(int(length.max()) // count + 1) * count)
        yield cells.reshape(-1, count).T[1:, 1:]


def features(levels: Array) -> dict[str, float]:
    """The eight features, each averaged over the four directions."""
    by_direction = [_features(matrix.astype(float), levels.size) for matrix in matrices(levels)]
    return {name: float(np.mean([each[name] for each in by_direction])) for name in by_direction[0]}


def _features(matrix: Array, pixels: int) -> dict[str, float]:
    by_level, by_length, runs = matrix.sum(1), matrix.sum(0), matrix.sum()
    high, long = (np.arange(1.0, side + 1) ** 2 for side in matrix.shape)
    return {
        "grey_level_non_uniformity": by_level @ by_level / runs,
        "run_length_non_uniformity": by_length @ by_length / runs,
        "run_percentage": runs / pixels,
        "low_grey_level_run_emphasis": by_level @ (1 / high) / runs,
        "high_grey_level_run_emphasis": by_level @ high / runs,
        "short_run_low_grey_level_emphasis": (1 / high) @ matrix @ (1 / long) / runs,
        "short_run_high_grey_level_emphasis": high @ matrix @ (1 / long) / runs,
        "long_run_high_grey_level_emphasis": high @ matrix @ long / runs,
    }


def length_map(levels: Array) -> Array:
    """The mean length of the horizontal and vertical run through each pixel, as 0 (1) to 1 (16 or more)."""

    def along_rows(picture: Array) -> Array:
        line = np.pad(picture, ((0, 0), (0, 1))).ravel()
        length = _runs(line)[1]
        return np.append(np.repeat(length, length), 0).reshape(len(picture), -1)[:, :-1]

    mean = (along_rows(levels) + along_rows(levels.T).T) / 2
    scaled: Array = (np.log2(mean) / 4).clip(0, 1).astype(np.float32)
    return scaled
