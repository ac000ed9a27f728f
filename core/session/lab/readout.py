"""The numbers and the plots' data for one stage, beside the stage that it read."""

from dataclasses import dataclass

import cv2
import numpy as np

from core.processing.methods import contrast, edges, geometry, run_lengths, statistics, texture, wavelets
from core.session.lab.runner import Stage, conform
from core.support.types import Array

_SIDE, _SMALL = 512, 256
_LONGEST_RUN = 16


@dataclass(frozen=True, eq=False)
class Readout:
    """Pairs are (before, after). `likeness` is empty for a stage that does not line up with its input."""

    histograms: tuple[Array, Array]
    numbers: dict[str, tuple[float, float]]
    likeness: dict[str, float]
    cooccurrence: Array
    run_lengths: Array
    wavelets: Array


def read_out(stage: Stage) -> Readout:
    """Histograms count every pixel; the rest is measured at no more than 512 pixels."""
    from skimage.metrics import structural_similarity  # kept off the path to the first window

    source = stage.before if stage.before and stage.before.visible else stage
    greys = source.grey, stage.grey
    first, second = (cv2.calcHist([each], [0], None, [256], [0, 256]).ravel() / each.size for each in greys)
    shape = geometry.fitted_shape(greys[1].shape, min(_SIDE, max(greys[1].shape)))
    before, after = (geometry.resize(each, *shape) for each in greys)
    numbers = {
        "Entropy, bits": (_entropy(first), _entropy(second)),
        "Contrast, RMS": (float(before.std()), float(after.std())),
        "Edge density, %": (_edge_density(before), _edge_density(after)),
    }
    likeness = {}
    same_place = np.array_equal(source.box, stage.box) and getattr(stage.step.look, "aligned", True)
    if same_place and min(shape) >= 7:
        error = cv2.norm(before, after, cv2.NORM_L2SQR) / after.size
        likeness["PSNR, dB"] = float(10 * np.log10(255**2 / error)) if error else np.inf
        likeness["SSIM"] = structural_similarity(np.float32(before), np.float32(after), data_range=255)
    levels = run_lengths.quantise(geometry.resize(after, _SMALL, _SMALL), statistics.LEVELS)
    runs = np.zeros((statistics.LEVELS, _LONGEST_RUN))
    for matrix in run_lengths.matrices(levels):
        runs[: len(matrix), : matrix.shape[1]] += matrix[:, :_LONGEST_RUN]
    pyramid = wavelets.mosaic(geometry.resize(after, _SMALL, _SMALL))
    return Readout((first, second), numbers, likeness, statistics.cooccurrence(levels - 1), runs, pyramid)


def _entropy(shares: Array) -> float:
    return float(shares[shares > 0] @ np.log2(1 / shares[shares > 0]))


def _edge_density(picture: Array) -> float:
    return 100 * cv2.countNonZero(edges.canny(edges.smooth(picture, 1), 30, 70)) / picture.size


def profile(stage: Stage, point: Array) -> Array:
    """The grey levels along the row through a point of the image."""
    row, _ = stage.pixel_at(point)
    line: Array = _part(stage, np.s_[row : row + 1])[0]
    return line


def pattern_at(stage: Stage, point: Array) -> tuple[Array, int]:
    """The 3 x 3 pixels around a point of the image, and their binary pattern."""
    around = (
        np.clip(at + np.arange(-1, 2), 0, side - 1)
        for at, side in zip(stage.pixel_at(point), stage.result.shape, strict=False)
    )
    patch = _part(stage, np.ix_(*around))
    return patch, int(texture.binary_pattern(patch)[1, 1])


def tile_curve(stage: Stage, point: Array, clip_limit: float, tiles: int) -> tuple[Array, Array]:
    """The histogram of the CLAHE tile of `stage` under a point, and the curve that CLAHE makes of it."""
    size = -(-np.array(stage.result.shape[:2]) // tiles)
    (top, left), (rows, columns) = stage.pixel_at(point) // size * size, size
    tile = _part(stage, np.s_[top : top + rows, left : left + columns])
    counts = np.bincount(tile.ravel(), minlength=256)
    return counts, contrast.clahe_curve(counts, clip_limit)


def _part(stage: Stage, where: object) -> Array:
    return conform(np.ascontiguousarray(stage.result[where]), "grey")  # type: ignore[call-overload]
