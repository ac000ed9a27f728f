"""Opinions on many pictures at once: the slices of a series, or the fields of a slide."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

import numpy as np

from core.inference.opinion import Opinion
from core.io import Image
from core.processing.methods import geometry, stains
from core.support.errors import describe
from core.support.jobs import Priority, Stamp, Workers
from core.support.types import Array
from core.tasks.declaration import Task

MAX_FIELDS = 20_000
_IN_FLIGHT = 2
_LEAST_TISSUE = 0.3
_NAMED_RUNS = 6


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


@dataclass(eq=False)
class Survey:
    """Scores `count` pictures in the background. `fields` is None for a series."""

    task: Task
    count: int
    fields: Fields | None = None
    opinions: dict[int, Opinion] = field(default_factory=dict)
    stamp: Stamp = field(default_factory=Stamp)

    def start(self, workers: Workers, judge: Callable[[int], Opinion], changed: Callable[[], None]) -> None:
        """Score what is not yet scored, a few at a time so that the open image is never kept waiting."""
        self.stamp.cancel()
        self.stamp = stamp = Stamp()
        waiting = iter([index for index in range(self.count) if index not in self.opinions])

        def advance() -> None:
            if (index := next(waiting, None)) is not None:
                workers.submit(
                    stamp,
                    Priority.BACKGROUND,
                    partial(judge, index),
                    partial(keep, index),
                    partial(keep, index),
                )

        def keep(index: int, outcome: Opinion | Exception) -> None:
            self.opinions[index] = (
                Opinion(self.task, "error", describe(outcome)) if isinstance(outcome, Exception) else outcome
            )
            advance()
            changed()

        for _ in range(_IN_FLIGHT):
            advance()

    @property
    def running(self) -> bool:
        """Whether more opinions will come."""
        return len(self.opinions) < self.count and not self.stamp.cancelled

    def summary(self) -> str:
        """What the opinions say together."""
        noun = "slices" if self.fields is None else "fields"
        judged = {index: each for index, each in self.opinions.items() if each.finding}
        if len(self.opinions) < self.count:
            return (
                f"{'Scoring' if self.running else 'Stopped after'} {len(self.opinions)} of {self.count} "
                f"{noun}. No summary yet."
            )
        if not judged:
            return f"None of the {noun} could be judged." if self.count else "There is no tissue here."
        sentence = (
            series_summary(self.task, judged)
            if self.fields is None
            else slide_summary(self.task, list(judged.values()))
        )
        passed = self.count - len(judged)
        return sentence + (
            f" {passed} of {self.count} {noun} were refused or unreadable, and are not assessed."
            if passed
            else ""
        )


def _positive_runs(opinions: dict[int, Opinion]) -> list[list[int]]:
    return _runs(sorted(index for index, each in opinions.items() if each.finding and each.finding.serious))


def confirmed_runs(opinions: dict[int, Opinion]) -> list[list[int]]:
    """The runs of two or more neighbouring positive slices of which one is confident."""
    runs = _positive_runs(opinions)
    return [run for run in runs if len(run) > 1 and any(opinions[index].status == "ok" for index in run)]


def series_summary(task: Task, opinions: dict[int, Opinion]) -> str:
    """A finding needs a confirmed run of slices. Less asks for review."""
    subject = task.alarms[0].name
    runs, sure = _positive_runs(opinions), confirmed_runs(opinions)
    if sure:
        others = [run for run in runs if run not in sure]
        return f"{task.findings[-1].headline} in {_named(sure)}." + (
            f" Also review {_named(others)}." if others else ""
        )
    if runs:
        return f"Uncertain: review {_named(runs)}."
    unsure = _runs(sorted(index for index, each in opinions.items() if each.status != "ok"))
    return f"No {subject} seen in the {len(opinions)} slices judged." + (
        f" Least sure of {_named(unsure)}." if unsure else ""
    )


def slide_summary(task: Task, opinions: Sequence[Opinion]) -> str:
    """Counts, the most serious first: an average would dilute one malignant field."""
    counts = Counter(each.finding for each in opinions if each.status == "ok")
    parts = [
        f"{task.labels[finding.labels[0]].lower()} in {counts[finding]}"
        for finding in task.findings[::-1]
        if counts[finding]
    ]
    unsure = len(opinions) - counts.total()
    return f"Of {len(opinions)} fields: {', '.join(parts + [f'uncertain in {unsure}'] * bool(unsure))}."


def _runs(indices: list[int]) -> list[list[int]]:
    return [
        [index for _, index in run] for _, run in groupby(enumerate(indices), lambda pair: pair[1] - pair[0])
    ]


def _named(runs: list[list[int]]) -> str:
    spans = [f"{run[0] + 1}" + f" to {run[-1] + 1}" * (len(run) > 1) for run in runs[:_NAMED_RUNS]]
    return (
        f"slice{'s' * (sum(map(len, runs)) > 1)} {', '.join(spans)}{' and more' * (len(runs) > _NAMED_RUNS)}"
    )
