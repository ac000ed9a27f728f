"""The window, driven by real mouse and key events."""

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QTextBrowser

from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import read_image
from core.processing.methods import geometry
from core.tasks import task_named
from tests.support import pydicom_file, save_picture
from tests.viewer.driving import Button, Key, Modifier, click, drag, pixels, settle, texts, wheel

TB = task_named("chest-tb")


def test_film_fills_six_panes_and_gives_the_command_line_numbers(opened, film, cli):
    window = opened(film)
    assert all(pixels(pane).std() > 10 for pane in window.grid.panes)
    for line in cli("analyze", film, "--json", "--all-models")[1]:
        task = task_named(line["task"])
        assert window.session.current.opinions[task].probabilities == line["probabilities"]
        shown = [bar.value for bar in window.opinions.cards[task].members.values()]
        assert shown == pytest.approx([1 - member["probabilities"]["normal"] for member in line["members"]])
    assert all(
        words in texts(window)
        for words in ("could be tuberculosis", "sensitivity", "Not assessed", "not a diagnosis")
    )


def test_drag_windows_invert_and_reset_change_the_picture_but_not_the_opinion(opened, film, qtbot):
    window = opened(film)
    pane, opinion = window.grid.panes[0], window.session.current.opinions[TB]
    before, width = pixels(pane).copy(), window.state.contrast.width
    drag(qtbot, pane.canvas, Button.LeftButton, (100, 150), (160, 100))
    assert window.state.contrast.width > width
    assert pixels(pane).mean() > before.mean() + 10
    qtbot.keyClick(window, Key.Key_Escape)
    assert np.array_equal(pixels(pane), before)
    qtbot.keyClick(window, Key.Key_I)
    assert np.abs(255 - before.astype(int) - pixels(pane)).max() <= 1
    assert "INVERTED" in texts(window.status)
    assert window.session.current.opinions[TB] is opinion


def test_zoom_holds_the_point_under_the_mouse_and_every_pane_follows_a_pan(opened, film, qtbot):
    window = opened(film)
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
    canvas = window.grid.panes[1].canvas
    qtbot.mousePress(canvas.viewport(), Button.MiddleButton, pos=QPoint(1, 1))
    qtbot.mouseRelease(canvas.viewport(), Button.MiddleButton, pos=QPoint(1, 1))
    qtbot.mouseMove(canvas.viewport(), canvas.to_widget(np.array([3.5 / 4, 1.5 / 3])).toPoint())
    qtbot.waitUntil(lambda: window.status.pixel.text() == "row 1, column 3: 7000")


def test_layouts_and_double_click(opened, film, qtbot):
    window = opened(film)

    def visible():
        return [index for index, pane in enumerate(window.grid.panes) if pane.isVisible()]

    qtbot.keyClick(window, Key.Key_4, Modifier.ControlModifier)
    qtbot.mouseDClick(window.grid.panes[2].canvas.viewport(), Button.LeftButton)
    assert visible() == [2]
    qtbot.mouseDClick(window.grid.panes[2].canvas.viewport(), Button.LeftButton)
    assert visible() == [0, 1, 2, 3]


def test_flicking_never_shows_one_films_result_beside_another(opened, film, store, qtbot, tmp_path):
    small = geometry.fit(read_image(film).display, 400)
    paths = [str(save_picture(tmp_path / f"{n}.png", small[n:, n:])) for n in range(20)]
    inferences = {path: Inference(read_image(path), store) for path in paths}
    window, rng, seen = opened(tmp_path), np.random.default_rng(0), []
    refresh = window.session.changed

    def record(change):
        refresh(change)
        card, case = window.opinions.cards.get(TB), window.grid.panes[0].canvas.opened
        shown = (
            {member: bar.value for member, bar in card.members.items() if bar.value is not None}
            if card
            else {}
        )
        seen.append((paths[window.navigator.number], case and case.image.shape, shown))

    window.session.changed = record
    for _ in range(19):
        qtbot.keyClick(window, Key.Key_Down)
        qtbot.wait(int(rng.integers(1, 150)))
    settle(qtbot, window)
    assert (seen[-1][0], len(seen[-1][2])) == (paths[-1], 6)
    for path, shape, shown in seen:
        assert shape in (None, inferences[path].image.shape)
        for member, value in shown.items():
            assert value == inferences[path].member_opinion(TB, member).probabilities["tuberculosis"]


