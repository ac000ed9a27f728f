"""The worklist on disk: every study that has been opened, indexed so that a long list costs no memory."""

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate

import msgspec
import numpy as np
from msgspec.structs import replace

from core.io.folders import natural
from core.io.series import Series
from core.storage.database import Database
from core.storage.results import digest
from core.storage.studies import Item, Known, Patient, Study, folded, name_parts
from core.support.errors import StoreError
from core.support.types import Array

COLUMNS = ("name", "number", "age", "sex", "moment", "modality")
"""What the studies can be sorted by."""
_MOST_NAMESAKES = 200
_KEPT_ANSWERS = 3
_TABLES = (
    """CREATE TABLE studies (id INTEGER PRIMARY KEY AUTOINCREMENT, filing TEXT UNIQUE, listed INTEGER,
    name TEXT, number TEXT, age REAL, sex TEXT, moment TEXT, modality TEXT, words TEXT,
    patient_id TEXT, namesake TEXT)""",
    """CREATE TABLE series (id INTEGER PRIMARY KEY AUTOINCREMENT, study INTEGER REFERENCES studies,
    kin TEXT, series TEXT, known TEXT)""",
    "CREATE TABLE files (path BLOB, series INTEGER REFERENCES series ON DELETE CASCADE, fingerprint TEXT)",
    "CREATE TABLE folders (path BLOB PRIMARY KEY)",
    *(f"CREATE INDEX studies_by_{each} ON studies (listed, {each})" for each in COLUMNS),
    "CREATE INDEX studies_by_words ON studies (listed, words, moment)",
    *(f"CREATE INDEX studies_by_{each} ON studies ({each})" for each in ("patient_id", "namesake")),
    *(f"CREATE INDEX series_by_{each} ON series ({each})" for each in ("study", "kin")),
    *(f"CREATE INDEX files_by_{each} ON files ({each})" for each in ("path", "series")),
)
_GIVEN = "(SELECT value FROM json_each(?))"
_HAS_FILES = "EXISTS (SELECT 1 FROM files WHERE files.series = series.id)"


def _transaction[**P, R](
    method: Callable[Concatenate[Catalogue, P], R],
) -> Callable[Concatenate[Catalogue, P], R]:
    """Run a method as one transaction. A list must not stop the reading, so a failing file is given up."""

    @wraps(method)
    def run(self: Catalogue, /, *given: P.args, **named: P.kwargs) -> R:
        with self.lock:
            try:
                with self.connection:
                    return method(self, *given, **named)
            except (sqlite3.DatabaseError, StoreError) as error:
                self.leave_file(error)
            with self.connection:
                return method(self, *given, **named)

    return run


