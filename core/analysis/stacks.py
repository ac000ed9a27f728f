"""One opinion on a stack of slices."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from core.analysis import pictures
from core.analysis.pictures import Progress, Request
from core.analysis.result import Result
from core.inference.opinion import Opinion, by_urgency
from core.io.series import Series
from core.tasks.declaration import Task

_NAMED_RUNS = 6


@dataclass(frozen=True)
class StackFindings:
    """The runs of neighbouring slices that hold the finding, by index."""

    runs: list[list[int]]

    def record(self) -> dict[str, Any]:
        """The keys that it adds to a JSON line."""
        return {"slices": [index + 1 for run in self.runs for index in run]}


def of_stack(series: Series, task: Task, request: Request, progress: Progress) -> Result:
    """Score every slice. A finding needs two neighbours of which one is confident; less asks for review."""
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
    runs = _runs([index for index, each in judged.items() if each.finding and each.finding.serious])
    sure = [run for run in runs if len(run) > 1 and any(judged[index].status == "ok" for index in run)]
    opinion = _opinion(task, judged, runs, sure)
    if passed := count - len(judged):
        opinion = replace(opinion, words=f"{opinion.words}. {passed} of {count} slices were not assessed")
    return Result((opinion,), parts=parts, count=count, details=StackFindings(sure))


def _opinion(
    task: Task, judged: Mapping[int, Opinion], runs: list[list[int]], sure: list[list[int]]
) -> Opinion:
    leading = by_urgency(judged[index] for run in sure or runs or [list(judged)] for index in run)[0]
    if sure:
        others = [run for run in runs if run not in sure]
        review = f". Also review {_named(others)}" if others else ""
        return replace(leading, words=f"{task.findings[-1].headline} in {_named(sure)}{review}")
    if runs:
        reason = "no two neighbouring slices confirm the finding"
        words = f"Uncertain: review {_named(runs)}"
        return replace(leading, status="uncertain", reason=reason, possible=task.findings, words=words)
    unsure = _runs([index for index, each in judged.items() if each.status != "ok"])
    words = f"No {task.alarms[0].name} seen in the {len(judged)} slices judged"
    words += f". Least sure of {_named(unsure)}" if unsure else ""
    return replace(leading, status="ok", reason=None, possible=(), words=words)


def _runs(indices: list[int]) -> list[list[int]]:
    return [
        [index for _, index in run] for _, run in groupby(enumerate(indices), lambda pair: pair[1] - pair[0])
    ]


def _named(runs: list[list[int]]) -> str:
    spans = [f"{run[0] + 1}" + f" to {run[-1] + 1}" * (len(run) > 1) for run in runs[:_NAMED_RUNS]]
    return (
        f"slice{'s' * (sum(map(len, runs)) > 1)} {', '.join(spans)}{' and more' * (len(runs) > _NAMED_RUNS)}"
    )
