"""Join today's keys to the records that format 1 stored under its own.

A format 1 key cannot be turned into today's without the file, so it waits until its file is met again.
"""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from core.io import read_image
from core.io.series import Source
from core.storage import format1, merging
from core.storage.database import Database
from core.storage.keys import Key
from core.storage.results import digest
from core.support.errors import ConsiliumError


class Claim(NamedTuple):
    """Today's key of a picture, a digest of it with its file, and the keys that format 1 gave that file."""

    key: str
    comparison: str
    earlier: list[str]


def pending(database: Database) -> bool:
    """Whether any record of format 1 has yet to meet its file."""
    with database.transaction() as store:
        return store.execute("SELECT 1 FROM keys WHERE unclaimed").fetchone() is not None


def find(database: Database, images: Sequence[tuple[Key, Source]]) -> list[Claim]:
    """The claims of the pictures that have not been compared yet. Each costs a reading of the file."""
    if not images or not pending(database):
        return []
    with database.transaction() as store:
        # Two files of one key today, such as a film under two windows, had a key each in format 1.
        named = {
            digest(key.whole, os.path.abspath(each.path), each.frame): (key, each) for key, each in images
        }
        query = "SELECT 1 FROM compared WHERE key = ?"
        wanted = {name: each for name, each in named.items() if not store.execute(query, [name]).fetchone()}
    return [
        Claim(key.whole, name, [each.whole for each in format1.keys(source)])
        for name, (key, source) in wanted.items()
    ]


def settle(database: Database, claims: Sequence[Claim]) -> bool:
    """Store some claims. Returns whether any found a record."""
    if not claims:
        return False
    with database.transaction(write=True) as store:
        store.executemany("INSERT OR IGNORE INTO compared VALUES (?)", [[each.comparison] for each in claims])
        return sum(_join(store, each.key, old) for each in claims for old in each.earlier) > 0


def unclaimed(database: Database) -> Iterator[tuple[Key, Source]]:
    """The pictures that are now where format 1 last saw its unclaimed ones."""
    with database.transaction() as store:
        query = "SELECT DISTINCT path, frame FROM images JOIN keys ON id = image WHERE unclaimed"
        places = store.execute(query).fetchall()
    for path, frame in places:
        source = format1.source(os.fsdecode(path), frame)
        with suppress(ConsiliumError):  # a moved file is claimed when it is next opened
            yield Key.of(read_image(*source)), source


def _join(store: sqlite3.Connection, key: str, old: str) -> bool:
    if (found := store.execute("SELECT image FROM keys WHERE key = ?", [old]).fetchone()) is None:
        return False
    store.execute("UPDATE keys SET unclaimed = 0 WHERE key = ?", [old])
    store.execute("INSERT OR IGNORE INTO keys VALUES (?, ?, 0)", [key, image := found[0]])
    (kept,) = store.execute("SELECT image FROM keys WHERE key = ?", [key]).fetchone()
    if kept != image:
        merging.merge(store, kept, merging.load(store, image))
        store.execute("UPDATE keys SET image = ? WHERE image = ?", [kept, image])
        store.execute("DELETE FROM images WHERE id = ?", [image])
    return True
