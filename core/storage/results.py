"""Results kept by subject and model version. The file can be deleted at any time."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from core.inference.opinion import MemberOpinion, Opinion, Status
from core.io import archives
from core.io.series import Source
from core.storage.database import Database
from core.storage.keys import Key
from core.support.errors import StoreError
from core.support.paths import home
from core.tasks import task_named

_TABLES = (
    "CREATE TABLE files (file TEXT PRIMARY KEY, subject TEXT, key BLOB) WITHOUT ROWID",
    "CREATE TABLE results (subject TEXT, models TEXT, result BLOB, PRIMARY KEY (subject, models))",
)


class _SavedOpinion(msgspec.Struct, array_like=True):
    task: str | None
    status: Status
    reason: str | None
    finding: str | None
    probabilities: dict[str, float] | None
    members: list[tuple[str, bool, dict[str, float] | None]]
    subtypes: dict[str, float] | None
    notices: tuple[str, ...]
    thresholds: dict[str, float]
    possible: list[str]
    flagged: tuple[str, ...]
    locations: dict[str, str]
    question: str | None
    words: str | None


class ResultStore:
    """It holds hashes and scores, never names. If it fails, subjects are scored afresh."""

    def __init__(self) -> None:
        self._database = Database(home() / "results.sqlite", [_TABLES], durable=False)

    def get(self, subject: str, models: str) -> bytes | None:
        """What was stored for a subject's digest."""
        with suppress(StoreError), self._database.transaction() as store:
            query = "SELECT result FROM results WHERE subject = ? AND models = ?"
            return next((bytes(row[0]) for row in store.execute(query, [subject, models])), None)
        return None

    def put(self, subject: str, models: str, result: bytes, file: tuple[str, Key] | None = None) -> None:
        """Store a result, and with `file` remember which file holds that subject."""
        with suppress(StoreError), self._database.transaction(write=True) as store:
            store.execute("REPLACE INTO results VALUES (?, ?, ?)", [subject, models, result])
            if file is not None:
                row = [file[0], subject, msgspec.json.encode(file[1])]
                store.execute("REPLACE INTO files VALUES (?, ?, ?)", row)

    def recall(self, files: Sequence[str], models: str) -> list[tuple[Key, bytes] | None]:
        """What is known of some files' digests, without opening the files."""
        with suppress(StoreError), self._database.transaction() as store:
            query = "SELECT key, result FROM files NATURAL JOIN results WHERE file = ? AND models = ?"
            rows = (store.execute(query, [file, models]).fetchone() for file in files)
            return [row and (msgspec.json.decode(row[0], type=Key), row[1]) for row in rows]
        return [None] * len(files)


def digest(*parts: object) -> str:
    """A short name for some plain values."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def file_digest(source: Source) -> str:
    """A name for a picture's place, which changes when its file does."""
    return digest(os.path.abspath(source.path), source.frame, archives.fingerprint(source.path))


def encode_opinions(opinions: Sequence[Opinion]) -> bytes:
    """Opinions as they are stored."""
    return msgspec.msgpack.encode(
        [
            _SavedOpinion(
                each.task.name if each.task else None,
                each.status,
                each.reason,
                each.finding.name if each.finding else None,
                dict(each.probabilities) if each.probabilities else None,
                [(m.member.name, m.in_ensemble, dict(m.probabilities or {}) or None) for m in each.members],
                dict(each.subtypes) if each.subtypes else None,
                each.notices,
                dict(each.thresholds),
                [finding.name for finding in each.possible],
                each.flagged,
                dict(each.locations),
                each.question.name if each.question else None,
                each.words,
            )
            for each in opinions
        ]
    )


def decode_opinions(stored: bytes) -> tuple[Opinion, ...]:
    """The opinions that `encode_opinions` was given."""
    return tuple(map(_restored, msgspec.msgpack.decode(stored, type=list[_SavedOpinion])))


def _restored(saved: _SavedOpinion) -> Opinion:
    task = task_named(saved.task) if saved.task else None
    findings = {each.name: each for each in task.findings} if task else {}
    return Opinion(
        task,
        saved.status,
        saved.reason,
        findings[saved.finding] if saved.finding else None,
        saved.probabilities,
        tuple(MemberOpinion(task.member(name), votes, shares) for name, votes, shares in saved.members)
        if task
        else (),
        saved.subtypes,
        saved.notices,
        saved.thresholds,
        tuple(findings[name] for name in saved.possible),
        saved.flagged,
        saved.locations,
        task_named(saved.question) if saved.question else None,
        saved.words,
    )
