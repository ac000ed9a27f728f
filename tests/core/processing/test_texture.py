import json
from collections import Counter
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from scipy import stats
from skimage.feature import graycomatrix, graycoprops

from core.processing.methods import run_lengths, statistics, texture, wavelets
from tests.support import grey_pictures

PYRADIOMICS = json.loads((Path(__file__).parents[2] / "reference" / "run_lengths.json").read_text())


@pytest.mark.parametrize("case", PYRADIOMICS)
def test_run_length_features_equal_pyradiomics(case):
    levels = np.array([[int(digit, 36) for digit in row] for row in case["levels"]], np.uint8)
    assert run_lengths.features(levels) == pytest.approx(case["features"], rel=1e-9)


@given(grey_pictures)
def test_run_length_matrices_equal_a_plain_count(picture):
    levels = run_lengths.quantise(picture, 3)
    offsets = range(1 - len(levels), levels.shape[1])
    lines = [
        levels,
        [levels[::-1].diagonal(k) for k in offsets],
        levels.T,
        [levels.diagonal(k) for k in offsets],
    ]
    for matrix, direction in zip(run_lengths.matrices(levels), lines, strict=True):
        runs = Counter((level - 1, len(list(run)) - 1) for line in direction for level, run in groupby(line))
        assert {cell: count for cell, count in np.ndenumerate(matrix) if count} == runs


def test_run_length_features_by_definition():
    # One run of length 2 across, and two of length 1 in each other direction.
    features = run_lengths.features(np.array([[2, 2]], np.uint8))
    assert features["run_percentage"] == (0.5 + 3) / 4
    assert features["long_run_high_grey_level_emphasis"] == (16 + 3 * 4) / 4
    assert features["short_run_low_grey_level_emphasis"] == (1 / 16 + 3 / 4) / 4


def test_run_length_map_is_the_mean_of_two_directions():
    levels = np.array([[1, 1, 1, 2]], np.uint8)
    assert run_lengths.length_map(levels).tolist() == [[0.25, 0.25, 0.25, 0]]


@given(grey_pictures)
def test_binary_pattern_equals_a_plain_version(picture):
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(picture, 1, "edge"), (3, 3))
    weights = np.array([[128, 64, 32], [1, 0, 16], [2, 4, 8]])
    assert np.array_equal(
        texture.binary_pattern(picture), ((windows >= picture[..., None, None]) * weights).sum((2, 3))
    )


def test_statistics_equal_scipy_and_scikit_image():
    values = np.random.default_rng(0).gamma(2, 1, (20, 30)).cumsum(1) / 10 - 2
    levels, found = statistics.quantise(values), statistics.describe(values)
    matrix = graycomatrix(levels, [1], [0], statistics.LEVELS, symmetric=True, normed=True)
    names = {
        "contrast": "contrast",
        "energy": "ASM",
        "inverse_difference_moment": "homogeneity",
        "correlation": "correlation",
    }
    expected = {ours: graycoprops(matrix, theirs).item() for ours, theirs in names.items()} | {
        "skewness": stats.skew(values, None),
        "kurtosis": stats.kurtosis(values, None, fisher=False),
        "entropy": stats.entropy(np.bincount(levels.ravel()), base=2),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_statistics_by_definition():
    found = statistics.describe(np.array([[0.0, 0], [0, 4]]))
    names = ("mean", "row_variance", "root_mean_square", "smoothness", "homogeneity")
    assert [found[name] for name in names] == pytest.approx([1, 2, 2, 0.75, 0.5 + 0.5 / 7])


def test_wavelet_of_a_flat_picture_is_all_approximation():
    bands = wavelets.coarse_bands(np.full((64, 64), 255, np.uint8))
    assert bands == pytest.approx(np.broadcast_to([8, 0, 0, 0], (8, 8, 4)), abs=1e-9)
