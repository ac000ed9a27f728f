"""What is kept about one image: readings, notes, marks, its case and its patient."""

import math
import secrets
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from core.annotations.markup import Mark
from core.support.errors import ConsiliumError
from core.tasks import task_named
from core.tasks.declaration import Task

LONGEST_NAME = 200
NORMAL = "normal"
"""The diagnosis that the one key records. It is a code of every task that has such a finding."""


def new_id() -> str:
    """A name that no other window or computer will choose."""
    return secrets.token_hex(16)


def now(precision: str = "seconds") -> str:
    """The local time with its zone."""
    return datetime.now().astimezone().isoformat(timespec=precision)


def instant(time: str) -> float:
    """A stored time as a number that compares across zones. A missing time is before every other."""
    return datetime.fromisoformat(time).timestamp() if time else -math.inf


def when(time: str) -> str:
    """A stored time for people."""
    return time[:16].replace("T", " ")


class Reader(NamedTuple):
    """A name, and the store in which it was typed: empty for this one, else that store's random id.

    Two people whose accounts are both called "user" are thus two readers.
    """

    name: str
    origin: str = ""

    def __str__(self) -> str:
        return f"{self.name} (computer {self.origin[:4]})" if self.origin else self.name


class Reading(Struct, frozen=True):
    """A reader's diagnosis. It can be withdrawn or followed by another, but its content never changes.

    Attributes
    ----------
    task
        Empty if no task took the image.
    diagnosis
        The code of one of the task's findings, or the reader's words if they chose no code.
    ensemble, ensemble_status, score, threshold, model_version
        What the models said at the time, and which models those were.
    blind
        Whether this reader had never been shown the models' opinion of the image.
    findings
        The codes that were ticked, where a task has several independent findings.
    text, action
        Free text beside the code, and what is to happen next.
    joint
        Whether it is of several pictures together, such as a stack or a specimen. It is then stored,
        under one id, on the middle picture of each series, and need not be true of that picture alone.
    """

    reader: str
    task: str
    diagnosis: str
    ensemble: str = field(default="", name="panel")
    ensemble_status: str = field(default="", name="panel_status")
    model_version: str = ""
    blind: bool = False
    time: str = field(default_factory=lambda: now("microseconds"))
    id: str = field(default_factory=new_id)
    origin: str = ""
    findings: tuple[str, ...] = ()
    text: str = ""
    action: str = ""
    score: float | None = None
    threshold: float | None = None
    joint: bool = False
    withdrawn: bool = False

    def __post_init__(self) -> None:
        instant(self.time)

    @property
    def by(self) -> Reader:
        """Who read the image."""
        return Reader(self.reader, self.origin)


class Note(Struct, frozen=True):
    """What one reader wrote. A correction raises `revision`, and a deleted note has no text."""

    reader: str
    text: str
    time: str = field(default_factory=now)
    id: str = field(default_factory=new_id)
    origin: str = ""
    revision: int = 0

    @property
    def by(self) -> Reader:
        """Who wrote the note."""
        return Reader(self.reader, self.origin)


class Case(Struct, frozen=True):
    """Images that are read together, such as one specimen's fields. Its name is only a label.

    Attributes
    ----------
    organ
        The name of the task that the user named for all of its images.
    question
        What the sender asks of a colleague.
    anonymous
        Whether this is a copy without the real name and accession number.
    """

    name: str
    accession: str = ""
    organ: str = ""
    question: str = ""
    anonymous: bool = False
    changed: str = field(default_factory=lambda: now("microseconds"))
    id: str = field(default_factory=new_id)

    def __post_init__(self) -> None:
        instant(self.changed)


class Assignment(Struct, frozen=True):
    """Whose photo this is, of which body site and of which day, since its file does not say.

    Dates are ISO 8601. One with neither name nor id takes an earlier assignment back.
    """

    name: str
    patient_id: str
    birth_date: str = ""
    site: str = ""
    date: str = ""
    changed: str = field(default_factory=lambda: now("microseconds"))

    def __post_init__(self) -> None:
        instant(self.changed)

    def __bool__(self) -> bool:
        return bool(self.name or self.patient_id)


class Record(Struct):
    """Everything about one image, oldest first.

    Attributes
    ----------
    outline
        The segmentation that the brush strokes correct, as a PNG, so that a newer model cannot
        change a corrected mask.
    """

    id: str = field(default_factory=new_id)
    readings: list[Reading] = []
    notes: list[Note] = []
    marks: dict[Mark, Reader] = {}
    millimetres: float | None = None
    outline: bytes | None = None
    case: Case | None = None
    subject: Assignment | None = None

    @property
    def group(self) -> str:
        """The name of the image's case, if it is in one."""
        return self.case.name if self.case else ""

    @property
    def standing(self) -> list[Reading]:
        """The readings that have not been withdrawn."""
        return standing(self.readings)

    def anonymous(self) -> Record:
        """A copy without times, free text and names, any of which can identify a patient."""
        return replace(
            self,
            readings=[replace(each, time="", text="", action="") for each in self.readings],
            notes=[],
            marks={mark: reader for mark, reader in self.marks.items() if not mark.text},
            case=self.case and Case("", organ=self.case.organ, anonymous=True, changed="", id=self.case.id),
            subject=None,
        )


def in_time_order(readings: Iterable[Reading]) -> list[Reading]:
    """Oldest first, and each once. One whose time was left out follows the one that was stored before it."""
    timed, latest = [], -math.inf
    for each in {each.id: each for each in readings}.values():
        latest = instant(each.time) if each.time else latest
        timed.append((latest, each))
    return [each for _, each in sorted(timed, key=lambda pair: pair[0])]


def standing(readings: Iterable[Reading]) -> list[Reading]:
    """The readings that have not been withdrawn."""
    return [each for each in readings if not each.withdrawn]


def final(readings: Iterable[Reading]) -> dict[tuple[Reader, str], Reading]:
    """The latest standing reading of each reader and task."""
    return {(each.by, each.task): each for each in standing(readings)}


def first(readings: Iterable[Reading]) -> dict[tuple[Reader, str], Reading]:
    """The earliest standing reading of each reader and task."""
    return final(reversed(list(readings)))


def installed_task(name: str) -> Task | None:
    """The task that a record names. A colleague's learned task may not be installed here."""
    try:
        return task_named(name) if name else None
    except ConsiliumError:
        return None


def is_coded(task: Task | None, reading: Reading) -> bool:
    """Whether a reading names one of its task's findings. Free text is never compared with anything."""
    return task is not None and any(each.name == reading.diagnosis for each in task.findings)


def worded(task: Task | None, reading: Reading) -> str:
    """A reading for people: its code in words, then its free text."""
    coded = ", ".join(in_words(task, each) for each in reading.findings or (reading.diagnosis,))
    return f"{coded}: {reading.text}" if reading.text else coded


def in_words(task: Task | None, diagnosis: str) -> str:
    """A diagnosis for people."""
    for finding in task.findings if task else ():
        if task and finding.name == diagnosis:
            return task.labels[diagnosis] if finding.labels == (diagnosis,) else finding.headline
    plain = "Normal" if diagnosis == NORMAL else diagnosis
    return task.labels.get(diagnosis, plain) if task else plain


def from_words(task: Task | None, words: str) -> str:
    """What to store for a typed diagnosis: the finding that it names, in any letter case, or the words."""
    words = " ".join(words.split())
    for finding in task.findings if task else ():
        if words.casefold() in (finding.name.casefold(), in_words(task, finding.name).casefold()):
            return finding.name
    return words
