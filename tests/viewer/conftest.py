import pytest
from PySide6.QtGui import QCursor

from core.session.controller import Session
from tests.core.session.running import small_film
from tests.support import save_picture
from tests.viewer.driving import settle
from viewer.canvas.pen import Pen
from viewer.main_window import MainWindow


@pytest.fixture
def opened(qtbot, store):
    windows = []
    QCursor.setPos(0, 0)  # some keys act on the pane under the mouse, wherever an earlier test left it

    def run(*paths, models=store, task=None, settings=None, all_members=False):
        windows.append(window := MainWindow(Session(models, task, all_members), settings))
        qtbot.addWidget(window)
        window.resize(1366, 740)
        window.open_paths([str(path) for path in paths])
        window.show()
        qtbot.waitUntil(window.isActiveWindow)
        settle(qtbot, window)
        return window

    yield run
    for window in windows:
        window.close()


@pytest.fixture(scope="session")
def chest(tmp_path_factory):
    """The sample film, at a size that is quick to process."""
    return str(save_picture(tmp_path_factory.mktemp("chest") / "chest.png", small_film()))


@pytest.fixture
def written(monkeypatch):
    """Gives everything that a window's panes write over their pictures, with where."""
    seen, text = [], Pen.text

    def note(pen, words, align, *more, **named):
        seen.append((words, align))
        text(pen, words, align, *more, **named)

    def read(window):
        seen.clear()
        window.grab()
        return dict(seen)

    monkeypatch.setattr(Pen, "text", note)
    return read
