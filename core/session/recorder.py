"""Saves what the reader does as it is done, and decides what blind reading hides."""

import getpass
import os
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace
from psygnal import Signal

from core.annotations.markup import Markup, encode_mask
from core.io.series import Series, Source
from core.session.open_image import OpenImage
from core.session.saving.autosave import Autosave
from core.session.saving.sightings import Sightings, subjects_of
from core.storage.case_file import Received, holder, import_case
from core.storage.keys import Key
from core.storage.readings import Entry, Located, ReadingStore
from core.storage.records import (
    Assignment,
    Case,
    Note,
    Reader,
    Reading,
    Record,
    in_time_order,
    installed_task,
    now,
    standing,
)
from core.support.errors import StoreError
from core.support.jobs import Priority, Stamp, Workers
from core.tasks.declaration import Task


class Placed(NamedTuple):
    """Readings, and the picture of a series on which they are stored."""

    series: Series
    key: Key
    source: Source
    readings: list[Reading]


class Recorder:
    """The session's view of the store. A change shows at once, and is written behind it.

    Attributes
    ----------
    entries
        The readings, case and assignment of the images that have been opened, by `Key.whole`.
    keys
        The key of every picture that has been opened, and of the others in its study.
    """

    changed = Signal()
    stored = Signal(object)
    """The sources whose entries have changed, or None if any may have."""
    organ_named = Signal()
    reader_changed = Signal(description="Another reader has taken over, or blind reading is on or off.")

    def __init__(self, workers: Workers, changed: Callable[[], None] | None = None) -> None:
        self._workers, self._autosave = workers, Autosave(workers)
        self.reading_store, self._reader, self._blind = ReadingStore(), _account(), False
        self.entries: dict[str, Entry] = {}
        self.keys: dict[Source, Key] = {}
        self._edited: dict[Key, tuple[Record, Markup]] = {}
        self._organs: dict[str, Task] = {}
        self._sightings = Sightings(self.reading_store, workers, self._autosave)
        self._autosave.changed.connect(self._follow_problem)
        if changed:
            self.changed.connect(changed)

    @property
    def reader(self) -> str:
        """The name under which this computer's user reads."""
        return self._reader

    @reader.setter
    def reader(self, name: str) -> None:
        self._reader = name
        self.reader_changed.emit()

    @property
    def blind(self) -> bool:
        """Whether the models and other readers are hidden until this reader has answered."""
        return self._blind

    @blind.setter
    def blind(self, blind: bool) -> None:
        self._blind = blind
        self.reader_changed.emit()

    @property
    def me(self) -> Reader:
        """The present reader."""
        return Reader(self.reader)

    @property
    def unsaved(self) -> int:
        """How many changes are not yet on disk."""
        return self._autosave.unsaved

    @property
    def problem(self) -> str | None:
        """Why the store cannot be used at present."""
        return self._autosave.problem

    def save(self, change: Callable[[], None]) -> None:
        """Write a change to any store behind those before it, and keep it waiting if the store fails."""
        self._autosave.save(change)

    def retry(self) -> None:
        """Write the waiting changes in the background."""
        self._autosave.retry()
        self._sightings.retry()

    def flush(self) -> None:
        """Write the waiting changes on the calling thread."""
        self._autosave.flush()
        self._sightings.flush()

    def hand_over(self, reader: str) -> None:
        """Go on as another reader, who cannot undo this one's marks."""
        self.reader = reader
        self._edited = {key: (record, Markup()) for key, (record, _) in self._edited.items()}

    def attach(self, image: OpenImage, stamp: Stamp, done: Callable[[], None]) -> None:
        """Give an image that has just been read what is stored about it."""
        key, source, reader, store = image.key, image.source, self.reader, self.reading_store
        subjects, given = subjects_of(image.series, key), self._autosave.given
        self.keys[source] = key

        def read() -> tuple[Record, bool]:
            with suppress(StoreError):  # a full disk must not hide what is stored
                store.locate([(key, source)])
            return store.read(key, source), store.was_shown(reader, subjects)

        def keep(outcome: tuple[Record, bool]) -> None:
            record, shown = outcome
            if not self.problem and given != self._autosave.given:
                return self.attach(image, stamp, done)
            earlier, image.markup = self._edited.get(key, (record, image.markup))
            image.record = record = earlier if self.problem else record
            image.markup.base, image.seen = record.outline, image.seen or shown
            if self.problem:
                self._refresh(record, self.entries.get(key.whole))
            else:
                entry, held = self._entry(key, source), (record.readings, record.case, record.subject)
                if held != (entry.readings, entry.case, entry.subject):
                    entry.readings, entry.case, entry.subject = held
                    self.stored.emit([source])
            self.review(image)
            return done()

        def failed(error: Exception) -> None:
            self._autosave.report(error)
            keep((Record(), False))

        self._workers.submit(stamp, Priority.STORE, read, keep, failed)

    def entry(self, source: Source) -> Entry | None:
        """What is stored about a picture that has been opened or scored."""
        return self.entries.get(key.whole) if (key := self.keys.get(source)) else None

    def readings_of(self, image: OpenImage) -> list[Reading]:
        """Every reader's readings that hold for a picture: its own, and those of its whole series."""
        own, stacked = self.entry(image.source), any(task.kind.stacked for task in image.asked)
        entries = dict.fromkeys(filter(None, map(self.entry, image.series.sources)))
        return in_time_order(
            each for entry in entries for each in entry.readings if entry is own or stacked or each.joint
        )

    def review(self, image: OpenImage) -> None:
        """Bring an open image's record up to date, and decide whether it is blinded."""
        if image.loaded is not None:  # the list may still have the key of a file that has been replaced
            self.keys[image.source] = image.key
        record, known = image.record, image.tasks is not None and image.record is not None
        image.blinded = self.blind and not (known and self._has_answered(image))
        if image.opinions or (image.overall and image.overall.parts):
            image.seen = True
            self.note_shown(image.series, image.key if image.loaded else None)
        if record is not None:
            self._refresh(record, self.entries.get(image.key.whole))
            visible = [mark for mark, by in record.marks.items() if by == self.me or not image.blinded]
            image.markup.adopt(visible, None if image.markup.millimetres else record.millimetres)

    def note_shown(self, series: Series, key: Key | None) -> None:
        """Remember for good that the reader has seen an opinion, so that no later reading counts as blind."""
        self._sightings.note(self.reader, subjects_of(series, key))

    def store_shown(self, reader: str, pictures: Sequence[tuple[Series, Key | None]]) -> None:
        """Do as `note_shown` for many pictures, on the calling thread."""
        with suppress(StoreError):
            self.reading_store.note_shown((reader, name) for each in pictures for name in subjects_of(*each))

    def record(self, placed: Sequence[Placed]) -> None:
        """Add readings. They stay `blind` only if this reader was never shown these pictures' opinions."""
        subjects = [name for each in placed for name in subjects_of(each.series, each.key)]
        entries = [self._entry(each.key, each.source) for each in placed]
        me, store = self.me, self.reading_store
        seen = self._sightings.has(me.name, subjects) or any(
            each.by == me and not each.blind for entry in entries for each in entry.readings
        )

        def amended(readings: list[Reading], seen: bool) -> list[Reading]:
            return [replace(each, blind=each.blind and not seen) for each in readings]

        def write() -> None:
            # An earlier run or another window may have shown it. What these readings reveal is written later.
            shown = seen or store.was_shown(me.name, subjects)
            for _, key, source, readings in placed:
                store.add(key, source, Record(readings=amended(readings, shown)))

        for entry, each in zip(entries, placed, strict=True):
            entry.readings = [*entry.readings, *amended(each.readings, seen)]
        self._save(write, [each.source for each in placed])

    def withdraw(self, images: Sequence[Located], ids: Container[str]) -> None:
        """Take back some of this reader's readings of some images. They stay in the record, marked."""
        changes = []
        for key, source in images:
            entry = self._entry(key, source)
            if taken := {each.id: replace(each, withdrawn=True) for each in entry.readings if each.id in ids}:
                entry.readings = [taken.get(each.id, each) for each in entry.readings]
                changes.append((key, source, Record(readings=list(taken.values()))))

        def write() -> None:
            for each in changes:
                self.reading_store.add(*each)

        self._save(write, [source for _, source in images])

    def write_note(self, image: OpenImage, text: str) -> None:
        """Keep `image.note`, a new note or one that is being corrected, as it now stands."""
        if (record := image.record) is None:
            return
        image.note = note = replace(image.note or Note(self.reader, ""), text=text)
        notes = {each.id: each for each in record.notes} | {note.id: note}
        record.notes = [each for each in notes.values() if each.text.strip()]
        self._edited[image.key] = (record, image.markup)
        self._autosave.save(partial(self.reading_store.write_note, image.key, image.source, note))

    def edit(self, image: OpenImage, change: Callable[[Markup], None]) -> None:
        """Change an image's marks or scale, and store the difference."""
        if (record := image.record) is None or image.loaded is None:
            return
        markup, key, source, store = image.markup, image.key, image.source, self.reading_store
        before, scale = set(markup.marks), markup.millimetres
        change(markup)
        self._edited[key] = (record, markup)
        added = {mark: self.me for mark in markup.marks if mark not in before}
        removed = before - set(markup.marks)
        record.marks = {mark: by for mark, by in record.marks.items() if mark not in removed} | added
        if added or removed:
            self._autosave.save(partial(store.draw, key, source, self.me, added, removed))
        if scale != markup.millimetres:
            record.millimetres = markup.millimetres
            self._autosave.save(partial(store.calibrate, key, source, markup.millimetres))
        if markup.corrections and record.outline is None and image.accepted:
            stages, step, record.outline = image.loaded.inference.stages, image.accepted[0].kind.mask, b""
            self._autosave.save(lambda: store.add(key, source, Record(outline=encode_mask(stages[step]))))

    def group(self, images: Sequence[Located], case: Case | None) -> None:
        """Put images into a case, in this order, or with None take them out of theirs."""
        for position, (key, source) in enumerate(images):
            entry = self._entry(key, source)
            entry.case, entry.position = case, position
        self._save(partial(self.reading_store.group, images, case), [source for _, source in images])

    def describe(self, case: Case) -> None:
        """Keep a case's new name, accession number, organ or question."""
        case = replace(case, changed=now("microseconds"))
        for entry in self.entries.values():
            if entry.case and entry.case.id == case.id:
                entry.case = case
        self._save(partial(self.reading_store.describe, case), None)

    def assign(self, images: Sequence[Located], subject: Assignment) -> None:
        """Say whose photos these are, or with an empty assignment take that back."""
        for key, source in images:
            self._entry(key, source).subject = subject or None
        self._save(partial(self.reading_store.assign, images, subject), [source for _, source in images])

    def link(self, pair: str, same_patient: bool | None) -> None:
        """Keep the user's word on whether two studies are of one patient, or with None take it back."""
        self._save(partial(self.reading_store.link, pair, same_patient), [])

    def delete(self, images: Sequence[Located]) -> None:
        """Forget everything about some images."""
        for key, source in images:
            self.entries |= dict.fromkeys(self._entry(key, source).keys, Entry(source, [key.whole]))
            self._edited.pop(key, None)
        self._save(partial(self.reading_store.delete, [key for key, _ in images]), None)

    def organ(self, source: Source, key: Key | None = None) -> Task | None:
        """The task that was named for a picture's case, or else for its case file or folder."""
        entry = self.entries.get(key.whole) if key else self.entry(source)
        if entry and entry.case and (task := installed_task(entry.case.organ)):
            return task
        return self._organs.get(holder(source.path)) if self._organs else None

    def name_organ(self, source: Source, task: Task, key: Key | None = None) -> None:
        """Name the task for a picture's case, for good; or else for its case file or folder, for now."""
        entry = self.entries.get(key.whole) if key else self.entry(source)
        if entry and entry.case:
            self.describe(replace(entry.case, organ=task.name))
        else:
            self._organs[holder(source.path)] = task
        self.organ_named.emit()

    def receive(
        self, path: str, failed: Callable[[Exception], None], done: Callable[[Received], None]
    ) -> None:
        """Take in a colleague's case file, and read blind."""

        def keep(received: Received) -> None:
            self.fetch(received.images)
            self.reload(partial(done, received))

        self.blind = True
        self.changed.emit()
        work = partial(import_case, os.path.abspath(path), self.reading_store)
        self._workers.submit(Stamp(), Priority.STORE, work, keep, failed)

    def fetch(self, images: Sequence[Located], done: Callable[[], None] = lambda: None) -> None:
        """Bring the entries of some images up to date with what any window has stored."""
        given = self._autosave.given

        def keep(found: dict[str, Entry]) -> None:
            if given != self._autosave.given and not self.problem:
                return self.fetch(images, done)
            fresh = {key.whole: Entry(source, [key.whole]) for key, source in images} | found
            self.entries = fresh | self.entries if self.unsaved else self.entries | fresh
            self.changed.emit()
            return done()

        def failed(error: Exception) -> None:
            self._autosave.report(error)
            done()

        self.keys |= {source: key for key, source in images}
        work = partial(self.reading_store.entries_of, [key for key, _ in images])
        self._workers.submit(Stamp(), Priority.STORE, work, keep, failed)

    def reload(self, done: Callable[[], None] = lambda: None) -> None:
        """Read afresh all that is known of the store."""

        def announce() -> None:
            self.stored.emit(None)
            done()

        self.fetch([(key, source) for source, key in self.keys.items()], announce)

    def _has_answered(self, image: OpenImage) -> bool:
        answered = {each.task for each in standing(self.readings_of(image)) if each.by == self.me}
        return bool(answered) and answered >= {task.name for task in image.asked}

    def _follow_problem(self) -> None:
        self.changed.emit()
        if not self.problem:
            self.stored.emit(None)

    def _entry(self, key: Key, source: Source) -> Entry:
        return self.entries.setdefault(key.whole, Entry(source, [key.whole]))

    @staticmethod
    def _refresh(record: Record, entry: Entry | None) -> None:
        if entry is not None:
            record.readings, record.case, record.subject = entry.readings, entry.case, entry.subject

    def _save(self, change: Callable[[], None], sources: list[Source] | None) -> None:
        self._autosave.save(change)
        self.stored.emit(sources)
        self.changed.emit()


def _account() -> str:
    try:
        return getpass.getuser()
    except OSError, KeyError:
        return "Reader"
