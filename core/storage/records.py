"""What is kept about one image."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime

from core.annotations.markup import Mark
from core.tasks.declaration import Task

LONGEST_NAME = 200


def new_id() -> str:
    """A name that no other window or computer will choose."""
    return secrets.token_hex(16)


def now() -> str:
    """The local time with its zone."""
    return datetime.now().astimezone().isoformat(timespec="seconds")


def when(time: str) -> str:
    """A stored time for people."""
    return time[:16].replace("T", " ")


@dataclass(frozen=True)
class Reading:
    """A reader's diagnosis. It is never changed; a later reading follows it.

    Attributes
    ----------
    task
        Empty if no task took the image.
    diagnosis
        The name of one of the task's findings, or the reader's own words.
    panel, panel_status, model_version
        The ensemble's finding at the time, its status, and the models that gave it.
    blind
        Whether the panel was hidden when the reader decided.
    """

    reader: str
    task: str
    diagnosis: str
    panel: str = ""
    panel_status: str = ""
    model_version: str = ""
    blind: bool = False
    time: str = field(default_factory=now)
    id: str = field(default_factory=new_id)


@dataclass(frozen=True)
class Note:
    """What one reader wrote at one sitting, so that two windows never write to the same note."""

    reader: str
    text: str
    time: str = field(default_factory=now)
    id: str = field(default_factory=new_id)


@dataclass
class Record:
    """Everything about one image, oldest first.

    `marks` gives each mark's reader. `outline` is the segmentation that the brush strokes
    correct, as a PNG, so that a newer model cannot change a corrected mask.
    """

    id: str = field(default_factory=new_id)
    readings: list[Reading] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    marks: dict[Mark, str] = field(default_factory=dict)
    millimetres: float | None = None
    outline: bytes | None = None
    group: str = ""

    def anonymous(self) -> Record:
        """A copy without times, notes and text marks, any of which can identify a patient."""
        readings = [replace(each, time="") for each in self.readings]
        marks = {mark: reader for mark, reader in self.marks.items() if not mark.text}
        return replace(self, readings=readings, notes=[], marks=marks)


def final(readings: Iterable[Reading]) -> dict[tuple[str, str], Reading]:
    """The latest reading of each reader and task."""
    return {(each.reader, each.task): each for each in readings}


def first(readings: Iterable[Reading]) -> dict[tuple[str, str], Reading]:
    """The earliest reading of each reader and task."""
    return final(reversed(list(readings)))


def in_words(task: Task | None, diagnosis: str) -> str:
    """A diagnosis for people."""
    for finding in task.findings if task else ():
        if task and finding.name == diagnosis:
            return task.labels[diagnosis] if finding.labels == (diagnosis,) else finding.headline
    return diagnosis


def from_words(task: Task | None, words: str) -> str:
    """What to store for a typed diagnosis: the finding that it names, in any letter case, or the words."""
    words = " ".join(words.split())
    for finding in task.findings if task else ():
        if words.casefold() in (finding.name.casefold(), in_words(task, finding.name).casefold()):
            return finding.name
    return words
