"""One result for subjects that are read together."""

from collections.abc import Mapping
from dataclasses import replace

from core.analysis.result import Result
from core.analysis.volumes.studies import of_study
from core.inference.opinion import Opinion, by_urgency
from core.tasks.declaration import Task


def combined(parts: Mapping[int, Result], noun: str = "image") -> Result:
    """Each task's most urgent opinion, since one abnormal picture is not outweighed by normal ones.

    The words say in how many of the parts it was found, and how many were not assessed.
    """
    count = sum(part.count for part in parts.values())
    if len(parts) == 1:
        return replace(only := next(iter(parts.values())), parts=only.parts or parts)
    if (study := of_study(parts)) is not None:
        return study
    by_task: dict[Task, list[Opinion]] = {}
    for opinion in (each for part in parts.values() for each in part.opinions):
        if opinion.task and opinion.finding:
            by_task.setdefault(opinion.task, []).append(opinion)
    if not by_task:
        return Result(list(parts.values())[len(parts) // 2].opinions, parts=parts, count=count)
    return Result(
        tuple(_joined(each, len(parts), noun) for each in by_task.values()), parts=parts, count=count
    )


def _joined(opinions: list[Opinion], total: int, noun: str) -> Opinion:
    leading = by_urgency(opinions)[0]
    if not leading.answered:
        return leading
    alike = sum((each.finding, each.status) == (leading.finding, leading.status) for each in opinions)
    passed = total - sum(each.answered for each in opinions)
    tally = f"{alike} of {total} {noun}s" + (f"; {passed} not assessed" if passed else "")
    return replace(leading, words=f"{leading.headline} ({tally})")
