"""Draws the reader's marks with their numbers."""

import numpy as np
from PySide6.QtCore import QRectF

from core.annotations.markup import AREAS, STROKES, Mark
from viewer.canvas.pen import Align, Pen
from viewer.widgets import theme

_INK = "#f0e442"


def draw_mark(pen: Pen, mark: Mark, words: str) -> None:
    """One mark, its handles and its caption."""
    line = pen.on_screen(mark.outline())
    if mark.shape in STROKES:
        width = 2 * mark.radius * float(np.hypot(*pen.placement[:, 0]))
        pen.painter.setOpacity(0.45)
        pen.line(
            np.vstack([line[0] + 0.01, line]),
            theme.CALM if mark.shape == "brush" else theme.SERIOUS,
            width=width,
        )
        pen.painter.setOpacity(1)
        return
    for part in (line[:2], line[2:]) if mark.shape == "ratio" else (line,):
        pen.line(part, _INK, closed=mark.shape in AREAS)
    for ring in mark.outlines()[1:]:
        pen.line(pen.on_screen(ring), _INK, closed=True)
    if mark.shape == "arrow":
        back = complex(*(line[0] - line[1]))
        barbs = [12 * np.exp(1j * (np.angle(back) + turn)) for turn in (0.45, -0.45)]
        pen.line(line[1] + [(barbs[0].real, barbs[0].imag), (0, 0), (barbs[1].real, barbs[1].imag)], _INK)
    elif mark.shape != "freehand":
        for handle in pen.on_screen(np.array(mark.points)):
            pen.line(handle + np.array([(0, 0), (0.01, 0)]), _INK, width=5)
    x, y = (
        (line[:, 0].min(), line[:, 1].max())
        if mark.shape in AREAS
        else line[1 if mark.shape == "angle" else -1]
    )
    if pen.pane.adjusted(-40, -40, 40, 40).contains(x, y):
        pen.text(words, Align.AlignLeft | Align.AlignTop, _INK, QRectF(x + 8, y + 5, 1, 1))
