import csv
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import shapely
from scipy import ndimage
from skimage.measure import regionprops

import consilium
from core.analysis.nuclei import NucleiCount, count_nuclei, region_of
from core.inference import nuclei
from core.io import Image, read_image
from core.session.lab import presets
from core.support.errors import UsageError
from core.training.nuclei import fields
from core.training.nuclei.matching import tally
from tests.support import save_picture, save_slide


def ellipses():
    """Two that touch, and a thin one."""
    instances = np.zeros((96, 128), np.uint16)
    for number, shape in enumerate(
        (((30, 30), (28, 28), 0), ((54, 30), (22, 26), 0), ((80, 66), (50, 14), 30)), 1
    ):
        cv2.ellipse(instances, shape, number, -1)
    return instances


def perfect_maps(instances):
    wanted = np.moveaxis(fields.targets(instances), 2, 0)
    return np.array([wanted[0] * 20 - 10, wanted[1], *wanted[2:] / nuclei.OFFSET_UNIT])


@pytest.fixture(scope="module")
def field(samples):
    """Colon at 0.62 µm a pixel."""
    return read_image(samples / "histology-colon-adenocarcinoma-grade-2-775x522.bmp").display[:256, :320]


@pytest.fixture
def anywhere(monkeypatch):
    """Drawn nuclei lie on bare glass."""
    monkeypatch.setattr(nuclei, "_LEAST_TEXTURE", (0, 0))


def test_touching_nuclei_are_separated_and_measured_as_scikit_image_does(anywhere):
    instances = ellipses()
    picture = np.where(instances[..., None], 255 * 10 ** -(0.8 * np.array([0.65, 0.70, 0.29])), 255).astype(
        np.uint8
    )
    found = nuclei.separate(perfect_maps(instances), picture, pixel=0.5, nucleus=0.5, votes=0.5)
    assert tally(found, instances) == (3, 3, 3)
    measures = NucleiCount(found[np.argsort(found.centres[:, 0])], (0.5, 0.5), "µm", 1, "").measures
    regions = regionprops(instances, spacing=(0.5, 0.5))
    for ours, theirs in (
        ("area", "area"),
        ("long_axis", "axis_major_length"),
        ("perimeter", "perimeter_crofton"),
    ):
        assert measures[ours].values == pytest.approx([each[theirs] for each in regions], rel=0.06)
    assert measures["haematoxylin"].values == pytest.approx(0.8, abs=0.01)
    assert found.mask(instances.shape).sum() == pytest.approx((instances > 0).sum(), rel=0.06)


def test_tiles_meet_without_doubles_or_gaps(anywhere, store, monkeypatch):
    """The network's place is taken by one that is always right, so every error is the tiling's."""
    monkeypatch.setattr(
        nuclei.Detector, "maps", lambda _, tile: perfect_maps(ndimage.label(tile[..., 0] < 128)[0])
    )
    monkeypatch.setattr(nuclei, "_TILE", 90)
    picture = np.full((270, 360, 3), 255, np.uint8)
    centres = np.argwhere(np.ones((17, 23))) * 15 + 15
    for y, x in centres.tolist():
        cv2.circle(picture, (x, y), 5, (60, 40, 120), -1)
    found = count_nuclei(Image.of(picture), store, 0.5).nuclei
    assert sorted(np.rint(found.centres - 0.5)[:, ::-1].tolist()) == centres.tolist()


def test_a_region_a_slide_and_a_turned_copy_agree_with_the_field(field, store, tmp_path):
    image = Image.of(field)
    whole = count_nuclei(image, store, 0.62)
    assert 20 < np.median(whole.measures["area"].values) < 70
    assert whole.warning is None
    assert whole.density == pytest.approx(len(whole.nuclei) / (256 * 320 * 0.62e-3**2))
    part = count_nuclei(image, store, 0.62, region_of(image, (0, 0, 256, 160)))
    assert (len(part.nuclei), part.area) == (
        (whole.nuclei.centres[:, 0] < 160).sum(),
        pytest.approx(whole.area / 2),
    )
    slide = count_nuclei(read_image(save_slide(tmp_path / "a.tif", field, 0.62)), store)
    turned = count_nuclei(Image.of(np.rot90(field).copy()), store, 0.62)
    assert len(slide.nuclei) == len(whole.nuclei)
    assert len(turned.nuclei) == pytest.approx(len(whole.nuclei), rel=0.12)


def test_nothing_is_found_on_glass_ink_or_blur(field, store):
    random = np.random.default_rng(5)
    tissue = fields.Field(field, np.zeros(field.shape[:2], np.uint16), 0.62)
    empty = (
        fields.glass(random),
        fields.inked(fields.glass(random), random),
        fields.defocused(tissue, random),
    )
    assert [len(count_nuclei(Image.of(each.picture), store, each.um_per_pixel).nuclei) for each in empty] == [
        0
    ] * 3


def test_command_and_python_agree_and_guess_no_micrometres(field, cli, tmp_path):
    path, out = save_picture(tmp_path / "a.png", field), tmp_path / "out"
    status, (line,), _ = cli("nuclei", path, "--out", out, "--um-per-pixel", 0.62, "--csv", "--json")
    counted = consilium.nuclei(field, um_per_pixel=0.62)
    assert (status, line) == (0, {"path": str(path), "status": "ok", "reason": None} | counted.record())
    features = json.loads((out / "a.png.geojson").read_bytes())["features"]
    shapes = [shapely.geometry.shape(each["geometry"]) for each in features]
    with (out / "a.png.nuclei.csv").open(encoding="utf-8-sig") as file:
        areas = [float(row["Area (µm²)"]) for row in csv.DictReader(file)]
    assert all(each.is_valid and each.geom_type == "Polygon" for each in shapes)
    assert [each.area * 0.62**2 for each in shapes] == pytest.approx(areas, rel=0.01)
    assert "give --overwrite" in cli("nuclei", path, "--out", out)[2]
    words = cli("nuclei", path, "--out", out, "--overwrite")[1] + (out / "a.png.geojson").read_text("utf-8")
    assert ("px²" in words, "µm" in words, "mm²" in words) == (True, False, False)


@pytest.mark.parametrize(("colour", "scale", "cause"), [(False, 0.5, "is grey"), (True, 8, "10x or more")])
def test_what_cannot_be_counted_is_refused(colour, scale, cause, store):
    pixels = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    with pytest.raises(UsageError, match=cause):
        count_nuclei(Image.of(pixels if colour else pixels[..., 0]), store, scale)


def test_segmentation_is_on_nuclei_and_not_on_glass(field, data):
    low_power = read_image(data / "endometrium" / "images" / "endo-0644.webp").display
    assert not consilium.view(low_power, "mask", "endometrium")[:, :64].any()
    assert "not resolved" in consilium.nuclei(low_power).warning
    mask = consilium.view(field, "mask", "endometrium") > 0
    assert field[mask].mean() < 0.8 * field[~mask].mean()


def test_a_preset_of_the_earlier_segmentation_still_loads():
    chain = presets.load(str(Path(__file__).parents[2] / "stored" / "preset-1-histology-segmentation.json"))
    assert [link.id for link in chain.links][-3:] == ["haematoxylin", "nuclei", "segmentation"]
