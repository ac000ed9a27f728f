"""The report editor: the reader's words on the left, and the pages that they make on the right."""

from functools import partial

from msgspec.structs import asdict
from PySide6.QtCore import QEvent, QSignalBlocker, Qt
from PySide6.QtGui import QGuiApplication, QKeySequence, QShortcut, QTextCursor
from PySide6.QtPrintSupport import QPrintDialog, QPrinter
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QDialog,
    QFormLayout,
    QLineEdit,
    QMenu,
    QPlainTextEdit,
    QPushButton,
    QWidget,
)

from core.session.reports.editor import SECTIONS, ReportEditor
from core.session.reports.reports import Reports
from core.storage.reports import Section, Words
from viewer.dialogs.archives.parts import button
from viewer.dialogs.archives.sending import send_to_archive
from viewer.dialogs.burnt_in import ask_about_burnt_in
from viewer.dialogs.common import confirm
from viewer.dialogs.reports.exporting import export_reports
from viewer.dialogs.reports.letterhead import LetterheadDialog
from viewer.dialogs.reports.preview import Preview, print_pages
from viewer.widgets import theme

_SIZE, _FORM_WIDTH, _LONGEST_MENU_LINE = (1040, 700), 340, 70
_SEND_ANONYMOUS = (
    "Identity is hidden, so the archive would file this report as a new study without a patient, "
    "and not in this patient's study. Send it all the same?"
)
_HIDDEN = "Identity is hidden, so typed words are too. Press N in the main window to write or to sign."


