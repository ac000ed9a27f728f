"""Saves what the reader does as it is done, and decides what blind reading hides."""

import getpass
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from core.annotations.markup import Markup, encode_mask
from core.io.series import Source
from core.session.open_image import OpenImage
from core.storage.case_file import import_case
from core.storage.keys import Key
from core.storage.readings import Entry, ReadingStore
from core.storage.records import Note, Reading, Record, from_words
from core.support.errors import StoreError, describe
from core.support.jobs import Priority, Stamp, Workers
from core.tasks.declaration import Task


class Recorder:
    """Changes are written in order on a thread of their own. One that fails waits, and is tried again.

    Attributes
    ----------
    entries
        The readings and group of every stored image, by key.
    problem
        Why the store cannot be used at present.
    """

    def __init__(self, workers: Workers, changed: Callable[[], None]) -> None:
        self._workers, self._changed = workers, changed
        self.reading_store, self.reader, self.blind = ReadingStore(), _account(), False
        self.entries: dict[str, Entry] = {}
        self.problem: str | None = None
        self._waiting: deque[Callable[[], None]] = deque()
        self._writing = threading.Lock()
        self._edited: dict[Key, tuple[Record, Markup]] = {}

    @property
    def unsaved(self) -> int:
        """How many changes are not yet on disk."""
        return len(self._waiting)

    def attach(self, case: OpenImage, stamp: Stamp, done: Callable[[], None]) -> None:
        """Give a case that has just been read what is stored about its image."""
        key, source = case.key, case.source

        def read() -> Record:
            record = self.reading_store.read(key)
            if record.readings and not self._waiting:
                with suppress(StoreError):  # a full disk must not hide what is stored
                    self.reading_store.seen(key, source)
            return record

        def keep(record: Record) -> None:
            earlier, case.markup = self._edited.get(key, (record, case.markup))
            case.record = earlier if self.problem else record
            case.markup.base = case.record.outline
            self.review(case)
            done()

        def failed(error: Exception) -> None:
            self._report(error)
            keep(Record())

        self._workers.submit(stamp, Priority.STORE, read, keep, failed)

    def hand_over(self, reader: str) -> None:
        """Go on as another reader, who cannot undo this one's marks."""
        self.reader = reader
        self._edited = {key: (record, Markup()) for key, (record, _) in self._edited.items()}

    def review(self, case: OpenImage) -> None:
        """Hide the models and other readers until this reader has answered every task."""
        record = case.record
        answered = {each.task for each in record.readings if each.reader == self.reader} if record else set()
        wanted = {task.name for task in case.asked} or {""}
        case.blinded = self.blind and (case.tasks is None or not wanted <= answered)
        case.seen |= not case.blinded and bool(case.unblinded.opinions)
        if record is not None:
            visible = [mark for mark, by in record.marks.items() if by == self.reader or not case.blinded]
            case.markup.adopt(visible, None if case.markup.millimetres else record.millimetres)

    def record(self, case: OpenImage, task: Task | None, words: str) -> None:
        """Add the reader's diagnosis, with the panel's answer beside it."""
        if case.record is None or case.loaded is None or not words.strip():
            return
        reading = Reading(
            self.reader,
            task.name if task else "",
            from_words(task, words),
            blind=case.blinded and not case.seen,
        )
        if task and (opinion := case.unblinded.opinions.get(task)) and opinion.finding:
            version = case.loaded.inference.store.manifest(task.name).version
            reading = replace(
                reading, panel=opinion.finding.name, panel_status=opinion.status, model_version=version
            )
        case.record.readings.append(reading)
        self._entry(case.key, case.source).readings.append(reading)
        self._save(case, partial(self.reading_store.add, case.key, case.source, Record(readings=[reading])))
        self.review(case)
        self._changed()

    def write_note(self, case: OpenImage, text: str) -> None:
        """Keep the note of this sitting as it now stands."""
        if case.record is None:
            return
        case.note = note = replace(case.note or Note(self.reader, ""), text=text)
        case.record.notes = [each for each in case.record.notes if each.id != note.id] + [note] * bool(text)
        self._save(case, partial(self.reading_store.write_note, case.key, case.source, note))

    def edit(self, case: OpenImage, change: Callable[[Markup], None]) -> None:
        """Change a case's marks or scale, and store the difference."""
        if (record := case.record) is None or case.loaded is None:
            return
        markup, key, source = case.markup, case.key, case.source
        before, scale = set(markup.marks), markup.millimetres
        change(markup)
        added = {mark: self.reader for mark in markup.marks if mark not in before}
        removed = before - set(markup.marks)
        record.marks = {mark: by for mark, by in record.marks.items() if mark not in removed} | added
        if added or removed:
            self._save(case, partial(self.reading_store.add, key, source, Record(marks=added), removed))
        if scale != markup.millimetres:
            record.millimetres = markup.millimetres
            self._save(case, partial(self.reading_store.calibrate, key, source, markup.millimetres))
        if markup.corrections and record.outline is None and case.accepted:
            stages, step, record.outline = case.loaded.inference.stages, case.accepted[0].kind.mask, b""
            self._save(
                case, lambda: self.reading_store.add(key, source, Record(outline=encode_mask(stages[step])))
            )

    def group(self, images: Sequence[tuple[Key, Source]], name: str) -> None:
        """Make images one case, or with an empty name part them."""
        for key, source in images:
            self._entry(key, source).group = name
        self._save(None, partial(self.reading_store.group, images, name))
        self._changed()

    def delete(self, keys: Sequence[Key]) -> None:
        """Forget everything about some images."""
        for key in keys:
            self.entries.pop(key.whole, None)
            self._edited.pop(key, None)
        self._save(None, partial(self.reading_store.delete, keys))

    def receive(self, path: str, failed: Callable[[Exception], None]) -> None:
        """Take in a colleague's case file, and read blind."""
        self.blind = True
        self._workers.submit(
            Stamp(), Priority.STORE, partial(import_case, path, self.reading_store), None, failed
        )

    def reload(self, done: Callable[[], None] = lambda: None) -> None:
        """Bring `entries` up to date with what any window has stored."""

        def keep(entries: list[Entry]) -> None:
            if not self._waiting:
                self.entries = {key: entry for entry in entries for key in entry.keys}
            done()
            self._changed()

        self._workers.submit(Stamp(), Priority.STORE, self.reading_store.entries, keep, self._report)

    def retry(self) -> None:
        """Write the waiting changes in the background."""
        self._workers.submit(Stamp(), Priority.STORE, self.flush, self._report, self._report)

    def flush(self) -> None:
        """Write the waiting changes on the calling thread."""
        with self._writing:
            while self._waiting:
                try:
                    self._waiting[0]()
                except StoreError:
                    raise
                except Exception:
                    self._waiting.popleft()  # it would never succeed, and must not hold up the rest
                    raise
                self._waiting.popleft()

    def _entry(self, key: Key, source: Source) -> Entry:
        return self.entries.setdefault(key.whole, Entry(source, "", [key.whole]))

    def _save(self, case: OpenImage | None, change: Callable[[], None]) -> None:
        if case is not None and case.record is not None:
            self._edited[case.key] = (case.record, case.markup)
        self._waiting.append(change)
        self.retry()

    def _report(self, error: Exception | None) -> None:
        if (problem := describe(error) if error else None) != self.problem:
            self.problem = problem
            self._changed()


def _account() -> str:
    try:
        return getpass.getuser()
    except OSError, KeyError:
        return "Reader"
