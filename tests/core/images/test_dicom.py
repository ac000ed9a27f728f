import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image as Pillow

from core.images import read_image
from tests.support import item, pydicom_file, save_dicom

RAMP = np.tile(np.arange(256, dtype=np.uint16) * 4, (4, 1))
SHOWN = (RAMP // 4).astype(np.uint8)


def assert_shows(path, expected):
    assert np.abs(read_image(path).display.astype(int) - expected).max() <= 1


@pytest.mark.skipif(not shutil.which("dcmj2pnm"), reason="needs DCMTK")
@pytest.mark.parametrize(
    ("name", "window"),
    [
        ("RG1_UNCR.dcm", "+Wi 1"),
        ("RG3_UNCR.dcm", "+Wi 1"),
        ("MR_small_bigendian.dcm", "+Wi 1"),
        ("vlut_04.dcm", "+Wl 1"),
        ("mlut_18.dcm", "+Wm"),
        ("JPEG-LL.dcm", "+Wm"),
        ("JPGExtended.dcm", "+Wm"),
        ("color-pl.dcm", ""),
        ("examples_palette.dcm", ""),
        ("SC_ybr_full_422_uncompressed.dcm", ""),
        ("SC_rgb_jpeg_gdcm.dcm", ""),
        ("SC_rgb_rle_16bit.dcm", ""),
    ],
)
def test_looks_as_dcmtk_draws_it(name, window, tmp_path):
    subprocess.run(["dcmj2pnm", "-O", *window.split(), pydicom_file(name), tmp_path / "out.pnm"], check=True)
    expected = np.asarray(Pillow.open(tmp_path / "out.pnm"))
    assert np.abs(read_image(pydicom_file(name)).display.astype(int) - expected).mean() < 1


@pytest.mark.parametrize(
    ("compressed", "plain"),
    [
        ("RG1_J2KR.dcm", "RG1_UNCR.dcm"),
        ("693_J2KR.dcm", "693_UNCR.dcm"),
        ("US1_J2KR.dcm", "US1_UNCR.dcm"),
        ("MR_small_jpeg_ls_lossless.dcm", "MR_small.dcm"),
        ("MR_small_RLE.dcm", "MR_small.dcm"),
    ],
)
def test_lossless_encodings_keep_every_value(compressed, plain):
    assert np.array_equal(read_image(pydicom_file(compressed)).values, read_image(pydicom_file(plain)).values)


@pytest.mark.parametrize(
    ("photometric", "shape", "negative", "warned"),
    [
        ("MONOCHROME2", "IDENTITY", False, False),
        ("MONOCHROME1", "", True, False),
        ("MONOCHROME1", "INVERSE", True, False),
        ("MONOCHROME1", "IDENTITY", True, True),
        ("MONOCHROME2", "INVERSE", True, True),
    ],
)
def test_polarity_inverts_once(photometric, shape, negative, warned, tmp_path):
    path = save_dicom(tmp_path / "a", RAMP, photometric, PresentationLUTShape=shape)
    assert_shows(path, 255 - SHOWN if negative else SHOWN)
    assert bool(read_image(path).notices) == warned


def test_negative_slope_keeps_modality_values(tmp_path):
    path = save_dicom(tmp_path / "a", RAMP, RescaleSlope=-10, RescaleIntercept=5)
    assert read_image(path).values[0, 1] == -35
    assert_shows(path, 255 - SHOWN)


def test_sigmoid_follows_the_standard(tmp_path):
    path = save_dicom(tmp_path / "a", RAMP, WindowCenter=500, WindowWidth=300, VOILUTFunction="SIGMOID")
    assert_shows(path, 255 / (1 + np.exp(-4 * (RAMP - 500.0) / 300)))


def test_padding_is_black_and_outside_the_window(tmp_path):
    padded = RAMP.copy()
    padded[0] = 60000
    assert_shows(save_dicom(tmp_path / "a", padded, PixelPaddingValue=60000), SHOWN * (padded < 60000))


def test_per_frame_group_wins_over_shared_and_top_level(tmp_path):
    def group(centre):
        return [item(FrameVOILUTSequence=[item(WindowCenter=centre, WindowWidth=1021)])]

    tags = {"PerFrameFunctionalGroupsSequence": group(510.5), "SharedFunctionalGroupsSequence": group(9)}
    assert_shows(save_dicom(tmp_path / "a", RAMP, WindowCenter=1, WindowWidth=2, **tags), SHOWN)


def test_zero_width_window_is_ignored(tmp_path):
    assert_shows(save_dicom(tmp_path / "a", RAMP, WindowCenter=0, WindowWidth=0), SHOWN)


@pytest.mark.parametrize(
    ("tags", "spacing", "at_detector"),
    [
        ({"Modality": "MR", "PixelSpacing": [0.5, 1]}, (0.5, 1), False),
        ({"Modality": "DX", "ImagerPixelSpacing": [0.2, 0.2]}, (0.2, 0.2), True),
        (
            {"Modality": "DX", "ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0.18, 0.18]},
            (0.18, 0.18),
            False,
        ),
        ({"PixelSpacing": [0, 0]}, None, True),
    ],
)
def test_scale(tags, spacing, at_detector, tmp_path):
    image = read_image(save_dicom(tmp_path / "a", RAMP, **tags))
    assert (image.spacing_mm, image.spacing_at_detector) == (spacing, at_detector)
    assert image.pixel_aspect == (spacing[0] / spacing[1] if spacing else 1)


def test_multi_frame_file_says_that_one_frame_is_shown():
    assert read_image(pydicom_file("emri_small.dcm")).notices == (
        "The file has 10 frames; this is the first.",
    )
