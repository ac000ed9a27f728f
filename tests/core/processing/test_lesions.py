import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ellipe
from skimage import color, measure

from core.processing.methods.lesions import drawing, shape
from core.processing.methods.lesions.closeup import close_up, lab
from core.processing.methods.lesions.colours import colours
from tests.lesions import BROWN, SKIN, TURN, blob, filled, flat

DISC = np.exp(1j * TURN)
ELLIPSE = 120 * DISC.real + 60j * DISC.imag


def seen(points, **options):
    mask = filled(points, **options)
    return close_up(flat(mask), mask)


@pytest.mark.parametrize("degrees", [0, 20, 45, 100])
def test_an_ellipse_is_symmetric_and_regular_with_the_axes_of_scikit_image(degrees):
    lesion = seen(ELLIPSE * np.exp(1j * np.radians(degrees)))
    found, region = shape.symmetry(lesion), measure.regionprops(lesion.mask.astype(int))[0]
    assert max(found.shape) < 0.015
    assert found.colour < 1
    assert found.centre == pytest.approx(region.centroid[::-1], abs=0.2)
    assert np.sin(2 * (found.angle + region.orientation)) == pytest.approx(0, abs=0.04)
    assert shape.border(lesion).irregularity < 0.005


def test_a_triangle_folds_along_its_height_and_leaves_a_third_across_it():
    # An equilateral triangle and its mirror image make a hexagram, whose hexagon is two thirds of each.
    found = shape.symmetry(seen(130 * np.exp(1j * (0.3 + 2 * np.pi * np.arange(3) / 3))))
    assert found.shape == pytest.approx((0, 1 / 3), abs=0.015)
    assert np.sin(3 * (found.angle - 0.3)) == pytest.approx(0, abs=0.05)


def test_two_halves_of_different_colours_decide_the_axes_of_a_disc():
    mask, other = filled(100 * DISC), (170, 120, 80)
    photo = flat(mask)
    photo[:, 240:][mask[:, 240:]] = other
    found = shape.symmetry(close_up(photo, mask))
    distance = color.deltaE_cie76(*color.rgb2lab(np.uint8([BROWN, other])))
    assert np.sin(found.angle) == pytest.approx(0, abs=0.02)
    assert found.colour == pytest.approx(distance / np.sqrt(2), rel=0.05)


def test_a_scalloped_border_has_the_length_that_calculus_gives():
    radius, slope = 1 + 0.15 * np.cos(6 * TURN), -0.9 * np.sin(6 * TURN)
    expected = np.hypot(radius, slope).mean() / np.sqrt((radius**2).mean()) - 1
    lesion = seen(100 * radius * DISC)
    found = shape.border(lesion)
    assert found.irregularity == pytest.approx(expected, abs=0.02)
    length = cv2.arcLength(found.outline.astype(np.float32), True)
    assert length == pytest.approx(measure.perimeter_crofton(lesion.mask), rel=0.03)


def test_the_ellipse_has_the_lesions_area_and_proportions():
    ellipse = shape.border(seen(ELLIPSE)).ellipse.astype(np.float32)
    assert cv2.arcLength(ellipse, True) == pytest.approx(4 * 64 * np.sqrt(2) * ellipe(0.75), rel=0.02)


@settings(max_examples=15)
@given(st.integers(0, 99), st.floats(0, 6.3), st.floats(45, 120), st.booleans())
def test_measures_do_not_depend_on_the_turn_the_distance_or_a_mirror(seed, turn, radius, mirrored):
    points = blob(seed)
    first, second = (
        seen(90 * points),
        seen(radius * np.exp(1j * turn) * (points.conj() if mirrored else points)),
    )
    assert shape.symmetry(second).shape[0] == pytest.approx(shape.symmetry(first).shape[0], abs=0.01)
    assert shape.border(second).irregularity == pytest.approx(shape.border(first).irregularity, abs=0.015)


def test_oblong_pixels_are_made_square():
    points = 80 * blob(1)
    squeezed = filled(points.real / 2 + 1j * points.imag)
    found, expected = (
        shape.symmetry(each) for each in (close_up(flat(squeezed), squeezed, 0.5), seen(points))
    )
    assert found.shape == pytest.approx(expected.shape, abs=0.015)
    assert found.angle == pytest.approx(expected.angle, abs=0.05)


def test_cielab_is_that_of_scikit_image():
    pixels = np.random.default_rng(0).integers(0, 256, (20, 20, 3), np.uint8)
    assert lab(pixels) == pytest.approx(color.rgb2lab(pixels), abs=0.6)


PIGMENTS = {
    "light brown": (180, 130, 90),
    "dark brown": BROWN,
    "black": (30, 25, 25),
    "blue-grey": (100, 112, 135),
    "red": (185, 70, 85),
    "white": (222, 220, 218),
}


@pytest.mark.parametrize("cast", [(1, 1, 1), (1.1, 0.85, 0.9), (0.8, 0.85, 1.05)])
def test_six_sectors_give_six_colours_under_any_light(cast):
    mask = filled(100 * DISC)
    photo = flat(mask)
    for number, colour in enumerate(PIGMENTS.values()):
        photo[filled(np.append(100 * DISC[120 * number : 120 * number + 120], 0))] = colour
    found = colours(close_up((photo * cast).astype(np.uint8), mask))
    assert found.present == pytest.approx(dict.fromkeys(PIGMENTS, 1 / 6), abs=0.025)


def test_a_small_spot_and_the_skin_inside_a_loose_outline_are_no_colours():
    photo = flat(filled(80 * DISC))
    photo[filled(15 * DISC)] = PIGMENTS["blue-grey"]
    found = colours(close_up(photo, filled(100 * DISC)))
    assert found.present == pytest.approx({"dark brown": 0.64 - 0.0225}, abs=0.02)
    assert found.shares["blue-grey"] == pytest.approx(0.0225, abs=0.005)


def test_dark_skin_is_not_taken_for_a_colour_cast():
    mask = filled(100 * DISC)
    found = colours(close_up(flat(mask, (70, 42, 26), skin=(125, 88, 64)), mask))
    assert not found.balanced
    assert list(found.present) == ["dark brown"]


def test_a_lesion_that_leaves_the_photo_is_not_whole_and_a_speck_is_none():
    assert seen(100 * DISC + 130).whole
    assert not seen(100 * DISC + 180).whole
    assert seen(3 * DISC) is None


def test_the_axes_are_drawn_where_they_lie_in_a_photo_of_any_size():
    mask = filled(np.array([140, -70 + 70j, -70 - 70j]) + 30j)
    photo = cv2.resize(flat(mask), (1440, 1080))
    rows, columns = np.nonzero((drawing.asymmetry(mask, photo, flat(mask))[:900] == drawing.YELLOW).all(2))
    assert rows.mean() == pytest.approx(3 * 210, abs=4)
    assert columns.min() < 3 * 170 < 3 * 380 < columns.max()


@given(st.integers(1, 90), st.integers(1, 90), st.floats(0, 1), st.booleans())
def test_any_mask_can_be_drawn(rows, columns, density, grey):
    mask = np.random.default_rng(rows).random((rows, columns)) < density
    photo = np.full((rows, columns, 3), SKIN, np.uint8)[..., 0 if grey else slice(None)].copy()
    views = drawing.asymmetry(mask, photo, photo), drawing.colour_map(mask, photo, photo)
    assert {each.shape for each in (*views, drawing.border(mask, photo))} == {(rows, columns, 3)}
