"""The reader's own diagnoses and notes, and how they compare with colleagues' and the models'."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QBoxLayout,
    QCheckBox,
    QCompleter,
    QFrame,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QRadioButton,
    QScrollArea,
    QSizePolicy,
    QWidget,
)

from core.session.reading.form.recording import Form
from core.session.reading.form.sheet import Question, Sheet
from core.storage.records import LONGEST_NAME, NORMAL
from core.tasks.rules import Independent
from viewer.widgets import theme

FINDING_KEYS = tuple(f"{lead}F{number}" for lead in ("", "Ctrl+") for number in range(7, 13))
_ACTIONS = (
    "No further action",
    "Sputum test",
    "Repeat the examination",
    "Follow up",
    "Refer",
    "Biopsy",
    "Excise",
)
_LONGEST_TEXT = 2000
_EMPTY_CIRCLE = (
    "QRadioButton::indicator:unchecked { width: 11px; height: 11px; border: 1px solid #626a73; "
    "border-radius: 6px }"
)


class QuestionCard(QFrame):
    """One task's codes, each with its key, and a line for the reader's own words."""

    def __init__(self, question: Question, form: Form, left: Callable[[], None]) -> None:
        super().__init__()
        self.setObjectName("card")
        task = question.task
        self.buttons: dict[str, QAbstractButton] = {}
        layout = theme.column(
            theme.label((task.title if task else "Diagnosis").upper(), "caption"), margin=8, spacing=2
        )
        for choice in question.choices:
            ticked = task is not None and isinstance(task.rule, Independent) and choice.code != NORMAL
            self.buttons[choice.code] = button = (QCheckBox if ticked else QRadioButton)(
                choice.words.replace("&", "&&")
            )
            button.setAutoExclusive(False)
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            button.clicked.connect(partial(self._choose, partial(form.choose, task, choice.code)))
            key = FINDING_KEYS[choice.number : choice.number + 1] if choice.number is not None else ()
            layout.addLayout(theme.row(button, theme.label("".join(key), "small", wrap=False)))
        self.text = _line("Your own words", partial(form.draft, task), form.commit, left)
        self.differing, self.remarks, self.history = theme.label(), theme.label(), theme.label(role="small")
        self.differing.setStyleSheet(f"color: {theme.SERIOUS}; font-weight: 600")
        for widget in (self.text, self.differing, self.remarks, self.history):
            layout.addWidget(widget)
        self.setLayout(layout)
        self._chosen = frozenset[str]()

    def refresh(self, question: Question, typing: bool) -> None:
        """Show what has been recorded."""
        self._chosen = question.chosen
        self._tick()
        _set_line(self.text, question.text, typing)
        theme.set_text(
            self.differing, "\n".join(f"≠ {each.text}" for each in question.remarks if each.differs)
        )
        theme.set_text(self.remarks, "\n".join(each.text for each in question.remarks if not each.differs))
        theme.set_text(self.history, "\n".join(question.history))

    def _choose(self, record: Callable[[], None]) -> None:
        self._tick()  # a button shows what is recorded, not what was clicked
        record()

    def _tick(self) -> None:
        for code, button in self.buttons.items():
            button.setChecked(code in self._chosen)


class ReadingPanel(QScrollArea):
    """Everything here is saved as it is entered. `left` says that the user has done with the keyboard."""

    left = Signal()

    def __init__(self, form: Form, sheet: Callable[[], Sheet]) -> None:
        super().__init__(widgetResizable=True)
        self._form, self._sheet, self._shown = form, sheet, Sheet(message="?")
        self.cards: list[QuestionCard] = []
        self.reader, self.blind = QLineEdit(maxLength=LONGEST_NAME), QCheckBox("Read blind")
        self.blind.setToolTip(
            "Hide the models and other readers until you have recorded your reading (Ctrl+B)"
        )
        self.patient, self.details = theme.label(role="headline"), theme.label(role="small")
        self.message, self.asked, self.disputes = theme.label(role="notice"), theme.label(), theme.label()
        self.disputes.setStyleSheet(f"color: {theme.SERIOUS}; font-weight: 600")
        self.whole, self.alone = QRadioButton(), QRadioButton("This image")
        self.finish, self.withdraw = QPushButton(), QPushButton("Withdraw (U)")
        self.action = _line("Action: what is to happen next", form.draft_action, form.commit, self.left.emit)
        self.action.setCompleter(completer := QCompleter(list(_ACTIONS), self.action))
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.activated.connect(form.draft_action)
        self.note = QPlainTextEdit(
            placeholderText="Notes on this image, for the report; saved as you type", tabChangesFocus=True
        )
        self.note.setFixedHeight(64)
        for widget in (self.reader, self.note):
            widget.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        for button in (self.blind, self.whole, self.alone, self.finish, self.withdraw):
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.reader.editingFinished.connect(self._change_reader)
        self.reader.returnPressed.connect(self.left)
        self.blind.clicked.connect(self._change_reader)
        self.whole.clicked.connect(lambda: setattr(form, "whole", True))
        self.alone.clicked.connect(lambda: setattr(form, "whole", False))
        self.withdraw.clicked.connect(form.withdraw)
        self.note.textChanged.connect(lambda: form.write_note(self.note.toPlainText()))
        self._cards, self._notes = theme.column(), theme.column(spacing=2)
        layout = theme.column(
            theme.column(self.patient, self.details, spacing=0),
            *(self.disputes, self.asked, self.message),
            theme.row(self.whole, self.alone, stretch=1),
            theme.row(self.finish, self.withdraw),
            *(self._cards, self.action, self._notes, self.note),
            theme.row(theme.label("Reader", wrap=False), self.reader, self.blind, stretch=1),
            margin=8,
        )
        layout.addStretch()
        self.setWidget(content := QWidget())
        content.setStyleSheet(_EMPTY_CIRCLE)
        content.setLayout(layout)
        content.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        form.changed.connect(self._refresh)
        form.left_picture.connect(self._let_go)

    def showEvent(self, event: QShowEvent) -> None:
        """Catch up with what has happened out of sight."""
        super().showEvent(event)
        self._refresh()

    def _let_go(self) -> None:
        """Typing must not run on into the next patient's form."""
        if (focused := self.focusWidget()) is not None and focused.hasFocus():
            self.left.emit()

    def _refresh(self) -> None:
        if not self.isVisible() or (sheet := self._sheet()) == self._shown:
            return
        if [each.choices for each in sheet.questions] != [each.choices for each in self._shown.questions]:
            _empty(self._cards)
            self.cards = [QuestionCard(each, self._form, self.left.emit) for each in sheet.questions]
            for card in self.cards:
                self._cards.addWidget(card)
        if sheet.notes != self._shown.notes:
            self._list_notes(sheet)
        self._shown, (name, _, details) = sheet, sheet.patient.partition("\n")
        for card, question in zip(self.cards, sheet.questions, strict=True):
            card.refresh(question, sheet.typing)
        texts = (
            name,
            details,
            sheet.message,
            sheet.asked and f"Question: {sheet.asked}",
            "\n".join(sheet.disputes),
        )
        for label, text in zip(
            (self.patient, self.details, self.message, self.asked, self.disputes), texts, strict=True
        ):
            theme.set_text(label, text)
        self.whole.setText(sheet.scope)
        (self.whole if sheet.whole else self.alone).setChecked(True)
        self.finish.setText(f"{sheet.finish} (Return)")
        for widget in (self.whole, self.alone):
            widget.setVisible(bool(sheet.scope))
        for button in (self.finish, self.withdraw):
            button.setVisible(bool(sheet.questions))
        _set_line(self.action, sheet.action or "", sheet.action is not None)
        _set_line(self.reader, sheet.reader, True)
        self.blind.setChecked(sheet.blind)
        self.note.setVisible(sheet.typing)
        if self.note.toPlainText() != sheet.note:
            with QSignalBlocker(self.note):
                self.note.setPlainText(sheet.note)

    def _list_notes(self, sheet: Sheet) -> None:
        _empty(self._notes)
        for heading, text, own in sheet.notes:
            line, correct = QWidget(), QPushButton("Correct", flat=True)
            line.setLayout(
                theme.column(theme.row(theme.label(heading, "small"), correct), theme.label(text), spacing=0)
            )
            correct.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            correct.setVisible(own is not None)
            correct.clicked.connect(partial(self._form.correct_note, own))
            correct.clicked.connect(lambda: self.note.setFocus())
            self._notes.addWidget(line)

    def _change_reader(self) -> None:
        self._form.read_as(self.reader.text(), self.blind.isChecked())


def _line(
    hint: str, draft: Callable[[str], None], commit: Callable[[], None], left: Callable[[], None]
) -> QLineEdit:
    line = QLineEdit(placeholderText=hint, maxLength=_LONGEST_TEXT)
    line.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
    line.textEdited.connect(draft)
    line.editingFinished.connect(commit)
    line.returnPressed.connect(left)
    return line


def _set_line(line: QLineEdit, text: str, visible: bool) -> None:
    line.setVisible(visible)
    if not (line.hasFocus() and line.isModified()):
        line.setText(text)


def _empty(layout: QBoxLayout) -> None:
    while (item := layout.takeAt(0)) is not None:
        if (widget := item.widget()) is not None:
            widget.hide()
            widget.deleteLater()
