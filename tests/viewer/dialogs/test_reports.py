import pydicom
import pytest
from PySide6.QtCore import QPoint, QSize
from PySide6.QtWidgets import QApplication, QFileDialog, QProgressDialog

from core.export.report import Report
from core.export.report.subject import Subject
from core.session.reading.form.sheet import sheet
from core.session.reading.rows import Place
from core.session.reading.status import State
from core.storage.records import Reading
from core.storage.reports import ReportStore
from core.support.errors import StoreError
from tests.core.export.support import RAMP, analysed, pages_of, record, text_of
from tests.stand_ins import film, stand_in_for_models
from tests.support import save_picture
from tests.viewer.driving import Button, Key, Modifier, click, drag, settle, texts
from viewer import main_window
from viewer.dialogs.burnt_in import BurntInDialog
from viewer.dialogs.reports import editor
from viewer.dialogs.reports.exporting import FormatsDialog
from viewer.dialogs.reports.letterhead import LetterheadDialog

CONTROL = Modifier.ControlModifier


@pytest.fixture
def window(opened, tmp_path, monkeypatch):
    """Three films under stand-ins for the models, which outline nothing."""
    stand_in_for_models(monkeypatch)
    monkeypatch.setattr("core.session.viewport.Viewport.request_view", lambda *_: None)
    monkeypatch.setattr(Subject, "_outlining", None)
    for number, (name, score) in enumerate((("Adams", 10), ("Brown", 90), ("Clark", 30)), 1):
        film(tmp_path / "in" / name[0], score, name, str(number), BurnedInAnnotation="YES" * (number == 2))
    return opened(tmp_path / "in")


@pytest.fixture
def press(qtbot, window):
    def run(key, modifier=Modifier.NoModifier, on=window):
        on.activateWindow()
        qtbot.waitUntil(on.isActiveWindow)
        qtbot.keyClick(QApplication.focusWidget() or on, key, modifier)
        settle(qtbot, window)
        return window.reports.dialog

    return run


@pytest.fixture
def out(tmp_path, monkeypatch):
    """Exports go here, as the PDF and the DICOM objects."""

    def choose(dialog):
        dialog.boxes["dicom"].setChecked(True)
        return True

    monkeypatch.setattr(FormatsDialog, "exec", choose)
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "out"))
    return tmp_path / "out"


def state(window):
    return window.room.worklist.status(window.navigator.study.id)[0]


def select_all(qtbot, window):
    table = window.reading.sidebar.worklist.table
    for row, modifier in ((0, Modifier.NoModifier), (2, Modifier.ShiftModifier)):
        place = QPoint(60, table.rowViewportPosition(row) + 8)
        qtbot.mouseClick(table.viewport(), Button.LeftButton, modifier, place)
        settle(qtbot, window)


def test_write_sign_and_add_to_a_report(window, press, qtbot, monkeypatch):
    dialog = press(Key.Key_R, CONTROL)
    press(Key.Key_Return, CONTROL, dialog)
    assert ("Adams" in dialog.windowTitle(), "before you sign" in texts(dialog)) == (True, True)
    qtbot.keyClicks(dialog.sections["findings"].text, "<b>Clear")
    qtbot.keyClicks(dialog.sections["impression"].text, "Normal")
    press(Key.Key_Return, CONTROL, dialog)
    assert (state(window), dialog.draft.isVisible(), "Signed by" in texts(dialog)) == (
        State.SIGNED,
        False,
        True,
    )
    assert "add an addendum" in sheet(window.session, window.room.worklist, window.room.form).message
    qtbot.keyClicks(QApplication.focusWidget(), "Seen again")
    with monkeypatch.context() as patch:
        patch.setattr(main_window, "confirm", lambda _, question: "addendum" not in question)
        assert not window.close()
    press(Key.Key_Return, CONTROL, dialog)
    click(qtbot, dialog.outputs["Copy as text"])
    copied = QApplication.clipboard().text()
    assert all(each in copied for each in ("Adams", "Findings:\n<b>Clear", "1 addendum", "Seen again"))
    assert (dialog.addendum.toPlainText(), len(dialog.editor.pages)) == ("", 1)
    assert dialog.minimumSizeHint().boundedTo(QSize(940, 490)) == dialog.minimumSizeHint()
    dialog.previewing.click()
    assert dialog.width() < 400


