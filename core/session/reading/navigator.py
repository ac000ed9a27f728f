"""The way through the worklist: which study, series and picture is open."""

import os
from collections.abc import Sequence
from functools import partial

import numpy as np
from psygnal import Signal

from core.io import find_images
from core.io.series import Series, Source
from core.session.controller import Session
from core.session.reading.intake import Intake
from core.session.reading.rows import Place
from core.session.reading.status import State
from core.session.reading.worklist import Worklist
from core.storage.case_file import Received, is_case_file
from core.storage.studies import Item, Study
from core.support.errors import describe
from core.support.jobs import Priority

_MOST_REMEMBERED = 20_000


class Navigator:
    """Opens the first picture at once and lists the rest behind it.

    Attributes
    ----------
    problem
        Why the latest files could not be opened.
    """

    moved = Signal(description="Another study is open, or none is.")
    listed = Signal(description="Some files have been listed, or could not be.")

    def __init__(self, session: Session, worklist: Worklist, intake: Intake) -> None:
        self._session, self._worklist, self._intake = session, worklist, intake
        self.problem: str | None = None
        self._listing, self._line = 0, 0
        self._shown: set[Source] = set()
        self._fetched: object = None
        session.events.loaded.connect(self._note_picture)
        session.events.opened.connect(self._follow)
        session.events.recorded.connect(self._note_reading)
        worklist.updated.connect(self._follow)

    @property
    def settled(self) -> bool:
        """Whether the list, the requested views and the ensemble's opinions are complete."""
        image = self._session.current
        return not self._listing and (image is None or image.settled)

    @property
    def study(self) -> Study | None:
        """The study of the open image, once that is listed."""
        return self._worklist.study(self._worklist.open)

    @property
    def item(self) -> Item | None:
        """The series of the open image."""
        study, image = self.study, self._session.current
        return (
            next((each for each in study.items if image.source in each.series.sources), None)
            if study and image
            else None
        )

    @property
    def person(self) -> str:
        """The person or the case that an image without tags has been given to, to show."""
        study = self.study
        named = (study.name, study.number) if study and (study.subject or study.case) else ()
        return self._session.privacy.mask("  ".join(filter(None, named)))

    @property
    def unseen(self) -> int:
        """How many of the study's pictures have not been on screen."""
        sources = (
            source for series in (self.study.series if self.study else ()) for source in series.sources
        )
        return sum(source not in self._shown for source in sources)

    def open(self, paths: Sequence[str], started: bool = False) -> None:
        """Add files, folders, archives and case files to the list, and show the first.

        `started` says that the session is already at work on their first picture.
        """

        def list_the_rest(first: str | Exception | None) -> None:
            if isinstance(first, str) and not started:
                self._session.open(Series((Source(os.path.abspath(first)),)))
            self.add(
                others, show=True
            )  # listing holds the interpreter, so the first picture goes ahead of it
            self._listing -= 1

        others, self.problem = [path for path in paths if not is_case_file(path)], None
        for path in filter(is_case_file, paths):
            self._listing += 1
            self._session.recorder.receive(path, partial(self._refused, path), self._received)
        if others:
            self._listing += 1
            first = lambda: next(find_images(others), None)  # noqa: E731
            self._session.workers.submit(
                self._worklist.stamp, Priority.IMAGE, first, list_the_rest, list_the_rest
            )

    def add(self, paths: Sequence[str], show: bool = False) -> None:
        """Add files to the list. The first is opened if `show` is set, or if nothing is open."""
        studies: list[int] = []

        def found(ids: Sequence[int]) -> None:
            if ids and not studies and (show or self._session.current is None):
                self._arrive(ids, paths)
            studies.extend(ids[:1])

        def ended(error: Exception | None) -> None:
            if error or (show and not studies):
                self.problem = describe(error) if error else f"there are no images in {', '.join(paths)}"
            self._end()

        self._listing += 1
        self._intake.add(paths, found, ended)

    def go_to(self, place: Place) -> None:
        """Open a picture, or the nearest that exists; if none is named, the series' usual one."""
        if (study := self._worklist.study(place.study)) is None:
            return
        session, image = self._session, self._session.current
        number = (
            _first_read(study) if place.series is None else max(0, min(place.series, len(study.items) - 1))
        )
        series = study.series[number]
        if image and _alike(image.series, series):
            series = image.series
        index = session.opening_index(series) if place.picture is None else place.picture
        index = max(0, min(index, len(series.sources) - 1))
        moved, self._worklist.open = self._worklist.open != study.id, study.id
        if moved and len(self._shown) > _MOST_REMEMBERED:
            self._shown.clear()
        if image is None or (image.series, image.index) != (series, index):
            session.adopt(series, index)
        self._note_picture()
        self._follow(moved)
        for step in (1, -1):
            if (beside := self._beside(step)) and (other := self._worklist.study(beside.study)):
                sources = other.series[beside.series or 0].sources
                session.prefetch(sources[min(beside.picture or 0, len(sources) - 1)])

    def show_picture(self, index: int) -> None:
        """Open a picture of the open series."""
        if (place := self._place()) is not None:
            self.go_to(place._replace(picture=index))

    def step(self, pictures: int) -> None:
        """Go to the next or the previous picture, into another series or study if need be."""
        if (place := self._beside(pictures)) is not None:
            self.go_to(place)

    def step_series(self, by: int) -> None:
        """Go to the next or the previous series, into another study if need be."""
        if (place := self._beside_series(by)) is not None:
            self.go_to(place)

    def scroll(self, pictures: int, loop: bool = False) -> None:
        """Move within the series."""
        if (image := self._session.current) is not None:
            index = image.index + pictures
            self.show_picture(index % len(image.series.sources) if loop else index)

    def to_end(self, last: bool) -> None:
        """Go to an end of the series, or of the list if the series is one picture."""
        image, ids = self._session.current, self._worklist.ids
        if image is not None and len(image.series.sources) > 1:
            self.show_picture(len(image.series.sources) * last)
        elif len(ids):
            self.go_to(Place(int(ids[-last])))

    def next_unread(self) -> None:
        """Open the next study that the reader has not finished, starting again from the top if need be."""
        due = self._worklist.next_where(lambda status: status["state"] < State.READ)
        if len(due := due[due != self._worklist.open]):
            self.go_to(Place(int(due[0])))
        else:
            self._session.notices.hint("No other study in the list is unread.")

    def _place(self) -> Place | None:
        study, item, image = self.study, self.item, self._session.current
        if study is None or item is None or image is None:
            return None
        return Place(study.id, study.series.index(item.series), item.series.sources.index(image.source))

    def _beside(self, step: int) -> Place | None:
        place, item = self._place(), self.item
        if place and item and 0 <= (index := (place.picture or 0) + step) < len(item.series.sources):
            return place._replace(picture=index)
        beside = self._beside_series(step)
        return beside and beside._replace(picture=0 if step > 0 else 2**31)

    def _beside_series(self, step: int) -> Place | None:
        """From a study that has left the filtered list, the way leads on from where it stood."""
        place, study, ids = self._place(), self.study, self._worklist.ids
        if place and study and 0 <= (number := (place.series or 0) + step) < len(study.items):
            return Place(study.id, number)
        lines = np.flatnonzero(ids == self._worklist.open)
        line = int(lines[0]) + step if len(lines) else min(self._line + min(step, 0), len(ids) - 1)
        if not 0 <= line < len(ids) or (other := self._worklist.study(int(ids[line]))) is None:
            return None
        return Place(other.id, 0 if step > 0 else len(other.items) - 1)

    def _arrive(self, ids: Sequence[int], paths: Sequence[str]) -> None:
        """Stay on the open picture, unless it is a stray file such as the logo on a patient's disc."""
        study, image, place, first = (
            self.study,
            self._session.current,
            self._place(),
            self._worklist.study(min(ids)),
        )
        if study is None or image is None or place is None or first is None or study.id not in ids:
            self.go_to(Place(min(ids)))
        elif image.path in map(os.path.abspath, paths):
            self.go_to(place._replace(picture=None) if study.series[place.series or 0].multi_frame else place)
        else:
            stray = first.acquisition.study_uid and not study.acquisition.study_uid
            self.go_to(Place(first.id) if stray else place._replace(picture=None))

    def _follow(self, moved: bool = False) -> None:
        """Keep to the open image when it is listed, is filed elsewhere, or gains slices."""
        worklist, image = self._worklist, self._session.current
        if self.item is None:
            holders = worklist.catalogue.holding([image.path]) if image and worklist.total else []
            studies = filter(None, map(worklist.study, holders))
            name = next(
                (s.id for s in studies if image and any(image.source in e.sources for e in s.series)), None
            )
            moved, worklist.open = moved or name != worklist.open, name
        if image and (item := self.item) and not _alike(item.series, image.series):
            self._session.adopt(item.series, item.series.sources.index(image.source))
        if len(lines := np.flatnonzero(worklist.ids == worklist.open)):
            self._line = int(lines[0])
        if (located := self.study.located if self.study else []) != self._fetched:
            self._fetched = located
            self._session.recorder.fetch(located)
        if moved:
            self.moved.emit()

    def _note_picture(self) -> None:
        if (image := self._session.current) is not None and image.loaded:
            self._shown.add(image.source)
            if self.item is not None:  # a scanner may have written the next patient's film over this file
                self._intake.follow(image.path)

    def _note_reading(self) -> None:
        """Have the list know of a reading on a slice whose key scoring has not given it."""
        image, item = self._session.current, self.item
        if (
            image
            and item
            and image.record
            and image.record.readings
            and image.source not in dict(item.known.keys)
        ):
            self._worklist.catalogue.learn(item.id, keys=[(image.source, image.key)])
            self._worklist.scored.cache_clear()
            self._worklist.check(self._worklist.catalogue.holding([image.path]))

    def _received(self, received: Received) -> None:
        def found(_: Sequence[int]) -> None:
            self._worklist.check(self._worklist.catalogue.holding(paths), show)

        def show() -> None:
            self._show_disagreement(self._worklist.catalogue.holding(paths))
            self._end()

        def ended(error: Exception | None) -> None:
            if error is not None:
                self._refused("", error)

        paths = [source.path for _, source in received.images]
        if received.missing:
            names = self._session.privacy.mask(f": {', '.join(received.missing)}")
            self._session.notices.say(
                f"Slides of this case travel apart{names}. Open them, and they join it with their marks."
            )
        self._intake.add_received(received.images, found, ended)

    def _show_disagreement(self, ids: Sequence[int]) -> None:
        """Open a received case where readers differ, if that may be seen, or else at its first image."""
        for study in filter(None, map(self._worklist.study, ids[:1])):
            self._session.open(None)  # the image must be opened after its readings and marks are stored
            self.go_to(Place(study.id, next((number for number, _ in self._worklist.disputes(study)), 0)))

    def _refused(self, path: str, error: Exception) -> None:
        self._session.notices.failed(error)
        if os.path.isfile(path):
            self.add([path], show=True)  # its images may still be of use
        self._end()

    def _end(self) -> None:
        self._listing -= 1
        self.listed.emit()


def _first_read(study: Study) -> int:
    """A study opens at the first series that a task takes, and so not at a scout or a lateral view."""
    return next((number for number, item in enumerate(study.items) if item.known.tasks), 0)


def _alike(one: Series, other: Series) -> bool:
    return one is other or (one.sources, one.acquisition) == (other.sources, other.acquisition)
