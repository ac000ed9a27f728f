"""The tables of `cases.sqlite`, as the steps from each format to the next. A released step never changes."""

import hashlib
import json
import os
import re
import sqlite3

from core.storage.database import Migration

_IMAGE = "image TEXT NOT NULL REFERENCES images ON DELETE CASCADE"
_READING_FIELDS = ("reader", "task", "diagnosis", "panel", "panel_status", "model_version", "blind", "time")


def mark_id(text: str) -> str:
    """The name of a mark, from its JSON. It outlives a deleted mark without giving its content away."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _convert_records(store: sqlite3.Connection) -> None:
    for image, *values, name in store.execute("SELECT * FROM readings_1 ORDER BY rowid").fetchall():
        fields = dict(zip(_READING_FIELDS, values, strict=True))
        fields |= {"id": name, "blind": bool(fields["blind"])}
        store.execute("INSERT INTO readings VALUES (?, ?, ?)", [image, name, json.dumps(fields)])
    for image, reader, text, time, name in store.execute("SELECT * FROM notes_1 ORDER BY rowid").fetchall():
        fields = {"reader": reader, "text": text, "time": time, "id": name}
        store.execute("INSERT INTO notes VALUES (?, ?, ?)", [image, name, json.dumps(fields)])
    for image, mark, reader in store.execute("SELECT * FROM marks_1 ORDER BY rowid").fetchall():
        store.execute("INSERT INTO marks VALUES (?, ?, 1, ?, ?, '')", [image, mark_id(mark), mark, reader])


def _separate_cases(store: sqlite3.Connection) -> None:
    """Format 1 knew a case by its name alone, so namesakes are told apart by their folder or case file."""
    cases: dict[tuple[str, bytes], str] = {}
    grouped = store.execute("SELECT id, path, group_name FROM images WHERE group_name != '' ORDER BY rowid")
    for position, (image, path, name) in enumerate(grouped.fetchall()):
        case_file = re.match(rb"(?is).*\.consilium(?=[/\\])", path)
        place = (name, case_file[0] if case_file else os.path.dirname(path))
        if place not in cases:
            cases[place] = case = hashlib.sha256(image.encode()).hexdigest()[:32]
            fields = {"name": name, "changed": "", "id": case}
            store.execute("INSERT INTO cases VALUES (?, ?)", [case, json.dumps(fields)])
        store.execute(
            "UPDATE images SET case_id = ?, position = ? WHERE id = ?", [cases[place], position, image]
        )


MIGRATIONS: tuple[Migration, ...] = (
    (
        """CREATE TABLE images (id TEXT PRIMARY KEY, pixels TEXT NOT NULL, path BLOB, frame INTEGER,
        millimetres REAL, outline BLOB, group_name TEXT NOT NULL DEFAULT '')""",
        f"CREATE TABLE keys (key TEXT PRIMARY KEY, {_IMAGE})",
        f"""CREATE TABLE readings ({_IMAGE}, reader TEXT, task TEXT, diagnosis TEXT, panel TEXT,
        panel_status TEXT, model_version TEXT, blind INTEGER, time TEXT, id TEXT, UNIQUE (image, id))""",
        f"CREATE TABLE notes ({_IMAGE}, reader TEXT, text TEXT, time TEXT, id TEXT, UNIQUE (image, id))",
        f"CREATE TABLE marks ({_IMAGE}, mark TEXT, reader TEXT, UNIQUE (image, mark))",
        "CREATE INDEX keys_by_image ON keys (image)",
    ),
    (
        *(f"ALTER TABLE {table} RENAME TO {table}_1" for table in ("readings", "notes", "marks")),
        "CREATE TABLE origin AS SELECT lower(hex(randomblob(16))) AS id",
        "CREATE TABLE cases (id TEXT PRIMARY KEY, record TEXT NOT NULL)",
        f"CREATE TABLE readings ({_IMAGE}, id TEXT, record TEXT NOT NULL, UNIQUE (image, id))",
        f"CREATE TABLE notes ({_IMAGE}, id TEXT, record TEXT NOT NULL, UNIQUE (image, id))",
        # Drawing and deleting each raise the revision. A deleted mark keeps its row, without its content.
        f"""CREATE TABLE marks ({_IMAGE}, id TEXT, revision INTEGER NOT NULL, mark TEXT, reader TEXT,
        origin TEXT, UNIQUE (image, id))""",
        "CREATE TABLE deleted (id TEXT PRIMARY KEY, time TEXT NOT NULL) WITHOUT ROWID",
        "CREATE TABLE shown (reader TEXT, subject TEXT, PRIMARY KEY (reader, subject)) WITHOUT ROWID",
        "CREATE TABLE links (pair TEXT PRIMARY KEY, same_patient INTEGER NOT NULL) WITHOUT ROWID",
        # A format 1 key cannot be turned into today's without the file, so it waits to be claimed.
        "ALTER TABLE keys ADD COLUMN unclaimed INTEGER NOT NULL DEFAULT 0",
        "UPDATE keys SET unclaimed = 1",
        "CREATE INDEX unclaimed_keys ON keys (unclaimed) WHERE unclaimed",
        "CREATE TABLE compared (key TEXT PRIMARY KEY) WITHOUT ROWID",
        "ALTER TABLE images ADD COLUMN calibrated TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE images ADD COLUMN case_id TEXT REFERENCES cases",
        "ALTER TABLE images ADD COLUMN position INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE images ADD COLUMN grouped TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE images ADD COLUMN subject TEXT",
        "CREATE INDEX images_by_case ON images (case_id)",
        _convert_records,
        _separate_cases,
        "ALTER TABLE images DROP COLUMN group_name",
        *(f"DROP TABLE {table}_1" for table in ("readings", "notes", "marks")),
    ),
)
