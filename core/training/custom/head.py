"""Fit the linear head of a learned task, from a few images of a few patients."""

import numpy as np
from scipy import linalg

from core.support.types import Array

COARSE_TILES = (2, 3)
"""A field of tissue is also described at half the magnification, where glands show whole."""

_RIDGE, _TILE_NOISE = 3.0, 4.0
_BLOCK = 256


def fit_head(tiles: Array, labels: Array, units: Array, uniform: bool) -> dict[str, Array]:
    """Ridge regression on each image's mean tile, as `logits = features @ weights + bias`.

    Labels count alike, and so do a label's patients: one patient's many fields must not teach their stain.

    Parameters
    ----------
    tiles
        Features as (images, tiles, features).
    uniform
        Whether a label holds for every part of its image, as a grade does for a field of tissue. What
        differs between an image's tiles is then noise, and the head learns to ignore it.
    """
    pairs = units * (labels.max() + 1) + labels
    weights = 1 / np.bincount(pairs)[pairs]
    weights /= np.bincount(labels, weights)[labels]
    weights /= weights.sum()
    means = tiles.mean(1, dtype=np.float64)
    within = np.zeros((tiles.shape[2],) * 2)
    for start in range(0, len(tiles), _BLOCK):
        part = slice(start, start + _BLOCK)
        apart = (tiles[part] - means[part, None]) * np.sqrt(weights[part] / tiles.shape[1])[:, None, None]
        flat = apart.reshape(-1, tiles.shape[2]).astype(np.float32)
        within += flat.T @ flat
    middle, wanted = weights @ means, np.eye(labels.max() + 1)[labels]
    weighted = (means - middle).T * weights
    between = weighted @ (means - middle)
    ridge = np.diag(_RIDGE * (np.diag(between) + np.diag(within)) + 1e-6)
    head = linalg.solve(between + _TILE_NOISE * uniform * within + ridge, weighted @ wanted, assume_a="pos")
    return {"weights": head, "bias": -middle @ head}