class ReportDialog(QDialog):
    """It does not block the images, so that the reader can look while they write."""

    def __init__(self, parent: QWidget, editor: ReportEditor, reports: Reports) -> None:
        super().__init__(parent)
        self.editor, self._reports = editor, reports
        self._ask = partial(ask_about_burnt_in, self)
        self.patient, self.status = theme.label(role="headline"), theme.label(role="notice")
        self.lines = {"referrer": QLineEdit(maxLength=200), "indication": QLineEdit(maxLength=1000)}
        self.sections = {name: _SectionBox(editor, name) for name in SECTIONS}
        self.addendum = QPlainTextEdit(
            tabChangesFocus=True, placeholderText="Words to add to the signed report"
        )
        self.preview, self.draft, self._right = Preview(), QWidget(), QWidget()
        self.previewing, self.heading = (
            QCheckBox("Show the &pages"),
            button("Letterhead…", self._letterhead),
        )
        self.previewing.setChecked(True)
        self.previewing.toggled.connect(self._fold)
        self.sign = button("Sign", self._sign)
        self.outputs = {
            "Copy as text": button("Copy as text", self._copy),
            "Print…": button("Print…", self._print),
            "Export…": button("Export…", self._export),
            "Send to an archive…": button("Send to an archive…", self._send),
        }
        self._lay_out()
        for line in self.lines.values():
            line.textEdited.connect(self._write)
        for section in self.sections.values():
            section.text.textChanged.connect(self._write)
        self.addendum.textChanged.connect(self._refresh)
        for keys, act in (
            ("Ctrl+Return", self._sign),
            ("Ctrl+Enter", self._sign),
            ("Ctrl+P", self._print),
            ("Ctrl+E", self._export),
        ):
            QShortcut(QKeySequence(keys), self, act, autoRepeat=False)
        self._addenda: dict[str, str] = {}
        self._signed = ""
        editor.changed.connect(self._refresh)
        editor.previewed.connect(self._preview)
        self.finished.connect(lambda: editor.close())

    @property
    def unfiled(self) -> bool:
        """Whether any report has an addendum that has been typed and not added."""
        return any(text.strip() for text in (self.addendum.toPlainText(), *self._addenda.values()))

    def present(self) -> None:
        """Show the open study's report."""
        self.editor.open()
        self.show()
        self.raise_()
        self.activateWindow()

    def _lay_out(self) -> None:
        form = QFormLayout()
        for name, line in self.lines.items():
            form.addRow(name.capitalize(), line)
        self.draft.setLayout(theme.column(form, *self.sections.values()))
        left, close = QWidget(), button("Close", self.reject)
        parts = (self.patient, self.status, self.draft, self.addendum, self.sign)
        left.setLayout(column := theme.column(*parts, theme.row(self.previewing, close)))
        column.setStretchFactor(self.draft, 100)
        column.setStretchFactor(self.addendum, 100)
        column.insertStretch(column.indexOf(self.sign), 1)
        left.setMinimumWidth(_FORM_WIDTH)
        foot = theme.row(self.heading, QWidget(), *self.outputs.values(), stretch=1)
        self._right.setLayout(theme.column(self.preview, foot))
        self.setLayout(theme.row(left, self._right, stretch=1, margin=10))
        room = self.screen().availableSize()
        self._wide = min(_SIZE[0], room.width() - 20)
        self.resize(self._wide, min(_SIZE[1], room.height() - 50))

    def _fold(self, previewing: bool) -> None:
        """On a small screen, the form alone leaves the images in sight."""
        self._wide = self._wide if previewing else self.width()
        self._right.setVisible(previewing)
        QApplication.sendPostedEvents(self, QEvent.Type.LayoutRequest)
        self.resize(self._wide if previewing else 0, self.height())

    def _refresh(self) -> None:
        editor, document = self.editor, self.editor.document
        facts = document.header() if document else {}
        who = editor.title
        self.setWindowTitle(" - ".join(filter(None, (who, "Report"))).replace("[*]", "[*][*]"))
        theme.set_text(self.patient, who)
        state = (
            "Making the report…" if document is None else _HIDDEN if document.anonymous else document.status
        )
        self.status.setText(editor.problem or state)
        signed = document.signature.id if document and document.signature else ""
        if signed != self._signed:  # an unfinished addendum stays with its own report
            self._addenda[self._signed], self._signed = self.addendum.toPlainText(), signed
            with QSignalBlocker(self.addendum):
                self.addendum.setPlainText(self._addenda.pop(signed, "") if signed else "")
        drafting = bool(document and not document.anonymous and not signed)
        first = self.addendum if signed else self.sections["findings"].text
        appears = (drafting or bool(signed)) and not first.isVisibleTo(self)
        self._fill(document.words if document and drafting else Words(), facts)
        self.draft.setVisible(drafting)
        self.addendum.setVisible(bool(signed))
        for text in (self.addendum, *(box.text for box in self.sections.values())):
            text.setReadOnly(not editor.writable)
        for line in self.lines.values():
            line.setReadOnly(not editor.writable)
        if appears:
            first.setFocus()
        verb = "Add the addendum" if signed else "Sign"
        self.sign.setText(f"{verb} as {editor.reader} (Ctrl+Return)".replace("&", "&&"))
        self.sign.setEnabled(editor.writable and (not signed or bool(self.addendum.toPlainText().strip())))
        for each in (*self.outputs.values(), self.heading):
            each.setEnabled(document is not None)

    def _fill(self, words: Words, facts: dict[str, str]) -> None:
        values = asdict(words)
        for name, line in self.lines.items():
            line.setPlaceholderText(facts.get(name.capitalize(), ""))
            if line.text() != values[name]:
                line.setText(values[name])
        for section, box in self.sections.items():
            if box.text.toPlainText() != values[section]:
                with QSignalBlocker(box.text):
                    box.text.setPlainText(values[section])
                    box.text.moveCursor(QTextCursor.MoveOperation.End)

    def _preview(self) -> None:
        self.preview.show_pages(self.editor.pages)

    def _write(self) -> None:
        typed = {name: line.text() for name, line in self.lines.items()}
        typed |= {name: box.text.toPlainText() for name, box in self.sections.items()}
        self.editor.write(Words(**typed))

    def _sign(self) -> None:
        if not self.sign.isEnabled():
            return
        if signed := self._signed:
            self.editor.add(self.addendum.toPlainText(), partial(self._added, signed))
        else:
            self.editor.sign()

    def _added(self, report: str) -> None:
        self._addenda.pop(report, None)
        if report == self._signed:
            self.addendum.clear()

    def _copy(self) -> None:
        if self.editor.document:
            QGuiApplication.clipboard().setText(self.editor.document.text())
            self.status.setText("The report's text is on the clipboard.")

    def _print(self) -> None:
        def send(pages: list[bytes]) -> None:
            if not print_pages(printer, pages):
                self.status.setText("The printer could not be used.")

        printer = QPrinter(QPrinter.PrinterMode.HighResolution)
        printer.setDocName("Consilium report")
        if self.editor.document and choose_printer(self, printer):
            self.editor.for_printer(self._ask, send)

    def _export(self) -> None:
        if self.editor.document and self.editor.study:
            export_reports(self, self._reports, [self.editor.study])

    def _send(self) -> None:
        document = self.editor.document
        if document and document.anonymous and not confirm(self, _SEND_ANONYMOUS):
            return
        if write := self.editor.for_archive(self._ask):
            send_to_archive(self, write)

    def _letterhead(self) -> None:
        dialog = LetterheadDialog(self, self.editor.letterhead)
        if dialog.exec():
            self.editor.set_letterhead(dialog.letterhead)
        dialog.deleteLater()


