"""The commands that write and export reports. Their dialogs are loaded when first asked for."""

from typing import TYPE_CHECKING

from core.session.controller import Session
from core.session.reading.worklist import Worklist
from core.session.reports.reports import BLINDED, Reports
from viewer.shell import Shell

if TYPE_CHECKING:
    from viewer.dialogs.reports.editor import ReportDialog


class ReportActions:
    """With identity hidden on screen, it is hidden in every export too."""

    def __init__(self, shell: Shell, session: Session, worklist: Worklist) -> None:
        self._shell, self._session, self._worklist = shell, session, worklist
        self.reports = Reports(session, worklist)
        self.dialog: ReportDialog | None = None
        write = shell.menus.add("File", "Write the report…", self.write, "Ctrl+R", icon="file-pen-line")
        shell.menus.add("File", "Export the selected studies' reports…", self.export, "Ctrl+E")
        shell.toolbar.append(write)

    @property
    def unfiled(self) -> bool:
        """Whether an addendum has been typed, and not yet added to its report."""
        return self.dialog is not None and self.dialog.unfiled

    def write(self) -> None:
        """Open the report editor."""
        from core.session.reports.editor import ReportEditor
        from viewer.dialogs.reports.editor import ReportDialog

        if self.dialog is None:
            editor = ReportEditor(self._session, self._worklist, self.reports)
            self.dialog = ReportDialog(self._shell.parent, editor, self.reports)
        self.dialog.present()

    def export(self) -> None:
        """Write a report for each highlighted study, or else for the open one."""
        from viewer.dialogs.reports.exporting import export_reports

        if not (studies := self._worklist.selected()):
            self._session.notices.say("Open a study first.")
        elif all(map(self._worklist.hides, studies)):
            self._session.notices.say(BLINDED)
        else:
            export_reports(self._shell.parent, self.reports, studies)
