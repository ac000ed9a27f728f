"""Opinions kept by pixel content and model version. The file can be deleted at any time."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from core.inference.opinion import Opinion
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import archives, read_image
from core.io.series import Source
from core.storage.database import Database
from core.storage.keys import Key
from core.storage.results import decode_opinions, encode_opinions
from core.support.errors import ModelError, StoreError, describe
from core.support.paths import home
from core.support.release import release
from core.tasks import all_tasks
from core.tasks.declaration import Task

_TABLES = (
    "CREATE TABLE files (file TEXT PRIMARY KEY, content TEXT, whole TEXT, pixels TEXT) WITHOUT ROWID",
    "CREATE TABLE opinions (content TEXT, models TEXT, opinions TEXT, PRIMARY KEY (content, models))",
)


class Scored(NamedTuple):
    """A picture's opinions, without their members. An unreadable picture has no key."""

    key: Key | None
    opinions: tuple[Opinion, ...]


class OpinionCache:
    """Answers for one choice of task. It holds hashes, never names; if it fails, images are scored afresh."""

    def __init__(self, store: ModelStore, task: Task | None) -> None:
        self._store, self._task = store, task
        self._tasks = {each.name: each for each in (*all_tasks(), *filter(None, [task]))}
        self._database = Database(home() / "opinions.sqlite", [_TABLES], durable=False)

    def recall(self, sources: Sequence[Source]) -> list[Scored | None]:
        """What is known of pictures whose files are unchanged, without opening them."""
        files = [_file(source) for source in sources]
        with suppress(StoreError, ValueError, KeyError), self._database.transaction() as cache:
            query = (
                "SELECT whole, pixels, opinions FROM files NATURAL JOIN opinions WHERE file = ? AND "
                "models = ?"
            )
            rows = (cache.execute(query, [file, self._models]).fetchone() for file in files)
            return [row and Scored(Key(*row[:2]), self._parse(row[2])) for row in rows]
        return [None] * len(sources)

    def score(self, source: Source) -> Scored:
        """A picture's opinions, from the models unless its pixels have been scored before."""
        file = _file(source)
        try:
            image = read_image(*source)
        except Exception as error:
            return Scored(None, (Opinion(None, "error", describe(error)),))
        key, tags = Key.of(image), image.acquisition
        content = _digest(
            key.pixels, tags.modality, tags.body_part, tags.view_position, image.notices, not image.slide
        )
        opinions: tuple[Opinion, ...] = ()
        with suppress(StoreError, ValueError, KeyError), self._database.transaction() as cache:
            query = "SELECT opinions FROM opinions WHERE content = ? AND models = ?"
            opinions = next(
                (self._parse(text) for (text,) in cache.execute(query, [content, self._models])), ()
            )
        fresh = opinions or Inference(image, self._store).opinions(self._task)
        text = encode_opinions(fresh)
        if not any(each.failed for each in fresh):
            with suppress(StoreError), self._database.transaction(write=True) as cache:
                cache.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", [file, content, *key])
                cache.execute("REPLACE INTO opinions VALUES (?, ?, ?)", [content, self._models, text])
        return Scored(key, self._parse(text))

    def _parse(self, text: bytes) -> tuple[Opinion, ...]:
        return decode_opinions(text)

    @cached_property
    def _models(self) -> str:
        return _digest(release(), self._task and self._task.name, *self._versions())

    def _versions(self) -> Iterator[str]:
        for name in self._tasks:
            with suppress(ModelError):
                yield self._store.manifest(name).version


def _file(source: Source) -> str:
    return _digest(os.path.abspath(source.path), source.frame, archives.fingerprint(source.path))


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
