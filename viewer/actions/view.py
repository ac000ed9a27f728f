"""The commands of the View menu."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QApplication, QComboBox, QLineEdit, QPlainTextEdit, QTextEdit

from core.session.privacy import Privacy
from viewer.canvas.image_area import ImageArea
from viewer.canvas.layouts import Arrangement
from viewer.canvas.view_state import CLOCKWISE, MIRROR, UPSIDE_DOWN, ViewState
from viewer.shell import Shell

_ZOOM_STEP = 1.25
_PRESET_KEYS = 9
_ARRANGEMENTS = {
    Arrangement.LARGE_AND_FIVE: ("One large pane and five small", "layout-panel-left"),
    Arrangement.SIX: ("Six equal panes", "grid-3x2"),
    Arrangement.FOUR: ("Four equal panes", None),
    Arrangement.TWO: ("Two equal panes", None),
    Arrangement.ONE: ("One pane", "square"),
}


class ViewActions:
    """Zoom, window and orientation act on the image that was last clicked."""

    def __init__(self, shell: Shell, area: ImageArea, privacy: Privacy) -> None:
        self._shell, self._area, self._privacy = shell, area, privacy
        menus, state, on = shell.menus, area.state, self._on_active
        add = partial(menus.add, "View")
        add("Zoom in", on(ViewState.zoom_by, _ZOOM_STEP), "+", "Ctrl++", "Ctrl+=")
        add("Zoom out", on(ViewState.zoom_by, 1 / _ZOOM_STEP), "-", "Ctrl+-")
        self.display = [
            add("Fit", on(ViewState.fit), "=", icon="expand"),
            add("Invert", on(ViewState.invert), "I", icon="sun-moon"),
            add("Reset", self._escape, "Esc", icon="rotate-ccw"),
        ]
        add("Rotate right", on(ViewState.turn, CLOCKWISE), "R")
        add("Rotate left", on(ViewState.turn, -CLOCKWISE), "L")
        add("Flip left to right", on(ViewState.turn, MIRROR), "H")
        add("Flip top to bottom", on(ViewState.turn, UPSIDE_DOWN), "V")
        menus.separate("View")
        self._presets = [add("", on(ViewState.use_preset, n), str(n + 1)) for n in range(_PRESET_KEYS)]
        del menus.actions[-_PRESET_KEYS:]
        menus.separate("View")
        add("Next view", partial(area.step_view, 1), ".")
        add("Previous view", partial(area.step_view, -1), ",")
        add("Stronger overlays", lambda: state.set_opacity(round(100 * state.opacity) + 10), ">")
        add("Fainter overlays", lambda: state.set_opacity(round(100 * state.opacity) - 10), "<")
        add("Hide or show overlays", state.toggle_overlays, "Space")
        self.hide_identity = add(
            "Hide identity", self._toggle_identity, "N", checkable=True, repeat=False, icon="eye-off"
        )
        menus.separate("View")
        self.arrangements = {
            each: add(text, partial(area.grid.arrange, each), f"Ctrl+{each.value}", icon=icon)
            for each, (text, icon) in _ARRANGEMENTS.items()
        }
        menus.one_of(*self.arrangements.values())
        menus.separate("View")
        self.arrangements[area.grid.arrangement].setChecked(True)
        area.grid.arranged.connect(lambda each: self.arrangements[each].setChecked(True))
        area.grid.menu.connect(menus["View"].popup)
        area.comparison.pane.gestures.menu.connect(menus["View"].popup)
        for signal in (area.activated, state.shown, area.comparison.state.shown):
            signal.connect(self._name_presets)
        privacy.changed.connect(self._follow_privacy)
        self._name_presets()

    def _on_active(self, act: Callable[..., None], *arguments: object) -> Callable[[], None]:
        return lambda: act(self._area.active.canvas.state, *arguments)

    def _escape(self) -> None:
        """Leave a text box; or else whatever else is going on; or else show the image as it opened."""
        if isinstance(QApplication.focusWidget(), QLineEdit | QPlainTextEdit | QTextEdit | QComboBox):
            self._area.setFocus()
        elif not any(leave() for leave in self._shell.escapes):
            self._area.active.canvas.state.reset()

    def _toggle_identity(self) -> None:
        self._privacy.hide_identity = not self._privacy.hide_identity

    def _follow_privacy(self) -> None:
        self.hide_identity.setChecked(self._privacy.hide_identity)

    def _name_presets(self) -> None:
        image = self._area.active.canvas.state.image
        names = [each.name for each in image.contrasts] if image else []
        for number, action in enumerate(self._presets):
            action.setVisible(number < len(names))
            action.setText(names[number].replace("&", "&&") if number < len(names) else "")
