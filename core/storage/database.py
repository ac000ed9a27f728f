"""A private SQLite file with a format version, whose failures are explained in words."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from core.support.errors import StoreError

type Migration = Sequence[str | Callable[[sqlite3.Connection], None]]

_APPLICATION = int.from_bytes(b"Cnsl")
_WAIT_SECONDS = 5


class Database:
    """Threads and processes may share the file: each transaction has a connection of its own.

    `migrations[n]` holds the steps that take format `n` to `n + 1`; an empty file is format 0.
    """

    def __init__(self, path: Path, migrations: Sequence[Migration], durable: bool = True) -> None:
        self.path, self._migrations, self._durable = path, migrations, durable
        self._checked = not durable

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """All of the block takes effect, or none of it. Reading a store that does not exist creates none."""
        try:
            if write:
                self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
                if not self.path.exists():  # closing a file would drop this process's locks on it
                    os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
            with closing(self._connect(write)) as connection:
                # Two readers that both go on to migrate would deadlock, so that takes the write lock first.
                behind = connection.execute("PRAGMA user_version").fetchone()[0] < len(self._migrations)
                connection.execute("BEGIN IMMEDIATE" if write or behind else "BEGIN")
                self._bring_up_to_date(connection)
                yield connection
                connection.execute("COMMIT")
        except (sqlite3.DatabaseError, msgspec.DecodeError, OSError) as error:
            raise StoreError(self._explain(error)) from error

    def _connect(self, write: bool) -> sqlite3.Connection:
        place = self.path if write or self.path.exists() else ":memory:"
        connection = sqlite3.connect(place, timeout=_WAIT_SECONDS, isolation_level=None)
        try:
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA secure_delete = ON")  # a deleted case leaves no trace in the file
            # A commit deletes the journal, and only EXTRA syncs that deletion. Without fullfsync, macOS
            # leaves synced data in the drive's cache.
            connection.execute(f"PRAGMA synchronous = {'EXTRA' if self._durable else 'OFF'}")
            connection.execute(f"PRAGMA fullfsync = {int(self._durable)}")
        except sqlite3.DatabaseError:
            connection.close()
            raise
        return connection

    def _bring_up_to_date(self, connection: sqlite3.Connection) -> None:
        def ask(statement: str) -> int | str:
            answer: int | str = connection.execute(statement).fetchone()[0]
            return answer

        version = int(ask("PRAGMA user_version"))
        if ask("PRAGMA application_id") != _APPLICATION and ask("SELECT count(*) FROM sqlite_master"):
            raise sqlite3.DatabaseError("it is another program's database")
        if version > len(self._migrations):
            raise StoreError(
                f"{self.path} was written by a newer release of Consilium; update this one to use it"
            )
        if not self._checked and ask("PRAGMA quick_check(1)") != "ok":
            raise sqlite3.DatabaseError("its pages are inconsistent")
        self._checked = True
        for number, statements in enumerate(self._migrations[version:], version + 1):
            for statement in statements:
                if isinstance(statement, str):
                    connection.execute(statement)
                else:
                    statement(connection)
            connection.execute(f"PRAGMA application_id = {_APPLICATION}")
            connection.execute(f"PRAGMA user_version = {number}")

    def _explain(self, error: Exception) -> str:
        name = getattr(error, "sqlite_errorname", "")
        if name == "SQLITE_FULL":
            return "the disk is full; free some space"
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            return f"another program is holding {self.path}"
        if isinstance(error, OSError) or name.startswith(
            ("SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")
        ):
            return f"{self.path} cannot be read or written ({error}); check that the disk has room"
        return (
            f"{self.path} is damaged ({error}) and has been left as it is; "
            "restore it from a backup, or move it away to start afresh"
        )
