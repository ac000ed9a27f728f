"""The reader's own diagnosis and notes, and how they compare with the panel's opinion."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFrame,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QScrollArea,
    QWidget,
)

from core.inference.opinion import printed
from core.session.controller import Session
from core.session.open_image import OpenImage
from core.storage.records import LONGEST_NAME, Reader, Reading, final, from_words, in_words, when
from core.tasks.declaration import Task
from viewer.canvas.view_state import ViewState
from viewer.widgets import theme


class Answer(QFrame):
    """One task's question, or with no task any diagnosis in the reader's own words."""

    def __init__(self, task: Task | None) -> None:
        super().__init__()
        self.setObjectName("card")
        self.task = task
        self.choice, self.record = QComboBox(editable=True), QPushButton("Record")
        self.choice.addItems([in_words(task, finding.name) for finding in task.findings] if task else [])
        self.choice.setCurrentIndex(-1)
        self.choice.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.choice.setCompleter(None)  # type: ignore[arg-type]
        self.choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.choice.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.record.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        if (line := self.choice.lineEdit()) is not None:
            line.setPlaceholderText("Choose, or type your own" if task else "Type your diagnosis")
            line.setMaxLength(LONGEST_NAME)
            line.returnPressed.connect(self.record.click)
        self.verdict, self.history = theme.label(role="headline"), theme.label(role="small")
        title = theme.label((task.title if task else "Diagnosis").upper(), "caption")
        self.setLayout(
            theme.column(title, theme.row(self.choice, self.record), self.verdict, self.history, margin=10)
        )

    def refresh(self, case: OpenImage, reader: str, anonymous: bool) -> None:
        """Show the readings that may be seen."""
        task, name = self.task, self.task.name if self.task else ""
        readings = [each for each in case.record.readings if each.task == name] if case.record else []
        self.record.setEnabled(case.record is not None and (task is None or case.answered(task)))
        own, opinion = final(readings).get((Reader(reader), name)), case.opinions.get(task) if task else None
        verdict = None
        if own and opinion and opinion.finding and not case.blinded:
            agrees = own.diagnosis == opinion.finding.name
            verdict = (
                f"The panel {'agrees' if agrees else 'disagrees'}. {opinion.headline} "
                f"({printed(opinion.headline_score)})"
            )
            self.verdict.setStyleSheet(f"color: {theme.CALM if agrees else theme.SERIOUS}")
        theme.set_text(self.verdict, verdict)
        lines = [
            f"{'' if anonymous else when(each.time)}  {each.reader}{', blind' * each.blind}: "
            f"{in_words(task, each.diagnosis)}".strip()
            for each in readings
            if each.reader == reader or not case.blinded
        ]
        theme.set_text(self.history, "\n".join(lines))


class ReadingPanel(QScrollArea):
    """Everything here is saved as it is entered."""

    def __init__(self, session: Session, state: ViewState) -> None:
        super().__init__(widgetResizable=True)
        self._session, self._state = session, state
        self._asked: object = None
        self._case: OpenImage | None = None
        self.answers: list[Answer] = []
        self.reader, self.blind = QLineEdit(maxLength=LONGEST_NAME), QCheckBox("Read blind")
        self.blind.setToolTip("Hide everything that comes from a model until you have recorded a diagnosis.")
        self.message, self.earlier = theme.label(role="notice"), theme.label()
        self.note = QPlainTextEdit(placeholderText="Notes; saved as you type", tabChangesFocus=True)
        self.note.setFixedHeight(90)
        self.export, self.summary = QPushButton("Export report…"), QPushButton("Agreement…")
        for widget in (self.reader, self.note):
            widget.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        for button in (self.blind, self.export, self.summary):
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.reader.editingFinished.connect(self._change_reader)
        self.blind.clicked.connect(self._change_reader)
        self.note.textChanged.connect(self._write)
        self._answers = theme.column()
        who = theme.row(theme.label("Reader", wrap=False), self.reader, self.blind, stretch=1)
        buttons = theme.row(self.export, self.summary)
        layout = theme.column(
            who, self.message, self._answers, self.earlier, self.note, buttons, margin=8, spacing=8
        )
        layout.addStretch()
        self.setWidget(content := QWidget())
        content.setLayout(layout)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def refresh(self) -> None:
        """Bring the panel up to date, while it is on screen."""
        case, recorder, anonymous = self._session.case, self._session.recorder, self._state.anonymous
        if case is not self._case:
            self._case = case
            with QSignalBlocker(self.note):
                self.note.clear()
        if not self.isVisible():
            return
        if not self.reader.hasFocus():
            self.reader.setText(recorder.reader)
        self.blind.setChecked(recorder.blind)
        ready = case is not None and case.record is not None and case.tasks is not None
        tasks = (case.asked or (None,)) if case and ready and (case.declined or not case.question) else ()
        if (case, tasks) != self._asked:
            self._asked = (case, tasks)
            self._lay_out(tasks)
        for answer in self.answers:
            assert case is not None
            answer.refresh(case, recorder.reader, anonymous)
        notes = case.record.notes if case and case.record and not anonymous else []
        earlier = (
            f"{when(each.time)}  {each.reader}:\n{each.text}"
            for each in notes
            if case and each is not case.note and (each.reader == recorder.reader or not case.blinded)
        )
        theme.set_text(self.earlier, "\n\n".join(earlier))
        theme.set_text(self.message, _message(case, anonymous))
        self.note.setVisible(ready and not anonymous)
        self.export.setEnabled(ready and case is not None and not case.blinded)

    def start_typing(self) -> None:
        """Put the keyboard in the first empty answer."""
        if self.answers:
            next(
                (each for each in self.answers if each.history.isHidden()), self.answers[0]
            ).choice.setFocus()

    def _lay_out(self, tasks: tuple[Task | None, ...]) -> None:
        for answer in self.answers:
            answer.choice.clearFocus()
            answer.hide()
            answer.deleteLater()
        self.answers = list(map(Answer, tasks))
        for answer in self.answers:
            answer.record.clicked.connect(partial(self._record, answer))
            self._answers.addWidget(answer)

    def _record(self, answer: Answer) -> None:
        if (case := self._session.case) is not None:
            recorder, task = self._session.recorder, answer.task
            if words := from_words(task, answer.choice.currentText()):
                reading = Reading(recorder.reader, task.name if task else "", words, blind=case.blinded)
                recorder.record(case.series, case.source, reading)
            answer.choice.setCurrentIndex(-1)
            answer.choice.clearEditText()
            answer.choice.clearFocus()

    def _write(self) -> None:
        if (case := self._session.case) is not None and case is self._case:
            self._session.recorder.write_note(case, self.note.toPlainText())

    def _change_reader(self) -> None:
        self._session.read_as(
            " ".join(self.reader.text().split()) or self._session.recorder.reader, self.blind.isChecked()
        )
        self.reader.clearFocus()


def _message(case: OpenImage | None, anonymous: bool) -> str | None:
    if case is None:
        return "Open an image to record your reading of it."
    if case.question and not case.declined:
        return "Answer the question on the Opinion page first."
    if case.blinded:
        return "The models and other readers are hidden until you have recorded every answer below."
    return "Notes are hidden along with identity." if anonymous else None
