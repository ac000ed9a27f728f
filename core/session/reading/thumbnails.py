"""Small pictures of series, made in the background when they are first wanted."""

from collections import OrderedDict
from functools import partial
from typing import NamedTuple

from psygnal import Signal

from core.io import read_image
from core.io.series import Source
from core.support.jobs import Priority, Stamp, Workers
from core.support.types import Array
from core.tasks.rules import Severity

_SIDE = 128
_KEPT = 300


class Tile(NamedTuple):
    """A thumbnail with its lines of text and its tooltip. `current` marks the one that is on screen."""

    source: Source
    lines: tuple[str, ...]
    tip: str
    current: bool
    severity: Severity | None = None
    disputed: bool = False


class Thumbnails:
    """Keeps the latest few hundred."""

    ready = Signal()

    def __init__(self, workers: Workers, stamp: Stamp) -> None:
        self._workers, self._stamp = workers, stamp
        self._kept: OrderedDict[Source, Array | None] = OrderedDict()

    def of(self, source: Source) -> Array | None:
        """A picture's thumbnail; None while it is being made, and if the file cannot be read."""
        if source not in self._kept:
            self._kept[source], work = None, partial(_thumbnail, source)
            self._workers.submit(
                self._stamp, Priority.OTHER_MEMBER, work, partial(self._keep, source), lambda _: None
            )
            if len(self._kept) > _KEPT:
                self._kept.popitem(last=False)
        self._kept.move_to_end(source)
        return self._kept[source]

    def _keep(self, source: Source, picture: Array) -> None:
        if source in self._kept:
            self._kept[source] = picture
            self.ready.emit()


def _thumbnail(source: Source) -> Array:
    from core.export.pictures import true_to_shape  # kept off the path to the first picture

    image = read_image(*source)
    return true_to_shape(image.display, image.pixel_aspect, _SIDE)
