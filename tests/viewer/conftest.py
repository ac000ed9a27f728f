import pytest
from PySide6.QtGui import QCursor

from core.session.controller import Session
from tests.viewer.driving import settle
from viewer.main_window import MainWindow


@pytest.fixture
def opened(qtbot, store):
    windows = []
    QCursor.setPos(0, 0)  # some keys act on the pane under the mouse, wherever an earlier test left it

    def run(*paths, models=store, task=None, settings=None):
        windows.append(window := MainWindow(Session(models, task), settings))
        qtbot.addWidget(window)
        window.open_paths([str(path) for path in paths])
        window.show()
        qtbot.waitUntil(window.isActiveWindow)
        settle(qtbot, window)
        return window

    yield run
    for window in windows:
        window.close()
