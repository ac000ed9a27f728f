import numpy as np
import pytest
from PySide6.QtWidgets import QFileDialog

from core.inference.input_check import InputCheck
from core.io import read_image
from core.io.series import Source
from core.session.pathology import diagnosed
from core.storage.keys import Key as ImageKey
from core.storage.readings import ReadingStore
from core.storage.records import Reading, Record
from tests.stand_ins import field, stand_in_for_models
from tests.viewer.driving import Key, Modifier, settle, texts


@pytest.fixture(autouse=True)
def likeness_by_first_pixel(monkeypatch):
    def appearance(inference, kind):
        angle = inference.image.values.flat[0] / 100
        return np.array([np.cos(angle), np.sin(angle)])

    stand_in_for_models(monkeypatch)
    monkeypatch.setattr(diagnosed, "appearance", appearance)
    monkeypatch.setattr(InputCheck, "unfit", lambda *_: None)


def test_other_patients_diagnoses_are_shown_unless_reading_blind(opened, qtbot, tmp_path, monkeypatch):
    def listed():
        settle(qtbot, window)
        return [panel.list.item(row).text().split("\n")[0] for row in range(panel.list.count())]

    atlas = tmp_path / "atlas"
    own = field(atlas / "Serous" / "p1" / "a.png", 50)
    for name, score in (("Serous/p1/b.png", 51), ("Clear cell/p2/a.png", 60), ("Serous/p3/a.png", 10)):
        field(atlas / name, score)
    for path in (field(tmp_path / "read" / "a.png", 70), field(own.with_name("unnamed.png"), 52)):
        record = Record(readings=[Reading("A", "endometrium", "polyp")])
        ReadingStore().add(ImageKey.of(read_image(path)), Source(str(path)), record)
    window = opened(own)
    qtbot.keyClick(window, Key.Key_M, Modifier.ShiftModifier)
    qtbot.waitUntil(lambda: window.session.workers.idle, timeout=60_000)
    panel = window.pathology.similar_panel
    assert listed() == ["Polyp"]
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(atlas))
    panel.atlases.menu().aboutToShow.emit()
    panel.atlases.menu().actions()[0].trigger()
    assert listed() == ["clear cell", "Polyp", "serous"]
    assert "the nearest five share" in texts(panel)
    window.session.read_as("B", blind=True)
    window.shell.panels.show(panel)
    assert (listed(), "hidden until" in texts(panel)) == ([], True)
