"""The window as a whole."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QApplication,
    QLineEdit,
    QTextBrowser,
)

from core.support.error_log import log_path
from core.tasks import task_named
from tests.support import save_dicom, save_picture, save_slices
from tests.viewer.driving import RAMP, Button, Key, Modifier, settle, texts
from viewer.application import report_fault
from viewer.settings import Settings
from viewer.widgets.theme import apply_theme

TB = task_named("chest-tb")


def test_broken_file_clears_the_last_result_and_names_its_cause_as_plain_text(opened, chest, qtbot, tmp_path):
    (broken := tmp_path / "<b>empty.png").touch()
    window = opened(chest, broken)
    qtbot.keyClick(window, Key.Key_End)
    settle(qtbot, window)
    assert "Cannot open <b>empty.png\n\nThe file is empty." in texts(window)
    assert window.images.message.textFormat() == Qt.TextFormat.PlainText
    assert not window.opinions.cards
    assert not window.grid.isVisible()
    qtbot.keyClick(window, Key.Key_Home)
    settle(qtbot, window)
    assert "could be tuberculosis" in texts(window)


def test_empty_window_says_how_to_begin_and_takes_a_drop(opened, chest, qtbot):
    window, dropped = opened(), QMimeData()
    assert "Drop images" in texts(window)
    dropped.setUrls([QUrl.fromLocalFile(chest)])
    details = (Qt.DropAction.CopyAction, dropped, Button.LeftButton, Modifier.NoModifier)
    QApplication.sendEvent(window, QDragEnterEvent(QPointF(300, 300), *details))
    QApplication.sendEvent(window, QDropEvent(QPointF(300, 300), *details))
    settle(qtbot, window)
    window.opinions.cards[TB].card_requested.emit()
    assert any("Known failures" in page.toPlainText() for page in window.findChildren(QTextBrowser))


def test_one_key_hides_identity_everywhere(opened, qtbot, written, tmp_path):
    save_slices(tmp_path / "Case folder", [1, 2], SeriesDescription="Case")
    window = opened(tmp_path / "Case folder", save_picture(tmp_path / "Case.png", RAMP), settings=Settings())
    qtbot.keyClick(window, Key.Key_K)
    qtbot.keyClick(window, Key.Key_F4)

    def on_screen():
        settle(qtbot, window)
        window.files.recent.aboutToShow.emit()
        models = (window.reading.sidebar.worklist.table.model(), window.tags.matches)
        cells = [
            str(m.data(m.index(row, 0), role))
            for m in models
            for row in range(m.rowCount())
            for role in (0, 3)
        ]
        recent = [action.text() for action in window.files.recent.actions()]
        return " ".join([window.windowTitle(), texts(window), *written(window), *cells, *recent])

    secrets = ("Case", "ID77", "2020-01-31", "20200131", tmp_path.name)
    assert [secret for secret in secrets if secret not in on_screen()] == []
    qtbot.keyClick(window, Key.Key_N)
    assert [secret for secret in secrets if secret in on_screen()] == []
    qtbot.keyClicks(window.tags.search, "modality")
    assert window.tags.matches.index(0, 0).data().split() == ["(0008,0060)", "Modality", "MR"]


def test_every_command_has_a_key_of_its_own(opened):
    keys = [key.toString() for action in opened().shell.menus.actions for key in action.shortcuts()]
    assert all(keys)
    assert len(set(keys)) == len(keys) > 45


def test_every_button_of_the_toolbar_has_an_icon_and_names_its_key(opened):
    commands = [each for each in opened().toolbar.actions() if each.text()]
    assert len(commands) > 15
    for each in commands:
        assert not each.icon().pixmap(18).mask().isNull()
        assert each.toolTip().endswith(f"({each.shortcut().toString()})")


def test_the_title_names_the_patient_and_a_series_opens_in_its_middle(opened, tmp_path):
    save_slices(tmp_path / "series", range(9))
    window = opened(tmp_path / "series")
    assert window.windowTitle().startswith("Test Case  ID77")
    assert window.session.current.index == 4


@pytest.mark.parametrize("size", [(1366, 740), (960, 500)], ids=["laptop", "1080p at scale 2"])
def test_everything_fits(size, opened, chest, qtbot, qapp, tmp_path):
    apply_theme(qapp)
    window = opened(chest, save_dicom(tmp_path / "a", RAMP))
    window.open_paths([chest])
    window.resize(*size)
    settle(qtbot, window)

    def whole(widget):
        return widget.isVisible() and widget.visibleRegion().boundingRect() == widget.rect()

    buttons = [window.toolbar.widgetForAction(each) for each in window.toolbar.actions()]
    needed = [window.status, *buttons, *window.opinions.findings.rows]

    def all_in_sight():
        assert [(each, each.geometry()) for each in needed if not whole(each)] == []

    qtbot.waitUntil(all_in_sight)
    assert window.grid.panes[0].width() > size[0] / 4
    for key in (Key.Key_F3, Key.Key_F4, Key.Key_F5, Key.Key_Escape, Key.Key_F6):
        qtbot.keyClick(window, key)
        settle(qtbot, window)
        assert window.size().toTuple() == size


def test_cursor_and_picture_agree_at_a_fractional_display_scale(tmp_path):
    code = """
import sys, numpy as np
from PySide6.QtWidgets import QApplication
from core.session.controller import Session
from core.inference.store import ModelStore
from viewer.main_window import MainWindow
application = QApplication([])
window = MainWindow(Session(ModelStore()))
window.open_paths(sys.argv[1:])
window.resize(1366, 768)
window.show()
while not window.navigator.settled:
    application.processEvents()
canvas = window.grid.panes[0].canvas
shown = canvas.grab().toImage()
points = np.array([(0.51, 0.51), (0.49, 0.51), (0.51, 0.49)])
spots = [canvas.to_widget(point) * canvas.devicePixelRatioF() for point in points]
print(window.width(), window.height(), *(shown.pixelColor(spot.toPoint()).red() for spot in spots))
window.close()
"""
    path = save_picture(tmp_path / "a.png", np.array([[10, 20], [30, 40]], np.uint8))
    run = subprocess.run(
        [sys.executable, "-c", code, path],
        env=os.environ | {"QT_SCALE_FACTOR": "1.5"},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert run.stdout.split() == ["1366", "768", "40", "30", "20"], run.stderr


def test_an_unexpected_error_is_shown_plainly_and_logged_without_its_message(opened):
    window = opened()
    try:
        raise ValueError("Secretname")
    except ValueError as error:
        report_fault(window.session.notices, type(error), error, error.__traceback__)
    log = log_path().read_text()
    assert ("ValueError" in log, "Secret" in log + texts(window)) == (True, False)
    assert "saved work is safe" in texts(window.banner)


def test_commands_keep_their_keys_in_a_text_box_and_editing_keeps_its_own(opened, qtbot):
    window, box, given = opened(), Claiming(), []
    window.shell.menus.add("File", "A command", lambda: given.append(True), "Ctrl+J")
    window.shell.panels.add(box, "Box")
    window.shell.panels.show(box)
    qtbot.mouseClick(box, Button.LeftButton)
    qtbot.keyClicks(box, "scar")
    qtbot.keyClick(box, Key.Key_J, Modifier.ControlModifier)
    assert (given, box.text()) == ([True], "scar")
    qtbot.keyClick(box, Key.Key_Z, Modifier.ControlModifier)
    assert box.text() == ""


class Claiming(QLineEdit):
    """Claims every key, as a text box under X11 claims Ctrl+E."""

    def event(self, event):
        if event.type() == QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        return super().event(event)
