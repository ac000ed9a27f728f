"""The opinion panel."""

from types import SimpleNamespace

import numpy as np
import pytest
from PySide6.QtCore import QPoint

from core.analysis import Result
from core.inference.opinion import Opinion, printed
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import read_image
from core.io.series import list_series
from core.tasks import task_named
from core.tasks.rules import Severity
from tests.core.session.running import small_film
from tests.support import save_picture, save_slices, speckled
from tests.viewer.driving import Button, Key, Modifier, click, pixels, settle, texts
from viewer.widgets import severity

TB = task_named("chest-tb")


def test_findings_lead_and_the_numbers_are_the_command_lines(opened, chest, cli):
    window, lines = opened(chest), cli("analyze", chest, "--json")[1]
    rows = texts(window.opinions.findings)
    for line in lines:
        task = task_named(line["task"])
        opinion, card = window.session.current.opinions[task], window.opinions.cards[task]
        assert opinion.probabilities == line["probabilities"]
        assert all(words in rows for words in (*line["finding"].split("; "), printed(opinion.headline_score)))
        for member in line["members"]:
            score = sum(member["probabilities"][label] for label in opinion.leading.labels)
            assert card.members[task.member(member["name"])].value == pytest.approx(score)
    assert all(words in texts(window) for words in ("sensitivity", "Not assessed", "not a diagnosis"))


def test_every_severity_has_a_shape_and_words_of_its_own(qtbot):
    shapes = {bytes(severity.icon(each).mask().toImage().constBits()) for each in Severity}
    assert len(shapes) == len(set(severity.WORDS.values())) == len(Severity)


def test_a_click_or_a_key_shows_a_findings_heat_map_for_this_image_only(opened, chest, qtbot, tmp_path):
    window = opened(chest, save_picture(tmp_path / "next.png", small_film()[4:]))
    large, (first, second, *_) = window.grid.panes[0], window.opinions.heat_maps
    click(qtbot, window.opinions.findings.rows[0])
    settle(qtbot, window)
    assert (large.picker.currentData(), pixels(large).ndim) == (first, 3)
    qtbot.keyClick(window, Key.Key_Z)
    assert large.picker.currentData() == second
    qtbot.keyClick(window, Key.Key_Escape)
    assert large.picker.currentData() == "original"
    qtbot.keyClick(window, Key.Key_Z)
    qtbot.keyClick(window, Key.Key_PageDown)
    assert (window.session.current.name, large.picker.currentData()) == ("next.png", "original")


def test_flicking_never_shows_one_films_result_beside_another(opened, store, qtbot, tmp_path):
    paths = [str(save_picture(tmp_path / f"{n}.png", small_film()[9 * n :])) for n in range(6)]
    window, rng, seen = opened(tmp_path, task=TB), np.random.default_rng(0), []

    def record():
        card, drawn = window.opinions.cards.get(TB), window.grid.panes[0].canvas.opened
        seen.append((window.session.current.path, drawn and drawn.path, card and card.opinion.probabilities))

    window.session.events.connect_state(record)
    window.session.events.opinion_given.connect(record)
    for _ in paths[1:]:
        qtbot.keyClick(window, Key.Key_Down)
        qtbot.wait(int(rng.integers(1, 150)))
    settle(qtbot, window)
    right = {path: Inference(read_image(path), store).opinion(TB).probabilities for path in paths}
    assert seen[-1] == (paths[-1], paths[-1], right[paths[-1]])
    assert all(drawn in (None, path) and shown in (None, right[path]) for path, drawn, shown in seen)


def test_a_failing_model_shows_its_error_and_the_others_answer(opened, chest, models_copy):
    (models_copy / "chest-tb" / "vgg16-edge.onnx").unlink()
    panel = opened(chest, models=ModelStore(models_copy), task=TB, all_members=True).opinions
    assert [bar.name for bar in panel.cards[TB].members.values() if bar.value is None] == ["VGG16 edge"]
    assert "vgg16-edge.onnx is missing or damaged" in texts(panel.cards[TB])
    assert "tuberculosis" in panel.findings.rows[0].words.text()


