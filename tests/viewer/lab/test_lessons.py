import zipfile
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtWidgets import QFileDialog

from core.io import read_image
from core.session.lab.controller import AFTER
from core.tasks import task_named
from tests.support import save_dicom, site_films
from tests.viewer.driving import Button, Key, Modifier, click, settle, texts
from tests.viewer.lab.driving import click_stage, dial, pick
from viewer import main_window
from viewer.dialogs.burnt_in import BurntInDialog
from viewer.lab.accuracy_dialog import AccuracyDialog

STORED = Path(__file__).parents[2] / "stored" / "lesson-1.lesson"
GRAIN = np.random.default_rng(0).integers(0, 4000, (96, 96)).astype(np.uint16)


@pytest.fixture
def teaching(opened, qtbot, tmp_path, monkeypatch):
    """Opens the lab on two patients' films, of which the first has the given tags."""

    def start(**tags):
        first = save_dicom(tmp_path / "a-Moreau.dcm", GRAIN, PatientName="Moreau^Ann", **tags)
        window = opened(first, save_dicom(tmp_path / "b.dcm", GRAIN.T.copy(), PatientName="Okoro^Ben"))
        monkeypatch.setattr(window, "setWindowState", lambda _: None)  # there is no screen to fill
        qtbot.keyClick(window, Key.Key_F6)
        settle(qtbot, window)
        window.shell.panels.show(window.lab.workspace.lesson_panel)
        return window, window.lab.workspace

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "edges.lesson"), ""))
    monkeypatch.setattr(main_window, "confirm", lambda *_: True)
    return start


def result(window):
    return window.session.current.views[window.grid.panes[1].picked].layer.pixels


def press(qtbot, lab, words):
    click(qtbot, lab.lesson_panel.buttons[words])
    settle(qtbot, lab.window())


def test_a_student_sees_the_teachers_pages_without_the_patient_and_can_change_them(
    teaching, opened, qtbot, tmp_path
):
    window, lab = teaching()
    dial(lab, "clip_limit").moved.emit(7)
    settle(qtbot, window)
    press(qtbot, lab, "Add page")
    lab.lesson_panel.caption.clear()
    qtbot.keyClicks(lab.lesson_panel.caption, "<b>Noise</b> grows")
    taught = [result(window)]
    window.navigator.step(1)
    pick(qtbot, lab, "Compare", "Canny and CEED-Canny")
    press(qtbot, lab, "Add page")
    taught.append(result(window))
    assert window.lab.unsaved
    press(qtbot, lab, "Save…")
    assert not window.lab.unsaved
    with zipfile.ZipFile(path := tmp_path / "edges.lesson") as archive:
        held = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
    assert not any(word in held for word in (b"Moreau", b"Okoro", str(tmp_path).encode()))
    window.close()
    for film in tmp_path.glob("*.dcm"):
        film.unlink()

    student = opened(path)
    lab = student.lab.workspace
    assert np.array_equal(result(student), taught[0])
    assert (dial(lab, "clip_limit").number.text(), student.room.worklist.total) == ("7", 0)
    assert lab.lesson_panel.caption.toPlainText() == "<b>Noise</b> grows"
    pages = lab.lesson_panel.pages
    qtbot.mouseClick(pages.viewport(), Button.LeftButton, pos=pages.visualItemRect(pages.item(1)).center())
    settle(qtbot, student)
    assert np.array_equal(result(student), taught[1])
    dial(lab, "sigma").moved.emit(3)
    for words in ("Update page", "Up", "Save…"):  # over the file that its pictures are read from
        press(qtbot, lab, words)
    lab.lesson_panel.open(str(path))
    settle(qtbot, student)
    assert (dial(lab, "sigma").number.text(), student.session.current.error) == ("3", None)


def test_identity_that_is_burnt_in_is_asked_about_and_blanked(teaching, qtbot, monkeypatch):
    def blank_the_top(dialog):
        dialog.picture.boxes.append((0, 0, 0.25, 1))
        return True

    monkeypatch.setattr(BurntInDialog, "exec", blank_the_top)
    _, lab = teaching(BurnedInAnnotation="YES")
    press(qtbot, lab, "Add page")
    press(qtbot, lab, "Save…")
    shown = read_image(*lab.lesson.page.source).values
    assert np.ptp(shown[:24]) == 0
    assert np.array_equal(shown[24:], GRAIN[24:])


