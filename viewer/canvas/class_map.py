"""Draws the answer of each field of a slide over it."""

from itertools import cycle

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QTransform

from core.analysis import Result
from core.analysis.slides import SlideMap
from core.tasks.declaration import Task
from core.tasks.rules import Finding
from viewer.canvas.pen import Align, Pen
from viewer.widgets import theme

_SERIOUS = ("#d55e00", "#cc79a7", "#e69f00")
_OTHERS = ("#0072b2", "#009e73", "#f0e442", "#56b4e9", "#7f5fc0", "#a0522d")
_LEAST_NUMBERED = 24
"""A field that is narrower on screen than this has no room for its finding's number."""


def class_colours(task: Task) -> dict[Finding | None, str]:
    """Each finding's colour, in the order of their numbers, and last an uncertain field's."""
    serious, others = cycle(_SERIOUS), cycle(_OTHERS)
    return {each: next(serious if each.serious else others) for each in task.findings} | {None: theme.MUTED}


def draw_class_map(pen: Pen, result: Result, opacity: float) -> None:
    """Colour the fields of a slide's result, and number them where there is room."""
    if not isinstance(details := result.details, SlideMap):
        return
    fields, colours, painter = details.fields, class_colours(details.task), pen.painter
    answers = {
        index: opinion.finding if opinion.status == "ok" else None
        for index, part in result.parts.items()
        if (opinion := part.opinions[0]).answered
    }
    cells = QImage(*fields.shape[::-1], QImage.Format.Format_ARGB32)
    cells.fill(0)
    for index, finding in answers.items():
        row, column = fields.cells[index]
        cells.setPixelColor(column, row, QColor(colours[finding]))
    size = (fields.box[2:] - fields.box[:2])[::-1]
    painter.save()
    painter.setOpacity(0.6 * opacity)
    painter.setTransform(QTransform(*pen.placement.T.ravel()), True)
    painter.drawImage(QRectF(*fields.box[1::-1], *size), cells)
    painter.restore()
    step = size / fields.shape[::-1]
    if not answers or abs(pen.placement[:, :2] @ step).min() < _LEAST_NUMBERED:
        return
    numbers = {each: str(number) if each else "?" for number, each in enumerate(colours, 1)}
    middles = pen.on_screen(fields.box[1::-1] + (np.array([fields.cells[n] for n in answers]) + 0.5)[:, ::-1] * step)
    for (x, y), finding in zip(middles.tolist(), answers.values(), strict=True):
        if pen.pane.contains(x, y):
            pen.text(numbers[finding], Align.AlignCenter, area=QRectF(x, y, 1, 1))