def test_a_refused_image_can_be_viewed_and_scoring_it_asks_which_task(opened, qtbot, tmp_path):
    window = opened(save_picture(tmp_path / "dots.png", speckled(5, 0)))
    assert ("refused" in texts(window.opinions), window.opinions.cards) == (True, {})
    assert [pixels(pane) is not None for pane in window.grid.panes] == [True, True, True, False, True, False]
    click(qtbot, window.opinions.force)
    menu, skin = window.opinions.tasks, task_named("skin-lesion")
    action = next(each for each in menu.actions() if each.text() == skin.title)
    qtbot.mouseClick(menu, Button.LeftButton, pos=menu.actionGeometry(action).center())
    settle(qtbot, window)
    assert list(window.opinions.cards) == [skin]
    assert window.opinions.findings.rows[0].words.text().startswith("Refused")


def test_organ_is_confirmed_once_for_a_folder(opened, samples, qtbot):
    window = opened(*sorted(samples.glob("histology-endometrium-*")))
    assert "Is this endometrium?" in texts(window.opinions)
    assert not window.session.current.opinions
    click(qtbot, window.opinions.yes)
    qtbot.keyClick(window, Key.Key_Down)
    settle(qtbot, window)
    assert "Assumes that this field is endometrium" in texts(window.opinions)


def test_a_series_leads_with_its_own_result_and_its_plot_jumps(opened, samples, qtbot):
    whole = list_series(map(str, next(samples.glob("*-dicom")).iterdir()))[0]
    window = opened(*(source.path for source in whole.sources[11:14]))
    assert window.series.findings.rows[0].words.text() == window.session.current.overall.summary
    plot = window.series.plot
    qtbot.waitUntil(plot.isVisible)
    qtbot.mouseClick(plot, Button.LeftButton, pos=QPoint(plot.width() - 9, 9))
    assert window.session.current.index == 2


def test_blind_reading_hides_the_models_in_the_panes_the_panels_and_the_lab(opened, chest, qtbot):
    window = opened(chest, task=task_named("chest-covid"))

    def leaks():
        found = []
        for key, leaking in (
            (Key.Key_F2, lambda: "score" in texts(window.opinions)),
            (Key.Key_F2, lambda: pixels(window.grid.panes[3]) is not None),
            (Key.Key_F2, lambda: pixels(window.grid.panes[5]) is not None),
            (Key.Key_F3, lambda: "lung area" in window.measurements.text.toPlainText()),
            (Key.Key_F6, lambda: window.lab.workspace.page.experiment.isVisible()),
        ):
            qtbot.keyClick(window, key)
            settle(qtbot, window)
            found.append(leaking())
        qtbot.keyClick(window, Key.Key_F6)
        return found

    assert all(leaks())
    qtbot.keyClick(window, Key.Key_B, Modifier.ControlModifier)
    assert not any(leaks())
    assert window.grid.panes[5].canvas.message == "Hidden until you record your reading."


def test_a_volumes_opinion_has_its_own_notes_in_place_of_the_slice_models_card(opened, qtbot, tmp_path):
    save_slices(tmp_path / "series", [1, 2])
    window, task = opened(tmp_path / "series"), task_named("brain-tumor")
    whole = Opinion(task, "ok", finding=task.findings[0], notices=("Tested on gliomas.",))
    outline = SimpleNamespace(mask_of=lambda index: np.zeros((8, 8), bool), measurements=list)
    window.session.current.unblinded.overall = Result((whole,), count=2, details=outline)
    window.session.events.opinion_given.emit()
    qtbot.waitUntil(lambda: "Tested on gliomas." in texts(window.opinions))
    assert window.opinions.cards == {}
