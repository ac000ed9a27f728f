"""One plane of one volume on screen, and the mouse on it."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from core.annotations.markup import STROKES
from core.processing.planes import Orientation
from core.rendering.sections import Cut, Sections, outlined, projection
from core.session.volume.controller import VolumeViewer
from core.session.volume.open_volume import OpenVolume
from core.support.errors import sentence
from core.support.types import Array
from viewer.canvas.view_state import ViewState
from viewer.widgets import theme

Button, Modifier, Align = Qt.MouseButton, Qt.KeyboardModifier, Qt.AlignmentFlag
_COLOURS = {Orientation.AXIAL: "#e69f00", Orientation.CORONAL: "#009e73", Orientation.SAGITTAL: "#cc79a7"}
_GAP, _MARGIN, _DRAG_SPAN = 14, 5, 300


class Lens:
    """The zoom and pan that every pane shares, so that all show the patient at one scale."""

    def __init__(self) -> None:
        self.zoom, self.pan_mm = 1.0, np.zeros(3)

    def zoom_by(self, factor: float, anchor_mm: Array) -> None:
        """Zoom, holding still a point that is given from the middle of the volume."""
        zoom = float(np.clip(self.zoom * factor, 0.5, 30))
        self.zoom, self.pan_mm = zoom, anchor_mm + (self.pan_mm - anchor_mm) * self.zoom / zoom


class PlaneView(QWidget):
    """Draws the picture again only when it has changed; the crosshair is painted over it."""

    pressed = Signal()
    enlarge = Signal()

    def __init__(self, viewer: VolumeViewer, state: ViewState, lens: Lens) -> None:
        super().__init__()
        self._viewer, self._state, self._lens = viewer, state, lens
        self.opened: OpenVolume | None = None
        self.orientation, self.title = Orientation.AXIAL, ""
        self.fitted = tuple(Orientation)
        """The planes of the open series that must fit into a pane at the shared scale."""
        self.picture: Array = np.zeros((1, 1), np.uint8)
        self._drawn: tuple[tuple[object, ...], Array] = ((), self.picture)
        self._overlaid: tuple[object, ...] = ()
        self._drag, self._last, self._notches = "", QPointF(), 0.0
        self._cursor: QPointF | None = None
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    @property
    def cut(self) -> Cut | None:
        """The layer that is shown, once the volume has been read."""
        sections = self.opened.sections if self.opened else None
        return sections.cut(self.orientation, self._point) if sections else None

    def to_widget(self, point: Array) -> QPointF:
        """Where a point of this volume's patient is drawn."""
        return QPointF(*(self._projection(1) @ (*point, 1) + 0.5))

    def to_patient(self, position: QPointF) -> Array:
        """The point under the mouse, at the crosshair's depth."""
        away, linear = position - self.to_widget(self._point), self._projection(1)[:, :3]
        return np.asarray(self._point + np.linalg.pinv(linear) @ (away.x(), away.y()))

    def scroll_by(self, steps: int) -> None:
        """Move through the planes."""
        if self.opened is not None:
            self._viewer.scroll(self.opened, self.orientation, steps)

    def paintEvent(self, _: QPaintEvent) -> None:
        """The picture, the other planes' lines and the words."""
        with QPainter(self) as painter:
            painter.setPen(QColor(theme.TEXT))
            if (absence := self._absence()) or (cut := self.cut) is None:
                painter.fillRect(self.rect(), Qt.GlobalColor.black)
                painter.drawText(self.rect(), Align.AlignCenter | Qt.TextFlag.TextWordWrap, absence)
                painter.drawText(self._inner, Align.AlignLeft | Align.AlignTop, self.title)
                return
            picture = self._picture(cut)
            form = QImage.Format.Format_RGB888 if picture.ndim == 3 else QImage.Format.Format_Grayscale8
            image = QImage(picture.data, picture.shape[1], len(picture), picture.strides[0], form)
            painter.drawImage(self.rect(), image)
            self._paint_words(painter, cut)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self._state.overlays:
                self._paint_lines(painter, cut)
            if self._cursor is not None and self._brushing:
                painter.setPen(QColor(theme.TEXT))
                painter.drawEllipse(self._cursor, self._state.brush_pixels, self._state.brush_pixels)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Begin a drag."""
        self.pressed.emit()
        self._last = event.position()
        if event.button() == Button.RightButton:
            self._drag = "window"
        elif event.button() == Button.MiddleButton or event.modifiers() & Modifier.ShiftModifier:
            self._drag = "pan"
        else:
            self._drag = "paint" if self._brushing and not event.modifiers() else "point"
        self.mouseMoveEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Enlarge the pane, unless this is a second dab of the brush."""
        if self._brushing or event.button() != Button.LeftButton:
            self.mousePressEvent(event)
        else:
            self.enlarge.emit()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Go on with the drag."""
        last, self._last, self._cursor = self._last, event.position(), event.position()
        if self._brushing:
            self.update()
        if not self._drag or self.opened is None or self.cut is None:
            return
        start, end = self.to_patient(last), self.to_patient(event.position())
        if self._drag == "point":
            self._viewer.move(self.opened, end)
        elif self._drag == "paint":
            radius_mm = self._state.brush_pixels / self._pixels_per_mm
            self._viewer.paint(self.orientation, start, end, radius_mm, self._state.tool == "eraser")
        elif self._drag == "pan":
            self._lens.pan_mm = self._lens.pan_mm + start - end
            self._viewer.moved.emit()
        elif contrast := self.opened.contrast:
            step, opening = event.position() - last, self._sections.contrast.width
            width = float(np.clip(contrast.width * 2 ** (step.x() / _DRAG_SPAN), opening / 500, opening * 50))
            centre = contrast.centre + step.y() * width / _DRAG_SPAN
            self.opened.contrast = replace(contrast, width=width, centre=centre, name="")
            self._viewer.moved.emit()

    def mouseReleaseEvent(self, _: QMouseEvent) -> None:
        """End the drag."""
        drag, self._drag = self._drag, ""
        if drag == "paint":
            self._viewer.edit()

    def leaveEvent(self, _: QEvent) -> None:
        """Take the brush away."""
        self._cursor = None
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scroll, or with Ctrl zoom."""
        notches = event.angleDelta().y() / 120
        if self.opened is None or self.cut is None:
            return
        if event.modifiers() & Modifier.ControlModifier:
            self._lens.zoom_by(1.2**notches, self.to_patient(event.position()) - self._middle)
            self._viewer.moved.emit()
            return
        self._notches -= notches  # a trackpad sends fractions
        if steps := int(self._notches):
            self._notches -= steps
            self.scroll_by(steps)

    @property
    def _sections(self) -> Sections:
        assert self.opened is not None and self.opened.sections is not None
        return self.opened.sections

    @property
    def _main(self) -> Sections:
        return (self._viewer.main and self._viewer.main.sections) or self._sections

    @property
    def _point(self) -> Array:
        return self._viewer.point + (self.opened.offset_mm if self.opened else 0)

    @property
    def _middle(self) -> Array:
        """A prior is centred on its own middle, so that it holds still while it is being aligned."""
        return (self._sections if self.opened is self._viewer.prior else self._main).centre

    @property
    def _brushing(self) -> bool:
        editable = self.opened is self._viewer.main and self._viewer.editor_of(self.opened) is not None
        return editable and self._state.tool in STROKES

    @property
    def _inner(self) -> QRectF:
        return QRectF(self.rect()).adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)

    @property
    def _pixels_per_mm(self) -> float:
        extent_mm = np.max([self._main.extent_mm(each) for each in self.fitted], axis=0)
        return float((np.maximum((self.width(), self.height()), 1) / extent_mm).min()) * self._lens.zoom

    def _projection(self, ratio: float) -> Array:
        screen, centre = self._sections.screen(self.orientation), self._middle + self._lens.pan_mm
        return projection(screen, centre, self._pixels_per_mm * ratio, self._size(ratio))

    def _size(self, ratio: float) -> tuple[int, int]:
        return max(round(self.width() * ratio), 1), max(round(self.height() * ratio), 1)

    def _absence(self) -> str:
        if (opened := self.opened) is None:
            return ""
        if opened.error:
            return self._viewer.privacy.mask(
                sentence(opened.error), "This series cannot be read as a volume."
            )
        if (cut := self.cut) is None:
            return f"Reading the volume: {opened.share_read or 0:.0%}"
        depth_mm, levels_mm = cut.sections.own(self._point)[cut.axis], cut.sections.levels_mm[cut.axis]
        reach_mm = cut.sections.volume.spacing_mm[cut.axis]
        inside = levels_mm[0] - reach_mm <= depth_mm <= levels_mm[-1] + reach_mm
        return "" if inside else "This series does not reach the crosshair."

    def _picture(self, cut: Cut) -> Array:
        assert self.opened is not None and self.opened.contrast is not None
        ratio, state = self.devicePixelRatioF(), self._state
        mapping, size = self._projection(ratio), self._size(ratio)
        look = self.opened.contrast, self._viewer.slab, state.inverted
        if (wanted := (cut, *look, size, mapping.tobytes())) != self._drawn[0]:
            self._drawn, self._overlaid = (wanted, cut.placed(cut.grey(*look), mapping, size)), ()
        editor = self._viewer.editor_of(self.opened) if state.overlays else None
        layer = cut.take(editor.mask) if editor else np.zeros(0, bool)
        if (overlay := (layer.tobytes(), state.opacity)) != self._overlaid:
            self._overlaid, self.picture = overlay, self._drawn[1]
            if layer.any():
                self.picture = outlined(
                    self.picture, cut.placed(layer * np.uint8(255), mapping, size), state.opacity
                )
        return self.picture

    def _paint_lines(self, painter: QPainter, cut: Cut) -> None:
        """Where the open series' planes cross this one."""
        centre, screen = self.to_widget(self._point), cut.sections.screen(self.orientation)
        for orientation, colour in _COLOURS.items():
            along = screen @ np.cross(cut.normal, self._main.cut(orientation, self._viewer.point).normal)
            if orientation is not self.orientation and (length := np.linalg.norm(along)) > 0.1:
                painter.setPen(QPen(QColor("#b0" + colour[1:]), 1))
                for unit in (QPointF(*(along / length)), QPointF(*(-along / length))):
                    painter.drawLine(
                        QLineF(centre + unit * _GAP, centre + unit * (self.width() + self.height()))
                    )

    def _paint_words(self, painter: QPainter, cut: Cut) -> None:
        assert self.opened is not None and self.opened.contrast is not None
        volume, contrast, inner = cut.sections.volume, self.opened.contrast, self._inner
        for letters, (x, y) in cut.sections.edges(self.orientation):
            across = (Align.AlignLeft, Align.AlignHCenter, Align.AlignRight)[int(2 * x)]
            down = (Align.AlignTop, Align.AlignVCenter, Align.AlignBottom)[int(2 * y)]
            painter.drawText(inner.adjusted(12 * (x == 0.5), 0, 0, -14 * (y == 0.5)), across | down, letters)
        painter.drawText(inner, Align.AlignLeft | Align.AlignTop, self.title)
        voxel = cut.sections.voxel(self._point)
        value = f"{volume.voxels[voxel]:.4g}\n" if voxel and volume.voxels.ndim == 3 else ""
        painter.drawText(
            inner,
            Align.AlignRight | Align.AlignBottom,
            f"{value}W {contrast.width:.4g}  L {contrast.centre:.4g}",
        )
        painter.setPen(QColor(_COLOURS[self.orientation]))
        name = self.orientation.capitalize() if volume.oriented else "Orientation unknown"
        unscaled = "" if volume.scaled else "Scale unknown\n"
        painter.drawText(
            inner, Align.AlignLeft | Align.AlignBottom, f"{unscaled}{name} {cut.level + 1}/{cut.count}"
        )
