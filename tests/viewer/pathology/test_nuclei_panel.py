import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QInputDialog

from core.inference.nuclei import Detector
from tests.stand_ins import stand_in_for_models
from tests.support import save_picture, speckled
from tests.viewer.driving import Button, Key, Modifier, settle, texts, trace


@pytest.fixture(autouse=True)
def dark_blobs_are_nuclei(monkeypatch):
    def maps(_, picture):
        return np.array([np.where(picture[..., 0] < 170, 9.0, -9), *np.zeros((3, *picture.shape[:2]))])

    stand_in_for_models(monkeypatch)
    monkeypatch.setattr(Detector, "maps", maps)
    monkeypatch.setattr("core.inference.nuclei._LEAST_TEXTURE", (0, 0))


def test_objective_is_confirmed_for_each_batch_and_a_bar_lights_its_nuclei(
    opened, qtbot, tmp_path, monkeypatch
):
    def choose(index):
        panel.objective.activated.emit(index)
        settle(qtbot, window)

    for name in ("a/1.png", "a/2.png", "b/1.png"):
        save_picture(tmp_path / name, speckled(5, ord(name[0]) + int(name[2])))
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("20x", True))
    monkeypatch.setattr(QInputDialog, "getDouble", lambda *_: (0.5, True))
    window = opened(tmp_path / "a", tmp_path / "b")
    qtbot.keyClick(window, Key.Key_N, Modifier.ShiftModifier)
    settle(qtbot, window)
    panel, session = window.pathology.nuclei_panel, window.pathology.nuclei
    assert ("gives no scale" in texts(panel), session.count) == (True, None)
    choose(0)
    whole = session.count
    assert ("per mm²" in texts(panel), panel.model.rowCount()) == (True, len(whole.nuclei))

    chart, plain = panel.plots["area"][1], window.grid.shown[0].canvas.grab().toImage()
    qtbot.mouseClick(chart, Button.LeftButton, pos=QPoint(chart.width() - 2, 10))
    assert whole.measures["area"].values.argmax() in session.lit
    assert (len(session.lit) < len(whole.nuclei), window.grid.shown[0].canvas.grab().toImage() != plain) == (
        True,
        True,
    )

    qtbot.keyClick(window, Key.Key_Q)
    trace(qtbot, window.grid.shown[0].canvas, (0, 0), (0.5, 1))
    settle(qtbot, window)
    assert 0 < len(session.count.nuclei) < len(whole.nuclei)

    for confirmed in (True, False):
        window.navigator.step(1)
        settle(qtbot, window)
        assert (session.count is not None) == confirmed
    assert panel.objective.itemText(0) == "20x: 0.5 µm a pixel"
    choose(2)
    assert ("px²" in texts(panel), "µm" in texts(panel)) == (True, False)
