"""Make sure that a key which is held down gives its command once."""

from collections.abc import Container

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

_SAME_MOMENT_MILLISECONDS = 2


class HeldKeys(QObject):
    """Stops the repeats of some keys that Qt takes for new presses.

    X11 repeats a key as a release and a press with one time. Qt tells them from real ones only if both have
    arrived when it looks, so on a busy computer a held Return would record films that nobody has seen.
    """

    def __init__(self, window: QWidget, keys: Container[int]) -> None:
        super().__init__(window)
        self._keys, self._released = keys, dict[int, int]()
        window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Watch the native window once there is one, as only that hears of every key."""
        if isinstance(watched, QWidget):
            if event.type() == QEvent.Type.Show:
                watched.windowHandle().installEventFilter(self)
        elif isinstance(event, QKeyEvent) and event.key() in self._keys:
            if event.type() == QEvent.Type.KeyRelease:
                self._released[event.key()] = event.timestamp()
            elif event.type() == QEvent.Type.ShortcutOverride and event.key() in self._released:
                repeated = 0 <= event.timestamp() - self._released[event.key()] <= _SAME_MOMENT_MILLISECONDS
                if repeated and event.timestamp():
                    event.accept()
                    return True
        return False
