"""Opens in this window the files that later launches hand over."""

from collections.abc import Callable
from contextlib import suppress

from PySide6.QtCore import QFileSystemWatcher, QLockFile, QObject, Qt
from PySide6.QtWidgets import QApplication, QWidget

from core.support import handover
from core.support.paths import home


class SecondLaunch(QObject):
    """Only the first window of a desktop listens. `offer` is given the paths, unless it is not `free`."""

    def __init__(self, window: QWidget, offer: Callable[[list[str]], None], free: Callable[[], bool]) -> None:
        super().__init__(window)
        self._window, self._offer, self._free = window, offer, free
        folder = handover.folder()
        with suppress(OSError):  # a read-only home costs a second window, and nothing more
            home().mkdir(0o700, parents=True, exist_ok=True)
            folder.mkdir(0o700, parents=True, exist_ok=True)
        self._lock = QLockFile(str(folder / handover.LOCK))
        self._lock.setStaleLockTime(0)  # it is stale only once its process has gone
        self._watcher = QFileSystemWatcher(self)
        if self._lock.tryLock(0):
            list(handover.collect())  # a launch that was killed must not open a patient's file days later
            self._watcher.directoryChanged.connect(self._collect)
            self._watcher.addPath(str(folder))

    def stop(self) -> None:
        """Let later launches open windows of their own."""
        self._watcher.blockSignals(True)
        self._lock.unlock()

    def _collect(self) -> None:
        # The image must not change under a dialog that is about it.
        if QApplication.activeModalWidget() is None and self._free():
            for paths in handover.collect():
                self._offer(paths)
                self._window.setWindowState(self._window.windowState() & ~Qt.WindowState.WindowMinimized)
                self._window.raise_()
                self._window.activateWindow()
