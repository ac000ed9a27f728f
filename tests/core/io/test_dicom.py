import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image as Pillow
from pydicom import dcmread

from core.io import read_image
from core.io.series import list_series
from tests.support import item, pydicom_file, save_dicom

RAMP = np.tile(np.arange(256, dtype=np.uint16) * 4, (4, 1))
SHOWN = (RAMP // 4).astype(np.uint8)


def assert_shows(path, expected):
    assert np.abs(read_image(path).display.astype(int) - expected).max() <= 1


PACKAGED = sorted(
    path
    for folder in (Path(pydicom_file("MR_small.dcm")).parent, Path(pydicom_file("RG1_UNCR.dcm")).parent)
    for path in folder.glob("*.dcm")
    if not path.name.startswith("rtdose_expb")  # DCMTK draws these unlike their little-endian twins
)


@pytest.mark.filterwarnings("ignore:::pydicom")  # as the reader does; these files are untidy on purpose
@pytest.mark.skipif(not shutil.which("dcmj2pnm"), reason="needs DCMTK")
def test_every_picture_that_dcmtk_draws_looks_the_same(tmp_path):
    compared = 0
    for path in PACKAGED:
        tags = dcmread(path, force=True, stop_before_pixels=True)
        voi = (
            tags.SharedFunctionalGroupsSequence[0].get("FrameVOILUTSequence")
            if tags.get("SharedFunctionalGroupsSequence")
            else None
        )
        window = (
            ["+Wl", "1"]
            if "VOILUTSequence" in tags
            else ["+Wi", "1"]
            if "WindowCenter" in tags
            else ["+Wm"] * (tags.get("BitsAllocated") != 8)
        )
        window = ["+Ww", str(voi[0].WindowCenter), str(voi[0].WindowWidth)] if voi else window
        if subprocess.run(["dcmj2pnm", *window, path, tmp_path / "a.pnm"], capture_output=True).returncode:
            continue
        drawn, image = np.atleast_3d(Pillow.open(tmp_path / "a.pnm")).astype(int), read_image(path)
        ours = image.display if image.graphics is None else np.where(image.graphics, 255, image.display)
        assert np.abs(np.atleast_3d(ours) - drawn).mean() < 1, path.name
        compared += 1
    assert compared > 80


@pytest.mark.parametrize(
    ("compressed", "plain"),
    [
        ("RG1_J2KR.dcm", "RG1_UNCR.dcm"),
        ("693_J2KR.dcm", "693_UNCR.dcm"),
        ("US1_J2KR.dcm", "US1_UNCR.dcm"),
        ("MR_small_jpeg_ls_lossless.dcm", "MR_small.dcm"),
        ("MR_small_RLE.dcm", "MR_small.dcm"),
        ("rtdose_expb.dcm", "rtdose.dcm"),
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


def test_frames_have_their_own_rescale_and_follow_their_positions(tmp_path):
    def group(height, intercept):
        return item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, height])],
            PixelValueTransformationSequence=[item(RescaleSlope=1, RescaleIntercept=intercept)],
        )

    shared = [item(PlaneOrientationSequence=[item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])])]
    groups = [group(5, 100), group(-5, 200), group(0, 300)]
    path = save_dicom(
        tmp_path / "a",
        np.stack([RAMP] * 3),
        SharedFunctionalGroupsSequence=shared,
        PerFrameFunctionalGroupsSequence=groups,
    )
    assert [read_image(path, frame).values[0, 0] for frame in range(3)] == [100, 200, 300]
    (series,) = list_series([str(path)])
    assert [series.frame_number(index) for index in range(3)] == [2, 3, 1]


def test_every_window_is_a_named_preset(tmp_path):
    tags = {"WindowCenter": [40, -600], "WindowWidth": [400, 1500], "WindowCenterWidthExplanation": "SOFT"}
    names = [each.name for each in read_image(save_dicom(tmp_path / "a", RAMP, **tags)).contrasts]
    assert names == ["SOFT", "Window 1500, level -600", "Full range"]


def test_signed_values_are_extended_from_the_stored_bits(tmp_path):
    path = save_dicom(
        tmp_path / "a", np.zeros((1, 2), np.int16), bits=12, PixelData=np.array([0x0FFF, 5], "<u2").tobytes()
    )
    assert read_image(path).values.tolist() == [[-1, 5]]


@pytest.mark.parametrize(
    ("tags", "area"),
    [
        (
            {
                "ShutterShape": "RECTANGULAR",
                "ShutterLeftVerticalEdge": 11,
                "ShutterRightVerticalEdge": 40,
                "ShutterUpperHorizontalEdge": 21,
                "ShutterLowerHorizontalEdge": 30,
            },
            300,
        ),
        (
            {"ShutterShape": "CIRCULAR", "CenterOfCircularShutter": [25, 30], "RadiusOfCircularShutter": 15},
            707,
        ),
        (
            {"ShutterShape": "POLYGONAL", "VerticesOfThePolygonalShutter": [21, 11, 21, 40, 30, 40, 30, 11]},
            300,
        ),
    ],
)
def test_shutter_covers_the_surround(tags, area, tmp_path):
    shown = read_image(save_dicom(tmp_path / "a", np.full((50, 60), 200, np.uint8), bits=8, **tags)).display
    assert (np.count_nonzero(shown), shown[24, 29]) == (pytest.approx(area, rel=0.01), 200)


def test_overlay_plane_is_rendered_but_kept_from_the_models(cli, tmp_path):
    image = read_image(path := pydicom_file("examples_overlay.dcm"))
    cli("render", path, "--view", "original", "--out", tmp_path)
    assert (read_image(tmp_path / "examples_overlay.dcm.png").display[image.graphics] == 255).all()
    assert image.display[image.graphics].mean() < 200


@pytest.mark.parametrize(
    ("tags", "letters"),
    [
        ({"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}, ("L", "P")),
        ({"ImageOrientationPatient": [0, 1, 0, 0, 0, -1]}, ("P", "F")),
        ({"ImageOrientationPatient": [-0.8, -0.6, 0, 0, 0, 1]}, ("RA", "H")),
        ({"PatientOrientation": ["R", "F"]}, ("R", "F")),
        ({}, None),
    ],
)
def test_orientation_letters(tags, letters, tmp_path):
    assert read_image(save_dicom(tmp_path / "a", RAMP, **tags)).directions == letters
