"""Names for an image that survive moving and renaming its file."""

import hashlib
from typing import NamedTuple

import numpy as np

from core.io import Image


class Key(NamedTuple):
    """`pixels` names the picture alone. `whole` adds the patient and the date, where the file gives them.

    Stored cases are found by these, so the recipe is part of the storage format.
    """

    whole: str
    pixels: str

    @classmethod
    def of(cls, image: Image) -> Key:
        """The key of an image."""
        digest = hashlib.sha256("x".join(map(str, image.display.shape)).encode())
        digest.update(np.ascontiguousarray(image.display).data)
        pixels = digest.hexdigest()
        digest.update("\n".join(image.acquisition.identity).encode(errors="backslashreplace"))
        return cls(digest.hexdigest(), pixels)
