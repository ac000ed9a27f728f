import csv
import shutil
import threading

import numpy as np
import pytest
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QTextBrowser

from core.inference.opinion import Opinion, printed
from core.io import read_image
from core.processing.methods import geometry
from core.session.worklist import ItemState, together
from core.storage import cache
from core.storage.cache import OpinionCache
from core.storage.readings import ReadingStore
from core.support.error_log import log_path
from core.support.errors import StoreError
from core.tasks import task_named
from tests.support import IDENTITY, save_dicom, save_picture, speckled
from tests.viewer.driving import Button, Key, Modifier, click, pixels, settle, texts, trace
from viewer.actions.export import ExportActions
from viewer.dialogs.learning import LearnDialog

TB = task_named("chest-tb")


@pytest.fixture
def day(tmp_path, film):
    """Three films, a blank and a broken file."""
    small = geometry.fit(read_image(film).display, 400)
    for number in range(3):
        save_picture(tmp_path / "day" / f"{number + 1}.png", small[4 * number :])
    save_picture(tmp_path / "day" / "4.png", np.zeros((99, 99), np.uint8))
    (tmp_path / "day" / "5.png").write_bytes(b"")
    return tmp_path / "day"


def rows(window):
    model = window.worklist.list.model()
    return [model.index(row).data() for row in range(model.rowCount())]


def choose(qtbot, window, box, text):
    box.setCurrentText(text)
    box.activated.emit(box.currentIndex())
    settle(qtbot, window)


def read_as(qtbot, window, *diagnoses):
    for answer, words in zip(window.reading.answers or [], diagnoses, strict=False):
        qtbot.keyClicks(answer.choice.lineEdit(), words)
        qtbot.keyClick(answer.choice.lineEdit(), Key.Key_Return)
    settle(qtbot, window)


def press(qtbot, window, key, modifier=Modifier.NoModifier):
    qtbot.keyClick(window, key, modifier)
    settle(qtbot, window)


def test_folder_is_scored_sorted_filtered_and_then_recalled_without_reading(opened, qtbot, day, monkeypatch):
    window = opened(day, task=TB)
    listed = rows(window)
    assert printed(window.session.case.opinions[TB].headline_score) in listed[0]
    assert listed[3:] == ["4.png\nRefused", "5.png\nUnreadable"]
    choose(qtbot, window, window.worklist.order, "Refused first")
    assert [row[0] for row in rows(window)] == list("45123")
    press(qtbot, window, Key.Key_Up)
    assert window.session.case.name == "5.png"
    choose(qtbot, window, window.worklist.only, "Refused or unreadable")
    assert len(rows(window)) == 2

    read = []
    monkeypatch.setattr(cache, "read_image", lambda path, frame: read.append(path[-5:]) or read_image(path))
    assert rows(opened(day, task=TB)) == listed
    assert set(read) <= {"1.png", "5.png"}  # the open image, and the one that gave no opinion


def test_changed_file_is_scored_again_and_a_damaged_cache_is_harmless(store, day, tmp_path):
    own, source = cache.OpinionCache(store, TB), cache.Source(str(day / "1.png"))
    first = own.score(source)
    assert own.recall([source]) == [first]
    assert cache.OpinionCache(store, None).recall([source]) == [None]
    shutil.copy(day / "4.png", day / "1.png")
    assert own.recall([source]) == [None]
    (tmp_path / "home" / "opinions.sqlite").write_bytes(b"rubbish" * 999)
    assert own.score(source).opinions[0].status == "refused"


def test_pause_cancel_and_resume(opened, qtbot, day, monkeypatch):
    clicked, score = threading.Event(), OpinionCache.score
    monkeypatch.setattr(OpinionCache, "score", lambda *given: (clicked.wait(30), score(*given))[1])
    for number in range(30):
        save_picture(day / f"more{number}.png", speckled(3, number))
    window = opened(task=TB)
    window.open_paths([str(day)])
    batch_scoring = window.session.batch_scoring
    qtbot.waitUntil(window.worklist.pause.isVisible, timeout=60_000)
    click(qtbot, window.worklist.pause)
    clicked.set()
    assert batch_scoring.paused
    settle(qtbot, window)
    assert len(batch_scoring.results) < 35
    click(qtbot, window.worklist.cancel)
    assert window.worklist.progress.isHidden()
    click(qtbot, window.worklist.pause)
    settle(qtbot, window)
    assert len(batch_scoring.results) == 35


