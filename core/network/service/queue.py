"""The stored queue: what has been received, scored and sent, and what is waiting.

A file is on disk before its row is, and each step ends in one transaction. A step that is interrupted
is therefore simply done again. Rows outlive their files, so that an image sent again is still known.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import msgspec

from core.storage.database import Database
from core.support.paths import home

_FORMAT_1 = (
    """CREATE TABLE series (name TEXT PRIMARY KEY, state TEXT NOT NULL, revision INTEGER NOT NULL,
    changed REAL NOT NULL, due REAL NOT NULL, attempts INTEGER NOT NULL, reason TEXT NOT NULL)""",
    "CREATE INDEX waiting ON series (due) WHERE state = 'waiting'",
    """CREATE TABLE instances (number INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE,
    series TEXT NOT NULL REFERENCES series, received REAL NOT NULL, bytes INTEGER NOT NULL,
    pixels TEXT NOT NULL, is_image INTEGER NOT NULL, kept INTEGER NOT NULL)""",
    "CREATE INDEX instances_of_series ON instances (series)",
    "CREATE INDEX kept ON instances (bytes) WHERE kept",
    """CREATE TABLE objects (name TEXT PRIMARY KEY, series TEXT NOT NULL REFERENCES series,
    members TEXT NOT NULL, uids BLOB NOT NULL, bytes INTEGER NOT NULL, superseded INTEGER NOT NULL DEFAULT 0,
    sent INTEGER NOT NULL DEFAULT 0, due REAL NOT NULL DEFAULT 0, attempts INTEGER NOT NULL DEFAULT 0,
    reason TEXT NOT NULL DEFAULT '')""",
    "CREATE INDEX objects_of_series ON objects (series)",
    "CREATE INDEX unsent ON objects (attempts) WHERE NOT sent",
    "CREATE TABLE counts (name TEXT PRIMARY KEY, count INTEGER NOT NULL)",
)
_USED = """SELECT (SELECT total(bytes) FROM instances WHERE kept)
    + (SELECT total(bytes) FROM objects WHERE NOT sent)"""


class State(StrEnum):
    """Where a series stands. A film counts as a series of its own."""

    WAITING = "waiting"
    SCORED = "scored"
    NOTED = "noted"
    """No task knows it, or it is no image, or it is one of our own results."""
    FAILED = "failed"


class Arrival(NamedTuple):
    """A received object. `pixels` is the name of their encoding, and their digest."""

    name: str
    series: str
    size: int
    pixels: str
    is_image: bool


class Known(NamedTuple):
    """What the queue remembers of an object that has come before."""

    pixels: str
    kept: bool
    state: State


class Job(NamedTuple):
    """A series to score. It is `whole` unless some of its files have been removed."""

    series: str
    revision: int
    attempts: int
    files: list[Path]
    whole: bool


class ResultObject(NamedTuple):
    """A DICOM result, with the names of the images that it is about and the UIDs that refer to it."""

    name: str
    members: frozenset[str]
    uids: dict[str, str]
    size: int = 0


class Unsent(NamedTuple):
    """A result that the archive has yet to store."""

    path: Path
    series: str
    attempts: int


class Finished(NamedTuple):
    """A series that still has its files, with nothing left to score or send."""

    series: str
    revision: int
    state: State
    changed: float
    delivered: bool


class Status(msgspec.Struct):
    """Counts since the queue began. `problems` holds each reason for waiting or failing, with its count."""

    received: int
    repeated: int
    refused: int
    scored: int
    noted: int
    failed: int
    waiting_to_score: int
    sent: int
    waiting_to_send: int
    removed: int
    removed_unread: int
    bytes_kept: int
    problems: dict[str, int]


class Queue:
    """The service's files and their rows. Other processes may read it; reading creates nothing."""

    def __init__(self) -> None:
        self.folder = home() / "service"
        self.received, self.outbox = self.folder / "received", self.folder / "outbox"
        self.lock = threading.RLock()
        """Held to change files and rows together. Threads also take turns by it, as SQLite only polls."""
        self._database = Database(self.folder / "queue.sqlite", [_FORMAT_1])

    @contextmanager
    def _transaction(self, write: bool = True) -> Iterator[sqlite3.Connection]:
        with self.lock, self._database.transaction(write) as connection:
            yield connection

    def _rows(self, statement: str, *values: object) -> list[sqlite3.Row]:
        with self._transaction(write=False) as connection:
            return connection.execute(statement, values).fetchall()

    def _change(self, statement: str, *values: object) -> None:
        with self._transaction() as connection:
            connection.execute(statement, values)

    def path(self, series: str, name: str) -> Path:
        """Where a received object's file is."""
        return self.received / series / f"{name}.dcm"

    def used_bytes(self) -> int:
        """The size of the received files and the unsent results."""
        return int(self._rows(_USED)[0][0])

    def count(self, name: str) -> None:
        """Add one to a count of `Status` that no row stands for."""
        with self._transaction() as connection:
            _count(connection, name, 1)

    def resume(self, due: float) -> None:
        """Make waiting work due again at the start, except a series that keeps ending the process."""
        with self._transaction() as connection:
            connection.execute(
                """UPDATE series SET due = min(due, ?)
                WHERE state = 'waiting' AND (NOT attempts OR reason != '')""",
                (due,),
            )
            connection.execute("UPDATE objects SET due = 0 WHERE NOT sent")

    def kept_names(self) -> set[str]:
        """The names of all the files that rows stand for."""
        rows = self._rows(
            "SELECT name FROM instances WHERE kept UNION SELECT name FROM objects WHERE NOT sent"
        )
        return {name for (name,) in rows}

    def known(self, name: str) -> Known | None:
        """An object that has come before."""
        rows = self._rows(
            "SELECT pixels, kept, state FROM instances i JOIN series s ON s.name = i.series WHERE i.name = ?",
            name,
        )
        return next((Known(pixels, bool(kept), State(state)) for pixels, kept, state in rows), None)

    def add(self, arrival: Arrival, due: float) -> None:
        """Record a file that is on disk, and have its series scored from `due` on."""
        now = time.time()
        with self._transaction() as connection:
            connection.execute(
                """INSERT INTO series VALUES (?, 'waiting', 0, ?, ?, 0, '') ON CONFLICT DO UPDATE SET
                state = 'waiting', revision = revision + 1, changed = excluded.changed, due = excluded.due,
                attempts = 0, reason = ''""",
                (arrival.series, now, due),
            )
            connection.execute(
                "INSERT OR REPLACE INTO instances VALUES (NULL, ?, ?, ?, ?, ?, ?, 1)",
                (arrival.name, arrival.series, now, arrival.size, arrival.pixels, arrival.is_image),
            )

    def hasten(self, series: str, due: float) -> None:
        """Wait no longer than `due` for the rest of a series."""
        self._change("UPDATE series SET due = min(due, ?) WHERE name = ? AND NOT attempts", due, series)

    def next_job(self, stacks: bool) -> Job | None:
        """The stack, or else the single object, that has been due longest. A single one names its series."""
        due = """SELECT name, revision, attempts FROM series s WHERE state = 'waiting' AND due <= ?
            AND EXISTS (SELECT 1 FROM instances WHERE name = s.name) != ? ORDER BY due"""
        with self._transaction(write=False) as connection:
            if (row := connection.execute(due, (time.time(), stacks)).fetchone()) is None:
                return None
            images = connection.execute(
                "SELECT name, kept FROM instances WHERE series = ? AND is_image ORDER BY number", row[:1]
            ).fetchall()
        files = [self.path(row[0], name) for name, kept in images if kept]
        return Job(row[0], row[1], row[2], files, len(files) == len(images))

    def postpone(self, job: Job, seconds: float, reason: str = "") -> None:
        """Count an attempt, and set the time of the next."""
        self._change(
            "UPDATE series SET attempts = ?, due = ?, reason = ? WHERE name = ? AND revision = ?",
            *(job.attempts + 1, time.time() + seconds, reason, job.series, job.revision),
        )

    def results(self, series: str) -> list[ResultObject]:
        """A series' results that nothing has superseded."""
        rows = self._rows(
            "SELECT name, members, uids FROM objects WHERE series = ? AND NOT superseded", series
        )
        return [
            ResultObject(name, frozenset(members.split()), msgspec.json.decode(uids))
            for name, members, uids in rows
        ]

    def finish(
        self,
        job: Job,
        state: State,
        reason: str = "",
        made: Sequence[ResultObject] = (),
        superseded: Sequence[ResultObject] = (),
    ) -> bool:
        """Record a series' outcome and queue its results, unless another slice has come meanwhile."""
        with self._transaction() as connection:
            if not connection.execute(
                "UPDATE series SET state = ?, reason = ?, changed = ? WHERE name = ? AND revision = ?",
                (state, reason, time.time(), job.series, job.revision),
            ).rowcount:
                return False
            connection.executemany(
                "INSERT INTO objects (name, series, members, uids, bytes) VALUES (?, ?, ?, ?, ?)",
                [
                    (each.name, job.series, " ".join(each.members), msgspec.json.encode(each.uids), each.size)
                    for each in made
                ],
            )
            connection.executemany(
                "UPDATE objects SET superseded = 1 WHERE name = ?", [(each.name,) for each in superseded]
            )
            return True

    def unsent(self, most: int) -> list[Unsent]:
        """The results that are due. Those that have failed come last, so they hold up no others."""
        rows = self._rows(
            """SELECT name, series, attempts FROM objects WHERE NOT sent AND due <= ?
            ORDER BY attempts, rowid LIMIT ?""",
            *(time.time(), most),
        )
        return [Unsent(self.outbox / f"{name}.dcm", series, attempts) for name, series, attempts in rows]

    def mark_sent(self, result: Unsent) -> None:
        """Record that the archive has stored a result, and drop our copy."""
        self._change("UPDATE objects SET sent = 1, reason = '' WHERE name = ?", result.path.stem)
        result.path.unlink(missing_ok=True)

    def mark_unsent(self, result: Unsent, seconds: float, reason: str) -> None:
        """Count an attempt to send, and set the time of the next."""
        self._change(
            "UPDATE objects SET attempts = attempts + 1, due = ?, reason = ? WHERE name = ?",
            *(time.time() + seconds, reason, result.path.stem),
        )

    def finished(self, before: float) -> list[Finished]:
        """The series that were finished before a time, oldest first."""
        rows = self._rows(
            """SELECT name, revision, state, changed, EXISTS (SELECT 1 FROM objects WHERE series = s.name)
            FROM series s WHERE state != 'waiting' AND changed <= ?
            AND name IN (SELECT series FROM instances WHERE kept)
            AND NOT EXISTS (SELECT 1 FROM objects WHERE series = s.name AND NOT sent) ORDER BY changed""",
            before,
        )
        return [Finished(row[0], row[1], State(row[2]), row[3], bool(row[4])) for row in rows]

    def images(self, series: str) -> list[Path]:
        """The image files that a series still has."""
        rows = self._rows("SELECT name FROM instances WHERE series = ? AND kept AND is_image", series)
        return [self.path(series, name) for (name,) in rows]

    def remove(self, finished: Finished, unread: bool) -> int:
        """Delete a series' files, unless another slice has come meanwhile, and give their number."""
        with self._transaction() as connection:
            names = connection.execute(
                """UPDATE instances SET kept = 0 WHERE kept
                AND series = (SELECT name FROM series WHERE name = ? AND revision = ?) RETURNING name""",
                (finished.series, finished.revision),
            ).fetchall()
            _count(connection, "removed_unread", len(names) * unread)
            # Files go first, so that a full disk has room for the commit.
            for (name,) in names:
                self.path(finished.series, name).unlink(missing_ok=True)
            if (folder := self.received / finished.series).is_dir() and not any(folder.iterdir()):
                folder.rmdir()
        return len(names)

    def note_listed(self, number: int) -> int:
        """Record that a window has listed the images up to a number, and give the highest such number."""
        listed = int(self._rows("SELECT total(count) FROM counts WHERE name = 'listed'")[0][0])
        if number > listed:
            self._change("INSERT OR REPLACE INTO counts VALUES ('listed', ?)", number)
        return max(number, listed)

    def arrivals(self, after: int) -> tuple[list[str], int]:
        """The images of every complete series that has one numbered above `after`.

        The number to ask after next time is given too. It stays before any series that is incomplete.
        """
        rows = self._rows(
            """SELECT number, series, state != 'waiting' OR attempts OR due <= ?
            FROM instances JOIN series s ON s.name = series
            WHERE number > ? AND kept AND is_image ORDER BY number""",
            *(time.time(), after),
        )
        complete = dict.fromkeys(series for _, series, is_complete in rows if is_complete)
        last = rows[-1][0] if rows else after
        after = next((number - 1 for number, series, _ in rows if series not in complete), last)
        return [str(path) for series in complete for path in self.images(series)], after

    def status(self) -> Status:
        """The counts."""
        with self._transaction(write=False) as connection:

            def tally(statement: str) -> dict[object, int]:
                return dict(connection.execute(statement))

            states = tally("SELECT state, count(*) FROM series GROUP BY 1")
            kept = tally("SELECT kept, count(*) FROM instances GROUP BY 1")
            sent = tally("SELECT sent, count(*) FROM objects GROUP BY 1")
            counts = tally("SELECT name, count FROM counts")
            problems = tally(
                """SELECT reason, count(*) FROM
                (SELECT reason FROM series WHERE state IN ('waiting', 'failed')
                UNION ALL SELECT reason FROM objects WHERE NOT sent) WHERE reason != '' GROUP BY 1"""
            )
            return Status(
                received=sum(kept.values()),
                repeated=counts.get("repeated", 0),
                refused=counts.get("refused", 0),
                scored=states.get(State.SCORED, 0),
                noted=states.get(State.NOTED, 0),
                failed=states.get(State.FAILED, 0),
                waiting_to_score=states.get(State.WAITING, 0),
                sent=sent.get(1, 0),
                waiting_to_send=sent.get(0, 0),
                removed=kept.get(0, 0),
                removed_unread=counts.get("removed_unread", 0),
                bytes_kept=int(connection.execute(_USED).fetchone()[0]),
                problems={str(reason): count for reason, count in problems.items()},
            )


def _count(connection: sqlite3.Connection, name: str, more: int) -> None:
    connection.execute(
        "INSERT INTO counts VALUES (?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count",
        (name, more),
    )
