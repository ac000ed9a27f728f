"""An image's stored state as it travels between stores, and the rules by which two states become one.

The rules give the same result in whatever order states arrive, and however often. Readings are
only added or withdrawn. Of two states of a note or a mark, the higher revision wins; of two
scales, cases or assignments, the later one. What was deleted here stays deleted.
"""

import hashlib
import json
import sqlite3
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from core.annotations.markup import Mark, decode_mask
from core.storage.migrations import mark_id
from core.storage.records import Assignment, Case, Note, Reader, Reading, Record, in_time_order, instant, now

type Count = Annotated[int, Meta(ge=0, lt=2**31)]

_IMAGE = "the image itself"


class MarkState(Struct, frozen=True):
    """A mark and its reader, or with no mark the fact that it was deleted."""

    id: str
    revision: Count
    mark: Mark | None
    reader: str
    origin: str

    @classmethod
    def drawn(cls, mark: Mark, reader: Reader) -> MarkState:
        """A mark that has never been deleted."""
        return cls(mark_id(mark_text(mark)), 1, mark, *reader)


class State(Struct):
    """A `Record` with what merging needs: deletions, and when the scale and the case were last set."""

    id: str
    readings: list[Reading] = []
    notes: list[Note] = []
    marks: list[MarkState] = []
    millimetres: Annotated[float, Meta(gt=0)] | None = None
    calibrated: str = ""
    outline: bytes | None = None
    case: Case | None = None
    position: Count = 0
    grouped: str = ""
    subject: Assignment | None = None

    @classmethod
    def of(cls, record: Record) -> State:
        """The state of a record with no history, which fills gaps in a store and overrules nothing."""
        marks = [MarkState.drawn(*each) for each in record.marks.items()]
        state = cls(record.id, record.readings, record.notes, marks, record.millimetres)
        return replace(state, outline=record.outline, case=record.case, subject=record.subject)

    def record(self) -> Record:
        """What is left to show."""
        return Record(
            self.id,
            in_time_order(self.readings),
            [each for each in self.notes if each.text],
            {each.mark: Reader(each.reader, each.origin) for each in self.marks if each.mark},
            self.millimetres,
            self.outline,
            self.case,
            self.subject or None,
        )

    def check(self) -> None:
        """Raise ValueError for what the types alone let through."""
        instant(self.calibrated), instant(self.grouped)
        for each in self.marks:
            if each.mark:
                Mark.from_fields(each.mark.fields())
        if self.outline:
            decode_mask(self.outline)

    def anonymous(self) -> State:
        """A copy without times, free text and names."""
        bare = self.record().anonymous()
        marks = [each for each in self.marks if not (each.mark and each.mark.text)]
        state = replace(self, readings=bare.readings, notes=[], marks=marks, case=bare.case, subject=None)
        return replace(state, calibrated="", grouped="")

    def with_origin(self, old: str, new: str) -> State:
        """A copy in which one store's readers have another origin."""

        def moved[T: (Reading, Note, MarkState)](items: list[T]) -> list[T]:
            return [replace(each, origin=new) if each.origin == old else each for each in items]

        return replace(self, readings=moved(self.readings), notes=moved(self.notes), marks=moved(self.marks))


def mark_text(mark: Mark) -> str:
    """A mark as it is stored."""
    return json.dumps(mark.fields())


def load(store: sqlite3.Connection, image: str) -> State:
    """A stored image's state."""

    def rows(columns: str, table: str) -> sqlite3.Cursor:
        return store.execute(f"SELECT {columns} FROM {table} WHERE image = ? ORDER BY rowid", [image])

    millimetres, calibrated, outline, case, position, grouped, subject = store.execute(
        """SELECT millimetres, calibrated, outline, record, position, grouped, subject
        FROM images LEFT JOIN cases ON cases.id = case_id WHERE images.id = ?""",
        [image],
    ).fetchone()
    return State(
        image,
        [decode(text, Reading) for (text,) in rows("record", "readings")],
        [decode(text, Note) for (text,) in rows("record", "notes")],
        [
            MarkState(name, revision, mark and Mark.from_fields(json.loads(mark)), reader, origin)
            for name, revision, mark, reader, origin in rows("id, revision, mark, reader, origin", "marks")
        ],
        millimetres,
        calibrated,
        outline,
        case and decode(case, Case),
        position,
        grouped,
        subject and decode(subject, Assignment),
    )


