"""The panes of the three-plane viewer, with their controls."""

import itertools
from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QSizePolicy, QWidget

from core.analysis.volumes.sequences import sequence_of
from core.annotations.markup import STROKES
from core.processing.planes import Orientation
from core.processing.steps.common import CLAHE
from core.rendering.sections import Slab
from core.session.viewport import Viewport
from core.session.volume.controller import MOST_SEQUENCES, VolumeViewer
from core.session.volume.open_volume import OpenVolume
from viewer.canvas.pane import Pane
from viewer.canvas.view_state import ViewState
from viewer.volume.lesions import LesionList
from viewer.volume.plane import Lens, PlaneView
from viewer.widgets import theme

_REST_MILLISECONDS = 120
"""The slice's own views and opinion wait for the crosshair to rest, so that dragging stays smooth."""
_ZOOM_STEP = 1.25
_SLABS = {"Thin slices": Slab()} | {
    f"{name} of {mm} mm": Slab(mm, name == "Mean") for name in ("Maximum", "Mean") for mm in (5, 10, 20, 40)
}


class VolumePage(QWidget):
    """Three planes and one view of the slice; or a study's sequences; and a prior under or beside them.

    Attributes
    ----------
    planes
        The panes that are on screen.
    """

    def __init__(self, viewer: VolumeViewer, viewport: Viewport, state: ViewState) -> None:
        super().__init__()
        self._viewer, self._viewport, self._state, self._lens = viewer, viewport, state, Lens()
        self._pool: list[PlaneView] = []
        self.planes: list[PlaneView] = []
        self._arranged: tuple[object, ...] = ()
        self._enlarged: int | None = None
        self._active = 0
        self.arrangement = _choice("Layout", "Three planes", *(f"Sequences, {each}" for each in Orientation))
        self.slab, self.preset = _choice("Slab", *_SLABS), _choice("Window")
        self.linked = QCheckBox("Prior linked")
        self.linked.setChecked(True)
        self.linked.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.linked.setToolTip("Unlink, put both crosshairs on one landmark, and link again (Shift+K)")
        self.slice_view, self.lesions = Pane(viewport, state, CLAHE.name), LesionList(viewer)
        self.slice_view.canvas.leading = True  # so that marks drawn on it show their numbers
        self._grid, self._panes = QGridLayout(), QWidget()
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(2)
        self._panes.setLayout(self._grid)
        controls = theme.row(
            self.arrangement, self.slab, self.preset, self.linked, QWidget(), stretch=4, margin=2
        )
        self.setLayout(column := theme.column(controls, self._panes, self.lesions, spacing=0))
        column.setStretch(1, 1)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.resting = QTimer(self, singleShot=True, interval=_REST_MILLISECONDS)
        self._keys = self._key_table()
        self._connect()

    def _connect(self) -> None:
        viewer, state, view = self._viewer, self._state, self.slice_view
        self.resting.timeout.connect(viewer.open_slice)
        self.arrangement.activated.connect(self._choose_arrangement)
        self.slab.textActivated.connect(self._choose_slab)
        self.preset.activated.connect(self._use_preset)
        self.linked.toggled.connect(partial(setattr, viewer, "linked"))
        view.gestures.scrolled.connect(self._scroll_slices)
        view.gestures.pressed.connect(self.setFocus)
        view.canvas.installEventFilter(self)
        self._viewport.events.connect_state(self._refresh_view)
        self._viewport.events.view_drawn.connect(self._refresh_view)
        viewer.changed.connect(self._arrange)
        viewer.moved.connect(self._follow_move)
        for signal in (state.changed, state.tool_changed):
            signal.connect(self._redraw)

    def _key_table(self) -> dict[str, Callable[[], object]]:
        """The window's keys that mean something else on this page."""
        keys: dict[str, Callable[[], object]] = {str(n + 1): partial(self._use_preset, n) for n in range(9)}
        keys |= dict.fromkeys(("Ctrl+Shift+Z", "Ctrl+Y"), partial(self._viewer.step, 1))
        keys |= dict.fromkeys(("Del", "Backspace"), self.lesions.drop_selected)
        keys |= dict.fromkeys(("+", "Shift++"), partial(self._zoom, _ZOOM_STEP))
        return keys | {
            "Ctrl+Z": partial(self._viewer.step, -1),
            "Up": lambda: self.active.scroll_by(-1),
            "Down": lambda: self.active.scroll_by(1),
            "-": partial(self._zoom, 1 / _ZOOM_STEP),
            "=": self.fit,
            ".": partial(theme.step_choice, self.slice_view.picker, 1),
            ",": partial(theme.step_choice, self.slice_view.picker, -1),
            "Shift+K": self.linked.toggle,
        }

    @property
    def active(self) -> PlaneView:
        """The pane that was last clicked."""
        return self.planes[min(self._active, len(self.planes) - 1)]

    def fit(self) -> None:
        """Show the whole volume."""
        self._lens.zoom, self._lens.pan_mm = 1, np.zeros(3)
        self._redraw()

    def event(self, event: QEvent) -> bool:
        """Take this page's keys before the menus do."""
        if isinstance(event, QKeyEvent) and event.type() != QEvent.Type.KeyRelease:
            held = event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
            if self.planes and (act := self._keys.get(QKeySequence(held.value | event.key()).toString())):
                if event.type() == QEvent.Type.KeyPress:
                    act()
                event.accept()
                return True
        if event.type() == QEvent.Type.Show:
            self._arrange()
        return super().event(event)

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        """Keep the brush off the slice's own view, whose strokes would not reach the volume's outline."""
        presses = (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick)
        return event.type() in presses and self._state.tool in STROKES

    def _wanted(self) -> tuple[list[tuple[OpenVolume, Orientation]], int]:
        """The panes in reading order, and how many make a row."""
        viewer = self._viewer
        if viewer.main is None:
            return [], 1
        volumes = [viewer.main, *filter(None, [viewer.prior])]
        if not viewer.side_by_side:
            return list(itertools.product(volumes, Orientation)), 1 + len(volumes)
        volumes[1:1] = viewer.others[: MOST_SEQUENCES - 1]
        orientation = list(Orientation)[self.arrangement.currentIndex() - 1]
        return [(each, orientation) for each in volumes], 2 if len(volumes) <= 4 else (len(volumes) + 1) // 2

    def _arrange(self) -> None:
        wanted, columns = self._wanted()
        if self._enlarged is not None and self._enlarged < len(wanted):
            wanted, columns = [wanted[self._enlarged]], 1
        if (arranged := (*wanted, columns)) != self._arranged:
            if not wanted or not self.planes or not self._in_study(self.planes[0].opened):
                self.fit()
            self._arranged = arranged
            self._place(wanted, columns)
        for plane in self.planes:
            plane.title = self._title(plane.opened) if plane.opened else ""
        self.linked.setVisible(self._viewer.prior is not None)
        self._offer_presets()
        self._refresh_view()
        self._redraw()

    def _in_study(self, opened: OpenVolume | None) -> bool:
        return opened in (self._viewer.main, self._viewer.prior, *self._viewer.others)

    def _place(self, wanted: list[tuple[OpenVolume, Orientation]], columns: int) -> None:
        while len(self._pool) < len(wanted):
            self._pool.append(plane := PlaneView(self._viewer, self._state, self._lens))
            plane.pressed.connect(partial(self._activate, len(self._pool) - 1))
            plane.enlarge.connect(self._toggle_enlarged)
        self.planes = self._pool[: len(wanted)]
        for plane, shown in itertools.zip_longest(self._pool, wanted):
            plane.opened, plane.orientation = shown or (None, Orientation.AXIAL)
            plane.fitted = tuple(orientation for _, orientation in wanted)
        widgets: list[QWidget] = [*self.planes]
        if len(wanted) == 3 and not self._viewer.side_by_side:
            widgets.append(self.slice_view)
        for widget in (*self._pool, self.slice_view):
            self._grid.removeWidget(widget)
            if widget in widgets:
                self._grid.addWidget(widget, *divmod(widgets.index(widget), columns))
            widget.setVisible(widget in widgets)
        for line in range(MOST_SEQUENCES):
            self._grid.setColumnStretch(line, int(line < min(columns, len(widgets))))
            self._grid.setRowStretch(line, int(line * columns < len(widgets)))

    def _title(self, opened: OpenVolume) -> str:
        viewer, series = self._viewer, opened.series
        named = viewer.privacy.mask(series.acquisition.series)
        lines = [named or sequence_of(series) or viewer.privacy.mask(series.name), series.label]
        if opened is viewer.prior:
            date = viewer.privacy.mask(series.acquisition.study_date)
            lines.insert(0, f"{'ANOTHER PATIENT' if viewer.another_patient else 'PRIOR'} {date}")
        elif opened is self.planes[0].opened and (image := self._viewport.image):
            lines[:0] = image.identity
        return "\n".join(filter(None, lines))

    def _offer_presets(self) -> None:
        opened = self.active.opened if self.planes else None
        presets = opened.presets if opened else ()
        if (names := [each.name for each in presets]) != list(
            map(self.preset.itemText, range(self.preset.count()))
        ):
            self.preset.clear()
            self.preset.addItems(names)
        self.preset.setCurrentIndex(
            presets.index(opened.contrast) if opened and opened.contrast in presets else -1
        )

    def _activate(self, number: int) -> None:
        self._active = number
        self.setFocus()
        self._offer_presets()

    def _toggle_enlarged(self) -> None:
        self._enlarged = self._active if self._enlarged is None else None
        self._arrange()

    def _choose_arrangement(self, index: int) -> None:
        self._enlarged = None
        self._viewer.show(True, side_by_side=index > 0)

    def _choose_slab(self, name: str) -> None:
        self._viewer.slab = _SLABS[name]
        self._redraw()

    def _use_preset(self, index: int) -> None:
        """A prior of the same modality takes a CT window too, so that the two compare."""
        if (opened := self.active.opened) and index < len(opened.presets):
            chosen = opened.presets[index]
            for each in (plane.opened for plane in self.planes):
                if each and chosen in each.presets:
                    each.contrast = chosen
            self._offer_presets()
            self._redraw()

    def _zoom(self, factor: float) -> None:
        if (main := self._viewer.main) and main.sections:
            self._lens.zoom_by(factor, self._viewer.point - main.sections.centre)
            self._redraw()

    def _scroll_slices(self, steps: int) -> None:
        if (main := self._viewer.main) and main.sections:
            self._viewer.scroll(main, main.sections.acquired, steps)

    def _follow_move(self) -> None:
        self.resting.start()
        self._redraw()

    def _refresh_view(self) -> None:
        if self.slice_view.isVisible():
            self.slice_view.refresh()

    def _redraw(self) -> None:
        for plane in self.planes:
            plane.update()


def _choice(name: str, *entries: str) -> QComboBox:
    box = QComboBox(placeholderText=name)
    box.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    box.setAccessibleName(name)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
    box.addItems(entries)
    box.setCurrentIndex(0)
    return box
