"""The session: everything that the window shows, without the window."""

from functools import partial

from psygnal import Signal

from core.inference.store import ModelStore
from core.io.series import Series, Source
from core.session.analyzer import Analyzer
from core.session.exports import Exports
from core.session.image_cache import ImageCache
from core.session.notices import Notices
from core.session.open_image import OpenImage
from core.session.opinions import Opinions
from core.session.privacy import Privacy
from core.session.recorder import Recorder
from core.session.series_analysis import SeriesAnalysis
from core.session.viewport import Viewport
from core.support.jobs import Priority, Workers
from core.tasks import all_kinds
from core.tasks.declaration import Task

_LEAST_STACK = 8
"""A few pictures in one file are pages or views, and the first is the place to begin."""


class Session:
    """Makes the models and ties them together. Each widget is given only the one that it shows.

    All methods run, and all signals are emitted, on the thread that calls `workers.deliver`.
    Without `all_members`, the members outside an ensemble are not asked.

    Attributes
    ----------
    main, prior
        The viewports of the open image and of one kept beside it. No opinion is ever about the prior.
    events
        The open image's signals.
    """

    task_chosen = Signal()
    tasks_changed = Signal(description="A task has been learned, imported or chosen.")

    def __init__(self, store: ModelStore, task: Task | None = None, all_members: bool = True) -> None:
        self.store, self.workers, self.image_cache = store, Workers(), ImageCache(store)
        self.privacy, self.recorder = Privacy(), Recorder(self.workers, self._review)
        self.notices = Notices(self.recorder, self.privacy)
        self.exports = Exports(self.workers, self.recorder, self.notices, self.privacy)
        self.analyzer = analyzer = Analyzer(store, self.recorder, task)
        self.main, self.prior = (
            Viewport(self.workers, self.image_cache, analyzer, self.recorder, self.privacy) for _ in range(2)
        )
        self.events = self.main.events
        self.opinions = Opinions(self.main, analyzer, self.workers, self.recorder, all_members)
        self.series_analysis = SeriesAnalysis(self.main, analyzer, self.workers, self.recorder)
        self.privacy.changed.connect(self._warn_of_burnt_in_text)
        for viewport in (self.main, self.prior):
            viewport.events.marked.connect(partial(self._share_marks, viewport))

    @property
    def current(self) -> OpenImage | None:
        """The open image."""
        return self.main.image

    @property
    def task(self) -> Task | None:
        """The task that the user chose, or None while images are recognised."""
        return self.analyzer.task

    def open(self, series: Series | None, index: int = 0) -> None:
        """Drop everything about the open image and start on another."""
        self.main.open(series, index)

    def opening_index(self, series: Series) -> int:
        """The picture at which a series opens: the middle of a stack, whose ends seldom show the organ."""
        return len(series.sources) // 2 if len(series.sources) >= _LEAST_STACK else 0

    def adopt(self, series: Series, index: int) -> None:
        """Go to a picture. If it was opened alone before its series was known, carry on with it."""
        image = self.current
        if image is not None and image.source == series.sources[index] and image.series is not series:
            image.series, image.index = series, index
            self.events.recognised.emit()
        else:
            self.open(series, index)

    def toggle_prior(self) -> None:
        """Keep the open image beside those that follow, or let the prior go."""
        if self.prior.image is None and (image := self.current) is not None and image.loaded:
            self.prior.open(image.series, image.index)
        else:
            self.prior.open(None)

    def prefetch(self, source: Source) -> None:
        """Read an image that is likely to be opened next."""
        load = partial(self.image_cache.load, source)
        self.workers.submit(self.main.stamp, Priority.PREFETCH, load, None, lambda _: None)

    def anticipate(self, source: Source) -> None:
        """Recognise a picture while Qt starts. Its inference keeps the result."""

        def load_describer() -> None:
            self.store.network(all_kinds()[0].home, "describer")  # every kind has the same one

        for work in (load_describer, lambda: self.image_cache.load(source).inference.triage(self.task)):
            self.workers.submit(self.main.stamp, Priority.TRIAGE, work, None, lambda _: None)

    def choose_task(self, task: Task | None) -> None:
        """Overrule recognition for the open image and the list, or with None return to it."""
        self.analyzer.task = task
        self.series_analysis.forget()
        if (image := self.current) is not None:
            self.open(image.series, image.index)
        self.prior.reopen()
        self.tasks_changed.emit()
        self.task_chosen.emit()

    def read_as(self, reader: str, blind: bool) -> None:
        """Name the reader, and turn blind reading on or off."""
        self.recorder.blind = blind
        if reader != self.recorder.reader:
            self.recorder.hand_over(reader)
            self.main.reopen()
            self.prior.reopen()
        self._review()

    def announce(self) -> None:
        """Tell new listeners how things stand."""
        self.tasks_changed.emit()
        self._review()

    def close(self) -> None:
        """Cancel what is queued and wait for what is running."""
        self.exports.stamp.cancel()
        self.main.stamp.cancel()
        self.prior.stamp.cancel()
        self.series_analysis.forget()
        self.workers.shut_down()

    def _review(self) -> None:
        self.main.review()
        self.prior.review()
        self.notices.changed.emit()

    def _warn_of_burnt_in_text(self) -> None:
        self.notices.hint(self.privacy.mask("", "Text that is burnt into the pixels cannot be hidden."))

    def _share_marks(self, edited: Viewport) -> None:
        """An image that is open in both viewports has one set of marks."""
        other = self.prior if edited is self.main else self.main
        ours, theirs = edited.image, other.image
        if ours and theirs and theirs.record is not None and ours.loaded and ours.key == theirs.key:
            theirs.markup, theirs.record = ours.markup, ours.record
            other.events.recorded.emit()
