"""A picture's samples as a file that holds nothing else, which keeps its key and loses its identity."""

import io

import numpy as np
import tifffile
from PIL import Image as Pillow

from core.io.image import Image


def bare_picture(image: Image) -> tuple[str, bytes]:
    """The suffix and content of a file that reads as `image`, which came from a picture file."""
    stored, file = image.stored, io.BytesIO()
    if not image.inverted and (stored.dtype == np.uint8 or (stored.dtype == np.uint16 and stored.ndim == 2)):
        Pillow.fromarray(stored).save(file, "PNG", icc_profile=image.profile, compress_level=1)
        return ".png", file.getvalue()
    photometric = "rgb" if stored.ndim == 3 else "miniswhite" if image.inverted else "minisblack"
    tifffile.imwrite(
        file, stored, photometric=photometric, iccprofile=image.profile, compression="zlib", metadata=None
    )
    return ".tif", file.getvalue()
