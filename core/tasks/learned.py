"""Tasks that users teach: a few words in `task.json`, beside fitted arrays, in the per-user folder."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from core.processing.methods import geometry
from core.processing.steps import Step
from core.support.errors import ModelError, UsageError
from core.support.paths import home
from core.support.types import Array
from core.tasks.declaration import Alarm, Finding, Machine, Paper, Probe, Task
from core.tasks.endometrium import GLRLM, LBP_GLRLM
from core.tasks.recipe import Perceptron

FILE, FORMAT = "task.json", 1
PROBE = "dinov2-head"

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")
_HARMLESS = re.compile(r"(normal|benign|healthy|negative|control|absent|no|non|none|not)\b|0$", re.IGNORECASE)
_TILE = 126
_ELM = Perceptron("extreme-learning", (5, 10, 20, 40, 60, 80, 100))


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


def ordered(labels: Sequence[str]) -> list[str]:
    """Labels as a task lists them: harmless-sounding ones first."""
    return sorted(set(labels), key=lambda label: (not _HARMLESS.match(label), label))


def description(like: Task, labels: Sequence[str]) -> bytes:
    """The content of `task.json`."""
    return json.dumps({"format": FORMAT, "like": like.name, "labels": labels}).encode()


def parse(name: str, content: bytes, built_in: Sequence[Task]) -> Task:
    """The task that a `task.json` describes."""
    try:
        fields = json.loads(content)
        if fields["format"] > FORMAT:
            raise ModelError(
                f"the task {name} is from a newer release of Consilium; update this one to use it"
            )
        like = {task.name: task for task in built_in}[fields["like"]]
        first, second, *rest = map(str, fields["labels"])
        return declare(name, like, (first, second, *rest))
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(f"the file {name}/{FILE} is damaged") from error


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
def declare(name: str, like: Task, labels: tuple[str, ...]) -> Task:
    """A task on the kind of image that `like` reads. What it computes is part of the storage format."""
    kind, tiles = like.kind, (3, 4) if like.kind.field else (2, 2)

    def tiled(picture: Array) -> Array:
        short, long = (_TILE * count for count in tiles)
        return geometry.resize(
            picture, *((long, short) if picture.shape[0] > picture.shape[1] else (short, long))
        )

    explanation = f"Fits the image to {tiles[0] * tiles[1]} tiles, each of which frozen DINOv2 describes."
    picture = Step("tiles", "Tiles", explanation, tiled, (kind.frame,), box=kind.frame.box, resizes=True)
    contrasted = len(labels) == 2 or bool(_HARMLESS.match(labels[0]))
    return Task(
        name=name,
        title=f"{name} (learned)",
        kind=replace(kind, examples=name, stacked=False, field=None, summaries={}),
        labels={label: label[:1].upper() + label[1:] for label in labels},
        findings=tuple(
            Finding(
                label,
                f"Most like: {label}",
                (label,),
                contrasted and label != labels[0] and not _HARMLESS.match(label),
            )
            for label in labels
        ),
        alarms=(Alarm(labels[1], labels[1:]),) if len(labels) == 2 else (),
        members=(
            Probe(PROBE, "DINOv2 head", picture),
            Machine("elm-glrlm", "Run-length ELM", GLRLM, _ELM),
            Machine("elm-lbp-glrlm", "Pattern run-length ELM", LBP_GLRLM, _ELM),
        ),
        views=like.views,
        feature_sets=(GLRLM, LBP_GLRLM),
        paper=Paper("", {}, ""),
        data="Your own images.",
        assumption="Assumes an image like those that it was taught on: it knows no other answers.",
        not_assessed=f"Anything but {', '.join(labels)}.",
        known_failures=("It has been checked only on the collection that it was taught on.",),
    )
