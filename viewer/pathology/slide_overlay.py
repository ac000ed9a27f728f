"""What is drawn over a slide: the map of its fields, and an overview of where the reader is and has been."""

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QImage, QPixmap, QTransform

from core.analysis import Result, slide_map
from core.analysis.slides import SlideMap
from core.processing.methods import geometry
from core.session.pathology.slide_review import SlideReview
from core.support.types import Array
from viewer.canvas.pen import Align, Pen
from viewer.canvas.view_state import ViewState
from viewer.widgets import theme

_OVERVIEW_SIDE, _CORNER = 150, (8, 36)
_SIGNS_FROM, _OUTLINES_FROM = 36, 240
"""Widths of a field on screen. In a larger one the reader judges the stain, which a tint would change."""


class SlideOverlay:
    """Its pictures are made again only when the result or the trail changes."""

    def __init__(self, review: SlideReview, state: ViewState) -> None:
        self._review, self._state = review, state
        self._mapped: Result | None = None
        self._map, self._entries = QImage(), dict[int, slide_map.Entry]()
        self._overview: tuple[object, QPixmap] | None = None
        review.changed.connect(state.marks_changed.emit)

    def paint(self, pen: Pen, leading: bool) -> None:
        """Draw in one pane."""
        slide, result = self._review.slide, self._review.result
        if slide is None or slide.image is None:
            return
        if result is not None and isinstance(result.details, SlideMap):
            if result is not self._mapped:
                self._mapped, self._entries, cells = (
                    result,
                    slide_map.entries(result),
                    slide_map.colours(result),
                )
                self._map = QImage(
                    cells.data, cells.shape[1], len(cells), QImage.Format.Format_RGBA8888
                ).copy()
            self._paint_fields(pen, result.details, leading)
        if leading and self._state.zoom > 1.2:
            self._paint_overview(pen, slide.image.display)

    def _paint_fields(self, pen: Pen, details: SlideMap, leading: bool) -> None:
        fields, painter = details.fields, pen.painter
        width = np.hypot(*pen.placement[:, 0]) * fields.size[1]
        if width < _OUTLINES_FROM:
            painter.save()
            painter.setOpacity(0.55 * self._state.opacity)
            painter.setTransform(QTransform(*pen.placement.T.ravel()), True)
            painter.drawImage(QRectF(0, 0, 1, 1), self._map)
            painter.restore()
        if width < _SIGNS_FROM:
            return
        seen = visible_box(pen.placement, pen.pane.width(), pen.pane.height())
        near = (fields.boxes[:, :2] < seen[2:]).all(1) & (fields.boxes[:, 2:] > seen[:2]).all(1)
        for index in np.flatnonzero(near).tolist():
            if (entry := self._entries.get(index)) is None:
                continue
            cell = np.concatenate([fields.cells[index], fields.cells[index] + 1]) / np.tile(fields.shape, 2)
            corners = pen.on_screen(_corners(cell))
            if width >= _OUTLINES_FROM:
                inset = corners + np.sign(corners.mean(0) - corners) * 2
                pen.line(inset, _name(entry.colour), closed=True, width=1)
            if index == self._review.field:
                pen.line(
                    pen.on_screen(_corners(fields.boxes[index])), _name(entry.colour), closed=True, width=3
                )
            if leading and pen.pane.contains(QPointF(*(corner := corners.min(0) + 5))):
                pen.text(
                    entry.sign, Align.AlignLeft | Align.AlignTop, area=QRectF(corner[0], corner[1], 1, 1)
                )

    def _paint_overview(self, pen: Pen, picture: Array) -> None:
        trail = self._review.trail
        drawn_for = (self._review.slide, None if trail is None else int(trail.sum()))
        if self._overview is None or self._overview[0] != drawn_for:
            small = geometry.fit(picture, _OVERVIEW_SIDE)
            seen = (
                np.zeros(small.shape[:2], bool) if trail is None else geometry.resize(trail, *small.shape[:2])
            )
            self._overview = drawn_for, theme.pixmap(np.where(seen.T, small.T, small.T // 2).T)
        pixmap = self._overview[1]
        size = np.array([pixmap.width(), pixmap.height()])
        corner = np.array([pen.pane.width() - size[0] - _CORNER[0], _CORNER[1]])
        pen.painter.drawPixmap(QPointF(*corner), pixmap)
        view = visible_box(pen.placement, pen.pane.width(), pen.pane.height())
        for box, colour in ((geometry.WHOLE, theme.MUTED), (view, theme.CALM)):
            pen.line(corner + size * _corners(box), colour, closed=True)


def visible_box(placement: Array, width: float, height: float) -> Array:
    """The part of the image that a pane shows."""
    ends = (cv2.invertAffineTransform(placement) @ [[0, width], [0, height], [1, 1]])[::-1].clip(0, 1)
    return np.concatenate([ends.min(1), ends.max(1)])


def _corners(box: Array) -> Array:
    return np.asarray(box[[[1, 0], [3, 0], [3, 2], [1, 2]]])


def _name(colour: slide_map.Colour) -> str:
    return f"#{bytes(colour).hex()}"