def test_broken_file_clears_the_last_result_and_names_its_cause_as_plain_text(opened, film, qtbot, tmp_path):
    (broken := tmp_path / "<b>empty.png").touch()
    window = opened(film, broken)
    qtbot.keyClick(window, Key.Key_End)
    settle(qtbot, window)
    assert "Cannot open <b>empty.png\n\nThe file is empty." in texts(window)
    assert window.images.message.textFormat() == Qt.TextFormat.PlainText
    assert not window.opinions.cards
    assert not window.grid.isVisible()
    qtbot.keyClick(window, Key.Key_Home)
    settle(qtbot, window)
    assert "could be tuberculosis" in texts(window)


def test_failing_model_shows_its_error_and_the_others_answer(opened, film, models_copy):
    (models_copy / "chest-tb" / "vgg16-edge.onnx").unlink()
    card = opened(film, models=ModelStore(models_copy)).opinions.cards[TB]
    assert [bar.name for bar in card.members.values() if bar.value is None] == ["VGG16 edge"]
    assert "vgg16-edge.onnx is missing or damaged" in texts(card)
    assert "could be tuberculosis" in card.headline.text()


def test_refused_image_can_be_viewed_and_scored_only_on_request(opened, qtbot):
    window = opened(pydicom_file("RG3_UNCR.dcm"), task=TB)
    assert "Refused" in texts(window.opinions)
    assert not window.opinions.cards
    assert [pixels(pane) is not None for pane in window.grid.panes] == [True, True, True, False, True, False]
    click(qtbot, window.opinions.force)
    settle(qtbot, window)
    assert window.opinions.cards[TB].headline.text().startswith("Refused")


def test_organ_is_confirmed_once_for_a_folder(opened, samples, qtbot):
    window = opened(*sorted(samples.glob("histology-endometrium-*")))
    assert "Is this endometrium?" in texts(window.opinions)
    assert not window.session.current.opinions
    click(qtbot, window.opinions.yes)
    qtbot.keyClick(window, Key.Key_Down)
    settle(qtbot, window)
    assert "Assumes that this field is endometrium" in texts(window.opinions)


def test_drawing_a_region_measures_it(opened, film, qtbot):
    window = opened(film)
    canvas = window.grid.panes[0].canvas
    corners = (canvas.to_widget(np.array(point)).toPoint().toTuple() for point in ((0.6, 0.5), (0.2, 0.1)))
    drag(qtbot, canvas, Button.LeftButton, *corners, Modifier.ControlModifier)
    settle(qtbot, window)
    assert window.session.current.region == pytest.approx([0.1, 0.2, 0.5, 0.6], abs=0.01)
    in_region = window.measurements.text.toPlainText()
    assert "Run percentage" in in_region
    click(qtbot, window.measurements.whole)
    settle(qtbot, window)
    assert window.measurements.text.toPlainText() not in ("", in_region)


def test_empty_window_says_how_to_begin_and_takes_a_drop(opened, film, qtbot):
    window, dropped = opened(), QMimeData()
    assert "Drop images" in texts(window)
    dropped.setUrls([QUrl.fromLocalFile(film)])
    details = (Qt.DropAction.CopyAction, dropped, Button.LeftButton, Modifier.NoModifier)
    QApplication.sendEvent(window, QDragEnterEvent(QPoint(300, 300), *details))
    QApplication.sendEvent(window, QDropEvent(QPointF(300, 300), *details))
    settle(qtbot, window)
    window.opinions.cards[TB].card_requested.emit()
    assert any("Known failures" in page.toPlainText() for page in window.findChildren(QTextBrowser))
