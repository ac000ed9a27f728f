"""Which series are open, and the way through their pictures."""

from collections.abc import Callable, Sequence
from itertools import takewhile

from core.io import find_images
from core.io.series import Series, Source, list_series
from core.session.controller import Session
from core.support.errors import describe
from core.support.jobs import Priority, Stamp


class Navigator:
    """Opens the first picture at once and lists the rest behind it. It runs on the session's thread."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.series: list[Series] = []
        self.number = 0
        self.order: Sequence[int] = ()
        """The numbers of the series that the list shows, in its order."""
        self.problem: str | None = None
        self.listed: Callable[[], None] = lambda: None
        self.moved: Callable[[], None] = lambda: None
        self._listing: Stamp | None = None

    @property
    def settled(self) -> bool:
        """Whether the list, the requested views and the ensemble's opinions are complete."""
        return self._listing is None and (self.session.case is None or self.session.case.settled)

    def open(self, paths: Sequence[str], started: bool = False) -> None:
        """Put some files, folders and archives in place of the present ones.

        `started` says that the session is already at work on their first picture.
        """

        def list_the_rest(first: str | None) -> None:
            if not started:
                self.session.open(None if first is None else Series((Source(first),)))
            # Listing holds the interpreter, so it waits for the first picture and its views.
            files = takewhile(lambda _: not stamp.cancelled, find_images(paths))
            self.session.workers.submit(stamp, Priority.LISTING, lambda: list_series(files), finish, failed)

        def finish(series: list[Series]) -> None:
            self._listing, self.series, self.order = None, series, range(len(series))
            self.problem = self.problem or (None if series else f"there are no images in {', '.join(paths)}")
            self.listed()
            self._resume()
            self.score_all()

        def failed(error: Exception) -> None:
            self.problem = describe(error)
            finish([])

        self.stop()
        self._listing = stamp = Stamp()
        self.series, self.order, self.problem = [], (), None
        self.session.batch_scoring.start([], None)
        self.listed()
        self.session.workers.submit(
            stamp, Priority.IMAGE, lambda: next(find_images(paths), None), list_the_rest, failed
        )

    def score_all(self) -> None:
        """Score the whole list in the background, from the open image on."""
        if len(self.series) > 1:
            self.session.recorder.reload()
            self.session.batch_scoring.start(self.series, self.session.task, self.number)

    def stop(self) -> None:
        """Give up any listing."""
        if self._listing is not None:
            self._listing.cancel()

    def go_to(self, number: int, index: int = 0) -> None:
        """Open a picture of a series, or the nearest that exists."""
        if not self.series:
            return
        self.number = max(0, min(number, len(self.series) - 1))
        series, case = self.series[self.number], self.session.case
        index = max(0, min(index, len(series.sources) - 1))
        if case is None or (case.series, case.index) != (series, index):
            self.session.adopt(series, index)
        self.moved()
        self.session.batch_scoring.prefer(series.sources[index])
        for step in (1, -1):
            number, beside = self._neighbour(index, step)
            self.session.prefetch(self.series[number].sources[beside])

    def step(self, pictures: int) -> None:
        """Go to the next or the previous picture, into another series if need be."""
        if self.series and self.session.case:
            self.go_to(*self._neighbour(self.session.case.index, pictures))

    def step_series(self, by: int) -> None:
        """Go to the next or the previous series of the list."""
        if (number := self._beside(by)) is not None:
            self.go_to(number)

    def scroll(self, pictures: int, loop: bool = False) -> None:
        """Move within the series."""
        if (case := self.session.case) is not None:
            index = case.index + pictures
            self.go_to(self.number, index % len(case.series.sources) if loop else index)

    def to_end(self, last: bool) -> None:
        """Go to an end of the series, or of the list if the series is one picture."""
        if self.series:
            stacked, far = len(self.series[self.number].sources) > 1, 2**31 * last
            self.go_to(self.number if stacked or not self.order else self.order[-last], far)

    def _neighbour(self, index: int, step: int) -> tuple[int, int]:
        if 0 <= index + step < len(self.series[self.number].sources):
            return self.number, index + step
        if (number := self._beside(step)) is not None:
            return number, 0 if step > 0 else len(self.series[number].sources) - 1
        return self.number, index

    def _beside(self, step: int) -> int | None:
        """From a series that the filter hides, either way leads to the top of the list."""
        place = self.order.index(self.number) + step if self.number in self.order else 0
        return self.order[place] if 0 <= place < len(self.order) else None

    def _resume(self) -> None:
        """Stay on the open picture, unless it is a stray file such as the logo on a patient's disc."""
        source = self.session.case.source if self.session.case else None
        for number, series in enumerate(self.series):
            if source in series.sources and bool(series.study_uid) == bool(self.series[0].study_uid):
                return self.go_to(number, series.sources.index(source))
        return self.go_to(0) if self.series else self.session.open(None)
