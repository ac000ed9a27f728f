"""The measuring and drawing tools."""

import numpy as np
import pytest
from PySide6.QtWidgets import (
    QApplication,
    QInputDialog,
    QPlainTextEdit,
)

from core.tasks import task_named
from tests.support import save_dicom
from tests.viewer.driving import RAMP, Button, Key, Modifier, click, drag, pixels, settle, trace

TB = task_named("chest-tb")


def test_measure_calibrate_move_undo_and_come_back(opened, qtbot, written, tmp_path, monkeypatch):
    window = opened(*(save_dicom(tmp_path / name, RAMP, PatientID=name) for name in "ab"))
    canvas = window.grid.panes[0].canvas
    qtbot.keyClick(window, Key.Key_D)
    trace(qtbot, canvas, (0.25, 0.5), (0.75, 0.5))

    def length():
        (words,) = (
            words for words in written(window) if words.endswith(("px", "mm calibrated")) and "." in words
        )
        return float(words.split()[0]), words.split()[1]

    assert length() == (pytest.approx(30, abs=0.5), "px")
    monkeypatch.setattr(QInputDialog, "getDouble", lambda *_: (12.0, True))
    qtbot.keyClick(window, Key.Key_D, Modifier.ShiftModifier)
    trace(qtbot, canvas, (0.75, 0.5), (0.5, 0.5))
    assert length() == (pytest.approx(6, abs=0.2), "mm")
    qtbot.keyClick(window, Key.Key_Z, Modifier.ControlModifier)
    for key, marks in ((Key.Key_Down, 0), (Key.Key_Up, 1)):
        qtbot.keyClick(window, key)
        settle(qtbot, window)
        assert len(window.session.current.markup.marks) == marks
    assert length() == (12, "mm")
    qtbot.keyClick(window, Key.Key_Delete)
    assert not window.session.current.markup.marks


def test_every_drawing_tool_leaves_its_mark(opened, qtbot, written, tmp_path, monkeypatch):
    window = opened(save_dicom(tmp_path / "a", RAMP))
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("<b>nodule", True))
    strokes = {
        "a": [[(0.1, 0.1), (0.3, 0.1)], [(0.3, 0.3)]],
        "c": [[(0.4, 0.6), (0.6, 0.6)], [(0.1, 0.7), (0.9, 0.7)]],
        "q": [[(0.5, 0.1), (0.6, 0.2)]],
        "e": [[(0.7, 0.1), (0.9, 0.3)]],
        "f": [[(0.1, 0.8), (0.3, 0.8), (0.2, 0.95)]],
        "o": [[(0.5, 0.9), (0.6, 0.8)]],
        "t": [[(0.8, 0.5)]],
    }
    for key, drags in strokes.items():
        qtbot.keyClick(window, key)
        for points in drags:
            trace(qtbot, window.grid.panes[0].canvas, *points)
    shapes = [mark.shape for mark in window.session.current.markup.marks]
    assert shapes == ["angle", "ratio", "rectangle", "ellipse", "freehand", "arrow", "text"]
    assert {"90.0°", "CTR 0.25", "<b>nodule"} <= set(written(window))
    qtbot.keyClick(window, Key.Key_F3)
    own = window.measurements.text.toPlainText()
    assert own.startswith("Your measurements")
    assert "Cardiothoracic ratio\nCTR 0.25" in own
    assert "freehand" in window.measurements.histogram.title.text()


def test_eraser_changes_the_outline_and_its_area_until_undone(opened, chest, qtbot):
    window = opened(chest, task=TB)
    qtbot.keyClick(window, Key.Key_F3)

    def state():
        settle(qtbot, window)
        sizes = window.session.current.measurements[0].measurements
        return sum(each.value for each in sizes if each.name.endswith("area")), pixels(
            window.grid.panes[3]
        ).sum()

    before = state()
    qtbot.keyClick(window, Key.Key_X)
    settle(qtbot, window)
    trace(qtbot, window.grid.panes[0].canvas, (0.25, 0.3), (0.25, 0.6))
    area, picture = state()
    assert area < 0.97 * before[0]
    assert picture != before[1]
    qtbot.keyClick(window, Key.Key_Z, Modifier.ControlModifier)
    assert state() == before


def test_drawing_a_region_measures_it(opened, chest, qtbot):
    window = opened(chest, task=TB)
    canvas = window.grid.panes[0].canvas
    corners = (canvas.to_widget(np.array(point)).toPoint().toTuple() for point in ((0.6, 0.5), (0.2, 0.1)))
    drag(qtbot, canvas, Button.LeftButton, *corners, Modifier.ControlModifier)
    settle(qtbot, window)
    assert window.session.current.region == pytest.approx([0.1, 0.2, 0.5, 0.6], abs=0.01)
    in_region = window.measurements.text.toPlainText()
    assert "Run percentage" in in_region
    click(qtbot, window.measurements.whole)
    settle(qtbot, window)
    whole = window.measurements.text.toPlainText()
    assert ("Right lung area" in whole, "Run percentage" in whole, "polyp" in whole + in_region) == (
        True,
        False,
        False,
    )


def test_a_click_on_the_image_takes_the_keys_from_a_text_box(opened, qtbot, tmp_path):
    window, note = opened(save_dicom(tmp_path / "a", RAMP)), QPlainTextEdit()
    window.shell.panels.add(note, "Note")
    window.shell.panels.show(note)
    qtbot.mouseClick(note.viewport(), Button.LeftButton)
    qtbot.keyClicks(QApplication.focusWidget(), "scar")
    qtbot.mouseClick(window.grid.panes[0].canvas, Button.LeftButton)
    qtbot.keyClicks(QApplication.focusWidget(), "co")
    assert (note.toPlainText(), window.state.tool) == ("scar", "arrow")
