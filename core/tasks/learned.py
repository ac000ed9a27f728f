"""Tasks that users teach: a few words in `task.json`, beside fitted arrays, in the per-user folder."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated

import msgspec

from core.processing.methods import geometry
from core.processing.steps import Step
from core.support.errors import ModelError, UsageError
from core.support.paths import home
from core.support.types import Array
from core.tasks.declaration import Machine, Probe, Task
from core.tasks.endometrium import GLRLM, LBP_GLRLM
from core.tasks.recipe import Perceptron
from core.tasks.rules import Alarm, Finding

FILE, FORMAT = "task.json", 2
SUFFIX = ".consilium-task"
PROBE = "dinov2-head"

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")
_TILE = 126
_ELM = Perceptron("extreme-learning", (5, 10, 20, 40, 60, 80, 100))


class _Versioned(msgspec.Struct, frozen=True, omit_defaults=True):
    format: Annotated[int, msgspec.Meta(ge=1)]


class Description(_Versioned, frozen=True):
    """The content of `task.json`.

    Attributes
    ----------
    like
        The built-in task whose kind of image it reads.
    labels
        In the order of the fitted outputs.
    serious
        The labels that the user called serious. None where nobody has said, as in every task of format 1.
    field_um
        The longer side of the fields that it was taught on, if that is known.
    """

    like: str
    labels: tuple[str, ...]
    serious: tuple[str, ...] | None = None
    field_um: Annotated[float, msgspec.Meta(gt=0)] | None = None

    def __post_init__(self) -> None:
        if not 2 <= len(self.labels) == len(set(self.labels)) or set(self.serious or ()) - set(self.labels):
            raise ValueError("the labels are not those of a task")


def folder() -> Path:
    """Where learned tasks are kept, one subfolder each."""
    return home() / "tasks"


def checked_name(name: str, built_in: Sequence[Task]) -> str:
    """The name in lower case, if a new task may have it."""
    if not _NAME.fullmatch(name := name.lower()):
        raise UsageError(f"a task's name has up to 40 letters, digits and hyphens, which {name!r} has not")
    if name == "shared" or any(task.name == name for task in built_in):
        raise UsageError(f"the name {name} belongs to a built-in task; choose another")
    return name


def plain_label(label: str) -> str:
    """A label without the case, spacing and spelling of accents that vary between rows and systems."""
    return " ".join(unicodedata.normalize("NFC", label).lower().split())


def decode(name: str, content: bytes) -> Description:
    """What a task's `task.json` says."""
    try:
        if msgspec.json.decode(content, type=_Versioned).format > FORMAT:
            raise ModelError(
                f"the task {name} is from a newer release of Consilium; update this one to use it"
            )
        return msgspec.json.decode(content, type=Description)
    except ValueError as error:
        raise ModelError(f"the file {name}/{FILE} is damaged") from error


def parse(name: str, content: bytes, built_in: Sequence[Task]) -> Task:
    """The task that a `task.json` describes."""
    description = decode(name, content)
    if (like := next((task for task in built_in if task.name == description.like), None)) is None:
        raise ModelError(f"the task {name} builds on {description.like!r}, which this release does not have")
    return declare(name, like, description)


def named(name: str, built_in: Sequence[Task]) -> Task | None:
    """An installed task, if there is one of this name."""
    path = folder() / name / FILE
    return parse(name, path.read_bytes(), built_in) if _NAME.fullmatch(name) and path.is_file() else None


def installed(built_in: Sequence[Task]) -> tuple[Task, ...]:
    """Every installed task that can be read. Naming another gives the reason."""
    tasks = []
    for path in sorted(folder().glob(f"*/{FILE}")):
        with suppress(ModelError, OSError):
            tasks.append(named(path.parent.name, built_in))
    return tuple(filter(None, tasks))


@cache
def declare(name: str, like: Task, description: Description) -> Task:
    """A task on the kind of image that `like` reads. What it computes is part of the storage format."""
    kind, tiles = like.kind, (3, 4) if like.kind.field else (2, 2)

    def tiled(picture: Array) -> Array:
        short, long = (_TILE * count for count in tiles)
        return geometry.resize(
            picture, *((long, short) if picture.shape[0] > picture.shape[1] else (short, long))
        )

    explanation = f"Fits the image to {tiles[0] * tiles[1]} tiles, each of which frozen DINOv2 describes."
    picture = Step("tiles", "Tiles", explanation, tiled, (kind.frame,), box=kind.frame.box, resizes=True)
    field = kind.field
    if field and description.field_um:
        field = replace(field, microns=description.field_um / field.columns)
    labels, serious = description.labels, description.serious
    # Of two findings the second is the one that is scored, so that is the serious one.
    ranked = labels[::-1] if len(labels) == 2 and serious == labels[:1] else labels
    return Task(
        name=name,
        title=f"{name} (learned)",
        kind=replace(kind, examples=name, stacked=False, field=field),
        labels={label: label[:1].upper() + label[1:] for label in labels},
        findings=tuple(
            Finding(label, f"Most like: {label}", (label,), None if serious is None else label in serious)
            for label in ranked
        ),
        alarms=(Alarm(ranked[1], ranked[1:]),) if len(labels) == 2 else (),
        members=(
            Probe(PROBE, "DINOv2 head", picture),
            Machine("elm-glrlm", "Run-length ELM", GLRLM, _ELM),
            Machine("elm-lbp-glrlm", "Pattern run-length ELM", LBP_GLRLM, _ELM),
        ),
        views=like.views,
        feature_sets=(GLRLM, LBP_GLRLM),
        paper=None,
        data="Your own images.",
        assumption="Assumes an image like those that it was taught on: it knows no other answers.",
        not_assessed=f"Anything but {', '.join(labels)}.",
        known_failures=("It has been checked only on the collection that it was taught on.",),
    )
