"""Images and records for the tests of the store."""

import numpy as np

from core.io import read_image
from core.io.series import Source
from core.storage.keys import Key
from core.storage.records import Reading, Record
from tests.support import save_picture


def located(path):
    return Key.of(read_image(str(path))), Source(str(path))


def photo(path, seed=0):
    pixels = np.random.default_rng(seed).integers(0, 256, (8, 8, 3), np.uint8)
    return located(save_picture(path, pixels, format="PNG"))


def reading(diagnosis="normal", reader="A", **more):
    return Record(readings=[Reading(reader, "chest-tb", diagnosis, **more)])
