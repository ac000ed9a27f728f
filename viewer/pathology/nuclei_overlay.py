"""The counted nuclei over the image: outlines where they can be told apart, and dots where they cannot."""

import cv2
import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage

from core.inference.nuclei import Nuclei
from core.session.pathology.nuclei import NucleiSession
from core.support.types import Array
from viewer.canvas.pen import Pen

_PLAIN, _FAINT, _LIT = (0, 255, 120, 255), (0, 255, 120, 70), (255, 255, 0, 255)
_MOST_OUTLINES, _MOST_DOTS, _MARGIN = 6000, 300_000, 200


def paint_nuclei(session: NucleiSession, pen: Pen, leading: bool) -> None:
    """Draw in the leading pane. OpenCV draws, because it takes thousands of outlines in one call."""
    opened, count = session.image, session.count
    if not (leading and session.active and opened and opened.image and count and len(count.nuclei)):
        return
    ratio = pen.painter.device().devicePixelRatioF()
    placement = ratio * pen.placement / (*opened.image.full_shape[::-1], 1)
    canvas = np.zeros((round(pen.pane.height() * ratio), round(pen.pane.width() * ratio), 4), np.uint8)
    _draw(canvas, count.nuclei, placement, _PLAIN if session.lit is None else _FAINT, 1)
    if session.lit is not None:
        _draw(canvas, count.nuclei[session.lit], placement, _LIT, 2)
    pen.painter.drawImage(
        QRectF(pen.pane), QImage(canvas.data, *canvas.shape[1::-1], QImage.Format.Format_RGBA8888)
    )


def _draw(canvas: Array, nuclei: Nuclei, placement: Array, ink: tuple[int, ...], width: int) -> None:
    if not len(nuclei):
        return
    places = cv2.transform(nuclei.centres[None], placement)[0]
    x, y = places.T
    rows, columns = canvas.shape[:2]
    near = np.flatnonzero(
        (abs(x - columns / 2) < columns / 2 + _MARGIN) & (abs(y - rows / 2) < rows / 2 + _MARGIN)
    )
    if len(near) <= _MOST_OUTLINES:
        rings = places[near, None] + nuclei.spokes[near].astype(np.float32) @ placement[:, :2].T - 0.5
        cv2.polylines(canvas, list(np.rint(rings * 16).astype(np.int32)), True, ink, width, cv2.LINE_8, 4)
    else:
        dots = places[near[:: len(near) // _MOST_DOTS + 1]].astype(int)
        canvas[*dots[((dots >= 0) & (dots < (columns, rows))).all(1)].T[::-1]] = ink
