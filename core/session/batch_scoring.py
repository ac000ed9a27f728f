"""Score every picture of the worklist in the background."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from core.inference.opinion import Opinion
from core.inference.store import ModelStore
from core.io.series import Series, Source
from core.storage.cache import OpinionCache, Scored
from core.support.errors import describe
from core.support.jobs import CORES, Priority, Stamp, Workers
from core.tasks.declaration import Task

_RECALLED_AT_ONCE = 500
_IN_FLIGHT = min(CORES, 4)


class BatchScoring:
    """Recalls what is cached, then scores the rest a few at a time, so the open image never waits long."""

    def __init__(self, store: ModelStore, workers: Workers, changed: Callable[[], None]) -> None:
        self._store, self._workers, self._changed = store, workers, changed
        self.results: dict[Source, Scored] = {}
        self.total, self.paused = 0, False
        self._stamp, self._in_flight = Stamp(), 0
        self._queue: deque[Source] = deque()
        self._cache: OpinionCache | None = None

    @property
    def cancelled(self) -> bool:
        """Whether the run was given up."""
        return self._stamp.cancelled

    def start(self, series: Sequence[Series], task: Task | None, first: int = 0) -> None:
        """Begin afresh, with the series numbered `first`."""
        self.cancel()
        sources = [source for each in (*series[first:], *series[:first]) for source in each.sources]
        self.results, self.total, self.paused, self._stamp = {}, len(sources), False, Stamp()
        self._cache, self._in_flight = OpinionCache(self._store, task), 0
        self._recall(self._cache, sources, 0)
        self._changed()

    def pause(self, paused: bool) -> None:
        """Start no more pictures, or carry on."""
        self.paused = paused
        self._advance()
        self._changed()

    def cancel(self) -> None:
        """Keep what has been scored, and score no more."""
        self._stamp.cancel()
        self._queue.clear()
        self._changed()

    def prefer(self, source: Source) -> None:
        """Score a picture next, even while paused."""
        if self.total and source not in self.results and self._cache is not None:
            self._score(self._cache, source, Priority.OTHER_MEMBER)

    def _recall(self, cache: OpinionCache, sources: list[Source], start: int) -> None:
        def keep(known: list[Scored | None]) -> None:
            for source, scored in zip(chunk, known, strict=True):
                if scored is None:
                    self._queue.append(source)
                else:
                    self.results[source] = scored
            self._recall(cache, sources, start + len(chunk))
            self._changed()

        if chunk := sources[start : start + _RECALLED_AT_ONCE]:
            work = partial(cache.recall, chunk)
            self._workers.submit(
                self._stamp, Priority.BACKGROUND, work, keep, lambda _: keep([None] * len(chunk))
            )
        else:
            self._advance()

    def _advance(self) -> None:
        while self._cache and self._queue and self._in_flight < _IN_FLIGHT and not self.paused:
            if (source := self._queue.popleft()) not in self.results:
                self._score(self._cache, source, Priority.BACKGROUND)

    def _score(self, cache: OpinionCache, source: Source, priority: Priority) -> None:
        def keep(outcome: Scored | Exception) -> None:
            self.results[source] = (
                Scored(None, (Opinion(None, "error", describe(outcome)),))
                if isinstance(outcome, Exception)
                else outcome
            )
            self._in_flight -= 1
            self._advance()
            self._changed()

        self._in_flight += 1
        self._workers.submit(self._stamp, priority, partial(cache.score, source), keep, keep)
