"""The mouse and the keys on a pane."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF

from core.tasks import task_named
from tests.support import save_dicom, save_picture, save_slices, save_slide
from tests.viewer.driving import RAMP, Button, Key, Modifier, drag, pixels, settle, trace, wheel

TB = task_named("chest-tb")


def test_drag_windows_invert_and_reset_change_the_picture_but_not_the_opinion(opened, chest, qtbot, written):
    window = opened(chest, task=TB)
    pane, opinion = window.grid.panes[0], window.session.current.opinions[TB]
    before, width = pixels(pane).copy(), window.state.contrast.width
    drag(qtbot, pane.canvas, Button.LeftButton, (100, 150), (160, 100))
    assert window.state.contrast.width > width
    assert pixels(pane).mean() > before.mean() + 10
    qtbot.keyClick(window, Key.Key_Escape)
    assert np.array_equal(pixels(pane), before)
    qtbot.keyClick(window, Key.Key_I)
    assert np.abs(255 - before.astype(int) - pixels(pane)).max() <= 1
    assert "INVERTED" in written(window)
    assert window.session.current.opinions[TB] is opinion


def test_zoom_holds_the_point_under_the_mouse_and_every_pane_follows_a_pan(opened, qtbot, tmp_path):
    window = opened(save_dicom(tmp_path / "a", RAMP))
    qtbot.keyClick(window, Key.Key_6, Modifier.ControlModifier)
    qtbot.waitUntil(lambda: np.ptp([pane.canvas.width() for pane in window.grid.panes]) < 3)
    first, other, at = window.grid.panes[0].canvas, window.grid.panes[4].canvas, QPointF(80, 130)
    point = first.to_image(at)
    wheel(first, 5)
    assert window.state.zoom > 2
    assert first.to_image(at) == pytest.approx(point)
    drag(qtbot, first, Button.MiddleButton, (80, 130), (120, 100))
    assert (other.to_widget(point) - QPointF(120, 100)).manhattanLength() < 3
    zoom = window.state.zoom
    drag(qtbot, other, Button.RightButton, (80, 130), (80, 180))
    assert window.state.zoom < zoom


def test_read_out_gives_the_value_at_full_depth(opened, qtbot, tmp_path):
    window = opened(save_picture(tmp_path / "a.png", np.arange(12, dtype=np.uint16).reshape(3, 4) * 1000))
    canvas = window.grid.panes[0].canvas
    qtbot.mousePress(canvas, Button.MiddleButton, pos=QPoint(1, 1))
    qtbot.mouseRelease(canvas, Button.MiddleButton, pos=QPoint(1, 1))
    qtbot.mouseMove(canvas, canvas.to_widget(np.array([3.5 / 4, 1.5 / 3])).toPoint())
    qtbot.waitUntil(lambda: window.status.pixel.text() == "row 1, column 3: 7000")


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
    qtbot.mousePress(canvas, Button.LeftButton, pos=canvas.to_widget(np.array([0.25, 0.5])).toPoint())
    assert canvas.loupe.pixels.mean() == pytest.approx(63, abs=3)
    qtbot.mouseRelease(canvas, Button.LeftButton)
    assert canvas.loupe is None


def test_a_slice_that_was_read_ahead_is_shown_without_a_blank_frame(opened, qtbot, tmp_path):
    save_slices(tmp_path / "series", [10, 20, 30])
    window = opened(tmp_path / "series")
    wheel(canvas := window.grid.panes[0].canvas, -1)
    assert canvas.opened is window.session.current
    assert canvas.opened.image.values.max() == 20


def test_slide_streams_detail_as_it_is_zoomed(opened, qtbot, tmp_path):
    picture = np.random.default_rng(0).integers(0, 255, (512, 5120, 3), np.uint8)
    window = opened(save_slide(tmp_path / "slide.tif", picture))
    (pane,) = window.grid.shown
    window.state.zoom_by(8)
    blurred = np.abs(np.diff(pixels(pane).astype(int), axis=1)).mean()
    settle(qtbot, window)
    assert np.abs(np.diff(pixels(pane).astype(int), axis=1)).mean() > 1.3 * blurred
