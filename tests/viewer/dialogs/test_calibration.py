import pytest
from PySide6.QtCore import QPoint, QPointF

from core.inference.thresholds import thresholds_in_force
from core.tasks import task_named
from tests.support import site_films
from tests.viewer.driving import Button, click, settle, texts
from viewer.dialogs.calibration import CalibrationDialog

TB = task_named("chest-tb")


def test_dialog_asks_what_labels_mean_then_puts_the_dragged_threshold_in_force(
    opened, qtbot, store, data, tmp_path
):
    films = site_films(data, tmp_path / "films", {"normal": "normal", "tuberculosis": "TB"})
    window = opened(min((films / "normal").iterdir()))
    next(each for each in window.shell.menus.actions if "threshold" in each.text()).trigger()
    settle(qtbot, window)
    dialog = window.findChild(CalibrationDialog)
    qtbot.keyClicks(dialog.picker.data, str(films))
    click(qtbot, dialog.picker.start)
    qtbot.waitUntil(lambda: "“tb” means" in texts(dialog))
    qtbot.keyClicks(dialog.picker.meanings["tb"], "Could")
    click(qtbot, dialog.picker.start)
    qtbot.waitUntil(dialog.use.isEnabled, timeout=120_000)
    dialog.threshold.setValue(0.5)
    dialog.grab()
    start, end = (
        dialog.plot.mapFromScene(dialog.plot.plotItem.vb.mapViewToScene(QPointF(x, 50))).toTuple()
        for x in (0.5, 0.3)
    )
    qtbot.mouseMove(dialog.plot.viewport(), QPoint(*start))
    qtbot.wait(20)  # pyqtgraph drops a move that follows another at once
    qtbot.mousePress(dialog.plot.viewport(), Button.LeftButton, pos=QPoint(*start))
    qtbot.wait(20)
    qtbot.mouseMove(dialog.plot.viewport(), QPoint(*end))
    qtbot.mouseRelease(dialog.plot.viewport(), Button.LeftButton, pos=QPoint(*end))
    click(qtbot, dialog.use)
    settle(qtbot, window)
    chosen = thresholds_in_force(store, TB)["tuberculosis"]
    assert chosen == pytest.approx(0.3, abs=0.01)
    assert window.session.current.opinions[TB].thresholds["tuberculosis"] == chosen
    click(qtbot, dialog.reset)
    assert thresholds_in_force(store, TB) == store.manifest(TB.name).thresholds
    dialog.close()