class Catalogue:
    """Threads and windows may share it. Without `path`, nothing is remembered.

    A study that is taken off the list stays in the catalogue, as part of its patient's history.

    Attributes
    ----------
    problem
        Why the list is no longer written to its file.
    """

    def __init__(self, path: Path | None) -> None:
        self._path, self.lock = path, threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self.problem: str | None = None

    @property
    def connection(self) -> sqlite3.Connection:
        """The database, which is opened on first use."""
        if self._connection is None:
            self._connection = _on_disk(self._path) if self._path else _in_memory()
        return self._connection

    def leave_file(self, error: Exception) -> None:
        """Carry on in memory, with as much as can still be read."""
        earlier, self._connection, self.problem = self._connection, _in_memory(), str(error)
        if earlier is not None:
            with suppress(sqlite3.DatabaseError):
                earlier.backup(self._connection)
            earlier.close()

    def close(self) -> None:
        """Let go of the file."""
        with self.lock:
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    @_transaction
    def revision(self) -> int:
        """A number that changes when another window has written to the file."""
        return int(self._column("PRAGMA data_version")[0])

    @_transaction
    def order(self, column: str = "id") -> Array:
        """The ids of the listed studies, sorted by one of `COLUMNS` or in the order in which they came."""
        ids = self._ids(
            f"SELECT id FROM studies WHERE listed = 1 ORDER BY {column if column in COLUMNS else 'name'}"
        )
        return ids if column in COLUMNS else np.sort(ids)

    @_transaction
    def matching(self, text: str, since: str = "", until: str = "") -> Array:
        """The ids of the listed studies that hold every word of a text, and lie between two days."""
        tests = [("instr(words, ?)", word) for word in folded(text).replace(",", " ").split()]
        tests += [("moment > ?", since), ("moment < ?", f"{until}~")] * bool(since or until)
        where = "".join(f" AND {test}" for test, _ in tests)
        query = f"SELECT id FROM studies INDEXED BY studies_by_words WHERE listed = 1{where}"
        return self._ids(query, *(value for _, value in tests))

    @_transaction
    def studies(self, ids: Iterable[int]) -> list[Study]:
        """Those of some studies that exist, in the order given."""
        return self._studies(list(ids))

    @_transaction
    def holding(self, paths: Iterable[str]) -> list[int]:
        """The ids of the studies that hold some files, in the files' order."""
        query = "SELECT study FROM files JOIN series ON series.id = files.series WHERE path = ?"
        return list(dict.fromkeys(each for path in paths for each in self._column(query, os.fsencode(path))))

    @_transaction
    def namesakes(self, patient: Patient) -> list[Study]:
        """The latest studies, listed or not, that share a patient's id, or their name and birth date."""
        query = "SELECT id FROM studies WHERE patient_id = ? OR namesake = ? ORDER BY moment DESC LIMIT ?"
        return self._studies(self._column(query, *_patient_columns(patient), _MOST_NAMESAKES))

    @_transaction
    def changed(self, files: Mapping[str, str]) -> list[str]:
        """Those of some files that are new, or whose fingerprints differ from the stored ones."""
        query = "SELECT 1 FROM files WHERE path = ? AND fingerprint = ?"
        return [path for path, mark in files.items() if not self._column(query, os.fsencode(path), mark)]

    @_transaction
    def files_after(self, path: str, most: int) -> dict[str, str]:
        """The next files in order of their paths, with their stored fingerprints."""
        query = "SELECT path, fingerprint FROM files WHERE path > ? ORDER BY path LIMIT ?"
        return {
            os.fsdecode(name): mark
            for name, mark in self.connection.execute(query, [os.fsencode(path), most])
        }

    @_transaction
    def relatives(self, paths: Iterable[str], series: Iterable[Series] = ()) -> list[str]:
        """The files of the stored series that hold any of `paths`, or that any of `series` may continue."""
        query = (
            "SELECT path FROM files WHERE series IN (SELECT series FROM files WHERE path = ?) ORDER BY rowid"
        )
        found = [each for path in paths for each in self._column(query, os.fsencode(path))]
        query = "SELECT path FROM files JOIN series ON series.id = files.series WHERE kin = ?"
        found += [each for kin in set(map(_kin, series)) for each in self._column(query, kin)]
        return list(map(os.fsdecode, dict.fromkeys(found)))

    @_transaction
    def add(self, series: Sequence[Series], files: Mapping[str, str]) -> list[int]:
        """List some series in place of whatever their `files` held, and give the studies that have changed.

        `files` has a fingerprint for each path. One that is in no series is remembered as passed over.
        """
        run, stale = self.connection.execute, set(self.changed(files))
        query = "SELECT series.series, id, study FROM files JOIN series ON id = files.series WHERE path = ?"
        earlier = {row[0]: row[1:] for path in files for row in run(query, [os.fsencode(path)])}
        touched, passed_over = [], dict(files)
        for each in series:
            paths, text = dict.fromkeys(source.path for source in each.sources), _encode(each)
            for path in paths:
                passed_over.pop(path, None)
            if text in earlier and stale.isdisjoint(paths):
                del earlier[text]
                continue
            touched.append(study := self._study_of(Item(0, each)))
            name = run("INSERT INTO series VALUES (NULL, ?, ?, ?, '{}')", [study, _kin(each), text]).lastrowid
            rows = [(os.fsencode(path), name, files[path]) for path in paths]
            self.connection.executemany("INSERT INTO files VALUES (?, ?, ?)", rows)
        self.connection.executemany(
            "DELETE FROM series WHERE id = ?", [[name] for name, _ in earlier.values()]
        )
        for path in stale:
            run("DELETE FROM files WHERE path = ? AND series IS NULL", [os.fsencode(path)])
            if path in passed_over:
                run("INSERT INTO files VALUES (?, NULL, ?)", [os.fsencode(path), files[path]])
        return self._tidy([*touched, *(study for _, study in earlier.values())])

    @_transaction
    def lose(self, paths: Sequence[str]) -> list[int]:
        """Forget files that are gone, and the rest of their series. Gives the studies that have changed."""
        studies, names = self.holding(paths), [[os.fsencode(path)] for path in paths]
        query = "DELETE FROM files WHERE path = ?1 OR series IN (SELECT series FROM files WHERE path = ?1)"
        self.connection.executemany(query, names)
        return self._tidy(studies)

    @_transaction
    def learn(self, item: int, /, **known: Any) -> list[int]:
        """Replace fields of a series' `Known`, but add to its keys and answers. Gives the studies touched."""
        query = "SELECT study, series, known FROM series WHERE id = ?"
        if (row := self.connection.execute(query, [item]).fetchone()) is None:
            return []
        old = _item(item, *row[1:])
        keys = tuple((dict(old.known.keys) | dict(known.pop("keys", ()))).items())
        answers = dict([*old.known.answers.items(), *known.pop("answers", {}).items()][-_KEPT_ANSWERS:])
        new = Item(item, old.series, replace(old.known, keys=keys, answers=answers, **known))
        study = row[0] if new.filing == old.filing else self._study_of(new)
        self.connection.execute(
            "UPDATE series SET study = ?, known = ? WHERE id = ?", [study, _encode(new.known), item]
        )
        filed_alike = (new.known.case, new.known.subject) == (old.known.case, old.known.subject)
        return [study] if filed_alike else self._tidy([study, row[0]])

    @_transaction
    def set_listed(self, ids: Iterable[int], listed: bool) -> None:
        """Put studies on the list, or take them off it."""
        self.connection.execute(
            f"UPDATE studies SET listed = ? WHERE id IN {_GIVEN}", [listed, json.dumps(list(ids))]
        )

    @_transaction
    def folders(self) -> list[str]:
        """The folders whose new files are taken in."""
        return list(map(os.fsdecode, self._column("SELECT path FROM folders")))

    @_transaction
    def watch(self, folder: str) -> None:
        """Take in a folder's new files from now on."""
        self.connection.execute("INSERT OR IGNORE INTO folders VALUES (?)", [os.fsencode(folder)])

    @_transaction
    def clear(self, history_too: bool) -> None:
        """Empty the list and stop watching folders; with `history_too`, forget every study."""
        self.connection.execute("UPDATE studies SET listed = 0")
        for table in ("folders", *(("files", "series", "studies") if history_too else ())):
            self.connection.execute(f"DELETE FROM {table}")
        self.connection.commit()
        self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the log still holds the names

    def _column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.connection.execute(query, values)]

    def _ids(self, query: str, *values: object) -> Array:
        """One joined text is several times faster than a Python row for each study."""
        (joined,) = self._column(f"SELECT coalesce(group_concat(id, ' '), '') FROM ({query})", *values)
        return np.fromstring(joined, np.int32, sep=" ")

    def _studies(self, ids: list[int]) -> list[Study]:
        items: dict[int, list[Item]] = {each: [] for each in ids}
        query = f"SELECT study, id, series, known FROM series WHERE study IN {_GIVEN} ORDER BY id"
        for study, *row in self.connection.execute(query, [json.dumps(ids)]):
            items[study].append(_item(*row))
        return [
            Study(name, tuple(sorted(own, key=lambda item: item.known.position)))
            for name, own in items.items()
            if own
        ]

    def _study_of(self, item: Item) -> int:
        query = """INSERT INTO studies (filing, listed) VALUES (?, 1)
        ON CONFLICT DO UPDATE SET listed = 1 RETURNING id"""
        return int(self._column(query, item.filing)[0])

    def _tidy(self, touched: list[int]) -> list[int]:
        """Bring studies' columns up to date. One without files stays, unlisted, if it names a patient."""
        ids, run = list(dict.fromkeys(touched)), self.connection.execute
        given = json.dumps(ids)
        at_hand = set(
            self._column(f"SELECT study FROM series WHERE study IN {_GIVEN} AND {_HAS_FILES}", given)
        )
        run(f"DELETE FROM series WHERE study IN {_GIVEN} AND NOT {_HAS_FILES}", [json.dumps(list(at_hand))])
        for study in self._studies(ids):
            if study.id not in at_hand and not any(_patient_columns(study.patient)):
                run("DELETE FROM series WHERE study = ?", [study.id])
            run(
                """UPDATE studies SET listed = listed AND ?, name = ?, number = ?, age = ?, sex = ?,
                moment = ?, modality = ?, words = ?, patient_id = ?, namesake = ? WHERE id = ?""",
                [
                    study.id in at_hand,
                    *(natural(folded(each)) for each in (study.name, study.number)),
                    *(study.age, study.patient.sex, study.moment, study.modality, study.words),
                    *_patient_columns(study.patient),
                    study.id,
                ],
            )
        empty = "NOT EXISTS (SELECT 1 FROM series WHERE study = studies.id)"
        run(f"DELETE FROM studies WHERE id IN {_GIVEN} AND {empty}", [given])
        return ids


