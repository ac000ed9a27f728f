"""One opinion on a whole slide, from its fields. Each field's result is stored as it arrives."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from core.analysis.pictures import Progress, Request
from core.analysis.result import Result
from core.analysis.subjects import SlideRegion
from core.annotations.markup import Mark
from core.inference.opinion import Opinion, by_urgency
from core.inference.pipeline import Inference, unnamed
from core.io import Image
from core.io.series import Source
from core.processing.methods import geometry, stains
from core.storage.results import decode_opinions, digest, encode_opinions
from core.support.errors import ConsiliumError, ModelError, UsageError
from core.support.jobs import in_order
from core.support.types import Array
from core.tasks import all_tasks, task_named
from core.tasks.declaration import Field, Task

MAX_FIELDS = 20_000
_LEAST_TISSUE = 0.15
_LEAST_INSIDE = 0.75
"""How much of a field must lie in a drawn region to carry that region's label."""
_SLACK = 0.1
"""The part of a field that may go unscored at a slide's edge, rather than add a row or a column."""
_LATEST = "latest"
_PROGRESS_SECONDS = 0.25


@dataclass(frozen=True, eq=False)
class Fields:
    """Some cells, as (row, column), of the one grid that covers a slide at a scale.

    `size` is a field's height and width in fractions of the slide. Fields overlap a little, to fit.
    """

    shape: tuple[int, int]
    size: Array
    cells: Array

    @cached_property
    def boxes(self) -> Array:
        """The box of each field."""
        starts = self.cells * (1 - self.size) / np.maximum(np.subtract(self.shape, 1), 1)
        return np.hstack([starts, starts + self.size])

    def within(self, box: Array) -> Array:
        """Which fields have their middle in a box, or hold the middle of a smaller box."""
        middles, own = (self.cells + 0.5) / self.shape, (box[:2] + box[2:]) / 2
        reach = np.maximum(box[2:] - own, 0.5 / np.array(self.shape))
        inside: Array = (abs(middles - own) <= reach).all(1)
        return inside


@dataclass(frozen=True, eq=False)
class SlideMap:
    """The fields of a box, whose indices are those of the result's parts, and how many gave each answer."""

    task: Task
    box: Array
    fields: Fields
    counts: Mapping[str, int]

    def record(self) -> dict[str, Any]:
        """The keys that it adds to a JSON line."""
        return {"fields": dict(self.counts)}


class _Asked(msgspec.Struct, array_like=True):
    task: str
    box: list[float]
    spacing_mm: tuple[float, float] | None


def slide_task() -> Task:
    """The built-in task that reads the fields of a slide."""
    return next(each for each in all_tasks() if each.kind.field)


def slide_digest(overview: Image) -> str:
    """A name for a slide's content, so that what is stored follows a file that is moved."""
    assert overview.slide is not None
    pixels = hashlib.sha256(np.ascontiguousarray(overview.values).data).hexdigest()
    return digest(pixels, overview.slide.rows, overview.slide.columns, overview.acquisition.identity)


def cut_fields(overview: Image, field: Field, spacing_mm: tuple[float, float]) -> Fields:
    """The fields that hold tissue. `spacing_mm` is the overview's."""
    field_mm = np.multiply((field.rows, field.columns), field.microns / 1000)
    size = np.minimum(field_mm / np.multiply(spacing_mm, overview.shape), 1)
    rows, columns = np.ceil(1 / size - _SLACK).astype(int).tolist()
    if rows * columns > 50 * MAX_FIELDS:
        raise UsageError(f"at this scale the slide is {rows:,} by {columns:,} fields; check the scale")
    share = geometry.resize(stains.tissue(overview.values).astype(np.float32), rows, columns)
    return Fields((rows, columns), size, np.argwhere(share >= _LEAST_TISSUE))


def fields_inside(overview: Image, region: Mark, field: Field, spacing_mm: tuple[float, float]) -> Array:
    """The boxes of the fields that lie in a drawn region. A small region gives the one around it."""
    import shapely

    fields, area = cut_fields(overview, field, spacing_mm), region.area()
    shapes = shapely.box(*fields.boxes.T[[1, 0, 3, 2]])
    inside = shapely.area(shapely.intersection(shapes, area)) >= _LEAST_INSIDE * fields.size.prod()
    if inside.any() or area.is_empty:
        return np.asarray(fields.boxes[inside])
    start = (np.array(area.point_on_surface().coords[0][::-1]) - fields.size / 2).clip(0, 1 - fields.size)
    return np.hstack([start, start + fields.size])[None]


def of_slide(
    region: SlideRegion,
    request: Request,
    progress: Progress,
    visible: Callable[[], Array] = lambda: geometry.WHOLE,
) -> Result:
    """Score the tissue in a region, cut into fields at the training images' scale.

    The field nearest to the middle of the `visible` box is always the next to be scored.
    """
    if (task := request.task) is None:
        return Result((Opinion(None, "refused", unnamed(slide_task()), question=slide_task()),))
    try:
        scoring = _Scoring(region, task, request)
    except UsageError as error:
        return Result((Opinion(task, "refused", str(error)),))
    if request.results is not None:
        asked = _Asked(task.name, region.box.tolist(), region.spacing_mm)
        request.results.put(scoring.slide, _LATEST, msgspec.msgpack.encode(asked))
    parts, reported = scoring.stored(), time.monotonic()
    if len(parts) < len(scoring.fields.cells):
        progress(scoring.result(parts))
    order = _nearest_first(scoring.fields, list(parts), visible)
    for index, result in in_order(lambda index: (index, scoring.score(index)), order):
        parts[index] = result
        if time.monotonic() - reported > _PROGRESS_SECONDS and len(parts) < len(scoring.fields.cells):
            progress(scoring.result(parts))
            reported = time.monotonic()
    return scoring.result(parts)


