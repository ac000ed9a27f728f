"""One opinion on a whole slide, from its fields."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from core.analysis import pictures
from core.analysis.pictures import Progress, Request
from core.analysis.result import Result
from core.analysis.subjects import SlideRegion
from core.inference.opinion import Opinion, by_urgency
from core.inference.pipeline import Inference, unnamed
from core.io import Image
from core.processing.methods import geometry, stains
from core.storage.results import decode_opinions, digest, encode_opinions, file_digest
from core.support.errors import ModelError
from core.support.types import Array
from core.tasks import all_tasks, task_named
from core.tasks.declaration import Task

MAX_FIELDS = 20_000
_LEAST_TISSUE = 0.3


@dataclass(frozen=True, eq=False)
class Fields:
    """A grid laid over a box of a slide, and the (row, column) of each cell that holds tissue."""

    box: Array
    shape: tuple[int, int]
    cells: Sequence[tuple[int, int]]

    def box_of(self, index: int) -> Array:
        """The box of one field."""
        size = (self.box[2:] - self.box[:2]) / self.shape
        start = self.box[:2] + size * self.cells[index]
        return np.concatenate([start, start + size])


def cut_fields(
    overview: Image, region: Array, field_mm: tuple[float, float], spacing_mm: tuple[float, float]
) -> Fields:
    """Fields of a physical (height, width), centred on a region and kept within the slide."""
    size = np.minimum(np.divide(field_mm, np.multiply(spacing_mm, overview.shape)), 1)
    shape = (
        np.minimum(np.rint((region[2:] - region[:2]) / size), 1 // size)
        .clip(1, 2 * max(overview.shape))
        .astype(int)
    )
    start = ((region[:2] + region[2:] - shape * size) / 2).clip(0, 1 - shape * size)
    box = np.concatenate([start, start + shape * size])
    share = geometry.resize(
        geometry.cut(stains.tissue(overview.values), box).astype(np.float32), *shape.tolist()
    )
    return Fields(
        box,
        (int(shape[0]), int(shape[1])),
        [(row, column) for row, column in np.argwhere(share >= _LEAST_TISSUE).tolist()],
    )


@dataclass(frozen=True, eq=False)
class SlideMap:
    """The grid of fields, whose indices are those of the result's parts, and how many gave each answer."""

    task: Task
    fields: Fields
    counts: Mapping[str, int]

    def record(self) -> dict[str, Any]:
        """The keys that it adds to a JSON line."""
        return {"fields": dict(self.counts)}


def of_slide(region: SlideRegion, request: Request, progress: Progress) -> Result:
    """Score the tissue in a region, cut into fields at the training images' scale."""
    task, slide = request.task, region.overview.slide
    assert slide is not None
    if task is None:
        asking = next(each for each in all_tasks() if each.kind.field)
        return Result((Opinion(None, "refused", unnamed(asking), question=asking),))
    if (field := task_named(task.kind.home).kind.field) is None:
        return _refusal(task, f"this is a whole slide, not a {task.kind.title}")
    if (spacing_mm := region.spacing_mm or region.overview.spacing_mm) is None:
        return _refusal(
            task, "the slide has no scale, so it cannot be cut into fields; set one in the window"
        )
    field_mm = (field.rows * field.microns / 1000, field.columns * field.microns / 1000)
    fields = cut_fields(region.overview, region.box, field_mm, spacing_mm)
    if not 0 < (count := len(fields.cells)) <= MAX_FIELDS:
        excess = (
            f"that is {count:,} fields, and the limit is {MAX_FIELDS:,}; mark a region, or check the scale"
        )
        return _refusal(task, excess if count else "there is no tissue here")
    file = file_digest(region.source)

    def score(index: int) -> Result:
        def compute() -> bytes:
            inference = Inference(Image.of(slide.read(box, field.rows, field.columns)), request.store)
            opinions = inference.opinions(task, request.all_models, request.force)
            if opinions[0].failed:
                raise ModelError(opinions[0].reason)
            return encode_opinions(opinions)

        box = fields.box_of(index)
        try:
            return Result(decode_opinions(request.stored(digest(file, box.tolist()), compute)))
        except Exception as error:
            return Result.of_error(error)

    def so_far(parts: dict[int, Result]) -> Result:
        counts = Counter(_answer(part.opinions[0]) for part in parts.values())
        return Result((), parts=parts, count=count, details=SlideMap(task, fields, counts))

    result = so_far(pictures.of_each(range(count), score, lambda parts: progress(so_far(parts))))
    return replace(result, opinions=(_opinion(task, [part.opinions[0] for part in result.parts.values()]),))


def _refusal(task: Task, reason: str) -> Result:
    return Result((Opinion(task, "refused", reason),))


def _answer(opinion: Opinion) -> str:
    return opinion.finding.name if opinion.finding and opinion.status == "ok" else opinion.status


def _opinion(task: Task, fields: Sequence[Opinion]) -> Opinion:
    """The most urgent field leads, with counts beside it: an average would dilute one malignant field."""
    leading = by_urgency(fields)[0]
    if not leading.answered:
        return Opinion(task, leading.status, f"no field could be judged: {leading.reason}")
    counts = Counter(map(_answer, fields))
    ranked = sorted(task.findings, key=task.rule.urgency, reverse=True)
    names = {each.name: task.rule.noun(each) for each in ranked} | {"uncertain": "uncertain"}
    parts = [f"{words} in {counts[name]}" for name, words in names.items() if counts[name]]
    if passed := counts["refused"] + counts["error"]:
        parts.append(f"{passed} not assessed")
    total = f"{len(fields):,} field{'s' * (len(fields) > 1)}"
    return replace(leading, words=f"Unvalidated slide result. Of {total}: {', '.join(parts)}")
