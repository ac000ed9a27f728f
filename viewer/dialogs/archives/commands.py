"""The window's commands for archives, and its watch on the service."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer

from core.session.archives.arrivals import Arrivals
from core.session.controller import Session
from viewer.shell import Shell

if TYPE_CHECKING:
    from viewer.dialogs.archives.search import SearchDialog

_WATCH_MILLISECONDS = 1000


class ArchiveCommands:
    """`add(paths, show)` puts images into the worklist, and `is_empty` says whether nothing was opened."""

    def __init__(
        self,
        shell: Shell,
        session: Session,
        add: Callable[[Sequence[str], bool], None],
        is_empty: Callable[[], bool],
    ) -> None:
        self._parent, self._session, self._add, self._is_empty = shell.parent, session, add, is_empty
        shell.menus.separate("File")
        shell.menus.add("File", "Search an archive…", lambda: self.dialog.present(), "Ctrl+Shift+F")
        shell.menus.add("File", "Fetch this patient's priors…", self._fetch_priors, "Ctrl+Shift+Y")
        self._arrivals, self._watched = Arrivals(session.workers), False
        self._arrivals.arrived.connect(self._received)
        self._arrivals.failed.connect(session.notices.failed)
        timer = QTimer(shell.parent, interval=_WATCH_MILLISECONDS)
        timer.timeout.connect(self.watch)
        timer.start()

    @cached_property
    def dialog(self) -> SearchDialog:
        """Made when it is first wanted."""
        from core.session.archives.browser import Browser
        from viewer.dialogs.archives.search import SearchDialog

        browser = Browser(self._session.privacy)
        browser.arrived.connect(self._add)
        browser.cut_short.connect(self._session.notices.say)
        return SearchDialog(self._parent, browser)

    def watch(self) -> None:
        """Look for images that the service has received. A window that opened empty gets the last day's."""
        if not self._parent.isVisible():
            return
        if not self._watched and self._is_empty():
            self._arrivals.include_last_day()
        self._watched = True
        self._arrivals.poll()

    def _received(self, paths: list[str]) -> None:
        self._add(paths, False)

    def _fetch_priors(self) -> None:
        current = self._session.current
        if current is None or current.image is None or not current.image.acquisition.patient_id:
            self._session.notices.say("Priors are found by the patient's id. Open an image that has one.")
        else:
            self.dialog.present(current.image.acquisition)
