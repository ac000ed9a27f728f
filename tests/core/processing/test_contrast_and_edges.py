import numpy as np
import pytest
from hypothesis import given
from scipy.ndimage import binary_dilation
from skimage import exposure, feature, filters

from core.io import read_image
from core.processing.methods import contrast, edges, geometry
from tests.support import grey_pictures


@pytest.fixture(scope="module")
def small(film):
    return geometry.resize(read_image(film).display, 256, 256)


@given(grey_pictures)
def test_toggle_equals_scikit_image(picture):
    expected = filters.rank.enhance_contrast(picture, np.ones((3, 3), bool))
    assert np.array_equal(edges.toggle_contrast(picture, 1), expected)


@pytest.mark.parametrize(("clip_limit", "tolerance"), [(256, 2), (2, 9)])
def test_clahe_agrees_with_scikit_image(small, clip_limit, tolerance):
    # The two libraries spread the clipped counts differently, so they agree best without clipping.
    stretched = exposure.rescale_intensity(small)
    expected = exposure.equalize_adapthist(stretched, 32, clip_limit=clip_limit / 256) * 255
    ours = contrast.clahe(stretched, clip_limit, 8)
    assert np.corrcoef(ours.ravel(), expected.ravel())[0, 1] > 0.98
    assert np.abs(ours - expected).mean() < tolerance


def test_canny_agrees_with_scikit_image(small):
    ours, theirs = (
        edges.canny(edges.smooth(small, 1.5), 20, 50) > 0,
        feature.canny(small, 1.5, 20, 50, mode="nearest"),
    )
    assert binary_dilation(ours, iterations=2)[theirs].mean() > 0.85
    assert binary_dilation(theirs, iterations=2)[ours].mean() > 0.85


def test_grey_uses_the_textbook_weights():
    assert contrast.grey(np.eye(3, dtype=np.uint8)[None] * 200).tolist() == [[60, 117, 23]]


def test_standardising_matches_mean_and_deviation(small):
    result = contrast.standardise(small, np.array([120, 30]))
    assert (result.mean(), result.std()) == pytest.approx((120, 30), abs=0.3)
