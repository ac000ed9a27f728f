"""Files to `Image`: pixels, display transform and geometry."""

from core.images.folders import find_images
from core.images.image import Image
from core.images.reader import read_frames, read_image

__all__ = ["Image", "find_images", "read_frames", "read_image"]