def merge(store: sqlite3.Connection, image: str, new: State) -> None:
    """Join a state to a stored image's."""
    old = load(store, image)
    readings, notes = {each.id: each for each in old.readings}, {each.id: each for each in old.notes}
    revisions = {each.id: each.revision for each in old.marks}
    for reading in new.readings:
        if (known := readings.get(reading.id)) is not None:
            # A copy without identity has no time, and gives way to the whole reading.
            whole = reading if reading.time and not known.time else known
            reading = replace(whole, origin=known.origin, withdrawn=known.withdrawn or reading.withdrawn)
        _put(store, "readings", image, reading)
    for note in new.notes:
        if note.id not in notes or note.revision > notes[note.id].revision:
            _put(store, "notes", image, note)
    for mark in new.marks:
        if mark.revision > revisions.get(mark.id, 0):
            put_mark(store, image, mark)
    changes: dict[str, object] = {"outline": old.outline or new.outline}
    if _supersedes(new.calibrated, old.calibrated, old.millimetres):
        changes |= {"millimetres": new.millimetres, "calibrated": new.calibrated}
    if new.case and old.case and new.case.id == old.case.id:
        put_case(store, new.case)
    if _supersedes(new.grouped, old.grouped, old.case):
        if new.case:
            put_case(store, new.case)
        changes |= {"case_id": new.case and new.case.id, "position": new.position, "grouped": new.grouped}
    if new.subject is not None and (
        old.subject is None or instant(new.subject.changed) > instant(old.subject.changed)
    ):
        changes["subject"] = encode(new.subject)
    columns = ", ".join(f"{name} = ?" for name in changes)
    store.execute(f"UPDATE images SET {columns} WHERE id = ?", [*changes.values(), image])


def remember_deletion(store: sqlite3.Connection, image: str) -> None:
    """Keep the time, and hashes by which an image's parts are known if an old case file brings them back."""
    state, time = load(store, image), now("microseconds")
    held: list[Reading | Note | MarkState] = [*state.readings, *state.notes, *state.marks]
    parts = [_IMAGE, *(each.id for each in held)]
    store.executemany("REPLACE INTO deleted VALUES (?, ?)", [(_hash(image, part), time) for part in parts])


def without_deleted(store: sqlite3.Connection, state: State) -> State:
    """A state without the parts that were deleted from this store, nor what was set before that."""

    def deleted(part: str) -> str:
        found = store.execute("SELECT time FROM deleted WHERE id = ?", [_hash(state.id, part)]).fetchone()
        return str(found[0]) if found else ""

    if not (deletion := deleted(_IMAGE)):
        return state
    marks = [each for each in state.marks if not deleted(each.id)]
    times = {
        "millimetres": state.calibrated,
        "case": state.grouped,
        "subject": "" if state.subject is None else state.subject.changed,
    }
    return replace(
        state,
        readings=[each for each in state.readings if not deleted(each.id)],
        notes=[each for each in state.notes if not deleted(each.id)],
        marks=marks,
        outline=state.outline if marks else None,
        **{name: None for name, time in times.items() if instant(time) <= instant(deletion)},
    )


def put_mark(store: sqlite3.Connection, image: str, state: MarkState) -> None:
    """Store a mark's state in place of its earlier one."""
    text = state.mark and mark_text(state.mark)
    store.execute(
        "REPLACE INTO marks VALUES (?, ?, ?, ?, ?, ?)",
        [image, state.id, state.revision, text, state.reader, state.origin],
    )


def put_case(store: sqlite3.Connection, case: Case) -> None:
    """Store a case, unless a later state of it is there. An anonymous copy never renames the original."""
    if found := store.execute("SELECT record FROM cases WHERE id = ?", [case.id]).fetchone():
        older, newer = sorted(
            (decode(found[0], Case), case), key=lambda each: (not each.anonymous, instant(each.changed))
        )
        case = newer
        if older.anonymous or not older.changed:
            case = replace(newer, organ=newer.organ or older.organ, question=newer.question or older.question)
    store.execute(
        "INSERT INTO cases VALUES (?, ?) ON CONFLICT DO UPDATE SET record = excluded.record",
        [case.id, encode(case)],
    )


def encode(record: Struct) -> str:
    """A record as JSON."""
    return msgspec.json.encode(record).decode()


def decode[T](text: str, kind: type[T]) -> T:
    """The record that `encode` gave."""
    return msgspec.json.decode(text, type=kind)


def _put(store: sqlite3.Connection, table: str, image: str, item: Reading | Note) -> None:
    store.execute(
        f"INSERT INTO {table} VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET record = excluded.record",
        [image, item.id, encode(item)],
    )


def _supersedes(new_time: str, old_time: str, old_value: object) -> bool:
    return instant(new_time) > instant(old_time) or (not old_time and old_value is None)


def _hash(image: str, part: str) -> str:
    return hashlib.sha256(f"{image}\n{part}".encode()).hexdigest()[:32]
