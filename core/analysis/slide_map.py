"""A slide's result as the window and the report both show it: colours, a legend and the fields to see."""

from typing import NamedTuple

import numpy as np

from core.analysis.result import Result
from core.analysis.slides import SlideMap, answer_of
from core.support.types import Array
from core.tasks.declaration import Task
from core.tasks.rules import Severity

type Colour = tuple[int, int, int]

# Okabe and Ito's colours, and darker ones. Warm is serious and cool is harmless; the rest are neither.
_PALETTES: dict[bool | None, tuple[Colour, ...]] = {
    True: ((213, 94, 0), (230, 159, 0), (140, 45, 4), (240, 228, 66)),
    False: ((0, 114, 178), (0, 158, 115), (86, 180, 233), (0, 73, 73)),
    None: ((204, 121, 167), (240, 228, 66), (106, 61, 154), (146, 109, 39), (30, 30, 30)),
}
_UNCERTAIN, _NOT_ASSESSED = (141, 150, 160), (255, 255, 255)
_FIELDS_OF_A_CALM_SLIDE = 5


class Entry(NamedTuple):
    """A line of the legend. `sign` is written in each field, so that colour is not the only clue."""

    answers: tuple[str, ...]
    words: str
    colour: Colour
    sign: str


def legend(task: Task) -> list[Entry]:
    """Each finding, the most urgent first, then the fields that have none."""
    ranked = sorted(task.findings, key=lambda each: (each.severity, task.rule.urgency(each)), reverse=True)
    entries = []
    for finding in ranked:
        palette = _PALETTES[finding.serious]
        peers = [
            each for each in (ranked if finding.serious else task.findings) if each.serious == finding.serious
        ]
        colour, sign = palette[peers.index(finding) % len(palette)], str(task.findings.index(finding) + 1)
        entries.append(Entry((finding.name,), task.labels[finding.labels[0]], colour, sign))
    return [
        *entries,
        Entry(("uncertain",), "Uncertain", _UNCERTAIN, "?"),
        Entry(("refused", "error"), "Not assessed", _NOT_ASSESSED, "x"),
    ]


def counted(details: SlideMap) -> list[tuple[Entry, int]]:
    """The legend, with how many fields each line has."""
    return [
        (each, sum(details.counts.get(name, 0) for name in each.answers)) for each in legend(details.task)
    ]


def entries(result: Result) -> dict[int, Entry]:
    """Each scored field's line of the legend."""
    assert isinstance(result.details, SlideMap)
    by_answer = {name: each for each in legend(result.details.task) for name in each.answers}
    return {index: by_answer[answer_of(part.opinions[0])] for index, part in result.parts.items()}


def colours(result: Result) -> Array:
    """The grid as an RGBA picture with a pixel for each cell, clear where nothing has been scored."""
    assert isinstance(result.details, SlideMap)
    fields = result.details.fields
    picture = np.zeros((*fields.shape, 4), np.uint8)
    if own := entries(result):
        picture[*fields.cells[list(own)].T] = [(*each.colour, 255) for each in own.values()]
    return picture


def suspicious(result: Result) -> list[int]:
    """The fields that are not plainly harmless, the most urgent first; failing those, the nearest few."""
    opinions = {index: part.opinions[0] for index, part in result.parts.items() if part.answered}
    ranked = sorted(opinions, key=lambda index: opinions[index].urgency, reverse=True)
    flagged = [index for index in ranked if opinions[index].severity > Severity.HARMLESS]
    return flagged or ranked[:_FIELDS_OF_A_CALM_SLIDE]


def caveat(task: Task) -> str:
    """What must stand beside a slide's result."""
    assert task.kind.field is not None
    field = task.kind.field
    return (
        "Unvalidated: the models were tested on single fields, never on slides. "
        f"Each field is {field.columns * field.microns:.0f} x {field.rows * field.microns:.0f} µm."
    )