def _on_disk(path: Path) -> sqlite3.Connection:
    with Database(path, [_TABLES], durable=False).transaction(write=True):
        pass
    connection = _connect(path)
    # With a log, commits need no sync: a power cut may lose the latest, but cannot damage the file.
    connection.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON"
    )
    return connection


def _in_memory() -> sqlite3.Connection:
    connection = _connect(":memory:")
    connection.executescript(";".join(_TABLES))
    return connection


def _connect(place: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(place, isolation_level="IMMEDIATE", check_same_thread=False)
    connection.execute("PRAGMA foreign_keys = ON")
    return connection


def _encode(value: Series | Known) -> str:
    """Python's own JSON, because a file's name may hold bytes that are not text."""
    fields = msgspec.to_builtins(value)
    if isinstance(value, Series):
        fields["acquisition"] = {
            name: each for name, each in fields["acquisition"].items() if each not in ("", None)
        }
    return json.dumps(fields)


def _item(name: int, series: str, known: str) -> Item:
    return Item(name, msgspec.convert(json.loads(series), Series), msgspec.convert(json.loads(known), Known))


def _kin(series: Series) -> str | None:
    """Equal for stacks of which a later file may be another slice."""
    about = series.acquisition
    return (
        digest(about.series_uid, about.study_uid, about.patient_id, about.patient_name)
        if about.series_uid
        else None
    )


def _patient_columns(patient: Patient) -> tuple[str | None, str | None]:
    """NULL equals nothing, so a study that names nobody is nobody's namesake."""
    name = name_parts(patient.name)
    return folded(patient.id.strip()) or None, (name and f"{name} {patient.birth_date}") or None
