"""Series, slides and the drawing tools, driven by real mouse and key events."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QInputDialog

from core.io import read_image
from tests.support import save_dicom, save_picture, save_slices, save_slide
from tests.viewer.driving import Button, Key, Modifier, click, pixels, settle, texts, trace, wheel
from viewer.canvas.pen import Pen
from viewer.settings import Settings

RAMP = np.tile(np.arange(60, dtype=np.uint16), (60, 1))


@pytest.fixture
def written(monkeypatch):
    """Everything that the panes write over their pictures."""
    seen, text = [], Pen.text
    monkeypatch.setattr(
        Pen,
        "text",
        lambda pen, words, align, *more, **named: (
            seen.append((words, align)),
            text(pen, words, align, *more, **named),
        ),
    )

    def read(window):
        seen.clear()
        window.grab()
        return dict(seen)

    return read


def test_wheel_and_keys_scroll_a_series_and_keep_the_view(opened, qtbot, tmp_path):
    save_slices(tmp_path / "a", [30, 10, 20])
    save_slices(tmp_path / "b", [40], SeriesInstanceUID="1.2.4", SeriesNumber=2)
    window = opened(tmp_path)
    canvas = window.grid.panes[0].canvas

    def after(action):
        action()
        settle(qtbot, window)
        return int(window.state.image.values[0, 0])

    assert after(lambda: qtbot.keyClick(window, Key.Key_Home)) == 10
    wheel(canvas, 3, modifier=Modifier.ControlModifier)
    assert after(lambda: wheel(canvas, -1)) == 20
    assert window.state.zoom > 1.5
    assert after(lambda: wheel(canvas, -9)) == 30
    assert after(lambda: qtbot.keyClick(window, Key.Key_Down)) == 40
    assert window.state.zoom == 1
    assert after(lambda: qtbot.keyClick(window, Key.Key_PageUp)) == 10
    qtbot.keyClick(window, Key.Key_P)
    qtbot.waitUntil(lambda: window.session.current.index == 2)
    qtbot.waitUntil(lambda: window.session.current.index == 0)


def test_window_set_on_one_series_never_reaches_the_next(opened, qtbot, tmp_path):
    save_slices(tmp_path / "a", [10, 20])
    save_slices(tmp_path / "b", [900], SeriesInstanceUID="1.2.4", SeriesNumber=2)
    window = opened(tmp_path)
    trace(qtbot, window.grid.panes[0].canvas, (0.2, 0.2), (0.8, 0.8))
    window.navigator.step(1)
    window.navigator.step(1)  # before the second slice has arrived
    settle(qtbot, window)
    assert window.state.contrast is window.state.image.contrasts[0]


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
    assert "freehand" in window.measurements.histogram.title.text()


def test_eraser_changes_the_outline_and_its_area_until_undone(opened, film, qtbot):
    window = opened(film)
    qtbot.keyClick(window, Key.Key_F3)

    def state():
        settle(qtbot, window)
        sizes = window.session.current.measurements[0].measurements
        return sum(each.value for each in sizes if each.name.endswith("area")), pixels(
            window.grid.panes[3]
        ).sum()

    before = state()
    qtbot.keyClick(window, Key.Key_X)
    trace(qtbot, window.grid.panes[3].canvas, (0.25, 0.3), (0.25, 0.6))
    area, picture = state()
    assert area < 0.97 * before[0]
    assert picture != before[1]
    qtbot.keyClick(window, Key.Key_Z, Modifier.ControlModifier)
    assert state() == before


def test_flip_and_rotation_move_the_letters_and_are_marked(opened, qtbot, written, tmp_path):
    window = opened(save_dicom(tmp_path / "a", RAMP, PatientOrientation=["L", "F"]))
    pane, before = window.grid.panes[0], written(window)
    qtbot.keyClick(window, Key.Key_H)
    assert (written(window)["L"], "FLIPPED" in written(window)) == (before["R"], True)
    assert pixels(pane)[5, 0] > pixels(pane)[5, -1]
    qtbot.keyClick(window, Key.Key_Escape)
    qtbot.keyClick(window, Key.Key_R)
    assert (written(window)["L"], "ROTATED" in written(window)) == (before["F"], True)
    assert pixels(pane)[0, 5] < pixels(pane)[-1, 5]


def test_magnifier_shows_what_is_under_the_mouse(opened, qtbot, tmp_path):
    window = opened(save_dicom(tmp_path / "a", RAMP))
    canvas = window.grid.panes[0].canvas
    qtbot.keyClick(window, Key.Key_G)
    qtbot.mousePress(
        canvas.viewport(), Button.LeftButton, pos=canvas.to_widget(np.array([0.25, 0.5])).toPoint()
    )
    assert canvas.loupe.image.mean() == pytest.approx(63, abs=3)
    qtbot.mouseRelease(canvas.viewport(), Button.LeftButton)
    assert canvas.loupe.image is None


def test_one_key_hides_identity_everywhere(opened, qtbot, written, tmp_path):
    save_slices(tmp_path / "Case folder", [1, 2], SeriesDescription="Case")
    window = opened(tmp_path, save_picture(tmp_path / "Case.png", RAMP), settings=Settings())
    qtbot.keyClick(window, Key.Key_K)
    qtbot.keyClick(window, Key.Key_F4)

    def on_screen():
        settle(qtbot, window)
        window.files.recent.aboutToShow.emit()
        models = (window.worklist.list.model(), window.tags.matches)
        cells = [
            str(m.data(m.index(row, 0), role))
            for m in models
            for row in range(m.rowCount())
            for role in (0, 3)
        ]
        recent = [action.text() for action in window.files.recent.actions()]
        return " ".join([window.windowTitle(), texts(window), *written(window), *cells, *recent])

    secrets = ("Case", "ID77", "2020-01-31", "20200131", tmp_path.name)
    assert all(secret in on_screen() for secret in secrets)
    qtbot.keyClick(window, Key.Key_N)
    assert [secret for secret in secrets if secret in on_screen()] == []
    qtbot.keyClicks(window.tags.search, "modality")
    assert window.tags.matches.index(0, 0).data().split() == ["(0008,0060)", "Modality", "MR"]


def test_prior_stays_beside_the_next_image_linked_or_not(opened, qtbot, tmp_path):
    window = opened(
        *(save_dicom(tmp_path / name, RAMP * n, PatientID=name) for n, name in enumerate("ab", 1))
    )
    qtbot.keyClick(window, Key.Key_K)
    qtbot.keyClick(window, Key.Key_Down)
    settle(qtbot, window)
    prior = window.images.comparison
    assert (prior.state.image.values.max(), window.state.image.values.max()) == (59, 118)
    assert "ANOTHER PATIENT" in texts(prior)
    wheel(prior.canvas, 2)
    assert window.state.zoom == prior.state.zoom > 1
    qtbot.keyClick(window, Key.Key_K, Modifier.ShiftModifier)
    wheel(prior.canvas, 2)
    assert window.state.zoom < prior.state.zoom


def test_layout_views_and_recent_files_persist(opened, qtbot, tmp_path):
    window = opened(path := save_picture(tmp_path / "a, b.png", RAMP), settings=Settings())
    qtbot.keyClick(window, Key.Key_2, Modifier.ControlModifier)
    qtbot.keyClick(window, Key.Key_Period)
    window.close()
    again = opened(settings=Settings())
    assert (again.grid.count, again.grid.panes[0].picked, again.settings.recent) == (
        2,
        "clahe",
        [str(path)],
    )
    assert (tmp_path / "home" / "settings.ini").stat().st_mode & 0o077 == 0


def test_every_command_has_a_key_of_its_own(opened):
    keys = [key.toString() for action in opened().controls.actions for key in action.shortcuts()]
    assert all(keys)
    assert len(set(keys)) == len(keys) > 45


def test_healthy_series_gets_a_summary_and_a_plot_that_jumps(opened, samples, qtbot):
    window = opened(next(samples.glob("*-dicom")))
    assert len(window.session.reviews.survey.opinions) == 25
    assert not window.survey.summary.text().startswith("Looks like a tumour")
    plot = window.survey.plot
    qtbot.mouseClick(
        plot.viewport(),
        Button.LeftButton,
        pos=plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(20, 0.5))),
    )
    assert window.session.current.index == 19


def test_slide_streams_detail_asks_for_its_scale_and_maps_its_tissue(
    opened, samples, qtbot, tmp_path, monkeypatch
):
    field = read_image(next(samples.glob("histology-endometrium-adeno*"))).display
    picture = np.full((960, 5120, 3), 245, np.uint8)
    picture[:, :1280] = np.tile(field, (2, 2, 1))
    window = opened(save_slide(tmp_path / "slide.tif", picture))
    pane = window.grid.panes[0]
    window.state.centre = np.array([0.1, 0.5])
    window.state.zoom_by(6)
    blurred = np.abs(np.diff(pixels(pane).astype(int), axis=1)).mean()
    settle(qtbot, window)
    assert np.abs(np.diff(pixels(pane).astype(int), axis=1)).mean() > 1.3 * blurred

    monkeypatch.setattr(QInputDialog, "getDouble", lambda *_: (0.56, True))
    click(qtbot, window.survey.start)
    click(qtbot, window.survey.stop)
    settle(qtbot, window)
    assert window.survey.summary.text().startswith("Stopped after 0 of 4 fields")
    click(qtbot, window.survey.stop)
    settle(qtbot, window)
    assert window.survey.summary.text().startswith("Of 4 fields")
    assert "Unvalidated" in texts(window.survey)


@pytest.mark.parametrize("factor", ["1", "1.5", "2"])
def test_cursor_and_picture_agree_at_each_display_scale(factor, tmp_path):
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
        env=os.environ | {"QT_SCALE_FACTOR": factor},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert run.stdout.split() == ["1366", "768", "40", "30", "20"], run.stderr


def test_a_slice_that_was_read_ahead_is_shown_without_a_blank_frame(opened, qtbot, tmp_path):
    save_slices(tmp_path / "series", [10, 20, 30])
    window = opened(tmp_path / "series")
    wheel(canvas := window.grid.panes[0].canvas, -1)
    assert canvas.opened is window.session.current
    assert canvas.opened.image.values.max() == 20
