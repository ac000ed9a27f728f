"""The store of readings, notes, marks and cases."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from core.annotations.markup import Mark
from core.io import archives
from core.io.series import Source
from core.storage import claims, merging
from core.storage.database import Database
from core.storage.keys import Key
from core.storage.merging import MarkState, State, decode
from core.storage.migrations import MIGRATIONS
from core.storage.records import (
    Assignment,
    Case,
    Note,
    Reader,
    Reading,
    Record,
    in_time_order,
    new_id,
    now,
    standing,
)
from core.support.errors import StoreError
from core.support.paths import home

type Located = tuple[Key, Source]


@dataclass(eq=False, slots=True)
class Entry:
    """An image's record without its notes and drawings, and where its file was last seen."""

    source: Source
    keys: list[str] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    case: Case | None = None
    position: int = 0
    subject: Assignment | None = None

    @property
    def standing(self) -> list[Reading]:
        """The readings that have not been withdrawn, oldest first."""
        return standing(self.readings)

    @property
    def patient(self) -> str:
        """Equal for images that are known to be of one person, and empty if nothing is known."""
        if self.subject:
            return (self.subject.patient_id or self.subject.name).casefold()
        return self.case.id if self.case else ""

    @property
    def group(self) -> str:
        """The name of the image's case, if it is in one."""
        return self.case.name if self.case else ""


