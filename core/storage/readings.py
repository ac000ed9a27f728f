"""The store of readings, notes and marks."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field
from pathlib import Path

from core.annotations.markup import Mark
from core.io.series import Source
from core.storage.database import Database
from core.storage.keys import Key
from core.storage.records import Note, Reading, Record, new_id
from core.support.paths import home

_CASE = "image TEXT NOT NULL REFERENCES images ON DELETE CASCADE"
MIGRATIONS = (
    (
        """CREATE TABLE images (id TEXT PRIMARY KEY, pixels TEXT NOT NULL, path BLOB, frame INTEGER,
        millimetres REAL, outline BLOB, group_name TEXT NOT NULL DEFAULT '')""",
        f"CREATE TABLE keys (key TEXT PRIMARY KEY, {_CASE})",
        f"""CREATE TABLE readings ({_CASE}, reader TEXT, task TEXT, diagnosis TEXT, panel TEXT,
        panel_status TEXT, model_version TEXT, blind INTEGER, time TEXT, id TEXT, UNIQUE (image, id))""",
        f"CREATE TABLE notes ({_CASE}, reader TEXT, text TEXT, time TEXT, id TEXT, UNIQUE (image, id))",
        f"CREATE TABLE marks ({_CASE}, mark TEXT, reader TEXT, UNIQUE (image, mark))",
        "CREATE INDEX keys_by_image ON keys (image)",
    ),
)


@dataclass
class Entry:
    """An image's readings and group without its drawings, and where its file was last seen."""

    source: Source
    group: str
    keys: list[str] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)


class ReadingStore:
    """Each change is one transaction that touches only its own rows, so windows never undo each other."""

    def __init__(self, path: Path | None = None) -> None:
        self._database = Database(path or home() / "cases.sqlite", MIGRATIONS)

    def read(self, key: Key) -> Record:
        """An image's record; an empty one if nothing is stored."""
        with self._database.transaction() as store:
            found = store.execute(
                "SELECT id, millimetres, outline, group_name FROM images JOIN keys ON id = image "
                "WHERE key = ?",
                [key.whole],
            ).fetchone()
            if found is None:
                return Record()
            readings, notes, marks = (
                [
                    row[1:]
                    for row in store.execute(
                        f"SELECT * FROM {table} WHERE image = ? ORDER BY rowid", found[:1]
                    )
                ]
                for table in ("readings", "notes", "marks")
            )
        return Record(
            found[0],
            list(map(_reading, readings)),
            [Note(*row) for row in notes],
            {Mark.from_fields(json.loads(mark)): reader for mark, reader in marks},
            *found[1:],
        )

    def entries(self) -> list[Entry]:
        """Every image that has anything stored."""
        with self._database.transaction() as store:
            entries = {
                image: Entry(Source(os.fsdecode(path), frame), group)
                for image, path, frame, group in store.execute(
                    "SELECT id, path, frame, group_name FROM images"
                )
            }
            for key, image in store.execute("SELECT key, image FROM keys"):
                entries[image].keys.append(key)
            for image, *row in store.execute("SELECT * FROM readings ORDER BY rowid"):
                entries[image].readings.append(_reading(tuple(row)))
        return list(entries.values())

    def add(self, key: Key, source: Source, record: Record, removed: Iterable[Mark] = ()) -> None:
        """Add a record's readings, notes and marks. A stored scale, outline or group stays as it is."""
        with self._changing(key, source, record.id) as (store, image):
            store.executemany(
                "INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [(image, *astuple(each)) for each in record.readings],
            )
            store.executemany(
                "INSERT OR IGNORE INTO notes VALUES (?, ?, ?, ?, ?)",
                [(image, *astuple(each)) for each in record.notes],
            )
            store.executemany(
                "DELETE FROM marks WHERE image = ? AND mark = ?", [(image, _text(mark)) for mark in removed]
            )
            store.executemany(
                "INSERT OR IGNORE INTO marks VALUES (?, ?, ?)",
                [(image, _text(mark), reader) for mark, reader in record.marks.items()],
            )
            store.execute(
                """UPDATE images SET millimetres = coalesce(millimetres, ?), outline = coalesce(outline, ?),
                group_name = coalesce(nullif(group_name, ''), ?) WHERE id = ?""",
                [record.millimetres, record.outline, record.group, image],
            )

    def write_note(self, key: Key, source: Source, note: Note) -> None:
        """Store a note in place of its earlier state. An empty one is removed."""
        with self._changing(key, source) as (store, image):
            store.execute("DELETE FROM notes WHERE image = ? AND id = ?", [image, note.id])
            if note.text.strip():
                store.execute("INSERT INTO notes VALUES (?, ?, ?, ?, ?)", [image, *astuple(note)])

    def calibrate(self, key: Key, source: Source, millimetres: float | None) -> None:
        """Set or clear the width of a pixel."""
        with self._changing(key, source) as (store, image):
            store.execute("UPDATE images SET millimetres = ? WHERE id = ?", [millimetres, image])

    def group(self, images: Iterable[tuple[Key, Source]], name: str) -> None:
        """Make images one case, or with an empty name part them."""
        with self._database.transaction(write=True) as store:
            for key, source in images:
                store.execute(
                    "UPDATE images SET group_name = ? WHERE id = ?", [name, _place(store, key, source)]
                )

    def seen(self, key: Key, source: Source) -> None:
        """Note where a stored image's file is now."""
        with self._changing(key, source):
            pass

    def delete(self, keys: Iterable[Key]) -> None:
        """Remove everything about some images."""
        with self._database.transaction(write=True) as store:
            store.executemany(
                "DELETE FROM images WHERE id IN (SELECT image FROM keys WHERE key = ?)",
                [key[:1] for key in keys],
            )

    @contextmanager
    def _changing(
        self, key: Key, source: Source, known_as: str = ""
    ) -> Iterator[tuple[sqlite3.Connection, str]]:
        with self._database.transaction(write=True) as store:
            yield store, _place(store, key, source, known_as)


def _place(store: sqlite3.Connection, key: Key, source: Source, known_as: str = "") -> str:
    """An image's id. `known_as` lets a case that comes back without its identity rejoin the original."""
    path = os.fsencode(os.path.abspath(source.path))
    if found := store.execute("SELECT image FROM keys WHERE key = ?", key[:1]).fetchone():
        store.execute("UPDATE images SET path = ?, frame = ? WHERE id = ?", [path, source.frame, found[0]])
        return str(found[0])
    namesake = store.execute("SELECT pixels FROM images WHERE id = ?", [known_as]).fetchone()
    image = known_as if known_as and namesake in (None, (key.pixels,)) else new_id()
    store.execute(
        "INSERT OR IGNORE INTO images (id, pixels, path, frame) VALUES (?, ?, ?, ?)",
        [image, key.pixels, path, source.frame],
    )
    store.execute("INSERT INTO keys VALUES (?, ?)", [key.whole, image])
    return image


def _text(mark: Mark) -> str:
    return json.dumps(mark.fields())


def _reading(row: tuple[str, ...]) -> Reading:
    reader, task, diagnosis, panel, status, version, blind, time, name = row
    return Reading(reader, task, diagnosis, panel, status, version, bool(blind), time, name)
