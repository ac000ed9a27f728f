import pytest
from PySide6.QtCore import QEvent, QPoint
from PySide6.QtGui import QKeyEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox, QTextBrowser

from core.storage.readings import ReadingStore
from tests.stand_ins import TISSUE, field, film, photo
from tests.support import save_slices
from tests.viewer.driving import Button, Key, Modifier, click, settle, texts
from viewer.reading.dialogs import FormDialog

CONTROL, SHIFT = Modifier.ControlModifier, Modifier.ShiftModifier


def press(qtbot, window, key, modifier=Modifier.NoModifier):
    qtbot.keyClick(QApplication.focusWidget() or window, key, modifier)
    settle(qtbot, window)


def column(window, number=0):
    model = window.reading.sidebar.worklist.table.model()
    return [model.index(row, number).data() for row in range(model.rowCount())]


def click_row(qtbot, window, row, modifier=Modifier.NoModifier, x=60):
    table = window.reading.sidebar.worklist.table
    qtbot.mouseClick(
        table.viewport(), Button.LeftButton, modifier, QPoint(x, table.rowViewportPosition(row) + 8)
    )
    settle(qtbot, window)


def fill_in(monkeypatch, *attempts):
    """Answer the next form with each set of fields in turn. Gives what it objected to."""
    objections = []

    def answer(dialog):
        for fields in attempts:
            for name, text in fields.items():
                widget = dialog.fields[name]
                widget.setText(text) if hasattr(widget, "setText") else widget.setCurrentText(text)
            dialog.accept()
            objections.append(dialog.problem.text())
        return dialog.result()

    monkeypatch.setattr(FormDialog, "exec", answer)
    return objections


def test_a_film_takes_one_key_whether_normal_or_not(opened, qtbot, morning):
    window = opened(morning)
    press(qtbot, window, Key.Key_Return)
    press(qtbot, window, Key.Key_F7, SHIFT)
    press(qtbot, window, Key.Key_Enter, Modifier.KeypadModifier)
    assert (column(window, 7), window.session.current.name) == (["Read"] * 3 + ["Unread"], "D")
    assert [each.standing[0].diagnosis for each in ReadingStore().entries()] == [
        "normal",
        "tuberculosis",
        "normal",
    ]
    press(qtbot, window, Key.Key_U)
    assert (column(window, 7)[2], "Clark" in window.windowTitle()) == ("Unread", True)


def test_no_key_records_while_the_lab_alters_the_picture(opened, qtbot, morning):
    window = opened(morning)
    for key in (Key.Key_F6, Key.Key_Return, Key.Key_F7, Key.Key_F6):
        press(qtbot, window, key)
    assert column(window, 7) == ["Unread"] * 4
    press(qtbot, window, Key.Key_Return)
    assert column(window, 7)[0] == "Read"


def test_a_held_key_records_nothing_more(opened, qtbot, morning):
    window = opened(morning)
    for repeated in (False, True, True):
        event = QKeyEvent(QEvent.Type.KeyPress, Key.Key_Return, Modifier.NoModifier, "\r", repeated)
        QApplication.sendEvent(window.images, event)
        settle(qtbot, window)
    assert column(window, 7) == ["Read"] + ["Unread"] * 3


def test_a_repeat_that_qt_takes_for_a_new_press_is_known_by_its_time(opened, morning):
    window, stopped = opened(morning), []
    for kind, time in (("KeyRelease", 500), ("ShortcutOverride", 500), ("ShortcutOverride", 560)):
        event = QKeyEvent(QEvent.Type[kind], Key.Key_Return, Modifier.NoModifier)
        event.setTimestamp(time)
        event.ignore()
        QApplication.sendEvent(window.windowHandle(), event)
        stopped.append(event.isAccepted())
    assert stopped[1:] == [True, False]


@pytest.mark.parametrize(("answer", "state"), [("No", "Unread"), ("Yes", "Read")])
def test_images_not_yet_shown_are_asked_about(answer, state, opened, qtbot, tmp_path, monkeypatch):
    save_slices(tmp_path / "mr", [1, 2, 3])
    window, asked = opened(tmp_path / "mr"), []
    monkeypatch.setattr(
        QMessageBox, "exec", lambda box: asked.append(box.text()) or QMessageBox.StandardButton[answer]
    )
    press(qtbot, window, Key.Key_Return)
    assert ("2 images" in asked[0], column(window, 7)) == (True, [state])


