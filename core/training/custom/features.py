"""Measure each lesson once, and find the images that must not be split between folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from core.inference import probe
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import read_frames
from core.processing.methods import contrast, geometry
from core.storage.keys import Key
from core.support.errors import DatasetError, UnreadableImageError
from core.support.jobs import in_order
from core.support.types import Array
from core.tasks.declaration import Machine, Task
from core.training.custom.labelled_images import LabelledImage, check_counts, naming

_THUMBNAIL, _ALIKE = 24, 0.99


@dataclass(frozen=True)
class Studied:
    """One lesson's numbers. `features` is by member."""

    lesson: LabelledImage
    pixels: str
    patient: str
    thumbnail: Array
    description: Array
    features: dict[str, Array]


@dataclass
class Collection:
    """The lessons that remain, the unit of cross-validation that each is in, and what was noticed."""

    items: list[Studied]
    units: Array
    remarks: list[str] = field(default_factory=list)


def study(
    task: Task,
    like: Task,
    lessons: Sequence[LabelledImage],
    store: ModelStore,
    advanced: Callable[[int, int], None],
) -> Collection:
    """Read every image. `advanced` is told the count so far and the total, and may raise to cancel."""

    def one(lesson: LabelledImage) -> Studied | str:
        try:
            return _measure(task, like, lesson, store)
        except UnreadableImageError as error:
            return f"{lesson.source.path}: {error}"

    outcomes = []
    for outcome in in_order(one, lessons):
        outcomes.append(outcome)
        advanced(len(outcomes), len(lessons))
    if unusable := [each for each in outcomes if isinstance(each, str)]:
        raise DatasetError(
            f"{len(unusable)} of the images cannot be used; mend or remove them: {naming(unusable)}"
        )
    items, remarks = _without_copies([each for each in outcomes if isinstance(each, Studied)])
    alike = _look_alikes(items)
    remarks += [
        f"Nearly the same picture, so kept in one fold: {_paths([items[a], items[b]])}" for a, b in alike
    ]
    units = _units(items, alike)
    held_out = np.array([each.lesson.held_out for each in items])
    if (leaked := held_out & np.isin(units, units[~held_out])).any():
        remarks.append(
            f"{leaked.sum()} test images share a patient or a picture with the others, and are left out."
        )
    kept = [each for each, out in zip(items, leaked, strict=True) if not out]
    try:
        check_counts((each.lesson for each in kept), task.labels)
    except DatasetError as error:
        raise DatasetError(f"{error}. {naming(remarks)}") from error
    return Collection(kept, units[~leaked], remarks)


def _measure(task: Task, like: Task, lesson: LabelledImage, store: ModelStore) -> Studied:
    frames = read_frames(lesson.source.path)
    if frames.count > 1 and not lesson.keys:
        raise UnreadableImageError(f"it has {frames.count} frames, and a label is for one picture")
    inference = Inference(image := frames.read(lesson.source.frame), store)
    key = Key.of(image)
    if lesson.keys and key.whole not in lesson.keys:
        raise UnreadableImageError("it is no longer the image that was read")
    if reason := "it is a whole slide" if image.slide else inference.input_check.unfit(like.kind):
        raise UnreadableImageError(reason)
    describer = store.network(like.kind.home, "describer")
    features = {
        member.name: inference.features(member.features)
        if isinstance(member, Machine)
        else probe.describe(describer, inference.stages[member.input]).mean((0, 1))
        for member in task.members
    }
    thumbnail = geometry.resize(contrast.grey(image.display), _THUMBNAIL, _THUMBNAIL).astype(np.float32)
    patient = lesson.patient or " ".join(image.acquisition.identity[:2])
    return Studied(
        lesson, key.pixels, patient, thumbnail, inference.input_check.description(like.kind), features
    )


def _without_copies(items: Sequence[Studied]) -> tuple[list[Studied], list[str]]:
    copies: dict[str, list[Studied]] = {}
    for each in sorted(items, key=lambda each: each.lesson.held_out):
        copies.setdefault(each.pixels, []).append(each)
    kept, remarks = [], []
    for same in copies.values():
        agreed = len({each.lesson.label for each in same}) == 1
        kept += same[:agreed]
        if len(same) > 1:
            what = "Duplicates, counted once" if agreed else "Duplicates with different labels, left out"
            remarks.append(f"{what}: {_paths(same)}")
    return kept, remarks


def _look_alikes(items: Sequence[Studied]) -> list[tuple[int, int]]:
    """Each image with its closest earlier twin, however that was resized, saved, turned or mirrored."""
    if not items:
        return []
    pictures = np.array([each.thumbnail for each in items])
    pictures -= pictures.mean((1, 2), keepdims=True)
    pictures /= np.linalg.norm(pictures, axis=(1, 2), keepdims=True) + 1e-6
    turns = [np.rot90(each, turn, (1, 2)) for each in (pictures, pictures[:, ::-1]) for turn in range(4)]
    variants, pairs = np.stack(turns, 1).reshape(8 * len(items), -1), []
    for start in range(0, len(items), 128):
        block = pictures[start : start + 128].reshape(-1, _THUMBNAIL**2)
        for index, row in enumerate(block @ variants[: 8 * (start + len(block))].T, start):
            if index and row[: 8 * index].max() > _ALIKE:
                pairs.append((int(row[: 8 * index].argmax()) // 8, index))
    return pairs


def _units(items: Sequence[Studied], alike: list[tuple[int, int]]) -> Array:
    firsts: dict[object, int] = {}
    links = alike + [
        (firsts.setdefault(each.patient or index, index), index) for index, each in enumerate(items)
    ]
    graph = coo_array((np.ones(len(links)), np.reshape(links, (-1, 2)).T.astype(int)), (len(items),) * 2)
    units: Array = connected_components(graph, directed=False)[1]
    return units


def _paths(items: Sequence[Studied]) -> str:
    return ", ".join(each.lesson.source.path for each in items)
