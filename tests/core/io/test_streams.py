"""A compressed stream that ends early is an error in every codec, and a whole one never is."""

import io

import imagecodecs
import numpy as np
import pytest
from PIL import Image as Pillow
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate, get_frame

from core.io import read_image
from core.support.errors import UnreadableImageError
from tests.support import save_dicom

GREY = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
GREY[-16:, -16:] = 128  # what libjpeg paints where data are missing
DEEP = GREY.astype(np.uint16) * 16
END = b"\xff\xd9"


def pillow(pixels, kind="JPEG", mode=None, **options):
    Pillow.fromarray(pixels).convert(mode).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def with_stream(path, pixels, syntax, stream):
    tags = dcmread(save_dicom(path, pixels, bits=8 if pixels is GREY else 12))
    tags.file_meta.TransferSyntaxUID = syntax
    tags.add_new("PixelData", "OB", encapsulate([bytes(stream)]))
    tags.save_as(path)
    return path


CODECS = {
    "baseline": (GREY, uid.JPEGBaseline8Bit, pillow(GREY, quality=100)),
    "restarts": (GREY, uid.JPEGBaseline8Bit, pillow(GREY, quality=100, restart_marker_rows=1)),
    "12-bit": (DEEP, uid.JPEGExtended12Bit, imagecodecs.jpeg8_encode(DEEP, 100, bitspersample=12)),
    "lossless": (GREY, uid.JPEGLosslessSV1, imagecodecs.jpeg8_encode(GREY, lossless=True, predictor=1)),
    "12-in-16": (DEEP, uid.JPEGLossless, imagecodecs.jpeg8_encode(DEEP, lossless=True, bitspersample=16)),
    "LS": (DEEP, uid.JPEGLSLossless, imagecodecs.jpegls_encode(DEEP)),
    "2000": (DEEP, uid.JPEG2000Lossless, imagecodecs.jpeg2k_encode(DEEP, codecformat="j2k")),
    "HT": (DEEP, uid.HTJ2KLossless, imagecodecs.htj2k_encode(DEEP)),
}


@pytest.mark.parametrize("codec", [*CODECS, "RLE"])
def test_cut_dicom_stream(codec, tmp_path):
    if codec == "RLE":
        tags = dcmread(save_dicom(tmp_path / "a", GREY, bits=8))
        tags.compress(uid.RLELossless)
    pixels, syntax, stream = CODECS.get(codec) or (GREY, uid.RLELossless, get_frame(tags.PixelData, 0))
    whole = read_image(with_stream(tmp_path / "a", pixels, syntax, stream))
    assert np.abs(whole.values.astype(int) - pixels).max() <= 2
    for percent in (30, 55, 85):
        for end in (b"", END):
            cut = bytes(stream)[: len(stream) * percent // 100] + end
            with pytest.raises(UnreadableImageError, match="pixel data are cut off"):
                read_image(with_stream(tmp_path / "a", pixels, syntax, cut))


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}], ids=str)
@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_cut_jpeg_file_even_if_something_has_closed_it(mode, options, tmp_path):
    stream, path = pillow(GREY, mode=mode, **options), tmp_path / "a.jpg"
    path.write_bytes(stream + b"a phone's trailer \xff\xda")
    assert read_image(path).shape == GREY.shape
    for end in (b"", END):
        path.write_bytes(stream[: len(stream) * 6 // 10] + end)
        with pytest.raises(UnreadableImageError, match="truncated"):
            read_image(path)


def test_jpeg_2000_without_its_last_tiles(tmp_path):
    stream = pillow(GREY, "JPEG2000", tile_size=(32, 32), no_jp2=True)
    (tmp_path / "a.j2k").write_bytes(stream)
    assert np.array_equal(read_image(tmp_path / "a.j2k").values, GREY)
    (tmp_path / "a.j2k").write_bytes(cut := stream[: stream.rfind(b"\xff\x90\x00\x0a")] + END)
    for path in (tmp_path / "a.j2k", with_stream(tmp_path / "a", GREY, uid.JPEG2000Lossless, cut)):
        with pytest.raises(UnreadableImageError, match="ends before the picture does"):
            read_image(path)
