"""The commands that open the three-plane viewer and go to a lesion."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer

from core.annotations.markup import STROKES
from core.session.controller import Session
from core.session.reading.navigator import Navigator
from core.session.volume.controller import VolumeViewer
from viewer.canvas.image_area import ImageArea
from viewer.shell import Shell

if TYPE_CHECKING:
    from viewer.volume.page import VolumePage

_HINT = "Drag moves the crosshair, the wheel scrolls, right drag sets the window, Ctrl + wheel zooms."
_FOURTH_PANE = "Draw in the fourth pane, or close the three planes (Shift+V)."


class VolumeCommands:
    """Once asked for, the page shows for every volume. It is built then, which keeps it out of start-up."""

    def __init__(self, shell: Shell, session: Session, navigator: Navigator, area: ImageArea) -> None:
        self._shell, self._session, self._area = shell, session, area
        self.viewer, self._showing, self._tool = VolumeViewer(session, navigator), False, ""
        self.page: VolumePage | None = None
        self.action = shell.menus.add(
            "View", "Three planes", self._toggle, "Shift+V", checkable=True, repeat=False, icon="box"
        )
        self._jump = shell.menus.add(
            "Go", "Largest lesion, then the next", self._go_to_lesion, "0", "Shift+G"
        )
        self.viewer.changed.connect(self._follow)
        area.state.tool_changed.connect(self._follow_tool)
        self._follow()

    def _toggle(self) -> None:
        if self.viewer.shown:
            self.viewer.open_slice()
            self._session.notices.hint("")
        else:
            self._session.notices.hint(_HINT)
        self.viewer.show(not self.viewer.shown)

    def _go_to_lesion(self) -> None:
        if self.page and self._showing:
            self.page.lesions.go_to_next()
        else:
            self.viewer.go_to_lesion()

    def _follow_tool(self) -> None:
        """A volume has one outline, so strokes on it are made in the three planes."""
        main = self.viewer.main
        if self._area.state.tool in STROKES and main and main.modelled and not self.viewer.shown:
            self.viewer.show(True)
        elif self._showing and (tool := self._area.state.tool) != self._tool and tool and tool not in STROKES:
            # After the tool's own hint.
            QTimer.singleShot(0, self._area, partial(self._session.notices.hint, _FOURTH_PANE))
        self._tool = self._area.state.tool

    def _follow(self) -> None:
        viewer = self.viewer
        showing = viewer.shown and viewer.main is not None
        self.action.setEnabled(viewer.main is not None)
        self.action.setChecked(showing)
        self._jump.setEnabled(bool(viewer.lesions))
        if showing and self.page is None:
            from viewer.volume.page import VolumePage

            self.page = VolumePage(viewer, self._session.main, self._area.state)
            self._shell.pages.add(self.page)
        if showing != self._showing and self.page is not None:
            self._showing = showing
            self._shell.pages.show(self.page if showing else None)
            (self.page if showing else self._area).setFocus()
        self._follow_tool()
