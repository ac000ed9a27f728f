"""A published method, one step at a time, on the whole screen."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QPushButton, QWidget

from core.inference.opinion import printed
from core.session.lab import presets
from core.support.errors import sentence
from core.tasks.declaration import Task
from viewer.lab.panes import LabPanes
from viewer.shell import Shell
from viewer.widgets import theme


class Tour(QWidget):
    """The caption and its buttons. The filmstrip and the sliders stay, and stay live."""

    def __init__(self, shell: Shell, panes: LabPanes) -> None:
        super().__init__()
        self._shell, self._panes, self._lab = shell, panes, panes.lab
        self.task: Task | None = None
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
        shell.escapes.insert(0, self.stop)
        for signal in (self._lab.stages_changed, self._lab.predictions_changed):
            signal.connect(self._refresh)
        self.hide()

    def start(self, task: Task) -> None:
        """Begin with the open image, or else with a picture that suits the method."""
        self._panes.stand_in(task)
        if self.task is None:
            self._shell.present(True)
        self.task = task
        self.show()
        self._panes.show_chain(chain := presets.of_paper(task), chain.links[0].id)

    def stop(self) -> bool:
        """Go back to the lab. Gives whether a tour was running."""
        if running := self.task is not None:
            self.task = None
            self.hide()
            self._shell.present(False)
        return running

    def step(self, by: int) -> None:
        """Go to the next or the previous stage."""
        ids = self._lab.ids
        if self._lab.selected in ids and 0 <= (place := ids.index(self._lab.selected) + by) < len(ids):
            self._panes.select(ids[place])

    def _refresh(self) -> None:
        """Caption the stage that is shown."""
        trial, ids = self._lab.trial, self._lab.ids
        if self.task is None or self.task.paper is None or trial is None:
            return
        if trial.shown is None or trial.shown.id not in ids:
            self.text.setText(sentence(trial.problem) if trial.problem else "")
            return
        step, last = trial.shown.step, trial.shown.id == ids[-1]
        self.title.setText(f"{ids.index(trial.shown.id) + 1} of {len(ids)}.  {step.title}")
        answer = ""
        if last and isinstance(trial.predictions, list) and self.task in trial.opened.asked:
            each = trial.predictions[0]
            answer = (
                f" As an experiment, and not as the models' opinion, it scores {each.subject.lower()} "
                f"at {printed(each.altered)}."
            )
        self.text.setText(step.explanation + answer)
        self.source.setText(f"{self.task.title}, after {self.task.paper.citation}")
