"""One opinion on a stack of slices."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from core.analysis import pictures
from core.analysis.pictures import Progress, Request
from core.analysis.result import Result
from core.analysis.volumes.findings import named_slices, runs
from core.analysis.volumes.outline import can_outline, of_volume
from core.inference.opinion import Opinion, by_urgency
from core.inference.pipeline import refused
from core.io.series import Series
from core.support.errors import ModelError, UnreadableImageError
from core.tasks.declaration import Task


@dataclass(frozen=True)
class StackFindings:
    """The slices that hold the finding, by index, in a stack that is no volume."""

    slices: list[int]

    def record(self) -> dict[str, Any]:
        """The keys that it adds to a JSON line."""
        return {"volume_ml": None, "slices": [index + 1 for index in self.slices]}


def of_stack(series: Series, task: Task, request: Request, progress: Progress, glance: Result) -> Result:
    """Outline a volume, or judge a few or loose slices one by one.

    `glance` is the result of a slice near the middle, which stands for the volume before the input check.
    """
    if not (can_outline(series) and task.name == task.kind.home):
        return _slice_by_slice(series, task, request, progress)
    if glance.opinions[0].finding is None:
        return Result(glance.opinions, count=len(series.sources))
    try:
        result = of_volume(series, task, request, progress)
    except (ModelError, UnreadableImageError) as error:
        return Result((Opinion(task, "error", str(error)),), count=len(series.sources))
    if result is None:
        return _slice_by_slice(series, task, request, progress)
    objection = None if glance.answered else glance.opinions[0].reason
    parts = {index: Result((refused(part.opinions[0], objection),)) for index, part in result.parts.items()}
    return replace(result, opinions=(refused(result.opinions[0], objection),), parts=parts)


def _slice_by_slice(series: Series, task: Task, request: Request, progress: Progress) -> Result:
    """A finding needs two neighbours of which one is confident; less asks for review."""
    sources, count = series.sources, len(series.sources)
    parts = pictures.of_each(
        range(count),
        lambda index: pictures.of_file(sources[index], request),
        lambda parts: progress(Result((), parts=parts, count=count)),
    )
    judged = {
        index: opinion
        for index, part in parts.items()
        for opinion in part.opinions
        if opinion.task is task and opinion.answered
    }
    if not judged:
        return Result(parts[count // 2].opinions, parts=parts, count=count)
    called = [index for index, each in judged.items() if each.finding and each.finding.serious]
    confirmed = (run for run in runs(called) if len(run) > 1 and any(judged[at].status == "ok" for at in run))
    sure = [index for run in confirmed for index in run]
    opinion = _opinion(task, judged, called, sure)
    if passed := count - len(judged):
        opinion = replace(opinion, words=f"{opinion.words}. {passed} of {count} slices were not assessed")
    return Result((opinion,), parts=parts, count=count, details=StackFindings(sure))


def _opinion(task: Task, judged: Mapping[int, Opinion], called: list[int], sure: list[int]) -> Opinion:
    leading = by_urgency(judged[index] for index in sure or called or judged)[0]
    if sure:
        others = [index for index in called if index not in sure]
        review = f". Also review {named_slices(others)}" if others else ""
        return replace(leading, words=f"{task.findings[-1].headline} in {named_slices(sure)}{review}")
    if called:
        reason = "no two neighbouring slices confirm the finding"
        words = f"Uncertain: review {named_slices(called)}"
        return replace(leading, status="uncertain", reason=reason, possible=task.findings, words=words)
    unsure = [index for index, each in judged.items() if each.status != "ok"]
    words = f"No {task.alarms[0].name} seen in the {len(judged)} slices judged"
    words += f". Least sure of {named_slices(unsure)}" if unsure else ""
    return replace(leading, status="ok", reason=None, possible=(), words=words)
