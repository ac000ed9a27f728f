"""The window's commands for archives, and its watch on the service."""

from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer

from core.session.archives.arrivals import Arrivals
from core.session.reading.room import ReadingRoom
from viewer.shell import Shell

if TYPE_CHECKING:
    from viewer.dialogs.archives.search import SearchDialog

_WATCH_MILLISECONDS = 2000


class ArchiveCommands:
    """With `watch`, the service's arrivals join the list. A screenshot must not show other patients."""

    def __init__(self, shell: Shell, room: ReadingRoom, watch: bool) -> None:
        self._parent, self._session, self._navigator = shell.parent, room.session, room.navigator
        shell.menus.separate("File")
        shell.menus.add("File", "Search an archive…", lambda: self.dialog.present(), "Ctrl+Shift+F")
        shell.menus.add("File", "Fetch this patient's priors…", self._fetch_priors, "Ctrl+Shift+Y")
        self.arrivals = Arrivals(room)
        if watch:
            timer = QTimer(shell.parent, interval=_WATCH_MILLISECONDS)
            timer.timeout.connect(self.arrivals.poll)
            timer.start()

    @cached_property
    def dialog(self) -> SearchDialog:
        """Made when it is first wanted."""
        from core.session.archives.browser import Browser
        from viewer.dialogs.archives.search import SearchDialog

        browser = Browser(self._session.privacy)
        browser.arrived.connect(self._navigator.add)
        browser.cut_short.connect(self._session.notices.say)
        return SearchDialog(self._parent, browser)

    def _fetch_priors(self) -> None:
        current = self._session.current
        if current is None or current.image is None or not current.image.acquisition.patient_id:
            self._session.notices.say("Priors are found by the patient's id. Open an image that has one.")
        else:
            self.dialog.present(current.image.acquisition)
