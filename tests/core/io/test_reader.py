import os
import zipfile

import cv2
import nibabel
import numpy as np
import pillow_heif
import pytest
from PIL import Image as Pillow
from PIL import ImageCms

from core.io import find_images, read_image
from core.io.series import list_series
from core.support.errors import UnreadableImageError
from tests.support import pydicom_file, save_dicom, save_picture

RAMP = np.tile(np.arange(256, dtype=np.uint8), (16, 1))


def test_twelve_bits_in_sixteen_keep_their_depth_and_use_their_range(tmp_path):
    deep = RAMP.astype(np.uint16) * 16
    image = read_image(save_picture(tmp_path / "a.png", deep))
    assert np.array_equal(image.values, deep)
    assert np.array_equal(image.display, RAMP)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_sixteen_bit_colour_keeps_its_depth(suffix, tmp_path):
    colour = np.dstack([RAMP, RAMP[:, ::-1], RAMP // 2]).astype(np.uint16) * 9
    cv2.imwrite(str(path := tmp_path / f"a{suffix}"), colour[..., ::-1])
    assert np.array_equal(read_image(path).values, colour)


def test_exif_rotation_is_applied(tmp_path):
    exif = Pillow.Exif()
    exif[0x0112] = 6
    path = save_picture(tmp_path / "a.png", np.rot90(RAMP).copy(), exif=exif)
    assert np.array_equal(read_image(path).display, RAMP)


def test_transparency_lies_over_black(tmp_path):
    white = np.dstack([np.full_like(RAMP, 255)] * 3 + [RAMP])
    assert np.array_equal(read_image(save_picture(tmp_path / "a.png", white)).display, RAMP)


def test_float_picture_with_holes_is_finite(tmp_path):
    values = np.where(RAMP == 7, np.nan, RAMP).astype(np.float32)
    assert read_image(save_picture(tmp_path / "a.tif", values)).display[0, [7, 8]].tolist() == [0, 8]


def test_causes_are_named(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "text.png").write_text("a note")
    save_dicom(tmp_path / "huge", RAMP, bits=8, Rows=60000, Columns=60000)
    whole = save_picture(tmp_path / "cut.jpg", RAMP).read_bytes()
    (tmp_path / "cut.jpg").write_bytes(whole[:-60])
    os.mkfifo(tmp_path / "pipe")
    causes = {
        "empty": "empty",
        "text.png": "not an image",
        "huge": "too large",
        "cut.jpg": "truncated",
        "absent": "No such file",
        "pipe": "regular",
    }
    for name, cause in (causes | {pydicom_file("rtplan.dcm"): "no pixel data"}).items():
        with pytest.raises(UnreadableImageError, match=cause):
            read_image(tmp_path / name)


@pytest.mark.parametrize("suffix", ["heic", "jp2"])
def test_phone_photo_and_jpeg_2000(suffix, tmp_path):
    colour, path = np.dstack([RAMP, RAMP[:, ::-1], RAMP // 2]), tmp_path / f"a.{suffix}"
    save_any(path, colour)
    assert np.abs(read_image(path).display.astype(int) - colour).mean() < 2


def test_colour_profile_is_applied(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"TEMP").replace(b"gXYZ", b"rXYZ").replace(b"TEMP", b"gXYZ")
    path = save_picture(tmp_path / "a.png", np.full((2, 2, 3), (200, 0, 0), np.uint8), icc_profile=swapped)
    assert read_image(path).display[0, 0] == pytest.approx([0, 200, 0], abs=2)


def test_cmyk_is_not_taken_for_rgba(tmp_path):
    Pillow.new("RGB", (8, 8), (200, 40, 90)).convert("CMYK").save(tmp_path / "a.jpg", quality=98)
    assert read_image(tmp_path / "a.jpg").display[0, 0] == pytest.approx([200, 40, 90], abs=3)


def save_any(path, pixels):
    if path.suffix == ".heic":
        pillow_heif.from_pillow(Pillow.fromarray(pixels)).save(path, quality=95)
    elif path.suffix == ".dcm":
        save_dicom(path, pixels, bits=8)
    elif path.suffix == ".nii":
        nibabel.save(nibabel.Nifti1Image(np.dstack([pixels] * 2), np.eye(4)), path)
    elif path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(save_picture(path.with_suffix(".png"), pixels), "a.png")
    else:
        save_picture(path, pixels)


@pytest.mark.filterwarnings("ignore:::pydicom", "ignore:::PIL")  # as the reader does
@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp", "webp", "jp2", "heic", "dcm", "nii", "zip"])
def test_random_damage_gives_a_picture_or_a_reason(suffix, tmp_path):
    save_any(path := tmp_path / f"a.{suffix}", RAMP)
    whole, rng, refusals = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(40):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[rng.integers(0, min(len(whole), 600), 4)] = rng.integers(0, 256, 4)
        path.write_bytes(damaged.tobytes())
        for series in list_series(find_images([str(path)])):
            try:
                assert read_image(*series.sources[-1]).display.dtype == np.uint8
            except UnreadableImageError:
                refusals += 1
    assert refusals > 0


def test_folder_lists_images_by_name_or_content_in_natural_order(tmp_path):
    for name in ("10.png", "2.PNG", "sub/1.png", ".hidden.png"):
        save_picture(tmp_path / name, RAMP)
    save_dicom(tmp_path / "IM1", RAMP, bits=8)
    (tmp_path / "broken.dcm").touch()
    (tmp_path / "notes.txt").write_text("a note")
    found = [os.path.relpath(path, tmp_path) for path in find_images([str(tmp_path)])]
    assert found == ["2.PNG", "10.png", "broken.dcm", "IM1", os.path.join("sub", "1.png")]
