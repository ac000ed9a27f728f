"""TIFF files in every layout and sample type, through tifffile."""

import io
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL import Image as Pillow
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from core.io.image import Frames, Image
from core.io.limits import check_size
from core.io.pictures import ome
from core.io.pictures.colour import from_pillow, from_samples
from core.io.pictures.plain import upright
from core.support.errors import UnreadableImageError
from core.support.types import Array

_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
_JPEG_END = b"\xff\xd9"
_PILLOW_MODES = {PHOTOMETRIC.SEPARATED: "CMYK", PHOTOMETRIC.YCBCR: "YCbCr", PHOTOMETRIC.CIELAB: "LAB"}


def read_tiff(file: BinaryIO) -> Frames:
    """The pictures of a file. Thumbnails, masks and a slide's label are not among them."""
    content = file.read()
    tiff = tifffile.TiffFile(io.BytesIO(content))
    tiff.filehandle.set_lock(True)  # threads share the pages
    spacing = ome.spacing_um(tiff)
    pictures = [channels] if (channels := ome.colour_pages(tiff)) else [[page] for page in _full_pages(tiff)]

    def read(index: int) -> Image:
        pages = pictures[index]
        first = pages[0]
        check_size(first.imagelength, first.imagewidth, 1, len(pages) * first.nbytes // _area(first))
        for page in pages:
            _check_whole(page, content)
        image = _image(first) if len(pages) == 1 else from_samples(np.dstack(list(map(_samples, pages))))
        if spacing is None:
            return image
        return replace(
            image, spacing_mm=(spacing[0] / 1000, spacing[1] / 1000), pixel_aspect=spacing[0] / spacing[1]
        )

    check_size(pictures[0][0].imagelength, pictures[0][0].imagewidth, len(pictures))
    return Frames(len(pictures), read)


def _area(page: Any) -> int:
    return max(1, int(page.imagelength * page.imagewidth))


def _full_pages(tiff: Any) -> Sequence[Any]:
    if tiff.is_svs or tiff.is_ndpi:
        return [tiff.pages.first]
    check_size(1, 1, len(tiff.pages))
    pages = [page.aspage() for page in tiff.pages]
    return [page for page in pages if not (page.is_reduced or page.is_mask)] or pages[:1]


def _check_whole(page: Any, content: bytes) -> None:
    """tifffile leaves a strip black if it is absent, and libjpeg grey if it is short."""
    expected = math.prod(page.chunked)
    segments = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    cut = len(segments) < expected or any(start + size > len(content) for start, size in segments)
    if page.compression == COMPRESSION.JPEG and not page.is_ndpi:
        cut |= any(size and content.rfind(_JPEG_END, start, start + size) < 0 for start, size in segments)
    if cut:
        raise ValueError("its pixels end before the picture does")


def _samples(page: Any) -> Array:
    """A page as (rows, columns, samples), upright."""
    planes, _, rows, columns, interleaved = page.shaped
    samples = page.asarray(squeeze=False, maxworkers=1)[:, 0].transpose(1, 2, 0, 3)
    samples = samples.reshape(rows, columns, planes * interleaved)
    return upright(
        abs(samples) if samples.dtype.kind == "c" else samples, page.tags.valueof("Orientation", 1)
    )


def _image(page: Any) -> Image:
    samples, photometric, profile = _samples(page), page.photometric, page.iccprofile
    if photometric == PHOTOMETRIC.PALETTE:
        palette = page.colormap.T
        palette = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
        return from_samples(palette[samples[..., 0].astype(np.uint16)], profile)
    if samples.dtype.kind in "bu" and isinstance(page.bitspersample, int) and page.bitspersample < 8:
        samples = np.rint(samples * (255 / (2**page.bitspersample - 1))).astype(np.uint8)
    if photometric == PHOTOMETRIC.YCBCR and page.compression in _JPEG:
        photometric = PHOTOMETRIC.RGB  # the codec has converted it
    if mode := _PILLOW_MODES.get(photometric):
        return _converted(samples, mode, profile)
    if photometric not in (PHOTOMETRIC.RGB, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE):
        raise UnreadableImageError(
            f"this TIFF colour model is not supported: {getattr(photometric, 'name', photometric)}"
        )
    channels = 3 if photometric == PHOTOMETRIC.RGB else 1
    # Associated alpha has been laid over black already, and other extra samples are not opacity.
    channels += tuple(page.extrasamples[:1]) == (EXTRASAMPLE.UNASSALPHA,)
    samples = samples[..., 0] if channels == 1 else samples[..., :channels]
    return from_samples(samples, profile, inverted=photometric == PHOTOMETRIC.MINISWHITE)


def _converted(samples: Array, mode: str, profile: bytes | None) -> Image:
    """Pillow knows the colour models of print and video, in 8 bits."""
    bands = samples[..., : Pillow.getmodebands(mode)]
    bands = (bands >> 8 * (bands.itemsize - 1)).astype(np.uint8)
    picture = Pillow.frombytes(mode, bands.shape[1::-1], bands.tobytes())
    picture.info["icc_profile"] = profile if mode == "CMYK" else None
    return from_pillow(picture)
