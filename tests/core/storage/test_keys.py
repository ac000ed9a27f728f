import numpy as np
import pytest
import tifffile

from core.export.deidentify import Deidentifier
from core.io import read_image
from core.io.series import Source
from core.storage.keys import Key
from tests.support import pydicom_file, save_dicom, save_picture, save_slide, stored_picture

RAMP = np.arange(64 * 64, dtype=np.uint16).reshape(64, 64)


def key(path):
    return Key.of(read_image(path))


def test_the_recipe_never_changes(tmp_path):
    colour = np.dstack([RAMP, RAMP // 3, RAMP // 7]).astype(np.uint8)
    files = [
        stored_picture(tmp_path),
        save_picture(tmp_path / "a.png", colour),
        save_picture(tmp_path / "a.tif", RAMP / np.float32(8)),
        save_slide(tmp_path / "slide.tif", np.tile(colour, (8, 8, 1))),
    ]
    assert [key(path).whole[:12] for path in files] == [
        "5d3f68aaedab",
        "5b61e4dc2839",
        "034aa75a96dd",
        "c40f960b18e7",
    ]


@pytest.mark.parametrize(
    "tags",
    [
        {"WindowCenter": 100, "WindowWidth": 50},
        {"RescaleSlope": -0.3, "RescaleIntercept": -5},
        {"PresentationLUTShape": "INVERSE"},
        {"ShutterShape": "CIRCULAR", "CenterOfCircularShutter": [32, 32], "RadiusOfCircularShutter": 9},
    ],
)
def test_how_a_picture_is_displayed_does_not_change_its_key(tags, tmp_path):
    plain, other = save_dicom(tmp_path / "a", RAMP), save_dicom(tmp_path / "b", RAMP, **tags)
    assert not np.array_equal(read_image(plain).display, read_image(other).display)
    assert key(plain) == key(other)


@pytest.mark.parametrize("kind", ["u2", ">u2", "i2", "i4", "f4", "f8"])
def test_the_type_that_holds_the_numbers_does_not_change_it(kind, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", RAMP.astype(kind))
    assert key(tmp_path / "a.tif") == key(save_dicom(tmp_path / "a", RAMP))


def test_one_sample_the_shape_or_the_patient_does(tmp_path):
    nearly = RAMP.copy()
    nearly[9, 9] += 1
    pictures = [RAMP, nearly, RAMP.reshape(32, -1)]
    assert len({key(save_dicom(tmp_path / "a", pixels)).pixels for pixels in pictures}) == 3
    people = [{}, {"PatientID": "7"}, {"PatientName": "7"}, {"PatientID": "7", "StudyDate": "20200131"}]
    keys = [key(save_dicom(tmp_path / "a", RAMP, **tags)) for tags in people]
    assert (len({each.whole for each in keys}), len({each.pixels for each in keys})) == (4, 1)


@pytest.mark.parametrize("name", ["RG3_UNCR.dcm", "CT_small.dcm", "mlut_18.dcm", "693_UNCR.dcm", "float.tif"])
def test_a_copy_without_identity_keeps_the_key_of_its_pixels(name, tmp_path):
    path = pydicom_file(name) or str(save_picture(tmp_path / name, RAMP / np.float32(7)))
    suffix, content = Deidentifier(accept=True).copy(Source(path), image := read_image(path))
    (copy := tmp_path / f"copy{suffix}").write_bytes(content)
    assert key(copy).pixels == Key.of(image).pixels
    assert np.array_equal(read_image(copy).display, image.display)
