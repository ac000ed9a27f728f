"""Score a site's labelled images, and sort them by whether each has an alarm's finding."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from core.analysis import Request, analyze
from core.inference.opinion import Opinion
from core.support.errors import DatasetError, UsageError
from core.support.jobs import in_order
from core.tasks.declaration import Task
from core.training.calibration.curve import Curve
from core.training.custom.labelled_images import LabelledImage, naming

type Meanings = Mapping[str, str]
"""What the site's own labels mean: each stands for one of the task's."""

_JOINER = "|"


@dataclass(frozen=True)
class Scored:
    """A curve for each alarm, and why any image was left out, by its path."""

    curves: list[Curve]
    left_out: dict[str, str]


def known_labels(task: Task) -> dict[str, tuple[str, ...]]:
    """The task's labels that each accepted word stands for."""
    words = {alarm.name: alarm.labels for alarm in task.alarms}
    words |= {text: (label,) for label, plain in task.labels.items() for text in (label, plain)}
    normal, *others = task.findings
    words |= {each.name: each.labels for each in (normal, *others) if each.labels != tuple(task.labels)}
    return {text.casefold(): labels for text, labels in words.items()}


def choices(task: Task) -> dict[str, str]:
    """What a site's own label can be said to mean, with the words for each."""
    return {task.findings[0].name: task.findings[0].headline} | dict(task.labels)


def unknown_labels(images: Sequence[LabelledImage], task: Task) -> list[str]:
    """The site's labels whose meaning has to be asked for."""
    return sorted({word for each in images for word in _words(each)} - set(known_labels(task)))


def labels_of(
    images: Sequence[LabelledImage], task: Task, meanings: Meanings
) -> dict[LabelledImage, set[str]]:
    """Each image once, with the task's labels that the site's own stand for."""
    known = known_labels(task)
    if wrong := [each for each in meanings.values() if each.casefold() not in known]:
        raise UsageError(f"{task.name} has no label {wrong[0]!r}; choose from {', '.join(choices(task))}")
    known |= {own.casefold(): known[meant.casefold()] for own, meant in meanings.items()}
    if unknown := [each for each in unknown_labels(images, task) if each not in known]:
        raise DatasetError(
            f"{task.name} does not know these labels: {naming(unknown)}. Say what each means, as in "
            f"--means '{unknown[0]}={list(choices(task))[-1]}'; the choices are {', '.join(choices(task))}"
        )
    return _truth(images, known)


def score(
    images: Sequence[LabelledImage],
    request: Request,
    meanings: Meanings,
    advanced: Callable[[int, int], None] = lambda done, total: None,
) -> Scored:
    """Run the request's task on every image. `advanced` may raise to cancel."""
    task = request.task
    assert task is not None
    if not task.alarms:
        raise UsageError(f"{task.name} has no threshold: its likeliest answer leads")
    truth = labels_of(images, task, meanings)
    opinions: list[tuple[Opinion, set[str]]] = []
    left_out = {}
    for done, (each, result) in enumerate(
        in_order(lambda each: (each, analyze(each.source, request)), truth), 1
    ):
        if (opinion := result.opinions[0]).answered:
            opinions.append((opinion, truth[each]))
        else:
            left_out[each.source.path] = opinion.reason or ""
        advanced(done, len(truth))
    assessed = request.store.manifest(task.name).thresholds
    curves = []
    for alarm in (each for each in task.alarms if each.name in assessed):
        scores = np.array([opinion.score(alarm.labels) for opinion, _ in opinions], float)
        has = np.array([bool(labels & set(alarm.labels)) for _, labels in opinions], bool)
        curves.append(Curve(alarm, scores[has], scores[~has]))
    return Scored(curves, left_out)


def _truth(
    images: Sequence[LabelledImage], known: Mapping[str, tuple[str, ...]]
) -> dict[LabelledImage, set[str]]:
    """Each image once, with its labels."""
    first: dict[object, LabelledImage] = {}
    truth: dict[LabelledImage, set[str]] = {}
    for each in images:
        labels = {label for word in _words(each) for label in known[word]}
        if truth.setdefault(first.setdefault(each.source, each), labels) != labels:
            raise DatasetError(f"{each.source.path} is listed twice, with different labels")
    return truth


def _words(image: LabelledImage) -> list[str]:
    return [word.strip().casefold() for word in image.label.split(_JOINER)]
