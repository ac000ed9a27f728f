"""The screening register: a row for each person and day, then each day's totals."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from core.export.report.conclusions import diagnosis, severity
from core.export.tables import check_replaceable, spreadsheet
from core.inference.opinion import DISCLAIMER, Opinion, by_urgency
from core.io.acquisition import Acquisition
from core.storage.records import Assignment, Reading, final, in_time_order, when
from core.support.files import write_files
from core.tasks.declaration import Task
from core.tasks.rules import Severity

_IDENTITY = ("name", "patient id", "birth date", "sex", "accession number", "files")
_READING = ("reader", "read at", "blind", "outcome", "reading", "free text", "action", "signed")
_OUTCOMES = ("normal", "finding", "not graded", "partly read", "not read")
_MODELS = ("flagged", "uncertain", "not graded", "not flagged", "no opinion", "hidden")
_BY_SEVERITY = {
    Severity.SERIOUS: "flagged",
    Severity.POSSIBLY_SERIOUS: "uncertain",
    Severity.UNGRADED: "not graded",
    Severity.HARMLESS: "not flagged",
    Severity.NOT_ASSESSED: "no opinion",
}


class Screened(NamedTuple):
    """One study of a list.

    Attributes
    ----------
    readings
        Those that the present reader may see.
    opinions
        The models' opinions: empty if there are none yet, and None while blind reading hides them.
    subject
        Whose photo this is, where the file does not say.
    """

    acquisition: Acquisition
    file_name: str
    readings: Sequence[Reading]
    opinions: Sequence[Opinion] | None
    signed: bool = False
    subject: Assignment | None = None


class _Person(NamedTuple):
    """Studies share a row only if all of this agrees. `alone` keeps apart those that have no id."""

    day: str
    name: str
    patient_id: str
    issuer: str
    birth_date: str
    alone: int | None


def write_register(path: Path, rows: Iterable[Screened], anonymous: bool) -> Path:
    """Write the register as CSV. An `anonymous` one numbers people and days, and has no typed words."""
    check_replaceable(path, overwrite=True)
    people: dict[_Person, list[Screened]] = {}
    for number, each in enumerate(rows):
        people.setdefault(_person(each, number), []).append(each)
    write_files(path.parent, {path.name: spreadsheet(_table(people, anonymous))})
    return path


def _person(study: Screened, number: int) -> _Person:
    known, said = study.acquisition, study.subject or Assignment("", "")
    day = known.study_date or said.date or next((each.time[:10] for each in study.readings), "")
    if known.patient_name or known.patient_id:
        who = known.patient_name, known.patient_id, known.issuer, known.birth_date
    else:
        who = said.name, said.patient_id, "", said.birth_date
    return _Person(day, *who, None if who[1] else number)


def _table(people: dict[_Person, list[Screened]], anonymous: bool) -> Iterator[Sequence[object]]:
    opinions = (each for own in people.values() for study in own for each in study.opinions or ())
    tasks = list(dict.fromkeys(each.task for each in opinions if each.task and each.answered))
    dated = sorted({person.day for person in people} - {""})
    days = {day: f"Day {n}" if anonymous else day for n, day in enumerate(dated, 1)} | {"": "No date"}
    totals: dict[str, Counter[str]] = {}
    scored = (f"{task.name} {what}" for task in tasks for what in ("score of", "score", "threshold"))
    yield "day", *_IDENTITY, *_READING, "models", "models' result", *scored
    for number, (person, studies) in enumerate(people.items(), 1):
        reading, models = _reading(studies, anonymous), _models(studies, tasks)
        identity = [f"Person {number}", *[""] * 5] if anonymous else _identity(person, studies)
        yield days[person.day], *identity, *reading.values(), *models
        actions = [f"action: {reading['action']}"] * bool(reading["action"])
        counted = ["people", f"reader: {reading['outcome']}", f"models: {models[0]}", *actions]
        totals.setdefault(person.day, Counter()).update(counted + ["signed"] * (reading["signed"] == "yes"))
    fixed = ["people", *(f"reader: {e}" for e in _OUTCOMES), "signed", *(f"models: {e}" for e in _MODELS)]
    columns = list(dict.fromkeys([*fixed, *(name for counts in totals.values() for name in counts)]))
    yield ()
    yield "totals", *columns
    yield from ((days[day], *(totals[day][name] for name in columns)) for day in days if day in totals)
    yield ()
    yield (DISCLAIMER,)


def _identity(person: _Person, studies: Sequence[Screened]) -> list[str]:
    return [
        *(person.name, person.patient_id, person.birth_date, studies[0].acquisition.sex),
        _joined(each.acquisition.accession_number for each in studies),
        _joined(each.file_name for each in studies),
    ]


def _reading(studies: Sequence[Screened], anonymous: bool) -> dict[str, str]:
    """Every reader's final readings of every study count, so a finding is never outvoted."""
    readings = in_time_order(e for study in studies for e in final(in_time_order(study.readings)).values())
    worst = max(map(severity, readings), default=Severity.NOT_ASSESSED)
    outcome = {Severity.SERIOUS: "finding", Severity.UNGRADED: "not graded"}.get(worst)
    values = (
        _joined(str(each.by) for each in readings),
        when(readings[-1].time) if readings and not anonymous else "",
        _yes(all(each.blind for each in readings)) if readings else "",
        outcome
        or ("not read" if not readings else "normal" if all(map(_is_read, studies)) else "partly read"),
        diagnosis(readings),
        "" if anonymous else _joined(each.text for each in readings),
        "" if anonymous else _joined(each.action for each in readings),
        _yes(all(study.signed for study in studies)),
    )
    return dict(zip(_READING, values, strict=True))


def _is_read(study: Screened) -> bool:
    read = {task for _, task in final(study.readings)}
    asked = {each.task.name for each in study.opinions or () if each.task and each.answered}
    return bool(read) and asked <= read and study.opinions is not None


def _models(studies: Sequence[Screened], tasks: Sequence[Task]) -> list[object]:
    if any(study.opinions is None for study in studies):
        return ["hidden", "Hidden until you have read it"]
    opinions = by_urgency(each for study in studies for each in study.opinions or ())
    if not opinions:
        return ["no opinion", "Not scored yet"]
    words = (each.headline if each.finding else f"No opinion: {each.reason}" for each in opinions)
    worst = opinions[0].severity
    if worst is Severity.HARMLESS and not all(any(e.answered for e in s.opinions or ()) for s in studies):
        worst = Severity.NOT_ASSESSED
    cells: list[object] = [_BY_SEVERITY[worst], _joined(words)]
    for task in tasks:
        score = next((each.leading for each in opinions if each.task is task and each.answered), None)
        threshold = "" if score is None or score.threshold is None else round(score.threshold, 4)
        cells += [score.name, round(score.value, 4), threshold] if score else [""] * 3
    return cells


def _joined(texts: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(filter(None, texts)))


def _yes(holds: bool) -> str:
    return "yes" if holds else "no"
