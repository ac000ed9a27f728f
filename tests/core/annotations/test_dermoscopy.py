from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.annotations.dermoscopy import Lesion
from core.annotations.rulers import Scale
from core.inference.pipeline import Inference
from core.io import Image
from core.support.errors import ConsiliumError
from tests.lesions import TURN, filled, flat, photographed, scene

scene = cache(scene)


def lesion(pictures, millimetres=None, **camera):
    photo, mask = photographed(pictures, **camera)
    return Lesion(photo, photo, mask, millimetres=millimetres)


def values(figures):
    return {each.name: each.value for each in figures}


def test_the_diameter_needs_a_scale_and_the_whole_lesion():
    mask = filled(100 * np.cos(TURN) + 50j * np.sin(TURN))
    oval = Lesion(flat(mask), flat(mask), mask)
    figures, notes = oval.measure()
    assert "diameter" not in values(figures)
    assert "There is no diameter without a scale on the skin." in notes
    assert values(replace(oval, millimetres=0.03).measure()[0])["diameter"] == pytest.approx(6, rel=0.015)
    figures, notes = Lesion(oval.photo[:, 200:], oval.photo[:, 200:], mask[:, 200:], 1, 0.03).measure()
    assert not {"diameter", "border_irregularity", "colour_asymmetry"} & set(values(figures))
    assert values(figures)["colours"] == 1
    assert "runs off the photo" in notes[1]


def test_a_spacing_at_the_sensor_is_no_scale(store):
    image = replace(Image.of(scene(0)[0][::6, ::6].copy()), spacing_mm=(0.01, 0.01), spacing_at_detector=True)
    inference = Inference(image, store)
    assert Lesion.of(inference).millimetres is None
    assert Lesion.of(inference, Scale.of(image, 0.05)).millimetres == 0.05


@settings(max_examples=5)
@given(st.floats(-180, 180), st.floats(0.7, 1.25), st.sampled_from([1.0, 1.1]))
def test_the_skin_tells_growth_from_the_cameras_distance(degrees, zoom, growth):
    found = lesion(scene(0, growth), degrees=degrees, zoom=zoom, shift=(9, -4)).since(lesion(scene(0)))
    assert found.change.basis == "skin"
    assert values(found.figures)["area_change"] == pytest.approx(100 * growth**2 - 100, abs=2)
    assert values(found.figures)["overlap"] == pytest.approx(200 / (1 + growth**2), abs=2)
    assert np.abs(np.angle(found.change.alignment.factor * np.exp(1j * np.radians(degrees)))) < 0.01


def test_growth_before_a_camera_that_did_not_move():
    assert lesion(scene(0, 1.2)).since(lesion(scene(0))).headline in ("Area +43%", "Area +44%", "Area +45%")


@pytest.mark.parametrize("scales", [(None, None), (0.03, None), (None, 0.03)])
def test_without_skin_or_two_scales_no_size_is_given(scales):
    smooth = scene(1, skin_texture=False)
    found = lesion(smooth, scales[1], degrees=30, zoom=1.3).since(lesion(smooth, scales[0]))
    assert found.headline == "Change in size not measured"
    assert "could be the camera's distance" in found.notes[0]
    assert {each.name: each.unit for each in found.figures} == {"overlap": "%", "largest_shift": "%"}
    assert found.change.before.sum() == pytest.approx(found.change.after.sum(), rel=0.01)


def test_two_scales_give_the_areas_without_skin():
    old, new = (scene(1, growth, skin_texture=False) for growth in (1, 1.1))
    found = values(lesion(new, 0.04 / 1.2, degrees=30, zoom=1.2).since(lesion(old, 0.04)).figures)
    assert found["prior_area"] == pytest.approx(old[1].sum() * 0.04**2, rel=0.015)
    assert found["area"] == pytest.approx(new[1].sum() * 0.04**2, rel=0.015)
    assert found["largest_shift"] == pytest.approx(0.1 * 85 * 0.04, abs=0.08)


def test_scales_that_contradict_the_skin_give_no_size():
    found = lesion(scene(0), 0.04, zoom=1.25).since(lesion(scene(0), 0.04))
    assert (found.change.basis, found.change.area_ratio) == ("conflict", None)


def test_a_lesion_that_leaves_a_photo_gives_no_figures():
    found = lesion(scene(0), shift=(160, 0)).since(lesion(scene(0)))
    assert (found.change.basis, found.figures) == ("cut off", [])


def dusty(one):
    """With the same specks and ruler on the lens."""
    photo, rng = one.photo.copy(), np.random.default_rng(5)
    for x, y, radius in rng.integers((5, 5, 2), (380, 284, 5), (40, 3)).tolist():
        cv2.drawMarker(photo, (x, y), (40, 40, 40), radius, 4 * radius, 2)
    for number in range(12):
        cv2.putText(photo, str(number), (30 * number + 9, 280), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (0, 0, 0), 2)
    return replace(one, photo=photo)


def test_different_lesions_are_refused_even_through_one_dusty_lens():
    for prepare in (lambda each: each, dusty):
        with pytest.raises(ConsiliumError, match="do not match"):
            prepare(lesion(scene(2))).since(prepare(lesion(scene(0))))


def test_dust_on_the_lens_does_not_make_a_closer_camera_look_like_growth():
    smooth = scene(1, skin_texture=False)
    assert dusty(lesion(smooth, zoom=1.3)).since(dusty(lesion(smooth))).change.area_ratio is None


def test_a_neighbouring_lesion_and_a_missing_outline_are_refused():
    one = lesion(scene(0))
    with pytest.raises(ConsiliumError, match="do not match"):
        replace(one, mask=filled(30 * np.exp(1j * TURN) + 150, one.mask.shape)).since(one)
    with pytest.raises(ConsiliumError, match="no lesion is outlined in the prior"):
        one.since(replace(one, mask=np.zeros_like(one.mask)))


@pytest.mark.parametrize("order", [1, -1])
def test_an_outline_that_the_photos_do_not_bear_out_is_not_called_growth(order):
    loose, grown = (scene(0)[0], scene(0, 1.2)[1]), scene(0, 1.2)
    for pictures, doubted in ((loose, True), (grown, False)):
        darker = lesion(pictures, degrees=20)
        old, new = (lesion(scene(0)), replace(darker, photo=cv2.convertScaleAbs(darker.photo, alpha=0.8)))[
            ::order
        ]
        assert new.since(old).headline.startswith("Check the outlines" if doubted else "Area")