def test_case_shows_its_most_serious_confident_finding():
    task = task_named("endometrium")

    def field(label, status="ok"):
        return ItemState(
            "", (Opinion(task, status, None, task.finding_of(label), dict.fromkeys(task.labels, 0.25)),)
        )

    assert (
        together([field("normal")] * 9 + [field("adenocarcinoma"), field("hyperplasia")])
        == "Adenocarcinoma in 1 of 11"
    )
    doubtful = together([field("polyp"), field("adenocarcinoma", "uncertain")])
    assert doubtful == "Polyp in 1 of 2\n1 uncertain or refused: review"


def test_grouping_is_kept(opened, qtbot, day, monkeypatch):
    window = opened(day, task=TB)
    view = window.worklist.list
    qtbot.mouseClick(
        view.viewport(),
        Button.LeftButton,
        Modifier.ControlModifier,
        view.visualRect(view.model().index(2)).center(),
    )
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("<b>Case 7", True))
    press(qtbot, window, Key.Key_G, Modifier.ControlModifier)
    assert [row.split("\n")[0] for row in rows(opened(day, task=TB))][:4] == [
        "<b>Case 7",
        "1.png",
        "3.png",
        "Other files",
    ]


def test_blind_reading_hides_every_model_until_the_reader_answers(opened, qtbot, day):
    window = opened(day)
    press(qtbot, window, Key.Key_B, Modifier.ControlModifier)
    press(qtbot, window, Key.Key_Down)
    case, panes = window.session.case, window.grid.panes

    def leaks():
        found = [
            pixels(panes[3]) is not None,
            pixels(panes[5]) is not None,
            "0." in "".join(rows(window)[1:2]).replace(".png", ""),
        ]
        press(qtbot, window, Key.Key_F2)
        found.append("ensemble" in texts(window.opinions))
        press(qtbot, window, Key.Key_F3)
        found += [each in window.measurements.text.toPlainText() for each in ("Lung fields", "Percentile")]
        press(qtbot, window, Key.Key_F6)
        found.append(window.lab.page.experiment.isVisible())
        press(qtbot, window, Key.Key_F6)
        press(qtbot, window, Key.Key_F5)
        return [*found, "input-efficientnet" in case.steps(), window.reading.export.isEnabled()]

    assert not any(leaks())
    wrong = next(each.name for each in TB.findings if each is not case.opinions[TB].finding)
    read_as(qtbot, window, wrong.upper())
    assert case.blinded
    read_as(qtbot, window, "", "normal")
    assert all(leaks())
    assert "The panel disagrees" in window.reading.answers[0].verdict.text()
    assert (rows(window)[1][0], rows(window)[2]) == ("≠", "3.png\nHidden until you read it")
    read_as(qtbot, window, case.opinions[TB].finding.name)
    first, final = (each for each in ReadingStore().read(case.key).readings if each.task == TB.name)
    assert (first.diagnosis, first.blind, final.blind) == (wrong, True, False)
    assert first.model_version == window.session.store.manifest(TB.name).version
    press(qtbot, window, Key.Key_K, Modifier.ControlModifier)
    assert any("Agreement on 0% of" in page.toPlainText() for page in window.findChildren(QTextBrowser))


def test_notes_marks_and_corrections_come_back_after_a_rename_and_can_be_deleted(
    opened, qtbot, day, monkeypatch
):
    window = opened(day / "1.png", task=TB)
    for key, points in ((Key.Key_D, [(0.2, 0.2), (0.6, 0.2)]), (Key.Key_B, [(0.1, 0.9), (0.9, 0.9)])):
        press(qtbot, window, key)
        trace(qtbot, window.grid.panes[3].canvas, *points)
    press(qtbot, window, Key.Key_F5)
    qtbot.keyClicks(window.reading.note, "<i>old scar")
    settle(qtbot, window)
    marks, outline = window.session.case.markup.marks, window.session.case.views["segmentation"].layer.pixels

    again = opened((day / "1.png").rename(day / "renamed"), task=TB)
    press(qtbot, again, Key.Key_F5)
    assert (again.session.case.markup.marks, len(marks)) == (marks, 2)
    assert np.array_equal(again.session.case.views["segmentation"].layer.pixels, outline)
    assert "<i>old scar" in texts(again.reading)
    monkeypatch.setattr(QMessageBox, "exec", lambda _: QMessageBox.StandardButton.Yes)
    press(qtbot, again, Key.Key_Escape)
    press(qtbot, again, Key.Key_Delete, Modifier.ControlModifier)
    assert (again.session.case.markup.marks, ReadingStore().entries()) == ((), [])


