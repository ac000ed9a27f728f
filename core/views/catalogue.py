"""Every view by name."""

from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np

from core.errors import UsageError
from core.steps import Colours, Parameter, Picture, Step, Supplied, common
from core.tasks import all_tasks
from core.tasks.declaration import Machine, Member, Task
from core.types import Array

GENERAL = (
    common.ORIGINAL,
    common.CLAHE,
    common.CEED_CANNY,
    common.TEXTURE,
    common.GREY,
    common.CANNY,
    common.EDGE_DIFFERENCE,
)

OUTLINE_VIEWS = ("segmentation", "mask")
"""The views whose one input is the default segmentation, which the reader may correct."""


@cache
def views_of(task: Task | None) -> dict[str, Step]:
    """The general views, then a task's own."""
    steps = list(GENERAL)
    if task is not None:
        mask = task.kind.mask
        steps += [
            Step("segmentation", "Segmentation", mask.explanation, np.asarray, (mask,), look=mask.look),
            Step("mask", "Mask", "The segmentation as white on black.", np.asarray, (mask,)),
            _heat(task),
            *task.views,
            *map(_input, task.members),
        ]
    return {step.name: step for step in steps}


def view_names() -> list[str]:
    """The name of every view of every task."""
    return list(dict.fromkeys(name for task in all_tasks() for name in views_of(task)))


def needs_task(name: str) -> bool:
    """Whether a view means something else in each task, so that the kind of image must be known."""
    if name not in view_names():
        raise UsageError(f"there is no view {name!r}; `consilium render --list` prints the names")
    return name not in views_of(None) and len({t.kind for t in all_tasks() if name in views_of(t)}) > 1


def find_view(name: str, task: Task | None) -> Step:
    """A view by name: the task's own, or else that of the first task that has it."""
    return next(views_of(each)[name] for each in (task, *all_tasks()) if name in views_of(each))


def parameters_of(name: str, task: Task | None) -> dict[str, Parameter]:
    """The parameters of a view and of the steps before it."""
    return {p.name: p for step in find_view(name, task).chain() for p in step.parameters}


def parse_settings(name: str, assignments: Iterable[str], task: Task | None) -> dict[str, float]:
    """Check `NAME=VALUE` texts against a view's parameters."""
    parameters, settings = parameters_of(name, task), {}
    for assignment in assignments:
        key, _, text = assignment.partition("=")
        if (parameter := parameters.get(key.strip().lower().replace("-", "_"))) is None:
            known = f"its parameters are {', '.join(parameters)}" if parameters else "it has none"
            raise UsageError(f"the view {name} has no parameter {key!r}; {known}")
        settings[parameter.name] = parameter.parse(text)
    return settings


def _heat(task: Task) -> Step:
    subject = task.alarms[0].name if len(task.findings) == 2 else "the leading answer"
    explanation = f"Where the ensemble found evidence for {subject}. It is coarse, and is not an outline."
    return Supplied(
        "heatmap",
        f"Heat map: {task.title.lower()}",
        explanation,
        None,
        look=Colours("no evidence", f"most for {subject}"),
        source="heat",
        task=task.name,
    )


def _input(member: Member) -> Step:
    measured = isinstance(member, Machine)
    return Step(
        f"input-{member.name}",
        f"Input of {member.title}",
        "The values that this model's features are measured on, spread from black to white."
        if measured
        else "Exactly the pixels that this model received.",
        _spread if measured else np.asarray,
        (member.input,),
        look=Picture(aligned=False),
    )


def _spread(values: Array) -> Array:
    return cv2.normalize(values, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
