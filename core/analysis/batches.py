"""Work through many files on every core, in order, with only a few in memory at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from core.analysis.pictures import Request
from core.analysis.result import Result
from core.analysis.routing import analyze
from core.io import Image, read_frames, read_image
from core.io.series import Series, Source, list_series
from core.support.jobs import in_order


@dataclass(frozen=True)
class Line:
    """A result with the place that it is printed under.

    Attributes
    ----------
    frame
        A picture's number in a file that has several, from 1.
    series
        Set if the result covers a whole series, whose first file `path` then is.
    """

    path: str
    frame: int | None
    result: Result
    series: Series | None = None

    @property
    def files(self) -> int:
        """How many files this line is the first to cover."""
        return (
            len({each.path for each in self.series.sources}) if self.series else int(self.frame in (None, 1))
        )

    def records(self) -> list[dict[str, Any]]:
        """What `consilium analyze --json` prints."""
        if self.series is None:
            return [each.record(self.path, self.frame) for each in self.result.opinions]
        return [each | {"series": self.series.description or None} for each in self.result.records(self.path)]

    def __str__(self) -> str:
        if self.series and len(self.series.sources) > 1:
            return ", ".join(
                filter(None, (self.path, self.series.description, f"{self.result.count} images"))
            )
        return self.path if self.frame is None else f"{self.path}, frame {self.frame}"


def each_picture[R](
    files: Sequence[str], work: Callable[[Source, int | None, Image], R], failed: Callable[[Exception], R]
) -> Iterator[tuple[str, int | None, R]]:
    """Yield each picture's path, its frame number and what `work` makes of it. No failure stops it."""

    def attempt(source: Source, number: int | None, read: Callable[[], Image]) -> tuple[str, int | None, R]:
        try:
            return source.path, number, work(source, number, read())
        except Exception as error:
            return source.path, number, failed(error)

    def first(path: str) -> tuple[tuple[str, int | None, R], int]:
        try:
            frames = read_frames(path)
        except Exception as error:
            return (path, None, failed(error)), 1
        return attempt(Source(path), 1 if frames.count > 1 else None, partial(frames.read, 0)), frames.count

    def later(path: str, index: int) -> tuple[str, int | None, R]:
        return attempt(Source(path, index), index + 1, partial(read_image, path, index))

    for opening, count in in_order(first, files):
        yield opening
        if count > 1:
            yield from in_order(partial(later, opening[0]), range(1, count))


def per_image(files: Sequence[str], request: Request) -> Iterator[Line]:
    """A result for every picture of every file."""
    found = each_picture(files, lambda source, number, image: analyze(image, request), Result.of_error)
    return (Line(*each) for each in found)


def per_series(files: Sequence[str], request: Request) -> Iterator[Line]:
    """A result for every stack, volume, slide or lone picture."""

    def line(series: Series) -> Line:
        try:
            result = analyze(series, request)
        except Exception as error:
            result = Result.of_error(error)
        return Line(series.sources[0].path, None, result, series)

    return in_order(line, list_series(files))
