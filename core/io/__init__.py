"""Files to `Image`: pixels, display transform and geometry."""

from core.io.folders import find_images
from core.io.image import Image
from core.io.reader import read_frames, read_image

__all__ = ["Image", "find_images", "read_frames", "read_image"]
