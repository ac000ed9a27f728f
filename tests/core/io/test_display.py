import shutil
import subprocess

import cv2
import numpy as np
import pytest
from PIL import Image as Pillow
from pydicom import Dataset, dcmread, uid

from core.io import read_image
from core.io.arrays import from_pixels
from core.support.errors import UnreadableImageError, UsageError
from tests.support import pydicom_file, save_dicom, save_picture

RAMP = np.tile(np.arange(256, dtype=np.uint8), (200, 1))
COLOUR = np.dstack([RAMP, RAMP[:, ::-1], RAMP // 2])


def table(entries, first, bits, vr="OW"):
    lookup = Dataset()
    lookup.add_new("LUTDescriptor", "SS" if first < 0 else "US", [len(entries), first, bits])
    lookup.add_new("LUTData", vr, entries.tobytes() if vr == "OW" else entries.view("<u2").tolist())
    return [lookup]


BYTES, WORDS = np.arange(256, dtype="u1"), np.arange(256, dtype="<u2")
BELOW_ZERO = RAMP.astype(np.int16) - 100
TABLES = {
    "packed modality": (RAMP, {"ModalityLUTSequence": table(BYTES, 0, 8, "US")}),
    "packed modality bytes": (RAMP, {"ModalityLUTSequence": table(BYTES, 0, 8)}),
    "unpacked modality": (RAMP, {"ModalityLUTSequence": table(WORDS, 0, 8, "US")}),
    "packed VOI": (RAMP, {"VOILUTSequence": table(BYTES, 0, 8, "US")}),
    "signed modality": (BELOW_ZERO, {"ModalityLUTSequence": table(WORDS * 257, -100, 16)}),
    "signed VOI": (BELOW_ZERO, {"VOILUTSequence": table(WORDS * 257, -100, 16)}),
    "rescaled VOI": (
        RAMP.astype(np.uint16),
        {"VOILUTSequence": table(WORDS * 257, -1024, 16), "RescaleSlope": 1, "RescaleIntercept": -1024},
    ),
    "high VOI": (RAMP + np.uint16(40_000), {"VOILUTSequence": table(WORDS * 257, 40_000, 16)}),
}


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
@pytest.mark.parametrize("name", TABLES)
def test_tables_draw_as_dcmtk_does(name, syntax, tmp_path):
    pixels, tables = TABLES[name]
    tags = dcmread(path := save_dicom(tmp_path / "a", pixels, bits=8 * pixels.itemsize, **tables))
    tags.file_meta.TransferSyntaxUID = syntax
    tags.save_as(path)
    assert np.array_equal(read_image(path).display, RAMP)
    if shutil.which("dcmj2pnm"):
        window = ["+Wl", "1"] if "VOI" in name else []
        subprocess.run(["dcmj2pnm", "-q", *window, path, tmp_path / "a.pgm"], check=True)
        assert np.abs(cv2.imread(str(tmp_path / "a.pgm"), 0).astype(int) - RAMP).max() <= 1


@pytest.mark.parametrize("suffix", ["png", "tif", "dcm"])
@pytest.mark.parametrize(("floor", "marker"), [(0, 65535), (0, 8191), (30_000, 0)])
def test_a_few_outlying_pixels_do_not_set_the_window(floor, marker, suffix, tmp_path):
    deep = RAMP * np.uint16(16) + np.uint16(floor)
    deep[:12, :12] = marker
    image = read_image((save_dicom if suffix == "dcm" else save_picture)(tmp_path / f"a.{suffix}", deep))
    assert np.array_equal(image.display[12:], RAMP[12:])
    assert image.contrasts[1].width == np.ptp(deep)


def test_a_marker_with_soft_edges_does_not_set_the_window():
    deep = np.tile(RAMP, (4, 3)) * np.uint16(16)
    deep[20:40, 20:35] = 65535
    softened = cv2.GaussianBlur(deep, (0, 0), 0.8)
    assert from_pixels(softened).contrasts[0].width == pytest.approx(4080, rel=0.25)


def test_a_small_bright_lesion_that_belongs_to_the_picture_keeps_its_detail():
    row, column = np.ogrid[-128:128, -128:128]
    slice_ = (RAMP[0] + 300 * np.exp(-(row**2 + column**2) / 120)).astype(np.uint16)
    assert from_pixels(slice_).contrasts[0].width == np.ptp(slice_)


def test_ultrasound_takes_its_scale_from_its_tissue_region():
    image = read_image(pydicom_file("OBXXXX1A.dcm"))
    assert image.spacing_mm == pytest.approx((0.2623, 0.2623), abs=1e-4)
    assert "only in the picture of tissue" in image.notices[0]


@pytest.mark.parametrize(
    "pixels",
    [RAMP, RAMP * np.uint16(16), COLOUR, np.dstack([RAMP] * 3), np.dstack([COLOUR, RAMP]), RAMP > 99],
    ids=["grey", "deep", "colour", "grey as RGB", "RGBA", "bits"],
)
def test_array_list_and_pillow_image_read_as_the_file_does(pixels, tmp_path):
    expected = read_image(save_picture(tmp_path / "a.png", pixels)).display
    for given in (pixels, pixels.tolist(), Pillow.fromarray(pixels), np.asfortranarray(pixels)):
        assert np.array_equal(from_pixels(given).display, expected)


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (np.zeros((9, 64, 64)), "give a volume as its file"),
        (np.zeros((0, 4)), r"not \(0, 4\)"),
        (np.zeros((4, 4), complex), "not an array of complex128"),
        ([[1, 2], [3]], "pixels are numbers"),
        (None, "not NoneType"),
        (np.broadcast_to(np.uint8(0), (900_000, 64)), "limit is 32,000 a side"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_one_picture_is_a_usage_error(pixels, cause):
    with pytest.raises(UsageError, match=cause):
        from_pixels(pixels)


@pytest.mark.parametrize("suffix", ["png", "tif", "dcm"])
def test_a_long_strip_is_refused_with_the_limit(suffix, tmp_path):
    save = save_dicom if suffix == "dcm" else save_picture
    with pytest.raises(UnreadableImageError, match="limit is 32,000 a side"):
        read_image(save(tmp_path / f"a.{suffix}", np.zeros((2, 40_000), np.uint16)))
