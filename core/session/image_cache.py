"""The few images that are kept decoded, so that stepping back and forth is instant."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import archives, read_image
from core.io.series import Source
from core.rendering.pyramid import Pyramid
from core.rendering.tiles import TiledPyramid
from core.storage.keys import Key
from core.support.once import Once

_KEPT_IMAGES = 4


@dataclass(frozen=True, eq=False)
class Loaded:
    """A picture that is ready to draw."""

    inference: Inference
    pyramid: Pyramid
    graphics: Pyramid | None
    key: Key


class ImageCache:
    """Threads may share it."""

    def __init__(self, store: ModelStore) -> None:
        self._store = store
        self._slot = lru_cache(_KEPT_IMAGES)(lambda identity: Once())

    def ready(self, source: Source) -> Loaded | None:
        """A picture that is here already, if its file is unchanged."""
        identity = _identity(source)
        loaded: Loaded | None = self._slot(identity).peek(identity)
        return loaded

    def load(self, source: Source) -> Loaded:
        """Read a picture, unless it is here and its file is unchanged."""
        identity = _identity(source)

        def read() -> Loaded:
            image = read_image(*source)
            pyramid = TiledPyramid(image) if image.slide else Pyramid.of_values(image)
            graphics = None if image.graphics is None else Pyramid(image.graphics * np.uint8(255))
            return Loaded(Inference(image, self._store), pyramid, graphics, Key.of(image))

        return self._slot(identity).get(identity, read)


def _identity(source: Source) -> tuple[object, ...]:
    return (source, *archives.fingerprint(source.path))
