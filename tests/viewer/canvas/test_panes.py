"""The arrangement of the panes, and a prior beside them."""

import numpy as np

from core.tasks import task_named
from tests.support import save_dicom, save_picture
from tests.viewer.driving import RAMP, Button, Key, Modifier, pixels, settle, texts, trace, wheel
from viewer.canvas.layouts import Arrangement
from viewer.settings import Settings

TB = task_named("chest-tb")


def test_the_film_is_large_and_a_click_swaps_a_small_pane_in(opened, chest, qtbot):
    window = opened(chest)
    large, *small = window.grid.shown
    assert [large.width() * large.height() > 10 * each.width() * each.height() for each in small] == [
        True
    ] * 5
    assert all(pixels(pane).std() > 10 for pane in window.grid.panes)
    qtbot.mouseClick(small[1].canvas, Button.LeftButton)
    assert (large.picker.currentText(), small[1].picker.currentText()) == ("CEED-Canny", "Original")
    assert np.median(pixels(large)) == 0


def test_layouts_and_double_click(opened, qtbot, tmp_path):
    window = opened(save_dicom(tmp_path / "a", RAMP))

    def visible():
        return [index for index, pane in enumerate(window.grid.panes) if pane.isVisible()]

    qtbot.keyClick(window, Key.Key_4, Modifier.ControlModifier)
    qtbot.mouseDClick(window.grid.panes[2].canvas, Button.LeftButton)
    assert visible() == [2]
    qtbot.mouseDClick(window.grid.panes[2].canvas, Button.LeftButton)
    assert visible() == [0, 1, 2, 3]


def test_the_layout_is_remembered_for_each_kind_of_image(opened, chest, qtbot, tmp_path):
    other = save_picture(tmp_path / "a, b.png", RAMP)
    window = opened(chest, settings=Settings(), task=TB)
    qtbot.keyClick(window, Key.Key_2, Modifier.ControlModifier)
    qtbot.keyClick(window, Key.Key_Period)
    window.close()
    again = opened(other, settings=Settings())
    assert (again.grid.arrangement, again.grid.panes[0].picked) == (Arrangement.LARGE_AND_FIVE, "original")
    assert again.settings.recent == [str(other), chest]
    again.open_paths([chest])
    settle(qtbot, again)
    assert [pane.picked for pane in again.grid.shown] == ["clahe", "clahe"]
    assert (tmp_path / "home" / "settings.ini").stat().st_mode & 0o077 == 0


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
    brightness = (prior.state.contrast, window.state.contrast)
    qtbot.keyClick(window, Key.Key_D)
    trace(qtbot, prior.canvas, (0.3, 0.5), (0.5, 0.5))
    qtbot.keyClick(window, Key.Key_I)
    marks = [len(each.image.markup.marks) for each in (window.session.prior, window.session.main)]
    assert (marks, prior.state.inverted, window.state.inverted) == ([1, 0], True, False)
    assert (prior.state.contrast, window.state.contrast) == brightness
    qtbot.keyClick(window, Key.Key_Delete)
    assert not window.session.prior.image.markup.marks
    qtbot.keyClick(window, Key.Key_K)
    assert (prior.isVisible(), len(window.grid.shown)) == (False, 6)
