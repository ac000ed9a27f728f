"""The few images that are kept decoded, so that stepping back and forth is instant."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from core.cases.keys import Key
from core.images import archives, read_image
from core.images.series import Source
from core.models.examination import Examination
from core.models.store import ModelStore
from core.once import Once
from core.views.pyramid import Pyramid
from core.views.tiles import TiledPyramid

_KEPT_IMAGES = 4


@dataclass(frozen=True, eq=False)
class Loaded:
    """A picture that is ready to draw."""

    examination: Examination
    pyramid: Pyramid
    graphics: Pyramid | None
    key: Key


class Shelf:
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
            return Loaded(Examination(image, self._store), pyramid, graphics, Key.of(image))

        return self._slot(identity).get(identity, read)


def _identity(source: Source) -> tuple[object, ...]:
    return (source, *archives.fingerprint(source.path))