class ReadingStore:
    """Each change is one transaction that touches only its own rows, so windows never undo each other."""

    def __init__(self, path: Path | None = None) -> None:
        self._database = Database(path or home() / "cases.sqlite", MIGRATIONS)

    def read(self, key: Key, source: Source | None = None) -> Record:
        """An image's record; an empty one if nothing is stored.

        `source` is needed to find what format 1 stored, the first time that the image is met again.
        """
        found = claims.find(self._database, [(key, source)] if source else [])
        with suppress(StoreError):  # a full disk must not hide what is stored
            claims.settle(self._database, found)
        with self._database.transaction() as store:
            names = (key.whole, *(old for each in found for old in each.earlier))
            image = next(filter(None, (_image(store, name) for name in names)), None)
            return merging.load(store, image).record() if image else Record()

    def entries(self, claim: bool = True) -> list[Entry]:
        """Every image that has anything stored.

        With `claim`, the files of format 1's entries are read where they were last seen, so that
        `Entry.keys` holds today's keys too.
        """
        if claim:
            self.locate(list(claims.unclaimed(self._database)))
        with self._database.transaction() as store:
            return _entries(store, "SELECT id FROM images")

    def entries_of(self, keys: Iterable[Key]) -> dict[str, Entry]:
        """The entries of some images, by `Key.whole`. An image with nothing stored is left out."""
        chosen = "SELECT image FROM keys WHERE key IN (SELECT value FROM json_each(?))"
        with self._database.transaction() as store:
            entries = _entries(store, chosen, json.dumps([key.whole for key in keys]))
        return {key: entry for entry in entries for key in entry.keys}

    def has_unclaimed(self) -> bool:
        """Whether any record of format 1 has yet to meet its file."""
        return claims.pending(self._database)

    def locate(self, images: Sequence[Located]) -> bool:
        """Note where the files of stored images are now. Returns whether that changed anything."""
        claimed = self._claim(images)
        with self._database.transaction() as store:
            found = ((_image(store, key.whole), source) for key, source in images)
            moved = [(image, source) for image, source in found if image and _has_moved(store, image, source)]
        if moved:
            with self._database.transaction(write=True) as store:
                for image, source in moved:
                    _move(store, image, source)
        return claimed or bool(moved)

    def add(self, key: Key, source: Source, record: Record) -> None:
        """Add a record's readings, notes and marks, or withdraw its readings. Nothing else is replaced."""
        with self._changing([(key, source)], record.id) as (store, (image,)):
            merging.merge(store, image, State.of(record))

    def write_note(self, key: Key, source: Source, note: Note) -> None:
        """Store a note in place of its earlier state. An empty one is deleted."""
        with self._changing([(key, source)]) as (store, (image,)):
            earlier = [each.revision for each in merging.load(store, image).notes if each.id == note.id]
            text, revision = note.text if note.text.strip() else "", max(earlier, default=-1) + 1
            merging.merge(store, image, State(image, notes=[replace(note, text=text, revision=revision)]))

    def draw(
        self, key: Key, source: Source, reader: Reader, added: Iterable[Mark], removed: Iterable[Mark] = ()
    ) -> None:
        """Add some marks and delete others."""
        with self._changing([(key, source)]) as (store, (image,)):
            stored = merging.load(store, image).marks
            revisions, ids = {each.id: each.revision for each in stored}, {s.mark: s.id for s in stored}
            deleted = [MarkState(ids[mark], 0, None, "", "") for mark in removed if mark in ids]
            for each in (*deleted, *(MarkState.drawn(mark, reader) for mark in added)):
                merging.put_mark(store, image, replace(each, revision=revisions.get(each.id, 0) + 1))

    def calibrate(self, key: Key, source: Source, millimetres: float | None) -> None:
        """Set or clear the width of a pixel."""
        with self._changing([(key, source)]) as (store, (image,)):
            store.execute(
                "UPDATE images SET millimetres = ?, calibrated = ? WHERE id = ?",
                [millimetres, now("microseconds"), image],
            )

    def group(self, images: Sequence[Located], case: Case | None) -> None:
        """Put images into a case, in this order, or with None take them out of theirs."""
        with self._changing(images) as (store, ids):
            if case is not None:
                merging.put_case(store, case)
            store.executemany(
                "UPDATE images SET case_id = ?, position = ?, grouped = ? WHERE id = ?",
                [(case and case.id, place, now("microseconds"), image) for place, image in enumerate(ids)],
            )
            _drop_empty_cases(store)

    def describe(self, case: Case) -> None:
        """Store a case's new name, accession number, organ or question."""
        with self._database.transaction(write=True) as store:
            store.execute("UPDATE cases SET record = ? WHERE id = ?", [merging.encode(case), case.id])

    def assign(self, images: Sequence[Located], subject: Assignment) -> None:
        """Say whose photos these are."""
        with self._changing(images) as (store, ids):
            text = merging.encode(subject)
            store.executemany("UPDATE images SET subject = ? WHERE id = ?", [(text, image) for image in ids])

    def delete(self, keys: Iterable[Key]) -> None:
        """Remove everything about some images, for good."""
        with self._database.transaction(write=True) as store:
            for image in filter(None, (_image(store, key.whole) for key in keys)):
                merging.remember_deletion(store, image)
                store.execute("DELETE FROM images WHERE id = ?", [image])
            _drop_empty_cases(store)

    def was_shown(self, reader: str, subjects: Iterable[str]) -> bool:
        """Whether the models' opinion of any of these subjects has been on a reader's screen."""
        with self._database.transaction() as store:
            query = "SELECT 1 FROM shown WHERE reader = ? AND subject = ?"
            return any(_one(store, query, reader, each) for each in subjects)

    def note_shown(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Remember that readers, by name, were shown the opinions of subjects."""
        with self._database.transaction(write=True) as store:
            store.executemany("INSERT OR IGNORE INTO shown VALUES (?, ?)", pairs)

    def same_patient(self, pair: str) -> bool | None:
        """What the user said of two studies, by a digest of the pair; None if they have not been asked."""
        with self._database.transaction() as store:
            answer = _one(store, "SELECT same_patient FROM links WHERE pair = ?", pair)
        return None if answer is None else answer == "1"

    def link(self, pair: str, same_patient: bool | None) -> None:
        """Store whether two studies are of one patient, or with None take the answer back."""
        with self._database.transaction(write=True) as store:
            store.execute("DELETE FROM links WHERE pair = ?", [pair])
            if same_patient is not None:
                store.execute("INSERT INTO links VALUES (?, ?)", [pair, same_patient])

    def send(self, images: Sequence[Located]) -> list[State]:
        """The states of images, for another store. Each gets the id by which it is known on its return."""
        with self._changing(images) as (store, ids):
            return [merging.load(store, image).with_origin("", _origin(store)) for image in ids]

    def receive(self, images: Sequence[Located], states: Sequence[State]) -> None:
        """Merge states from another store: all of them or none."""
        self._claim(images)
        with self._database.transaction(write=True) as store:
            for (key, source), state in zip(images, states, strict=True):
                own = merging.without_deleted(store, state.with_origin(_origin(store), ""))
                merging.merge(store, _place(store, key, source, state.id), own)
            _drop_empty_cases(store)

    def pixels_of(self, image: str) -> str | None:
        """The pixel key that an image had when it was first stored."""
        with self._database.transaction() as store:
            return _one(store, "SELECT pixels FROM images WHERE id = ?", image)

    @contextmanager
    def _changing(
        self, images: Sequence[Located], known_as: str = ""
    ) -> Iterator[tuple[sqlite3.Connection, list[str]]]:
        self._claim(images)
        with self._database.transaction(write=True) as store:
            yield store, [_place(store, key, source, known_as) for key, source in images]

    def _claim(self, images: Sequence[Located]) -> bool:
        return claims.settle(self._database, claims.find(self._database, images))


def _one(store: sqlite3.Connection, query: str, *values: object) -> str | None:
    row = store.execute(query, values).fetchone()
    return None if row is None else str(row[0])


def _entries(store: sqlite3.Connection, chosen: str, *values: str) -> list[Entry]:
    images = store.execute(
        f"""SELECT images.id, path, frame, record, position, subject FROM images
        LEFT JOIN cases ON cases.id = case_id WHERE images.id IN ({chosen}) ORDER BY images.rowid""",
        values,
    )
    entries = {
        image: Entry(
            Source(os.fsdecode(path), frame),
            case=case and decode(case, Case),
            position=position,
            subject=(subject and decode(subject, Assignment)) or None,
        )
        for image, path, frame, case, position, subject in images
    }
    for key, image in store.execute(f"SELECT key, image FROM keys WHERE image IN ({chosen})", values):
        entries[image].keys.append(key)
    query = f"SELECT image, record FROM readings WHERE image IN ({chosen}) ORDER BY rowid"
    for image, text in store.execute(query, values):
        entries[image].readings.append(decode(text, Reading))
    for entry in entries.values():
        entry.readings = in_time_order(entry.readings)
    return list(entries.values())


def _origin(store: sqlite3.Connection) -> str:
    return str(_one(store, "SELECT id FROM origin"))


def _image(store: sqlite3.Connection, key: str) -> str | None:
    return _one(store, "SELECT image FROM keys WHERE key = ?", key)


def _place(store: sqlite3.Connection, key: Key, source: Source, known_as: str = "") -> str:
    """An image's id. `known_as` lets a case that comes back without its identity rejoin the original."""
    if (image := _image(store, key.whole)) is None:
        image = known_as or new_id()
        store.execute(
            "INSERT OR IGNORE INTO images (id, pixels, path, frame) VALUES (?, ?, ?, ?)",
            [image, key.pixels, _path(source), source.frame],
        )
        store.execute("INSERT INTO keys VALUES (?, ?, 0)", [key.whole, image])
    if _has_moved(store, image, source):
        _move(store, image, source)
    return image


def _path(source: Source) -> bytes:
    return os.fsencode(os.path.abspath(source.path))


def _has_moved(store: sqlite3.Connection, image: str, source: Source) -> bool:
    """A copy in an archive, such as a case file that came back, never stands in for a file on disk."""
    path, frame = store.execute("SELECT path, frame FROM images WHERE id = ?", [image]).fetchone()
    if (path, frame) == (_path(source), source.frame):
        return False
    return os.path.isfile(source.path) or (
        bool(archives.fingerprint(source.path)) and not os.path.isfile(path)
    )


def _move(store: sqlite3.Connection, image: str, source: Source) -> None:
    store.execute("UPDATE images SET path = ?, frame = ? WHERE id = ?", [_path(source), source.frame, image])


def _drop_empty_cases(store: sqlite3.Connection) -> None:
    store.execute("DELETE FROM cases WHERE NOT EXISTS (SELECT 1 FROM images WHERE case_id = cases.id)")
