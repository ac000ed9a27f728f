"""Asks where the user's labelled images are, and what their labels mean."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QComboBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QProgressBar,
    QPushButton,
    QWidget,
)

from core.session.labelled_run import LabelledRun
from viewer.widgets import theme


class LabelledPicker(QWidget):
    """Follows a run. `score` is given the place of the images and the meanings of their labels."""

    def __init__(
        self, run: LabelledRun, advice: str, score: Callable[[str, Mapping[str, str]], None]
    ) -> None:
        super().__init__()
        self._run, self.meanings = run, dict[str, QComboBox]()
        self.data, self.start = QLineEdit(), QPushButton("Score the images")
        self.progress, self.message, self._asked = QProgressBar(), theme.label(), QFormLayout()
        folder, table, readings = (
            QPushButton(words, autoDefault=False) for words in ("Folder…", "Table…", "My readings")
        )
        folder.clicked.connect(
            lambda: self._take(QFileDialog.getExistingDirectory(self, "A folder for each label"))
        )
        table.clicked.connect(lambda: self._take(QFileDialog.getOpenFileName(self, "A labels table")[0]))
        readings.clicked.connect(partial(self._take, "readings"))
        self.start.clicked.connect(lambda: score(self.data.text().strip(), self._said()))
        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(lambda: theme.set_progress(self.progress, *run.progress))
        place = theme.row(self.data, folder, table, readings, self.start)
        self.setLayout(
            theme.column(place, theme.label(advice, "small"), self.progress, self.message, self._asked)
        )
        run.changed.connect(self._refresh)
        self._refresh()

    def showEvent(self, _: QShowEvent) -> None:
        """Have Return start the run. A dialog knows only of a default that is set while it holds it."""
        self.start.setDefault(True)

    def _take(self, data: str) -> None:
        self.data.setText(data or self.data.text())

    def _said(self) -> dict[str, str]:
        return {own: box.currentData() for own, box in self.meanings.items() if box.currentData()}

    def _refresh(self) -> None:
        run = self._run
        self.start.setEnabled(not run.busy)
        self.progress.setVisible(run.busy)
        (self._timer.start if run.busy else self._timer.stop)()
        theme.set_text(self.message, run.message)
        if list(self.meanings) != run.unknown:
            self._ask_for_meanings()

    def _ask_for_meanings(self) -> None:
        while self._asked.rowCount():
            self._asked.removeRow(0)
        self.meanings = {own: QComboBox() for own in self._run.unknown}
        for own, box in self.meanings.items():
            box.addItem("Choose…")
            for label, words in self._run.choices.items():
                box.addItem(words, label)
            self._asked.addRow(theme.label(f"“{own}” means"), box)
