"""Measure each labelled image once, and find the images that must not be split between folds."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from core.inference import probe
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import Image, read_frames
from core.io.series import Source
from core.processing.methods import contrast, geometry
from core.storage.keys import Key
from core.storage.results import ResultStore, digest, file_digest
from core.support.errors import DatasetError, UnreadableImageError
from core.support.jobs import in_order
from core.support.release import release
from core.support.types import Array
from core.tasks import learned, task_named
from core.tasks.declaration import Machine, Task
from core.training.custom.head import COARSE_TILES
from core.training.custom.labelled_images import LabelledImage, check_counts, naming

_THUMBNAIL, _ALIKE = 24, 0.99


@dataclass(frozen=True)
class Measured:
    """One image's numbers. `features` is by member, and `patient` is a digest."""

    image: LabelledImage
    pixels: str
    patient: str
    thumbnail: Array
    description: Array
    length: int
    features: dict[str, Array]


@dataclass
class Collection:
    """The images that remain, the unit of cross-validation that each is in, and what was noticed."""

    items: list[Measured]
    units: Array
    remarks: list[str] = field(default_factory=list)


def measure_all(
    task: Task, images: Sequence[LabelledImage], store: ModelStore, advanced: Callable[[int, int], None]
) -> Collection:
    """Measure every image, or recall what was measured while its file was as it is now.

    `advanced` is told the count so far and the total, and may raise to cancel.
    """
    results, whole = ResultStore(), lru_cache(4)(_whole)
    recipe = digest("learning", learned.FORMAT, release(), task.kind.home)

    def one(each: LabelledImage) -> Measured | str:
        subject = digest(file_digest(each.source), each.box)
        try:
            if (stored := results.get(subject, recipe)) is None:
                results.put(subject, recipe, stored := _measure(task, each, *whole(each.source), store))
            return _restored(each, stored)
        except UnreadableImageError as error:
            return f"{each}: {error}"

    outcomes = []
    for outcome in in_order(one, images):
        outcomes.append(outcome)
        advanced(len(outcomes), len(images))
    if unusable := [each for each in outcomes if isinstance(each, str)]:
        raise DatasetError(
            f"{len(unusable)} of the images cannot be used; mend or remove them: {naming(unusable)}"
        )
    items, remarks = _without_copies([each for each in outcomes if isinstance(each, Measured)])
    alike = _look_alikes(items)
    remarks += [
        f"Nearly the same picture, so kept in one fold: {_paths([items[a], items[b]])}" for a, b in alike
    ]
    units = _units(items, alike)
    held_out = np.array([each.image.held_out for each in items], bool)
    if (leaked := held_out & np.isin(units, units[~held_out])).any():
        remarks.append(
            f"{leaked.sum()} test images share a patient or a picture with the others, and are left out."
        )
    kept = [each for each, out in zip(items, leaked, strict=True) if not out]
    try:
        check_counts((each.image for each in kept), task.labels)
    except DatasetError as error:
        raise DatasetError(f"{error}. {naming(remarks)}") from error
    return Collection(kept, units[~leaked], remarks)


def picture_of(labelled: LabelledImage, task: Task) -> Image:
    """What a labelled image shows: its file's picture, or its field of a slide."""
    return part_of(_whole(labelled.source)[0], labelled, task)


def _whole(source: Source) -> tuple[Image, int]:
    frames = read_frames(source.path)
    return frames.read(source.frame), frames.count


def part_of(image: Image, labelled: LabelledImage, task: Task) -> Image:
    """Like `picture_of`, from a file that has been read."""
    if image.slide and labelled.box and (size := task.kind.field):
        return Image.of(image.slide.read(np.array(labelled.box), size.rows, size.columns))
    return image


def _measure(task: Task, labelled: LabelledImage, whole: Image, frames: int, store: ModelStore) -> bytes:
    inference = Inference(image := part_of(whole, labelled, task), store)
    kind = task_named(task.kind.home).kind
    if image.slide:
        raise UnreadableImageError("it is a whole slide; draw regions on it, and label those")
    if reason := inference.input_check.unfit(kind):
        raise UnreadableImageError(reason)
    describer, coarse = store.network(kind.home, "describer"), COARSE_TILES if kind.field else ()
    features = {
        member.name: inference.features(member.features)
        if isinstance(member, Machine)
        else probe.describe(describer, inference.stages[member.input], coarse).astype(np.float16)
        for member in task.members
    }
    key, about = Key.of(whole), whole.acquisition
    named = (about.patient_id or about.patient_name).casefold()
    patient = digest(named) if named else key.pixels if labelled.box else ""
    np.savez(
        buffer := io.BytesIO(),
        allow_pickle=False,
        names=np.array([key.whole, Key.of(image).pixels if labelled.box else key.pixels, patient]),
        counts=np.array([frames, max(image.shape)]),
        thumbnail=geometry.resize(contrast.grey(image.display), _THUMBNAIL, _THUMBNAIL),
        description=inference.input_check.description(kind),
        **features,
    )
    return buffer.getvalue()


def _restored(labelled: LabelledImage, stored: bytes) -> Measured:
    with np.load(io.BytesIO(stored), allow_pickle=False) as file:
        arrays = dict(file)
    (key, pixels, patient), (frames, length) = arrays.pop("names").tolist(), arrays.pop("counts").tolist()
    if frames > 1 and not labelled.keys:
        raise UnreadableImageError(f"it has {frames} frames, and a label is for one picture")
    if labelled.keys and key not in labelled.keys:
        raise UnreadableImageError("it is no longer the image that was read")
    thumbnail, description = arrays.pop("thumbnail").astype(np.float32), arrays.pop("description")
    return Measured(labelled, pixels, patient, thumbnail, description, length, arrays)


def _without_copies(items: Sequence[Measured]) -> tuple[list[Measured], list[str]]:
    copies: dict[str, list[Measured]] = {}
    for each in sorted(items, key=lambda each: each.image.held_out):
        copies.setdefault(each.pixels, []).append(each)
    kept, remarks = [], []
    for same in copies.values():
        agreed = len({each.image.label for each in same}) == 1
        kept += same[:agreed]
        if len(same) > 1:
            what = "Duplicates, counted once" if agreed else "Duplicates with different labels, left out"
            remarks.append(f"{what}: {_paths(same)}")
    return kept, remarks


def _look_alikes(items: Sequence[Measured]) -> list[tuple[int, int]]:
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


def _units(items: Sequence[Measured], alike: list[tuple[int, int]]) -> Array:
    firsts: dict[object, int] = {}
    links = alike + [
        (firsts.setdefault(patient, index), index)
        for index, each in enumerate(items)
        for patient in (each.image.patient, each.patient)
        if patient
    ]
    graph = coo_array((np.ones(len(links)), np.reshape(links, (-1, 2)).T.astype(int)), (len(items),) * 2)
    units: Array = connected_components(graph, directed=False)[1]
    return units


def _paths(items: Sequence[Measured]) -> str:
    return ", ".join(str(each.image) for each in items)