def choose_printer(parent: QWidget, printer: QPrinter) -> bool:
    """Let the user set a printer up. False if they cancel."""
    dialog = QPrintDialog(printer, parent)
    accepted = bool(dialog.exec())
    dialog.deleteLater()
    return accepted


class _SectionBox(QWidget):
    """One section's text, under its heading and its menu of phrases."""

    def __init__(self, editor: ReportEditor, section: Section) -> None:
        super().__init__()
        self._editor, self._section = editor, section
        self.text = QPlainTextEdit(tabChangesFocus=True)
        self.text.setAccessibleName(section.capitalize())
        self.text.setMinimumHeight(44)
        self.phrases = QPushButton("Phrases", autoDefault=False)
        self.phrases.setToolTip("Insert or keep a phrase (Ctrl+Space)")
        self.phrases.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.menu = QMenu(self)
        self.menu.aboutToShow.connect(self._list_phrases)
        self.phrases.setMenu(self.menu)
        context = Qt.ShortcutContext.WidgetShortcut
        QShortcut(QKeySequence("Ctrl+Space"), self.text, self.phrases.showMenu, context=context)
        heading = theme.row(theme.label(section.capitalize()), self.phrases)
        self.setLayout(theme.column(heading, self.text, spacing=2))

    def _list_phrases(self) -> None:
        editor, section, menu = self._editor, self._section, self.menu
        for old in menu.findChildren(QMenu):
            old.deleteLater()
        menu.clear()
        for number, phrase in enumerate(editor.phrases[section], 1):
            key = f"&{number}  " if number < 10 else ""
            menu.addAction(key + _menu_line(phrase), partial(self._insert, phrase))
        menu.addSeparator()
        selected = self.text.textCursor().selection().toPlainText().strip()
        words = selected or self.text.toPlainText().strip()
        keep = partial(editor.keep_phrase, section, words)
        menu.addAction(f"&Keep {'the selection' if selected else 'this text'} as a phrase", keep).setEnabled(
            bool(words)
        )
        forget = menu.addMenu("&Forget a phrase")
        for phrase in editor.phrases[section]:
            forget.addAction(_menu_line(phrase), partial(editor.forget_phrase, section, phrase))
        forget.setEnabled(bool(editor.phrases[section]))

    def _insert(self, phrase: str) -> None:
        cursor = self.text.textCursor()
        before = (
            self.text.document().characterAt(cursor.selectionStart() - 1) if cursor.selectionStart() else " "
        )
        cursor.insertText(phrase if before.isspace() else f" {phrase}")
        self.text.setFocus()


def _menu_line(phrase: str) -> str:
    line = " ".join(phrase.split())
    return (line[:_LONGEST_MENU_LINE] + "…" * (len(line) > _LONGEST_MENU_LINE)).replace("&", "&&")