def test_change_that_cannot_be_saved_is_announced_kept_and_saved_later(opened, qtbot, day, monkeypatch):
    def full(*_):
        raise StoreError("the disk is full")

    window = opened(day / "1.png", task=TB)
    press(qtbot, window, Key.Key_F5)
    with monkeypatch.context() as patch:
        patch.setattr("core.storage.readings._place", full)
        patch.setattr(QMessageBox, "exec", lambda _: QMessageBox.StandardButton.No)
        read_as(qtbot, window, "normal")
        assert "NOT SAVED: the disk is full" in texts(window.banner)
        assert not window.close()
    click(qtbot, window.banner.button)
    settle(qtbot, window)
    assert (window.banner.isHidden(), len(ReadingStore().read(window.session.case.key).readings)) == (True, 1)


def test_colleague_reads_an_exported_case_blind(opened, qtbot, day, tmp_path, monkeypatch):
    window = opened(day / "1.png", task=TB)
    press(qtbot, window, Key.Key_O)
    trace(qtbot, window.grid.panes[0].canvas, (0.2, 0.2), (0.4, 0.4))
    press(qtbot, window, Key.Key_F5)
    read_as(qtbot, window, "an unusual word")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "sent"), ""))
    press(qtbot, window, Key.Key_S, Modifier.ControlModifier | Modifier.ShiftModifier)
    assert window.status.hint.text() == f"Wrote sent.consilium to {tmp_path}"

    monkeypatch.setenv("CONSILIUM_HOME", str(tmp_path / "colleague"))
    other = opened(task=TB)
    other.session.read_as("Reader B", blind=False)
    other.open_paths([str(tmp_path / "sent.consilium")])
    settle(qtbot, other)
    assert (other.session.case.blinded, other.session.case.markup.marks, "unusual" in texts(other)) == (
        True,
        (),
        False,
    )
    read_as(qtbot, other, "normal")
    assert (len(other.session.case.markup.marks), "an unusual word" in texts(other)) == (1, True)


def test_exports_follow_hidden_identity(opened, qtbot, day, tmp_path, monkeypatch):
    save_dicom(day / "0-Secret.dcm", read_image(day / "1.png").display, bits=8, **IDENTITY)
    window, out = opened(day, task=TB), tmp_path / "out"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(out / "list.csv"), ""))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(out))
    monkeypatch.setattr(
        ExportActions,
        "_ask_for_formats",
        lambda self: setattr(self, "formats", ["pdf", "json", "dicom"]) or True,
    )
    press(qtbot, window, Key.Key_N)
    press(qtbot, window, Key.Key_E, Modifier.ControlModifier)
    press(qtbot, window, Key.Key_E, Modifier.ControlModifier | Modifier.ShiftModifier)
    assert window.banner.isHidden(), texts(window.banner)
    assert sorted(path.name for path in out.iterdir()) == [
        *(f"image.{suffix}" for suffix in ("json", "pdf", "sc.dcm", "seg.dcm", "sr.dcm")),
        "list.csv",
    ]
    assert not any(b"Secret" in path.read_bytes() for path in out.iterdir())
    assert str(out) not in texts(window)
    statuses = [
        row["status"] for row in csv.DictReader((out / "list.csv").read_text("utf-8-sig").splitlines())
    ]
    assert statuses[-2:] == ["refused", "error"]


def test_dialog_learns_a_task_that_the_window_then_uses(opened, qtbot, tmp_path):
    for radius in (2, 9):
        for number in range(5):
            save_picture(tmp_path / "data" / f"size {radius}" / f"{number}.png", speckled(radius, number))
    window = opened(save_picture(tmp_path / "new.png", speckled(9, 50)))
    press(qtbot, window, Key.Key_L, Modifier.ControlModifier)
    dialog = window.findChild(LearnDialog)
    qtbot.keyClicks(dialog.name, "Dot size")
    dialog.like.setCurrentIndex(dialog.like.findData("skin-lesion"))
    dialog.data.setText(str(tmp_path / "data"))
    for button in (dialog.start, dialog.use):
        click(qtbot, button)
        settle(qtbot, window)
    assert "Most like: size 9" in texts(window.opinions)
    assert pixels(window.grid.panes[5]) is not None


def test_unexpected_error_is_shown_plainly_and_logged_without_its_message(opened):
    window = opened()
    try:
        raise ValueError("Secretname")
    except ValueError as error:
        window.banner.crashed(type(error), error, error.__traceback__)
    log = log_path().read_text()
    assert ("ValueError" in log, "test_workflow.py" in log, "Secret" in log + texts(window)) == (
        True,
        True,
        False,
    )
    assert "saved work is safe" in texts(window.banner)
