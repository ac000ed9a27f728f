"""Every view by name."""

from collections.abc import Iterable
from functools import cache

import cv2
import numpy as np

from core.inference.pipeline import Inference, unnamed
from core.processing.steps import Colours, Parameter, Picture, Step, Supplied, common, filters
from core.support.errors import ConsiliumError, UsageError
from core.support.types import Array
from core.tasks import all_tasks
from core.tasks.declaration import Machine, Member, Task
from core.tasks.rules import Independent

GENERAL = (
    common.ORIGINAL,
    common.CLAHE,
    common.CEED_CANNY,
    common.TEXTURE,
    common.GREY,
    common.CANNY,
    common.EDGE_DIFFERENCE,
    common.EQUALISED,
    *(filters.SOBEL, filters.PREWITT, filters.ROBERTS, filters.LAPLACIAN),
)

OUTLINE_VIEWS = ("segmentation", "mask", "lesion-asymmetry", "lesion-border", "lesion-colours")
"""The views whose first input is the default segmentation, which the reader may correct."""


@cache
def views_of(task: Task | None) -> dict[str, Step]:
    """The general views, then a task's own."""
    steps = list(GENERAL)
    if task is not None:
        mask = task.kind.mask
        steps += [
            Step("segmentation", "Segmentation", mask.explanation, np.asarray, (mask,), look=mask.look),
            Step("mask", "Mask", "The segmentation as white on black.", np.asarray, (mask,)),
            *_heat_maps(task),
            *task.views,
            *map(_input, task.members),
        ]
    return {step.name: step for step in steps}


def view_names() -> list[str]:
    """The name of every view of every task."""
    return list(dict.fromkeys(name for task in all_tasks() for name in views_of(task)))


def owner_of(name: str, task: Task | None) -> Task | None:
    """Whose view this is: the task's own if it has one of this name, or else the first that has."""
    for each in (task, *all_tasks()):
        if name in views_of(each):
            return each
    raise UsageError(f"there is no view {name!r}; `consilium render --list` prints the names")


def task_for_view(inference: Inference, name: str, task: Task | None) -> Task | None:
    """The named task; or the recognised one, if the view means something else for each kind of image."""
    kinds = {each.kind for each in all_tasks() if name in views_of(each)}
    if task is not None or name in views_of(None) or len(kinds) < 2:
        return task
    tasks, objection = inference.triage(None)
    if (
        tasks
        and objection == unnamed(tasks[0])
        and not views_of(tasks[0]).get(name, common.ORIGINAL).from_model
    ):
        return tasks[0]  # an outline of nuclei needs no organ
    if objection:
        raise ConsiliumError(f"{objection}; name a --task to draw its {name} all the same")
    return tasks[0]


def parse_settings(offered: Iterable[Parameter], assignments: Iterable[str]) -> dict[str, float]:
    """Check `NAME=VALUE` texts against some parameters."""
    parameters, settings = {each.name: each for each in offered}, {}
    for assignment in assignments:
        key, _, text = assignment.partition("=")
        if (parameter := parameters.get(key.strip().lower().replace("-", "_"))) is None:
            known = f"its parameters are {', '.join(parameters)}" if parameters else "it has none"
            raise UsageError(f"this view has no parameter {key!r}; {known}")
        settings[parameter.name] = parameter.parse(text)
    return settings


def _heat_maps(task: Task) -> list[Step]:
    """The leading finding's over the image and alone in grey, then one for each independent finding."""
    independent = isinstance(task.rule, Independent)
    binary = len(task.findings) == 2 and not independent
    leading = _heat(task, "heatmap", task.title.lower(), task.alarms[0].name if binary else "its answer")
    explanation = "The heat map alone, from black for no evidence to white for a score of 1."
    alone = Step(
        "evidence", "Evidence", explanation, _in_grey, (leading, common.ORIGINAL), gives="grey", resizes=True
    )
    named = {label: words.lower() for label, words in task.labels.items() if independent}
    return [
        leading,
        alone,
        *(_heat(task, f"heatmap-{each}", words, words, each) for each, words in named.items()),
    ]


def _heat(task: Task, name: str, title: str, subject: str, *labels: str) -> Step:
    explanation = f"Where the ensemble found evidence for {subject}. It is coarse, and is not an outline."
    return Supplied(
        name,
        f"Heat map: {title}",
        explanation,
        None,
        look=Colours("none", f"most for {subject}"),
        source="heat",
        task=task.name,
        labels=labels,
        gives="share",
    )


def _in_grey(heat: Array, image: Array) -> Array:
    return cv2.convertScaleAbs(
        cv2.resize(heat, image.shape[1::-1], interpolation=cv2.INTER_LINEAR), alpha=255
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
        gives="grey" if measured else None,
    )


def _spread(values: Array) -> Array:
    return cv2.normalize(values, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