def test_presenting_follows_a_clicker_and_no_key_shows_a_patient(teaching, qtbot, written):
    window, lab = teaching()
    for stage in ("clahe", "ceed-canny"):
        click_stage(qtbot, lab, stage)
        press(qtbot, lab, "Add page")
    film = window.session.current.source
    qtbot.keyClick(window, Key.Key_F6, Modifier.ShiftModifier)
    for key in (Key.Key_N, Key.Key_Tab, Key.Key_F6, Key.Key_F4, Key.Key_U, Key.Key_PageUp):
        qtbot.keyClick(window, key)
    settle(qtbot, window)
    assert (lab.presenter.title.text(), window.session.current.source) == ("1 of 2.  CLAHE", film)
    window.reading.sidebar.show()
    assert not window.reading.sidebar.isVisible()
    assert "Moreau" not in " ".join([*written(window), texts(window), window.windowTitle()])
    assert lab.presenter.text.font().pixelSize() > 1.5 * window.status.font().pixelSize()
    qtbot.keyClick(window, Key.Key_Period)
    assert window.grab().toImage().pixelColor(window.rect().center()).name() == "#000000"
    for place in (0, 1, 1):  # the first press only brings the picture back
        qtbot.keyClick(window, Key.Key_PageDown)
        assert (lab.presenter.place, lab.presenter.curtain.isVisible()) == (place, False)
    settle(qtbot, window)
    assert (lab.lab.trial.shown.id, window.grid.panes[1].picked) == ("ceed-canny", AFTER)
    qtbot.keyClick(window, Key.Key_Escape)
    assert ("Moreau" in window.windowTitle(), window.reading.sidebar.isVisible()) == (True, True)
    pages = lab.lesson.pages
    for words in ("Remove", "Update page", "Undo", "Undo"):
        press(qtbot, lab, words)
    assert (lab.lesson.pages, lab.lesson.chosen) == (pages, 1)


def test_leaving_the_lab_returns_from_a_lessons_picture_to_the_patient(teaching, qtbot):
    window, _ = teaching()
    film = window.session.current.source
    window.open_paths([str(STORED)])
    assert window.session.current.source != film
    qtbot.keyClick(window, Key.Key_F6)
    settle(qtbot, window)
    assert (window.session.current.source, window.navigator.study.name) == (film, "Moreau Ann")


def test_an_unsaved_lesson_is_not_lost_without_a_question(teaching, qtbot, monkeypatch, tmp_path):
    window, lab = teaching()
    press(qtbot, lab, "Add page")
    with monkeypatch.context() as patch:
        patch.setattr(main_window, "confirm", lambda *_: False)
        assert not window.close()
    press(qtbot, lab, "Save…")
    (broken := tmp_path / "broken.lesson").write_bytes((tmp_path / "edges.lesson").read_bytes()[:-30])
    window.open_paths([str(broken)])
    assert ("damaged" in window.session.notices.text, len(lab.lesson.pages)) == (True, 1)


def test_a_chain_that_does_nothing_changes_no_answer_in_a_labelled_folder(opened, qtbot, data, tmp_path):
    site_films(data, films := tmp_path / "films", {"normal": "clear", "tuberculosis": "pneumonia"})
    for label in films.iterdir():
        for surplus in sorted(label.iterdir())[6:]:
            surplus.unlink()
    window = opened(next(films.rglob("*.*")), task=task_named("chest-covid"))
    qtbot.keyClick(window, Key.Key_F6)
    settle(qtbot, window)
    lab = window.lab.workspace
    pick(qtbot, lab, "Steps of", "My own chain")
    pick(qtbot, lab, "Compare", "Accuracy on a labelled folder")
    dialog = window.findChild(AccuracyDialog)
    qtbot.waitUntil(dialog.isActiveWindow)
    qtbot.keyClicks(dialog.picker.data, f"{films}\r")
    settle(qtbot, window)
    qtbot.keyClicks(dialog.picker.meanings["clear"], "No")
    click(qtbot, dialog.picker.start)
    settle(qtbot, window)
    assert "On 12 images as they are" in dialog.summary.text()
    assert "a change of +0 points (-24 to +24), so these images cannot tell" in dialog.summary.text()
    dialog.close()
