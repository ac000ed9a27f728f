"""Presenting on a projector: one page at a time on the whole screen, in large type, without identity."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QPushButton, QWidget

from core.inference.opinion import printed
from core.session.lab.lesson_file import Page
from core.session.privacy import Privacy
from core.support.errors import sentence
from viewer.lab.panes import LabPanes
from viewer.shell import Shell
from viewer.widgets import theme

Key = Qt.Key
_TITLES_IN_SCREEN, _LINES_IN_SCREEN, _LABELS_IN_SCREEN = 24, 34, 58
"""Type is sized by the screen's height, since a projector's pixels say nothing of the room."""
_USUAL_CHARACTERS = 280


class Presenter(QWidget):
    """The caption and its buttons. The sliders stay live, and every other command of the window is off."""

    turned = Signal(int)
    """The index of the page that has come up."""

    def __init__(self, shell: Shell, panes: LabPanes, privacy: Privacy) -> None:
        super().__init__()
        self._shell, self._panes, self._lab, self._privacy = shell, panes, panes.lab, privacy
        self.pages: Sequence[Page] = ()
        self.place, self._was_hidden = 0, False
        self.title, self.text = theme.label(role="slide-title"), theme.label(role="slide-text")
        self.source, self.curtain = theme.label(role="small"), QWidget(shell.parent)
        self.curtain.setStyleSheet("background: black")
        self.curtain.hide()
        self.text.setAlignment(Qt.AlignmentFlag.AlignTop)
        back, forward = partial(self._step, -1), partial(self._step, 1)
        self._keys: dict[int, Callable[[], object]] = {
            **dict.fromkeys((Key.Key_Left, Key.Key_Up, Key.Key_PageUp, Key.Key_Backspace), back),
            **dict.fromkeys((Key.Key_Right, Key.Key_Down, Key.Key_PageDown, Key.Key_Space), forward),
            **dict.fromkeys((Key.Key_B, Key.Key_Period), self._blank),
            Key.Key_Home: lambda: self._go(0),
            Key.Key_End: lambda: self._go(len(self.pages) - 1),
            Key.Key_Escape: self.stop,
        }
        self._buttons = buttons = list[QPushButton]()
        for words, act in (("← Back", back), ("Next →", forward), ("Leave (Esc)", self.stop)):
            buttons.append(button := QPushButton(words))
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.clicked.connect(lambda _=False, act=act: act())
        self.setLayout(
            theme.column(theme.row(self.title, *buttons), self.text, self.source, margin=12, spacing=2)
        )
        for signal in (self._lab.stages_changed, self._lab.predictions_changed):
            signal.connect(self._refresh)
        self.hide()

    def start(self, pages: Sequence[Page], source: str = "") -> None:
        """Show some pages, with a line that credits their source."""
        if not self.pages:
            self._was_hidden, self._privacy.hide_identity = self._privacy.hide_identity, True
            self._shell.present(True)
            _application().installEventFilter(self)
        self.pages = pages
        theme.set_text(self.source, source)
        self.show()
        self._go(0)

    def stop(self) -> None:
        """Go back to the lab, if a presentation is running."""
        if self.pages:
            self.pages = ()
            _application().removeEventFilter(self)
            self.hide()
            self.curtain.hide()
            self._size_type(None)
            self._shell.present(False)
            self._privacy.hide_identity = self._was_hidden

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Take every key of this window, so that none can show a name or the next patient to the room."""
        if not isinstance(event, QKeyEvent) or not isinstance(watched, QWidget):
            return False
        if watched.window() is not self.window():
            return False
        if event.type() == QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        if isinstance(watched, QLineEdit) and event.key() not in (Key.Key_PageUp, Key.Key_PageDown):
            return False
        if event.type() == QEvent.Type.KeyPress and (act := self._keys.get(event.key())):
            act()
        return True

    def _size_type(self, page: Page | None) -> None:
        """Large type, less so for a page with many words; with no page, the window's usual."""
        height, style = self.screen().size().height(), ""
        if page is not None:
            room = min(1, (_USUAL_CHARACTERS / (2 * len(page.title) + len(page.caption) + 1)) ** 0.5)
            title, line = (round(room * height / each) for each in (_TITLES_IN_SCREEN, _LINES_IN_SCREEN))
            label = height // _LABELS_IN_SCREEN
            style = (
                f"#slide-title {{ font-size: {title}px; }} #slide-text {{ font-size: {line}px; }} "
                f"QPushButton, #small, #view {{ font-size: {label}px; }} "
                f"#view {{ max-height: {2 * label}px; }}"
            )
        if style != (area := self._shell.pages.widget).styleSheet():
            area.setStyleSheet(style)
        self.text.setMinimumHeight(3 * height // _LINES_IN_SCREEN)  # so that the panes seldom jump

    def _blank(self) -> None:
        self.curtain.setGeometry(self.window().rect())
        self.curtain.setVisible(self.curtain.isHidden())
        self.curtain.raise_()

    def _step(self, by: int) -> None:
        self._go(self.place + by * self.curtain.isHidden())

    def _go(self, place: int) -> None:
        self.curtain.hide()
        if 0 <= place < len(self.pages):
            self.place, page = place, self.pages[place]
            self._size_type(page)
            self.turned.emit(place)
            self._buttons[0].setEnabled(place > 0)
            self._buttons[1].setEnabled(page is not self.pages[-1])
            # The steps of one chain keep what the sliders have been set to.
            self._panes.show_page(page if page.source else replace(page, chain=self._lab.chain))

    def _refresh(self) -> None:
        if not self.pages:
            return
        page, trial = self.pages[self.place], self._lab.trial
        self.title.setText(f"{self.place + 1} of {len(self.pages)}.  {page.title}")
        image = self._lab.viewport.image
        problem = (image.problem if image else None) or (trial.problem if trial else None)
        self.text.setText(sentence(problem) if problem else page.caption + self._answer(page))

    def _answer(self, page: Page) -> str:
        """What a member makes of the end of its own steps."""
        trial, chain = self._lab.trial, self._lab.chain
        if page.source or page is not self.pages[-1] or trial is None or not chain.member:
            return ""
        if not isinstance(trial.predictions, list) or chain.task not in trial.opened.asked:
            return ""
        each = trial.predictions[0]
        return (
            f" As an experiment, and not as the models' opinion, it scores {each.subject.lower()} "
            f"at {printed(each.altered)}."
        )


def _application() -> QObject:
    application = QApplication.instance()
    assert application is not None
    return application
