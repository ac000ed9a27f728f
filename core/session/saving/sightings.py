"""Which opinions each reader has been shown, so that no later reading of theirs counts as blind."""

import os
from collections.abc import Iterable
from contextlib import suppress

from core.io.series import Series
from core.session.saving.autosave import Autosave
from core.storage.keys import Key
from core.storage.readings import ReadingStore
from core.storage.results import digest
from core.support.errors import StoreError
from core.support.jobs import Priority, Stamp, Workers

_MOST_REMEMBERED = 10_000
"""Beyond this many, only the store knows, so that a long list costs no memory."""


class Sightings:
    """Merely looking is no unsaved work, so a failure to write is silent. It is tried again with the next."""

    def __init__(self, store: ReadingStore, workers: Workers, autosave: Autosave) -> None:
        self._store, self._workers, self._autosave = store, workers, autosave
        self._known: set[tuple[str, str]] = set()
        self._unsaved: list[tuple[str, str]] = []

    def has(self, reader: str, subjects: Iterable[str]) -> bool:
        """Whether a reader has lately been shown any of some subjects. The store knows of earlier times."""
        return any((reader, each) in self._known for each in subjects)

    def note(self, reader: str, subjects: Iterable[str]) -> None:
        """Remember that a reader has been shown some subjects' opinions."""
        if new := {(reader, each) for each in subjects} - self._known:
            self._known |= new
            self._unsaved += new
            self.retry()

    def retry(self) -> None:
        """Write what is waiting in the background."""
        self._workers.submit(Stamp(), Priority.STORE, self.flush)

    def flush(self) -> None:
        """Write what is waiting, unless readings wait too: those must not meet what they revealed."""
        if (pairs := list(self._unsaved)) and not self._autosave.unsaved:
            with suppress(StoreError):
                self._store.note_shown(pairs)
                del self._unsaved[: len(pairs)]
                if len(self._known) > _MOST_REMEMBERED:
                    self._known.difference_update(pairs)


def subjects_of(series: Series, key: Key | None) -> list[str]:
    """The names under which an opinion counts as seen. That of one slice gives away its series'."""
    subjects = [key.pixels] if key else []
    if (count := len(series.sources)) > 1:
        place = series.study_uid or os.path.abspath(series.sources[0].path)
        subjects.append(digest(place, series.description, count))
    return subjects
