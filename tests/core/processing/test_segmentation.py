import cv2
import numpy as np
import pytest
from skimage import color, draw, filters, measure

from core.processing.methods import geometry, hair, regions, stains, thresholds


def disc(centre, radius, shape=(120, 160)):
    mask = np.zeros(shape, bool)
    mask[draw.disk(centre, radius, shape=shape)] = True
    return mask


def test_solidity_keeps_what_scikit_image_calls_solid():
    mask = (disc((60, 60), 50) & ~disc((60, 60), 45)) | disc((60, 60), 10)
    mask[np.arange(30, 60), np.arange(125, 155)] = True
    labels = measure.label(mask)
    expected = np.isin(
        labels, [region.label for region in measure.regionprops(labels) if region.solidity > 0.4]
    )
    assert np.array_equal(regions.solid(mask, 0.4), expected)
    assert expected.sum() < mask.sum()


def test_tidy_fills_holes_and_drops_specks():
    ring = disc((60, 60), 30) & ~disc((60, 60), 9)
    assert np.array_equal(regions.tidy(ring | disc((10, 140), 3), 0, 100), disc((60, 60), 30))


def test_sizes_of_an_ellipse_with_non_square_pixels():
    mask = np.zeros((200, 200), bool)
    mask[draw.ellipse(100, 100, 40, 60)] = True
    (size,) = regions.sizes(mask, (2.0, 0.5))
    assert (size.area, size.long_axis, size.short_axis) == pytest.approx(
        (np.pi * 80 * 30, 160, 60), rel=0.035
    )


@pytest.mark.parametrize(
    "method",
    [
        lambda picture: thresholds.brightest_cluster(picture, 3, fuzzy=False),
        lambda picture: thresholds.brightest_cluster(picture, 3, fuzzy=True),
        lambda picture: thresholds.above_mean(picture, 1.5),
        thresholds.histogram_tail,
        thresholds.watershed,
    ],
)
def test_bright_spot_in_tissue_is_found(method):
    spot = disc((50, 70), 12)
    picture = disc((60, 80), 50) * 90 + spot * 130 + np.random.default_rng(0).integers(0, 6, spot.shape)
    assert regions.dice(method(picture.astype(np.uint8)), spot) > 0.9


def test_otsu_equals_scikit_image():
    picture = (np.random.default_rng(0).beta(0.6, 0.9, (50, 50)) * 255).astype(np.uint8)
    assert np.array_equal(thresholds.otsu(picture), picture > filters.threshold_otsu(picture))


def test_tangled_hair_goes_and_the_lesion_stays():
    lesion = disc((112, 112), 40, (224, 224))
    clean = np.where(lesion[..., None], (120, 70, 50), (220, 170, 160)).astype(np.uint8)
    hairy = clean.copy()
    for start in range(10, 224, 18):
        cv2.line(hairy, (start, 0), (224 - start, 223), (30, 20, 20))
    restored = hair.inpaint(hairy, hair.hair_mask(hairy, 3, 10))
    assert cv2.absdiff(restored, clean).mean() < cv2.absdiff(hairy, clean).mean() / 4
    assert not hair.hair_mask(clean, 3, 10).any()
    assert regions.dice(thresholds.dark_centre(clean), lesion) > 0.95


def test_nuclei_are_told_from_eosin():
    nuclei = disc((30, 30), 2) | disc((80, 100), 2) | disc((60, 50), 2) | np.roll(disc((30, 30), 2), 50, 1)
    nuclei = np.logical_or.reduce([np.roll(nuclei, shift, 0) for shift in range(0, 40, 10)])
    amounts = np.dstack([nuclei * 0.12, disc((60, 80), 55) * 0.03, np.zeros(nuclei.shape)])
    field = (color.hed2rgb(amounts) * 255).astype(np.uint8)
    assert regions.dice(stains.nuclei(stains.haematoxylin(field)), nuclei) > 0.9
    glass = ~disc((60, 80), 55) & ~nuclei
    field[glass] = (215, 255, 255)  # a green lamp, which leaves the glass with less red than the tissue
    assert not stains.haematoxylin(field)[glass].any()


@pytest.mark.parametrize("box", [(0.25, 0.1, 0.75, 0.9), (-0.25, 0, 1.25, 1)])
def test_paste_puts_a_cut_back(box):
    mask, box = disc((60, 70), 20), np.array(box)
    assert np.array_equal(geometry.paste(geometry.cut(mask, box), box, *mask.shape), mask)
