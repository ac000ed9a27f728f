import json

import pytest
from PySide6.QtWidgets import QFileDialog, QInputDialog

from tests.slide_stand_in import slide, stand_in_for_field_models
from tests.viewer.driving import Key, Modifier, click, settle, texts, trace


def test_a_slide_is_scored_after_the_question_stepped_through_and_found_again(
    opened, qtbot, tmp_path, monkeypatch
):
    asked = stand_in_for_field_models(monkeypatch)
    window = opened(path := slide(tmp_path / "a.tif"))
    card, review = window.pathology.card, window.pathology.review
    assert ("Is this endometrium?" in texts(card), asked) == (True, [])
    click(qtbot, card.start)
    settle(qtbot, window)
    assert "Of 12 fields: adenocarcinoma in 2" in texts(card)
    for modifier, centre in ((Modifier.NoModifier, (0.625, 0.875)), (Modifier.ShiftModifier, (0.375, 0.125))):
        qtbot.keyClick(window, Key.Key_S, modifier)
        assert window.state.centre == pytest.approx(centre)
    assert "Field 2 of 2. Most like: endometrioid adenocarcinoma" in texts(card)
    qtbot.waitUntil(lambda: review.looked_at > 0)
    seen = review.looked_at
    assert (seen < 0.5, window.grab().isNull()) == (True, False)
    window.close()

    window = opened(path)
    assert "Of 12 fields: adenocarcinoma in 2" in texts(window.pathology.card)
    assert (window.pathology.review.looked_at, len(asked)) == (seen, 12)
    qtbot.keyClick(window, Key.Key_B, Modifier.ControlModifier)
    settle(qtbot, window)
    qtbot.keyClick(window, Key.Key_S)
    assert ("adenocarcinoma" in texts(window.opinions), window.state.zoom) == (False, 1)


def test_a_labelled_region_goes_to_qupath_and_comes_back(opened, qtbot, tmp_path, monkeypatch):
    def give(text):
        next(each for each in window.shell.menus.actions if each.text().startswith(text)).trigger()
        settle(qtbot, window)

    file = tmp_path / "regions.geojson"
    monkeypatch.setattr(QInputDialog, "getItem", lambda *_: ("Tumor", True))
    for name in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, name, lambda *_: (str(file), ""))
    window = opened(slide(tmp_path / "a.tif"))
    qtbot.keyClick(window, Key.Key_Q)
    trace(qtbot, window.grid.shown[0].canvas, (0.25, 0.25), (0.5, 0.75))
    qtbot.keyClick(window, Key.Key_L, Modifier.ShiftModifier)
    give("Export regions")
    (region,) = json.loads(file.read_bytes())["features"]
    assert min(region["geometry"]["coordinates"][0]) == pytest.approx([256, 192], abs=4)
    give("Import annotations")
    assert [mark.text for mark in window.session.current.markup.marks] == ["Tumor", "Tumor"]
