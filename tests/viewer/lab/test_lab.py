import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog

import consilium
from core.io import read_image
from core.processing.methods import contrast
from core.session.lab import patterns
from core.session.lab.controller import AFTER
from core.tasks import task_named
from tests.support import save_picture
from tests.viewer.driving import Button, Key, click, drag, pixels, settle, texts
from tests.viewer.lab.driving import click_stage, dial, pick
from viewer.lab.panel_picker import PanelPicker


@pytest.fixture
def window(opened, chest):
    return opened(chest, task=task_named("chest-covid"))  # its members are light


@pytest.fixture
def lab(window, qtbot):
    qtbot.keyClick(window, Key.Key_F6)
    settle(qtbot, window)
    return window.lab.workspace


def test_dragged_slider_ends_in_the_exact_picture_and_leaves_the_opinion(lab, window, qtbot, chest):
    click_stage(qtbot, lab, "ceed-canny")
    slider = dial(lab, "sigma").slider
    opinions, image = dict(window.session.current.opinions), window.session.current
    handle = QPoint(
        round(8 + (slider.width() - 16) * slider.value() / slider.maximum()), slider.height() // 2
    )
    qtbot.mousePress(slider, Button.LeftButton, pos=handle)
    for step in range(1, 6):
        qtbot.mouseMove(slider, handle + QPoint(4 * step, 0))
    qtbot.mouseRelease(slider, Button.LeftButton, pos=handle + QPoint(20, 0))
    settle(qtbot, window)
    sigma = float(dial(lab, "sigma").number.text())
    assert sigma > 2
    assert np.array_equal(image.views[AFTER].layer.pixels, consilium.view(chest, "ceed-canny", sigma=sigma))
    assert (image.opinions, "not their opinion" in texts(lab.page)) == (opinions, True)
    click(qtbot, dial(lab, "sigma").reset)
    settle(qtbot, window)
    assert np.array_equal(image.views[AFTER].layer.pixels, image.views["ceed-canny"].layer.pixels)


def test_typed_value_out_of_range_is_refused_with_the_range(lab, qtbot):
    number = dial(lab, "tiles").number
    qtbot.mouseClick(number, Button.LeftButton)
    qtbot.keyClick(number, Key.Key_End)
    qtbot.keyClicks(number, "00")
    qtbot.keyClick(number, Key.Key_Return)
    assert ("from 1 to 64" in texts(lab.window().banner), number.text()) == (True, "8")


def test_filmstrip_unfolds_canny_and_every_plot_follows_the_cursor(lab, qtbot):
    assert lab.filmstrip.ids[4:9] == [
        "toggle-contrast",
        "smoothing",
        "edges/gradient",
        "edges/thinning",
        "edges",
    ]
    assert "the picture on screen (CLAHE)" in lab.page.predictions.text()
    plots, canvas = lab.page.plots, lab.window().grid.panes[1].canvas
    assert "SSIM" in lab.page.numbers.text()
    changed = []
    for index in range(plots.kind.count()):
        plots.kind.setCurrentIndex(index)
        seen = []
        for point in ((0.3, 0.3), (0.5, 0.8)):
            qtbot.mouseMove(canvas, canvas.to_widget(np.array(point)).toPoint())
            qtbot.wait(1)
            seen.append(plots.grab().toImage())
        changed.append(seen[0] != seen[1])
    assert changed == [True, True, False, False, False, True]


def test_wipe_flicker_and_difference(lab, qtbot):
    pick(qtbot, lab, "Compare", "Plain equalisation")
    left, right = lab.window().grid.panes[:2]
    plain = contrast.rgb(pixels(right).copy())
    pick(qtbot, lab, "Compare", "Wipe")
    width = right.canvas.width()
    drag(qtbot, right.canvas, Button.LeftButton, (width // 2, 99), (width - 1, 99))
    assert np.abs(pixels(right).mean() - pixels(left).mean()) < 1 < np.abs(plain.mean() - pixels(left).mean())
    drag(qtbot, right.canvas, Button.LeftButton, (width - 2, 99), (0, 99))
    assert np.array_equal(pixels(right), plain)
    pick(qtbot, lab, "Compare", "Flicker")
    qtbot.waitUntil(lambda: not np.array_equal(pixels(right), plain))
    pick(qtbot, lab, "Compare", "Difference")
    lab.window().grid.show_views(("clahe", "clahe"))
    assert not pixels(right).any()


def test_added_noise_can_be_swept_and_exported(lab, qtbot, tmp_path, monkeypatch):
    pick(qtbot, lab, "Steps of", "Input of " + lab.lab.task.members[-1].title)
    click_stage(qtbot, lab, lab.filmstrip.ids[-2])
    pick(qtbot, lab, "Add a step", "Added noise")
    click(qtbot, lab.page.sweep)
    settle(qtbot, lab.window())
    swept = lab.lab.trial.swept
    assert (len(swept), lab.page.curves.isVisible()) == (9, True)
    assert swept[0][0].altered == pytest.approx(swept[0][0].opened) != swept[80][0].altered
    monkeypatch.setattr(PanelPicker, "exec", lambda _: True)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "figure"), ""))
    pick(qtbot, lab, "Export", "Figure as PNG")
    assert read_image(tmp_path / "figure.png").shape[1] > 1000


def test_brain_outlines_are_scored_against_a_reference(opened, qtbot, tmp_path, monkeypatch):
    task = task_named("brain-tumor")
    window = opened(phantom := patterns.picture_for(task), task=task)
    window.session.opinions.force(task)
    qtbot.keyClick(window, Key.Key_F6)
    settle(qtbot, window)
    lesion = np.zeros((640, 640), np.uint8)
    lesion[150:270, 360:480] = (read_image(phantom).display[150:270, 360:480] > 140) * 255
    monkeypatch.setattr(
        QFileDialog, "getOpenFileName", lambda *_: (str(save_picture(tmp_path / "m.png", lesion)), "")
    )
    pick(qtbot, window.lab.workspace, "Compare", "The six published")
    pick(qtbot, window.lab.workspace, "Compare", "Load a reference")
    dice = window.lab.workspace.lab.trial.dice
    assert (len(dice), len(window.grid.shown), dice["Tumour outline (published)"] > 0.85) == (7, 6, True)


@pytest.mark.parametrize(
    "task", [task_named("chest-covid"), task_named("skin-lesion")], ids=lambda task: task.name
)
def test_tour_steps_through_a_method_with_nothing_open(task, opened, qtbot, monkeypatch):
    window, full = opened(), []
    monkeypatch.setattr(window, "setWindowState", full.append)  # there is no screen to fill
    qtbot.keyClick(window, Key.Key_F6)
    settle(qtbot, window)
    pick(qtbot, window.lab.workspace, "Tour", task.title)
    tour, count = window.lab.workspace.presenter, len(window.lab.workspace.filmstrip.ids)
    assert (full, window.shell.panels.tabs.isVisible(), count > 4) == (
        [Qt.WindowState.WindowFullScreen],
        False,
        True,
    )
    assert window.session.current.path.endswith("RG1_UNCR.dcm") == task.kind.upright
    for number in range(1, count + 1):
        assert tour.title.text().startswith(f"{number} of {count}")
        assert pixels(window.grid.panes[1]).any()
        qtbot.keyClick(window, Key.Key_Right)
        settle(qtbot, window)
    qtbot.keyClick(window, Key.Key_Escape)
    qtbot.keyClick(window, Key.Key_F6)
    assert (window.shell.panels.tabs.isVisible(), len(window.grid.shown)) == (True, 6)
