"""The side panel in which a teacher writes a lesson, and a student goes through one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit, QListWidget, QPlainTextEdit, QPushButton, QWidget

from core.io.formats import LESSON_SUFFIX
from core.session.lab.lesson import Lesson
from core.session.lab.lesson_file import LONGEST_CAPTION, LONGEST_TITLE
from core.session.notices import Notices
from core.support.errors import ConsiliumError
from viewer.dialogs.burnt_in import ask_about_burnt_in
from viewer.dialogs.common import ask_for_file, confirm
from viewer.lab.panes import LabPanes
from viewer.widgets import theme

_ADVICE = (
    "Click a page to see it, or press Present. To write a page, set up the panes and add it. The file holds "
    "no names or dates, but text in the pixels stays unless the image's tags declare it."
)
_KINDS = f"Lessons (*{LESSON_SUFFIX})"


class LessonPanel(QWidget):
    """The list of pages, the chosen one's words, and the lesson's commands."""

    def __init__(
        self, lesson: Lesson, panes: LabPanes, present: Callable[[], None], notices: Notices
    ) -> None:
        super().__init__()
        self._lesson, self._panes, self._notices = lesson, panes, notices
        self.pages, self.title = QListWidget(), QLineEdit(placeholderText="Title", maxLength=LONGEST_TITLE)
        self.caption = QPlainTextEdit(placeholderText="Caption", tabChangesFocus=True)
        self.state = theme.label(role="small")
        self.pages.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.caption.setFixedHeight(120)
        acts: dict[str, Callable[[], object]] = {
            "Add page": self._add,
            "Update page": lambda: lesson.update(panes.page()),
            "Up": partial(lesson.move, -1),
            "Down": partial(lesson.move, 1),
            "Remove": partial(self._then_show, lesson.remove),
            "Undo": partial(self._then_show, lesson.undo),
            "New": partial(self.open, None),
            "Open…": self._choose_file,
            "Save…": self._save,
            "Present (Shift+F6)": present,
        }
        self.buttons = {words: self._button(words, act) for words, act in acts.items()}
        add, update, up, down, remove, undo, new, open_, save, start = self.buttons.values()
        update.setToolTip("Give the chosen page the image and the settings that are on screen.")
        self.setLayout(
            theme.column(
                *(
                    theme.label(_ADVICE, "small"),
                    _even(add, update),
                    self.pages,
                    _even(up, down, remove, undo),
                ),
                *(self.title, self.caption, self.state, _even(new, open_, save), start),
                margin=8,
            )
        )
        self.pages.itemPressed.connect(lambda item: self._show(self.pages.row(item)))
        self.title.textEdited.connect(lambda text: lesson.revise(lambda page: replace(page, title=text)))
        self.caption.textChanged.connect(self._captioned)
        lesson.changed.connect(self._refresh)
        self._refresh()

    def open(self, path: str | None) -> None:
        """Take up a lesson file, or with None an empty lesson, and show its first page."""
        if not self._lesson.unsaved or confirm(self, "The open lesson has changes. Lose them?"):
            self._attempt(partial(self._lesson.open, path))
            self._show(self._lesson.chosen)

    def _button(self, words: str, act: Callable[[], object]) -> QPushButton:
        button = QPushButton(words)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        button.clicked.connect(lambda: self._attempt(act))
        return button

    def _attempt(self, act: Callable[[], object]) -> None:
        try:
            act()
        except ConsiliumError as error:
            self._notices.failed(error)

    def _show(self, index: int) -> None:
        self._lesson.choose(index)
        if self._lesson.page is not None:
            self._panes.show_page(self._lesson.page)

    def _add(self) -> None:
        self._lesson.add(self._panes.page())

    def _then_show(self, change: Callable[[], None]) -> None:
        change()
        self._show(self._lesson.chosen)

    def _captioned(self) -> None:
        text = self.caption.toPlainText()
        if len(text) > LONGEST_CAPTION:
            self._notices.hint(f"A caption has at most {LONGEST_CAPTION} characters.")
        self._lesson.revise(lambda page: replace(page, caption=text[:LONGEST_CAPTION]))

    def _choose_file(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open a lesson", "", _KINDS)[0]:
            self.open(path)

    def _save(self) -> None:
        name = str(self._lesson.path or f"lesson{LESSON_SUFFIX}")
        if path := ask_for_file(self, "Save the lesson", name, _KINDS):
            self._lesson.save(path, partial(ask_about_burnt_in, self))

    def _refresh(self) -> None:
        lesson, page = self._lesson, self._lesson.page
        lines = [f"{number}. {each.title}" for number, each in enumerate(lesson.pages, 1)]
        if lines != [self.pages.item(row).text() for row in range(self.pages.count())]:
            self.pages.clear()
            self.pages.addItems(lines)
        self.pages.setCurrentRow(lesson.chosen)
        title, caption = (page.title, page.caption) if page else ("", "")
        if self.title.text() != title:
            self.title.setText(title)
        if self.caption.toPlainText() != caption:
            with QSignalBlocker(self.caption):
                self.caption.setPlainText(caption)
        needing = (self.buttons[words] for words in ("Update page", "Up", "Down", "Remove", "Save…"))
        for widget in (self.title, self.caption, *needing):
            widget.setEnabled(page is not None)
        self.buttons["Undo"].setEnabled(lesson.can_undo)
        self.state.setText(
            "It has changes that are not saved." if lesson.unsaved else "Saved." if page else ""
        )


def _even(*buttons: QWidget) -> QWidget:
    (holder := QWidget()).setLayout(row := theme.row(*buttons))
    for index in range(len(buttons)):
        row.setStretch(index, 1)
    return holder