def recall_slide(source: Source, overview: Image, request: Request) -> Result | None:
    """The stored result of the part of a slide that was last scored, complete or not. No model runs.

    If the request names a task, it must be the one that was asked then.
    """
    stored = request.results and request.results.get(slide_digest(overview), _LATEST)
    if not stored:
        return None
    asked = msgspec.msgpack.decode(stored, type=_Asked)
    if request.task and request.task.name != asked.task:
        return None
    try:
        task, region = (
            task_named(asked.task),
            SlideRegion(source, overview, np.array(asked.box), asked.spacing_mm),
        )
        scoring = _Scoring(region, task, request.naming(task))
    except ConsiliumError:  # the task has been removed
        return None
    return scoring.result(parts) if (parts := scoring.stored()) else None


def answer_of(opinion: Opinion) -> str:
    """What a field counts as: its finding, or else its status."""
    return opinion.finding.name if opinion.finding and opinion.status == "ok" else opinion.status


class _Scoring:
    """One task's view of one region. It raises `UsageError` with the reason that there can be none."""

    def __init__(self, region: SlideRegion, task: Task, request: Request) -> None:
        if (field := task.kind.field) is None:
            raise UsageError(f"this is a whole slide, not a {task.kind.title}")
        if (spacing_mm := region.spacing_mm or region.overview.spacing_mm) is None:
            raise UsageError("the slide has no scale, so it cannot be cut into fields; set one in the window")
        fields = cut_fields(region.overview, field, spacing_mm)
        self.fields = replace(fields, cells=fields.cells[fields.within(region.box)])
        if not (count := len(self.fields.cells)):
            raise UsageError("there is no tissue here")
        if count > MAX_FIELDS:
            raise UsageError(
                f"that is {count:,} fields, and the limit is {MAX_FIELDS:,}; "
                "mark a region, or check the scale"
            )
        self._region, self._task, self._field, self._request = region, task, field, request
        self.slide = slide_digest(region.overview)

    def stored(self) -> dict[int, Result]:
        if (results := self._request.results) is None:
            return {}
        models = self._request.models()
        found = (results.get(self._name(index), models) for index in range(len(self.fields.cells)))
        return {index: Result(decode_opinions(each)) for index, each in enumerate(found) if each}

    def score(self, index: int) -> Result:
        request, slide = self._request, self._region.overview.slide
        assert slide is not None

        def compute() -> bytes:
            image = Image.of(slide.read(self.fields.boxes[index], self._field.rows, self._field.columns))
            opinions = Inference(image, request.store).opinions(self._task, request.all_models, request.force)
            if opinions[0].failed:
                raise ModelError(opinions[0].reason)
            return encode_opinions(opinions)

        try:
            return Result(decode_opinions(request.stored(self._name(index), compute)))
        except Exception as error:
            return Result.of_error(error)

    def result(self, parts: Mapping[int, Result]) -> Result:
        parts, count = dict(sorted(parts.items())), len(self.fields.cells)
        opinions = [part.opinions[0] for part in parts.values()]
        details = SlideMap(self._task, self._region.box, self.fields, Counter(map(answer_of, opinions)))
        whole = (_opinion(details, opinions),) if len(parts) == count else ()
        return Result(whole, parts=parts, count=count, details=details)

    def _name(self, index: int) -> str:
        return digest(self.slide, self.fields.boxes[index].round(7).tolist())


def _nearest_first(fields: Fields, done: list[int], visible: Callable[[], Array]) -> Iterator[int]:
    """Distances are in the box's own height and width, so all that lie in it come before any other."""
    waiting, middles = np.ones(len(fields.cells), bool), (fields.boxes[:, :2] + fields.boxes[:, 2:]) / 2
    waiting[done] = False
    while waiting.any():
        start, stop = visible().reshape(2, 2)
        distances = (abs(middles - (start + stop) / 2) / (stop - start + 1e-9)).max(1)
        index = int(np.where(waiting, distances, np.inf).argmin())
        waiting[index] = False
        yield index


def _opinion(details: SlideMap, fields: Sequence[Opinion]) -> Opinion:
    """The most urgent field leads, with counts beside it: an average would dilute one malignant field."""
    task, counts, leading = details.task, details.counts, by_urgency(fields)[0]
    if not leading.answered:
        return Opinion(task, leading.status, f"no field could be judged: {leading.reason}")
    ranked = sorted(task.findings, key=lambda each: (each.severity, task.rule.urgency(each)), reverse=True)
    names = {each.name: task.labels[each.labels[0]].lower() for each in ranked} | {"uncertain": "uncertain"}
    parts = [f"{words} in {counts[name]:,}" for name, words in names.items() if counts[name]]
    if passed := counts["refused"] + counts["error"]:
        parts.append(f"{passed:,} not assessed")
    scope = "slide result" if np.array_equal(details.box, geometry.WHOLE) else "result for part of the slide"
    found = f"Of {len(fields):,} fields: {', '.join(parts)}"
    return replace(leading, words=f"Unvalidated {scope}. {found if len(fields) > 1 else leading.headline}")
