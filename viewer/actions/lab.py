"""The command that opens and closes the lab."""

from typing import TYPE_CHECKING

from core.session.controller import Session
from viewer.canvas.image_area import ImageArea
from viewer.shell import Shell

if TYPE_CHECKING:
    from viewer.lab.workspace import LabWorkspace


class LabAction:
    """The lab is imported and built when it is first opened, which keeps it out of start-up."""

    def __init__(self, shell: Shell, session: Session, area: ImageArea) -> None:
        self._shell, self._session, self._area = shell, session, area
        self.workspace: LabWorkspace | None = None
        self.action = shell.menus.add(
            "View", "Lab", self.toggle, "F6", checkable=True, repeat=False, icon="flask-conical"
        )

    def toggle(self) -> None:
        """Open the lab, or close it."""
        if self.workspace is None:
            from core.session.lab.controller import Lab
            from viewer.lab.workspace import LabWorkspace

            session = self._session
            lab = Lab(session.main, session.workers)
            self.workspace = LabWorkspace(self._shell, lab, self._area, session.notices, session.exports)
            self._shell.pages.dock(self.workspace)
        (self.workspace.enter if self.workspace.isHidden() else self.workspace.leave)()
        self._shell.experimenting = not self.workspace.isHidden()
        self.action.setChecked(self._shell.experimenting)

    def leave(self) -> None:
        """Close the lab if it is open."""
        if self.workspace is not None and not self.workspace.isHidden():
            self.toggle()
