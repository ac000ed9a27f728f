"""A published method, one step at a time, on the whole screen."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QPushButton, QWidget

from core.inference.opinion import printed
from core.session.lab import presets
from core.support.errors import sentence
from core.tasks.declaration import Task
from viewer.widgets import theme

if TYPE_CHECKING:
    from viewer.lab.workspace import LabWorkspace


class Tour(QWidget):
    """The caption and its buttons. The filmstrip and the sliders stay, and stay live."""

    def __init__(self, room: LabWorkspace) -> None:
        super().__init__()
        self._room, self._lab = room, room.lab
        self.task: Task | None = None
        self._hidden: list[QWidget] = []
        self.title, self.text = theme.label(role="slide-title"), theme.label(role="slide-text")
        self.source = theme.label(role="small")
        self.text.setMinimumHeight(60)
        self.text.setAlignment(Qt.AlignmentFlag.AlignTop)
        buttons = []
        for words, key, act in (
            ("← Back", "Left", partial(self.step, -1)),
            ("Next →", "Right", partial(self.step, 1)),
            ("Leave (Esc)", "", self.stop),
        ):
            buttons.append(button := QPushButton(words))
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.clicked.connect(lambda _=False, act=act: act())
            if key:
                QShortcut(key, self).activated.connect(act)
        self.setLayout(
            theme.column(theme.row(self.title, *buttons), self.text, self.source, margin=12, spacing=2)
        )
        self.hide()

    def start(self, task: Task) -> None:
        """Begin with the open image, or else with a picture that suits the method."""
        window = self._room.main
        self._room.stand_in(task)
        if self.task is None:
            chrome = (window.controls.bar, window.worklist, window.tabs, self._room.menus)
            self._hidden = [widget for widget in chrome if not widget.isHidden()]
            self._was = window.windowState()
        self.task = task
        for widget in self._hidden:
            widget.hide()
        window.menuBar().setMaximumHeight(0)  # a hidden menu bar would lose its keys
        window.showFullScreen()
        self.show()
        self._room.show_chain(chain := presets.of_paper(task), chain.links[0].id)

    def stop(self) -> None:
        """Go back to the lab."""
        if self.task is not None:
            self.task = None
            self.hide()
            for widget in self._hidden:
                widget.show()
            self._room.main.menuBar().setMaximumHeight(self._room.main.maximumHeight())
            self._room.main.setWindowState(self._was)

    def step(self, by: int) -> None:
        """Go to the next or the previous stage."""
        ids = self._room.filmstrip.ids
        if self._lab.selected in ids and 0 <= (place := ids.index(self._lab.selected) + by) < len(ids):
            self._room.select(ids[place])

    def refresh(self) -> None:
        """Caption the stage that is shown."""
        trial, ids = self._lab.trial, self._room.filmstrip.ids
        if self.task is None or trial is None:
            return
        if trial.shown is None or trial.shown.id not in ids:
            self.text.setText(sentence(trial.problem) if trial.problem else "")
            return
        step, last = trial.shown.step, trial.shown.id == ids[-1]
        self.title.setText(f"{ids.index(trial.shown.id) + 1} of {len(ids)}.  {step.title}")
        answer = ""
        if last and isinstance(trial.predictions, list) and self.task in trial.case.asked:
            each = trial.predictions[0]
            answer = (
                f" As an experiment, and not as the case's opinion, it scores {each.subject.lower()} "
                f"at {printed(each.altered)}."
            )
        self.text.setText(step.explanation + answer)
        self.source.setText(f"{self.task.title}, after {self.task.paper.citation}")
