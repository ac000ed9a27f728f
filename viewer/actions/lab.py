"""The commands that open the lab, and present from it."""

from functools import partial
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
        add = partial(shell.menus.add, "View", repeat=False, needs="viewer.lab.workspace")
        self.action = add("Lab", self.toggle, "F6", checkable=True, icon="flask-conical")
        add("Present the lesson or the lab's steps", self._present, "Shift+F6")

    @property
    def unsaved(self) -> bool:
        """Whether a lesson has changes that are in no file."""
        return self.workspace is not None and self.workspace.lesson.unsaved

    def toggle(self) -> None:
        """Open the lab, or close it."""
        if self._shell.experimenting:
            self.leave()
        else:
            self._enter()

    def open_lesson(self, path: str) -> None:
        """Open the lab on a lesson file."""
        self._enter(stand_in=False).open_lesson(path)

    def leave(self) -> None:
        """Close the lab if it is open."""
        if self.workspace is not None and self._shell.experimenting:
            self.workspace.leave()
            self._mark(False)

    def _present(self) -> None:
        self._enter().present()

    def _enter(self, stand_in: bool = True) -> LabWorkspace:
        if self.workspace is None:
            from viewer.lab.workspace import LabWorkspace

            self.workspace = LabWorkspace(self._shell, self._session, self._area)
            self._shell.pages.dock(self.workspace)
        if not self._shell.experimenting:
            self.workspace.enter(stand_in)
            self._mark(True)
        return self.workspace

    def _mark(self, experimenting: bool) -> None:
        self._shell.experimenting = experimenting
        self.action.setChecked(experimenting)
