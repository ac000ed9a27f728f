"""Thirteen statistics of a matrix of coefficients (Faisal and El Abbadi 2020), by the textbook."""

import numpy as np

from core.support.types import Array

LEVELS = 16


def quantise(coefficients: Array) -> Array:
    """Sixteen levels, evenly spaced in the inverse hyperbolic sine from -4 to 4.

    Most coefficients lie near zero and a few are a hundred times larger, so even steps
    would put nearly all of them in one level.
    """
    levels: Array = ((np.arcsinh(4 * coefficients) / 8 + 0.5) * LEVELS).clip(0, LEVELS - 1).astype(np.uint8)
    return levels


def cooccurrence(levels: Array, count: int = LEVELS) -> Array:
    """The symmetric, normalised co-occurrence matrix of horizontal neighbours."""
    pairs = levels[:, :-1].astype(np.intp) * count + levels[:, 1:]
    matrix = np.bincount(pairs.ravel(), minlength=count * count).reshape(count, count)
    shares: Array = (matrix + matrix.T) / max(2 * pairs.size, 1)
    return shares


def describe(coefficients: Array) -> dict[str, float]:
    """Nine statistics of the values and four of their co-occurrence matrix, all finite."""
    mean, variance = coefficients.mean(), coefficients.var()
    standard = (coefficients - mean) / (np.sqrt(variance) or 1)
    levels = quantise(coefficients)
    shares = np.unique_counts(levels).counts / levels.size
    matrix = cooccurrence(levels)
    i, j = np.indices(matrix.shape)
    centre = (matrix * i).sum()
    spread = (matrix * (i - centre) ** 2).sum()
    values = {
        "mean": mean,
        "standard_deviation": np.sqrt(variance),
        "row_variance": coefficients.var(axis=1).mean(),
        "entropy": shares @ np.log2(1 / shares),
        "skewness": (standard**3).mean(),
        "kurtosis": (standard**4).mean(),
        "inverse_difference_moment": (matrix / (1 + (i - j) ** 2)).sum(),
        "root_mean_square": np.sqrt((coefficients**2).mean()),
        "smoothness": 1 - 1 / (1 + variance),
        "contrast": (matrix * (i - j) ** 2).sum(),
        "energy": (matrix**2).sum(),
        "homogeneity": (matrix / (1 + abs(i - j))).sum(),
        "correlation": (matrix * (i - centre) * (j - centre)).sum() / spread if spread > 1e-12 else 1,
    }
    return {name: float(value) for name, value in values.items()}
