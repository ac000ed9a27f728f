"""Names for an image that survive moving and renaming its file, and changes to how it is displayed."""

import hashlib
from typing import NamedTuple

import numpy as np

from core.io import Image
from core.support.types import Array


class Key(NamedTuple):
    """`pixels` names the stored samples. `whole` adds the patient and the date, where the file gives them.

    Stored records are found by these, so the recipe is part of the storage format.
    """

    whole: str
    pixels: str

    @classmethod
    def of(cls, image: Image) -> Key:
        """The key of an image."""
        slide, patient = image.slide, image.acquisition
        samples = _narrowest(slide.stored if slide else image.stored)
        shape = (slide.rows, slide.columns) if slide else samples.shape
        digest = hashlib.sha256(f"{samples.dtype.str} {shape}".encode())
        digest.update(samples.data)
        pixels = digest.hexdigest()
        if any(identity := (patient.patient_name, patient.patient_id, patient.study_date)):
            digest.update("\n".join(identity).encode(errors="backslashreplace"))
        return cls(digest.hexdigest(), pixels)


def _narrowest(samples: Array) -> Array:
    """The same numbers give the same bytes, whatever type a file keeps them in."""
    kind = samples.dtype
    if kind != np.uint8 and (kind.kind != "f" or np.array_equal(samples, np.rint(samples))):
        low, high = float(samples.min()), float(samples.max())
        types = [np.iinfo(name) for name in ("u1", "u2", "i2", "i4")]
        kind = next((each.dtype for each in types if each.min <= low <= high <= each.max), kind)
    return np.ascontiguousarray(samples, kind.newbyteorder("<"))