def test_a_normal_film_is_signed_by_one_key_and_stays_signed(window, press, opened, tmp_path):
    press(Key.Key_Return)
    press(Key.Key_Up)
    press(Key.Key_Return, CONTROL, dialog := press(Key.Key_R, CONTROL))
    assert "No signs of tuberculosis" in dialog.editor.document.conclusions[0].diagnosis
    window.close()
    assert state(opened(tmp_path / "in")) is State.SIGNED


def test_the_editor_follows_the_open_study_and_each_keeps_its_own_draft(window, press, qtbot):
    findings = (dialog := press(Key.Key_R, CONTROL)).sections["findings"].text
    qtbot.keyClicks(findings, "Of Adams")
    window.navigator.go_to(Place(window.room.worklist.ids[1].item()))
    assert (dialog.editor.document, dialog.editor.pages, findings.toPlainText()) == (None, [], "")
    settle(qtbot, window)
    assert ("Brown" in dialog.windowTitle(), "Adams" in dialog.editor.document.text()) == (True, False)
    press(Key.Key_Up)
    assert findings.toPlainText() == "Of Adams"


def test_what_was_not_on_the_screen_is_not_signed(window, press, qtbot, tmp_path):
    qtbot.keyClicks((dialog := press(Key.Key_R, CONTROL)).sections["impression"].text, "Normal")
    record(tmp_path / "in" / "A", readings=[Reading("In another window", "chest-tb", "tuberculosis")])
    press(Key.Key_Return, CONTROL, dialog)
    assert ("has just changed" in texts(dialog), ReportStore().signed()) == (True, set())
    assert "In another window" in dialog.editor.document.text()
    press(Key.Key_Return, CONTROL, dialog)
    assert state(window) is State.SIGNED


def test_words_that_could_not_be_stored_are_kept_and_the_reader_is_told(
    window, press, qtbot, tmp_path, monkeypatch
):
    def full(*_):
        raise StoreError("the disk is full")

    findings = press(Key.Key_R, CONTROL).sections["findings"].text
    with monkeypatch.context() as patch:
        patch.setattr(ReportStore, "save_draft", full)
        qtbot.keyClicks(findings, "Kept")
        press(Key.Key_Down)
        press(Key.Key_Up)
        assert (findings.toPlainText(), "NOT SAVED" in window.session.notices.text) == ("Kept", True)
    window.close()
    assert Report([analysed(tmp_path / "in" / "A")], ReportStore()).document.words.findings == "Kept"


def test_phrases_and_the_letterhead_serve_later_reports(window, press, qtbot, tmp_path, monkeypatch):
    def choose(box, words):
        box.menu.aboutToShow.emit()
        next(each for each in box.menu.actions() if words in each.text()).trigger()
        settle(qtbot, window)

    def fill_in(form):
        qtbot.keyClicks(form.institution, "District clinic")
        form.choose.click()
        return True

    dialog = press(Key.Key_R, CONTROL)
    qtbot.keyClicks((box := dialog.sections["recommendation"]).text, "Back in May")
    choose(box, "as a phrase")
    logo = save_picture(tmp_path / "logo.png", RAMP)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(logo), ""))
    monkeypatch.setattr(LetterheadDialog, "exec", fill_in)
    click(qtbot, dialog.heading)
    press(Key.Key_Down)
    choose(box, "No further action.")
    choose(box, "Back in May")
    document = dialog.editor.document
    assert document.words.recommendation == "No further action. Back in May"
    assert (document.institution, document.letterhead.logo[1:4]) == ("District clinic", b"PNG")
    assert dialog.editor.problem == ""