def test_return_in_a_text_box_belongs_to_it_and_typing_stops_at_the_next_patient(opened, qtbot, morning):
    window = opened(morning)
    press(qtbot, window, Key.Key_F, CONTROL)
    qtbot.keyClicks(QApplication.focusWidget(), "bro")
    assert column(window) == ["Brown<b>"]
    press(qtbot, window, Key.Key_Return)
    press(qtbot, window, Key.Key_F5)
    panel = window.reading.panel
    assert (panel.patient.text(), ReadingStore().entries()) == ("Brown<b>", [])
    window.reading.sidebar.worklist.search.clear()
    click(qtbot, panel.cards[0].text)
    button = panel.cards[0].buttons["tuberculosis"]
    qtbot.mouseClick(button, Button.LeftButton, pos=QPoint(8, button.height() // 2))
    click(qtbot, line := panel.cards[0].text)
    qtbot.keyClicks(line, "cavity")
    click_row(qtbot, window, 2)
    assert (panel.patient.text(), panel.cards[0].text.text(), window.images.hasFocus()) == ("Clark", "", True)
    assert [(each.standing[-1].diagnosis, each.standing[-1].text) for each in ReadingStore().entries()] == [
        ("tuberculosis", "cavity")
    ]


def test_blind_reading_shows_nothing_until_every_task_is_answered(opened, qtbot, morning):
    window = opened()
    press(qtbot, window, Key.Key_B, CONTROL)
    window.open_paths([str(morning)])
    settle(qtbot, window)
    press(qtbot, window, Key.Key_F7)
    assert ("The models" in texts(window.reading.panel.cards[0]), set(column(window, 6))) == (
        False,
        {"Hidden until you read it"},
    )
    press(qtbot, window, Key.Key_F9)
    assert "The models differ. No signs of tuberculosis" in texts(window.reading.panel)
    assert [each.blind for each in ReadingStore().entries()[0].readings] == [True, True]
    press(qtbot, window, Key.Key_K, CONTROL)
    assert any("Agreement on 0% of 1" in page.toPlainText() for page in window.findChildren(QTextBrowser))


def test_the_wide_list_sorts_by_its_headings_and_keeps_the_selection(opened, qtbot, morning):
    window = opened(morning)
    click_row(qtbot, window, 2, CONTROL)
    press(qtbot, window, Key.Key_M, CONTROL)
    table = window.reading.sidebar.worklist.table
    header = table.horizontalHeader()
    qtbot.waitUntil(header.isVisible)
    QTest.mouseClick(
        header.viewport(), Button.LeftButton, pos=QPoint(header.sectionViewportPosition(1) + 20, 8)
    )
    assert column(window, 1) == list("6789")
    assert ([each.name for each in window.room.worklist.selected()], window.session.current.name) == (
        ["Clark", "Adams"],
        "A",
    )
    press(qtbot, window, Key.Key_M, CONTROL)
    assert (table.wide, window.minimumSizeHint().width() <= 960) == (False, True)


def test_fields_become_a_case_with_a_tray_and_go_to_a_colleague(opened, qtbot, tmp_path, monkeypatch):
    window = opened(*(field(tmp_path / f"{n}.png", 40 * n) for n in range(3)))
    click_row(qtbot, window, 2, SHIFT)
    objections = fill_in(monkeypatch, {}, {"Accession number": "S26-17", "Organ": TISSUE.title})
    press(qtbot, window, Key.Key_G, CONTROL)
    assert (bool(objections[0]), column(window), "adenocarcinoma (1 of 3" in column(window, 6)[0]) == (
        True,
        ["S26-17"],
        True,
    )
    strip = window.reading.sidebar.tray.strip
    qtbot.mouseClick(
        strip.viewport(), Button.LeftButton, pos=strip.visualRect(strip.model().index(2)).center()
    )
    settle(qtbot, window)
    assert (window.session.current.name, window.session.current.question) == ("2.png", None)
    click_row(qtbot, window, 0, x=6)
    assert column(window) == ["S26-17", "0.png", "1.png", "2.png"]
    fill_in(monkeypatch, {"Question": "Atypia?"})
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "sent"), ""))
    press(qtbot, window, Key.Key_S, CONTROL | SHIFT)
    monkeypatch.setenv("CONSILIUM_HOME", str(tmp_path / "colleague"))
    other = opened(tmp_path / "sent.consilium")
    assert "Question: Atypia?" in texts(other.reading.panel)


def test_history_is_shown_asked_about_and_compared(opened, qtbot, tmp_path):
    film(tmp_path / "in" / "1", day="20240301")
    film(tmp_path / "in" / "2", day="20250301", PatientBirthDate="")
    window = opened(film(tmp_path / "in" / "3"), tmp_path / "in")
    history = window.reading.sidebar.history
    assert (history.strip.model().index(0).data(), "birth date is missing" in texts(history)) == (
        "2024-03-01\nNot read",
        True,
    )
    click(qtbot, history.same)
    settle(qtbot, window)
    press(qtbot, window, Key.Key_Y)
    assert (history.strip.model().rowCount(), window.session.prior.image.name) == (2, "2")


def test_a_photo_is_assigned_only_with_dates_that_cannot_be_misread(opened, qtbot, tmp_path, monkeypatch):
    window = opened(photo(tmp_path / "mole.png"))
    objections = fill_in(
        monkeypatch, {"Name": "Roe Joan", "Id": "7", "Taken on": "03/04/2026"}, {"Taken on": "2026-04-03"}
    )
    press(qtbot, window, Key.Key_N, CONTROL)
    assert ("year-month-day" in objections[0], column(window, 4)) == (True, ["2026-04-03"])
    assert window.windowTitle().startswith("Roe Joan  7")
    press(qtbot, window, Key.Key_Return)
    monkeypatch.setattr(QMessageBox, "exec", lambda _: QMessageBox.StandardButton.Yes)
    press(qtbot, window, Key.Key_Delete, CONTROL)
    assert (ReadingStore().entries(), column(window)) == ([], ["mole.png"])
