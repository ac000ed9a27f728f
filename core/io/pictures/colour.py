"""From a picture's samples to grey or sRGB, in the same way for every format."""

import io

import numpy as np
from PIL import Image as Pillow
from PIL import ImageCms

from core.io.display import colour_window, default_windows
from core.io.image import Image, finite, without_false_colour
from core.support.types import Array


def from_samples(samples: Array, profile: bytes | None = None, inverted: bool = False) -> Image:
    """The image of upright grey or RGB samples, with or without a last channel of opacity."""
    samples = finite(samples)
    if samples.dtype not in (np.uint8, np.int8, np.uint16, np.int16, np.float32):
        wide = samples.ndim == 3 or samples.dtype.kind == "f"
        samples = samples.astype(np.float32) if wide else samples
    if samples.ndim == 3 and samples.shape[2] in (2, 4):
        samples = _over_black(samples)
    stored = without_false_colour(np.ascontiguousarray(samples))
    if stored.ndim == 2 and not (profile and samples.ndim == 3 and stored.dtype == np.uint8):
        return Image(stored, default_windows(stored), inverted)
    window = colour_window(samples)
    if not profile:
        return Image(stored, (window,))
    values = without_false_colour(to_srgb(samples, profile, window.width))
    return Image(values, (window,), samples=samples)


def from_pillow(picture: Pillow.Image) -> Image:
    """The image of an upright picture in any of Pillow's modes."""
    profile = picture.info.get("icc_profile")
    if picture.mode.startswith(("I", "F")):
        return from_samples(np.asarray(picture))
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
    elif picture.mode == "CMYK":
        picture, profile = _profiled(picture, profile).convert("RGB"), None
    elif picture.mode not in ("L", "RGB"):
        picture = picture.convert("RGB")
    return from_samples(np.asarray(picture), profile)


def to_srgb(samples: Array, profile: bytes, white: float = 255) -> Array:
    """Apply an ICC profile to RGB samples that run from 0 to `white`, keeping their type and range."""
    if samples.dtype == np.uint8 and white == 255:
        return np.asarray(_profiled(Pillow.fromarray(samples), profile))
    import imagecodecs  # Pillow's transforms are of 8 bits

    full = np.rint(np.clip(samples * np.float32(65535 / white), 0, 65535)).astype(np.uint16)
    try:
        srgb = imagecodecs.cms_transform(
            full, profile, imagecodecs.cms_profile("srgb"), colorspace="rgb", outcolorspace="rgb"
        )
    except imagecodecs.CmsError, ValueError:
        return samples
    scaled: Array = srgb * np.float32(white / 65535)
    return scaled if samples.dtype.kind == "f" else np.rint(scaled).astype(samples.dtype)


def _profiled(picture: Pillow.Image, profile: bytes | None) -> Pillow.Image:
    if not profile:
        return picture
    try:
        source, target = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(picture, source, target, outputMode="RGB") or picture
    except ImageCms.PyCMSError, OSError:
        return picture  # as browsers do with a profile that does not fit the pixels


def _over_black(samples: Array) -> Array:
    shades, opacity = samples[..., :-1], samples[..., -1:]
    if opacity.min() < (opaque := colour_window(opacity).width):
        blended = shades * (opacity / np.float32(opaque))
        shades = blended if samples.dtype.kind == "f" else np.rint(blended).astype(samples.dtype)
    return shades[..., 0] if shades.shape[2] == 1 else shades
