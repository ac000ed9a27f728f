"""Everything that is written or drawn over a pane's picture."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from core.annotations.markup import STROKES, Mark
from core.io import Image, anatomy
from core.processing.methods import geometry
from core.session.open_image import OpenImage
from core.support.types import Array
from viewer.canvas.marks import draw_mark
from viewer.canvas.pen import Align, Pen
from viewer.canvas.view_state import ViewState
from viewer.widgets import theme


class Overlays(Pen):
    """For one painting of one pane."""

    def __init__(
        self, painter: QPainter, pane: QRectF, placement: Array, state: ViewState, opened: OpenImage
    ) -> None:
        super().__init__(painter, pane, placement)
        self._state, self._opened = state, opened

    def draw(self, leading: bool, cursor: bool) -> None:
        """The warning that the picture is turned or inverted shows even when overlays are hidden."""
        state, opened, image = self._state, self._opened, self._opened.image
        if image is None:
            return
        if state.overlays:
            for paint in state.painters:
                paint(self, leading)
            if opened.region is not geometry.WHOLE:
                self._box(opened.region, theme.SERIOUS)
            for mark in opened.markup.marks:
                if mark.shape not in STROKES and mark is not state.replaced:
                    draw_mark(self, mark, opened.caption(mark) if leading else "")
            if leading:
                self._directions(image)
                self._corners(image)
                self._scale_bar(image)
        if state.draft is not None:
            draw_mark(self, state.draft, opened.caption(state.draft) if leading or not cursor else "")
        if state.cursor is not None and cursor:
            for arm in np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]):
                self.line(self.on_screen(state.cursor) + np.outer((3, 10), arm), theme.SERIOUS)
        turned = (
            "FLIPPED" if np.linalg.det(state.turned) < 0 else "ROTATED" if state.turned[0, 0] != 1 else ""
        )
        self.text(
            f"{turned} {'INVERTED' * state.inverted}".strip(),
            Align.AlignRight | Align.AlignBottom,
            theme.SERIOUS,
        )

    def _box(self, box: Array, colour: str) -> None:
        top, left, bottom, right = box
        self.line(
            self.on_screen(Mark("rectangle", ((left, top), (right, bottom))).outline()), colour, closed=True
        )

    def _directions(self, image: Image) -> None:
        if image.directions is None:
            return
        sides = {
            (1, 0): Align.AlignRight,
            (-1, 0): Align.AlignLeft,
            (0, 1): Align.AlignBottom,
            (0, -1): Align.AlignTop,
        }
        for axis, letters in enumerate(image.directions):
            for sign, text in ((1, letters), (-1, anatomy.opposite(letters))):
                x, y = sign * self._state.turned[:, axis]
                self.text(text, sides[x, y] | (Align.AlignVCenter if x else Align.AlignHCenter))

    def _corners(self, image: Image) -> None:
        opened, about = self._opened, image.acquisition
        metrics, room = self.painter.fontMetrics(), int(self.pane.width() / 2 - 22)
        count, left = len(opened.series.sources), opened.identity
        right = (
            f"{about.modality} {about.view_position}".strip(),
            opened.description,
            f"{opened.index + 1} of {count}" * (count > 1),
        )
        for lines, side in ((left, Align.AlignLeft), (right, Align.AlignRight)):
            shortened = (
                metrics.elidedText(line, Qt.TextElideMode.ElideRight, room) for line in lines if line
            )
            self.text("\n".join(shortened), side | Align.AlignTop)

    def _scale_bar(self, image: Image) -> None:
        if (scale := self._opened.scale) is None or scale.unit != "mm":
            return
        per_millimetre = np.hypot(*self.placement[:, 0]) / (image.shape[1] * scale.spacing[1])
        most = self.pane.width() / 4 / per_millimetre
        length = max(step * 10 ** np.floor(np.log10(most / step)) for step in (1, 2, 5))
        bottom = self.pane.height() - 10
        self.line(np.array([(10, bottom), (10 + length * per_millimetre, bottom)]), theme.TEXT, width=2)
        words = f"{length:g} mm" if length >= 1 else f"{1000 * length:g} µm"
        self.text(
            f"{words} {scale.note}".strip(),
            Align.AlignLeft | Align.AlignBottom,
            area=QRectF(12, 0, 1, bottom - 6),
        )
