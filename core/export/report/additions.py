"""What a report is made from, and what a volume's or a slide's result adds to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from core.analysis import Result
from core.export.report.document import Measured, Table
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import Image, read_image
from core.io.series import Series
from core.storage.keys import Key
from core.storage.readings import ReadingStore
from core.storage.records import Record
from core.support.jobs import in_order
from core.support.types import Array


@dataclass(frozen=True, eq=False)
class Analysed:
    """A picture, a stack or a slide, with the result that `analyze` gave for it.

    Attributes
    ----------
    readings
        Where the readers' work is kept. Without it, the report has the models' results alone.
    decoded
        Pictures that are at hand already, by their index in the series. Others are added as they are read.
    """

    series: Series
    result: Result
    store: ModelStore
    readings: ReadingStore | None = None
    decoded: dict[int, Inference] = field(default_factory=dict)

    @cached_property
    def key_index(self) -> int:
        """The picture that stands for the series: its most urgent, or else the middle one."""
        count, urgent = len(self.series.sources), self.result.key_part
        return urgent if count > 1 and urgent is not None and self.result.answered else count // 2

    @property
    def image(self) -> Image:
        """The key picture."""
        return self.inference(self.key_index).image

    def inference(self, index: int) -> Inference:
        """A picture with whatever has been computed on it."""
        if index not in self.decoded:
            self.decoded[index] = Inference(read_image(*self.series.sources[index]), self.store)
        return self.decoded[index]

    @cached_property
    def keys(self) -> list[Key]:
        """The stored key of each picture."""
        sources, parts = self.series.sources, self.result.parts
        if len(sources) == 1:
            return [self.result.key or Key.of(self.image)]

        def key(index: int) -> Key:
            return (parts[index].key if index in parts else None) or Key.of(read_image(*sources[index]))

        return list(in_order(key, range(len(sources))))

    @cached_property
    def records(self) -> list[Record]:
        """What is stored about each picture."""
        if self.readings is None:
            return [Record() for _ in self.series.sources]
        return list(map(self.readings.read, self.keys, self.series.sources, strict=True))

    def record(self, index: int) -> Record:
        """What is stored about one picture."""
        return self.records[index]


class KeyImage(NamedTuple):
    """An 8-bit grey or RGB picture. It is `whole` if it spans the source's frame, as a crop does not."""

    title: str
    pixels: Array
    pixel_aspect: float = 1
    whole: bool = True


@dataclass(frozen=True, eq=False)
class Additions:
    """A subject's own share of its report. It stands in place of the key picture's outline and views.

    Attributes
    ----------
    about
        The subject's size, in place of the key picture's pixels.
    mask, legend, corrected
        The outline as (pictures, rows, columns), what it outlines, and whether a reader changed it.
    models
        Those that gave the result, besides its tasks' own.
    files
        By format and suffix, the writer of a file's content. It is told whether identity is hidden.
    """

    about: str = ""
    key_index: int | None = None
    pictures: Callable[[], Sequence[KeyImage]] = tuple
    lines: Sequence[str] = ()
    tables: Sequence[Table] = ()
    measured: Sequence[Measured] = ()
    mask: Array | None = None
    legend: str = ""
    corrected: bool = False
    models: Sequence[str] = ()
    files: Mapping[str, Mapping[str, Callable[[bool], bytes]]] = field(default_factory=dict)