def test_print_and_send_give_the_whole_report(window, press, qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr("core.session.reports.editor._PRINTER_PPI", 30)
    monkeypatch.setattr(editor, "choose_printer", lambda _, to: not to.setOutputFileName(f"{tmp_path}/p.pdf"))
    sent = []
    monkeypatch.setattr(editor, "send_to_archive", lambda _, write: sent.extend(write(tmp_path / "sent")))
    dialog = press(Key.Key_R, CONTROL)
    dialog.sections["findings"].text.setPlainText("A line\n" * 70)
    press(Key.Key_P, CONTROL, dialog)
    assert len(pages_of(tmp_path / "p.pdf")) == len(dialog.editor.pages) == 2
    click(qtbot, dialog.outputs["Send to an archive…"])
    objects = list(map(pydicom.dcmread, sent))
    assert [each.Modality for each in objects] == ["OT", "SEG", "SR", "DOC"]
    assert text_of(objects[-1].EncapsulatedDocument).count("A line") == 70
    sent.clear()
    monkeypatch.setattr(editor, "confirm", lambda *_: False)
    window.session.privacy.hide_identity = True
    settle(qtbot, window)
    click(qtbot, dialog.outputs["Send to an archive…"])
    assert not sent


def test_three_selected_films_give_three_reports_with_progress(window, qtbot, out):
    select_all(qtbot, window)
    qtbot.keyClick(QApplication.focusWidget(), Key.Key_E, CONTROL)
    assert window.findChild(QProgressDialog).labelText() == "0 of 3 reports done"
    settle(qtbot, window)
    reports = sorted(out.glob("*.pdf"))
    assert [each.stem for each in reports] == [
        "Adams 1 2026-03-01",
        "Brown 2 2026-03-01",
        "Clark 3 2026-03-01",
    ]
    assert ["No signs of tuberculosis" in text_of(each) for each in reports] == [True, False, True]
    assert "Wrote 12 files" in window.session.notices.current_hint


def test_blind_reading_holds(window, press, qtbot, out):
    dialog = press(Key.Key_R, CONTROL)
    press(Key.Key_B, CONTROL)
    assert (dialog.editor.document, dialog.editor.pages, "reading blind" in texts(dialog)) == (None, [], True)
    assert not any(each.isEnabled() for each in (dialog.sign, *dialog.outputs.values()))
    press(Key.Key_E, CONTROL)
    assert not out.exists()
    press(Key.Key_Return)
    select_all(qtbot, window)
    press(Key.Key_E, CONTROL)
    assert [each.stem for each in out.glob("*.pdf")] == ["Adams 1 2026-03-01"]
    assert "hides 2 of the 3" in window.session.notices.text


def test_hidden_identity_holds_and_burnt_in_text_is_asked_about(window, press, qtbot, out, monkeypatch):
    def blank(question):
        question.show()
        drag(qtbot, question.picture, Button.LeftButton, (1, 1), (559, 140))
        click(qtbot, question.blank)
        return question.result()

    dialog = press(Key.Key_R, CONTROL)
    qtbot.keyClicks(findings := dialog.sections["findings"].text, "Mrs Adams")
    press(Key.Key_N)
    shown = dialog.windowTitle() + texts(dialog) + findings.toPlainText() + dialog.editor.document.text()
    assert ("Adams" in shown, dialog.sign.isEnabled()) == (False, False)
    select_all(qtbot, window)
    monkeypatch.setattr(BurntInDialog, "exec", lambda _: False)
    press(Key.Key_E, CONTROL)
    assert [each.name for each in out.glob("*.pdf")] == ["report-001.pdf"]
    monkeypatch.setattr(BurntInDialog, "exec", blank)
    press(Key.Key_E, CONTROL)
    assert not pydicom.dcmread(out / "report-002.sc.dcm").pixel_array[:15, :63].any()
    assert not any(b"Adams" in each.read_bytes() for each in out.iterdir())
    assert "Adams" not in text_of(out / "report-001.pdf")
