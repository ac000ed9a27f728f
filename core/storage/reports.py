"""The store of reports: drafts, signed reports with their addenda, phrases and the letterhead."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from core.storage.database import Database
from core.storage.records import now
from core.support.errors import UsageError
from core.support.paths import home

type Section = Literal["findings", "impression", "recommendation"]

_FIRST_PHRASES = (
    ("findings", "The lungs are clear. No pleural effusion or pneumothorax. The heart is of normal size."),
    ("findings", "No change from the previous study."),
    ("impression", "Normal study."),
    ("impression", "The image quality is too poor for a conclusion."),
    ("recommendation", "No further action."),
    ("recommendation", "Repeat the examination."),
    ("recommendation", "Sputum testing for tuberculosis."),
    ("recommendation", "Refer to a specialist."),
)
MIGRATIONS = (
    (
        "CREATE TABLE drafts (study TEXT PRIMARY KEY, words BLOB NOT NULL)",
        "CREATE TABLE signed (id TEXT PRIMARY KEY, document BLOB NOT NULL)",
        "CREATE TABLE covered (report TEXT NOT NULL REFERENCES signed, subject TEXT, image TEXT)",
        "CREATE TABLE addenda (report TEXT NOT NULL REFERENCES signed, author TEXT, text TEXT, time TEXT)",
        "CREATE TABLE phrases (section TEXT, text TEXT, UNIQUE (section, text))",
        "CREATE TABLE letterhead (only INTEGER PRIMARY KEY, content BLOB NOT NULL)",
        "CREATE INDEX covered_by_subject ON covered (subject)",
        "CREATE INDEX addenda_by_report ON addenda (report)",
        *(
            f"CREATE TRIGGER no_{change}_{table} BEFORE {change} ON {table} "
            "BEGIN SELECT RAISE(ABORT, 'a signed report never changes'); END"
            for table in ("signed", "covered", "addenda")
            for change in ("update", "delete")
        ),
        *(f"INSERT INTO phrases VALUES ('{section}', '{text}')" for section, text in _FIRST_PHRASES),
    ),
)


class Words(msgspec.Struct, frozen=True):
    """What the reader writes. An empty `referrer` or `indication` leaves the file's in place."""

    referrer: str = ""
    indication: str = ""
    findings: str = ""
    impression: str = ""
    recommendation: str = ""


class Addendum(msgspec.Struct, frozen=True):
    """Words that follow a signed report."""

    author: str
    text: str
    time: str = msgspec.field(default_factory=now)


class Letterhead(msgspec.Struct, frozen=True):
    """The head of this site's reports. An empty `institution` leaves the file's; `logo` is a PNG file."""

    institution: str = ""
    address: str = ""
    logo: bytes = b""


class Signed(msgspec.Struct, frozen=True):
    """A report as it was signed, encoded by `core.export.document`, and what was added since."""

    id: str
    document: bytes
    addenda: list[Addendum]


class ReportStore:
    """Reports are filed under the keys of their subjects, so they follow files that are moved."""

    def __init__(self, path: Path | None = None) -> None:
        self._database = Database(path or home() / "reports.sqlite", MIGRATIONS)

    def draft(self, subjects: Iterable[str]) -> Words:
        """The words of an unsigned report."""
        with self._database.transaction() as store:
            found = store.execute("SELECT words FROM drafts WHERE study = ?", [_study(subjects)]).fetchone()
        return msgspec.json.decode(found[0], type=Words) if found else Words()

    def save_draft(self, subjects: Sequence[str], words: Words) -> None:
        """Keep the words of an unsigned report. An empty draft is removed."""
        with self._database.transaction(write=True) as store:
            if words == Words():
                store.execute("DELETE FROM drafts WHERE study = ?", [_study(subjects)])
            else:
                _require_unsigned(store, subjects)
                store.execute(
                    "REPLACE INTO drafts VALUES (?, ?)", [_study(subjects), msgspec.json.encode(words)]
                )

    def sign(self, name: str, images: Mapping[str, Iterable[str]], document: bytes) -> None:
        """File a report for good. `images` has the keys of each subject's pictures."""
        with self._database.transaction(write=True) as store:
            _require_unsigned(store, list(images))
            store.execute("INSERT INTO signed VALUES (?, ?)", [name, document])
            store.executemany(
                "INSERT INTO covered VALUES (?, ?, ?)",
                [(name, subject, image) for subject, keys in images.items() for image in keys],
            )
            store.execute("DELETE FROM drafts WHERE study = ?", [_study(images)])

    def find(self, subjects: Sequence[str]) -> Signed | None:
        """The latest signed report that covers all of some subjects."""
        with self._database.transaction() as store:
            if (name := _covering(store, subjects)) is None:
                return None
            (document,) = store.execute("SELECT document FROM signed WHERE id = ?", [name]).fetchone()
            addenda = store.execute(
                "SELECT author, text, time FROM addenda WHERE report = ? ORDER BY rowid", [name]
            )
            return Signed(name, document, [Addendum(*row) for row in addenda])

    def add(self, name: str, addendum: Addendum) -> None:
        """Add to a signed report."""
        with self._database.transaction(write=True) as store:
            store.execute(
                "INSERT INTO addenda VALUES (?, ?, ?, ?)", [name, *msgspec.structs.astuple(addendum)]
            )

    def signed(self) -> set[str]:
        """The key of every picture that a signed report covers."""
        with self._database.transaction() as store:
            return {image for (image,) in store.execute("SELECT image FROM covered")}

    def phrases(self, section: Section) -> list[str]:
        """The reusable phrases of a section, oldest first."""
        with self._database.transaction() as store:
            rows = store.execute("SELECT text FROM phrases WHERE section = ? ORDER BY rowid", [section])
            return [text for (text,) in rows]

    def keep_phrase(self, section: Section, text: str) -> None:
        """Add a phrase."""
        with self._database.transaction(write=True) as store:
            store.execute("INSERT OR IGNORE INTO phrases VALUES (?, ?)", [section, text])

    def forget_phrase(self, section: Section, text: str) -> None:
        """Remove a phrase."""
        with self._database.transaction(write=True) as store:
            store.execute("DELETE FROM phrases WHERE section = ? AND text = ?", [section, text])

    def letterhead(self) -> Letterhead:
        """The head of new reports."""
        with self._database.transaction() as store:
            found = store.execute("SELECT content FROM letterhead").fetchone()
        return msgspec.json.decode(found[0], type=Letterhead) if found else Letterhead()

    def set_letterhead(self, letterhead: Letterhead) -> None:
        """Change the head of new reports. Signed ones keep theirs."""
        with self._database.transaction(write=True) as store:
            store.execute("REPLACE INTO letterhead VALUES (1, ?)", [msgspec.json.encode(letterhead)])


def _study(subjects: Iterable[str]) -> str:
    return " ".join(sorted(subjects))


def _covering(store: sqlite3.Connection, subjects: Sequence[str]) -> str | None:
    found = store.execute(
        """SELECT report FROM covered WHERE subject IN (SELECT value FROM json_each(?))
        GROUP BY report HAVING count(DISTINCT subject) = ? ORDER BY max(rowid) DESC""",
        [msgspec.json.encode(subjects).decode(), len(set(subjects))],
    ).fetchone()
    return found[0] if found else None


def _require_unsigned(store: sqlite3.Connection, subjects: Sequence[str]) -> None:
    if _covering(store, subjects):
        raise UsageError("this report has been signed already; further words go in an addendum")
