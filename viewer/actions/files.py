"""The commands that open files."""

import os
from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog, QMenu

from core.io import formats
from core.session.privacy import Privacy
from viewer.settings import Settings
from viewer.shell import Shell


class FileActions:
    """Open, open a folder, and the recent files. The dialogs start where the user last was."""

    def __init__(self, shell: Shell, privacy: Privacy, settings: Settings | None) -> None:
        self._shell, self._privacy, self._settings, self._folder = shell, privacy, settings, ""
        self.for_toolbar: list[QAction] = [
            shell.menus.add("File", "Open…", self._choose_files, "Ctrl+O", icon="file-image"),
            shell.menus.add("File", "Open folder…", self._choose_folder, "Ctrl+Shift+O", icon="folder-open"),
        ]
        self.recent = QMenu("Recent", shell.menus["File"])
        self.recent.aboutToShow.connect(self._list_recent)
        shell.menus["File"].addMenu(self.recent)
        shell.menus.separate("File")

    def remember(self, path: str) -> None:
        """Note a file or folder that has been opened."""
        self._folder = os.path.dirname(path := os.path.abspath(path))
        if self._settings is not None:
            self._settings.remember([path])

    def _choose_files(self) -> None:
        images = " ".join(f"*{suffix} *{suffix.upper()}" for suffix in formats.SUFFIXES)
        kinds = f"All files (*);;Images ({images})"
        self._shell.opening.emit(
            QFileDialog.getOpenFileNames(self._shell.parent, "Open images", self._folder, kinds)[0]
        )

    def _choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self._shell.parent, "Open a folder", self._folder):
            self._shell.opening.emit([folder])

    def _list_recent(self) -> None:
        self.recent.clear()
        if self._settings is None:
            return
        for number, path in enumerate(self._settings.recent, 1):
            title = self._privacy.mask(path.replace("&", "&&"), f"Recent {number}")
            self.recent.addAction(title, partial(self._shell.opening.emit, [path]))
        self.recent.addSeparator()
        self.recent.addAction("Forget these", partial(self._settings.remember, []))
