"""A task's mistakes as pictures, which open in the viewer and can be given another label."""

import os
from functools import partial

from PySide6.QtCore import QSize, Signal
from PySide6.QtWidgets import QComboBox, QListWidget, QListWidgetItem, QPushButton, QWidget

from core.processing.methods import geometry
from core.session.controller import Session
from core.support.errors import ConsiliumError
from core.support.jobs import Priority, Stamp
from core.support.types import Array
from core.training.custom import corrections
from core.training.custom.features import picture_of
from core.training.custom.learn import Mistake, Outcome
from viewer.widgets import theme

_SIDE, _MOST = 220, 200


class MistakeList(QWidget):
    """The surest mistakes come first, since those are the likeliest to be labelled wrongly."""

    opened = Signal(list)

    def __init__(self, session: Session, stamp: Stamp) -> None:
        super().__init__()
        self._session, self._life, self._stamp = session, stamp, Stamp(stamp)
        self._name, self._mistakes = "", list[Mistake]()
        self.pictures = QListWidget()
        self.pictures.setViewMode(QListWidget.ViewMode.IconMode)
        self.pictures.setIconSize(QSize(_SIDE, _SIDE * 3 // 4))
        self.pictures.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.pictures.setMovement(QListWidget.Movement.Static)
        self.pictures.setGridSize(QSize(_SIDE + 16, _SIDE * 3 // 4 + 52))
        self.label, self.open = QComboBox(), QPushButton("Open it", autoDefault=False)
        self.label.setAccessibleName("Its right label")
        self.note = theme.label(role="small")
        self.pictures.currentRowChanged.connect(self._follow)
        self.pictures.itemDoubleClicked.connect(self._open)
        self.open.clicked.connect(self._open)
        self.label.activated.connect(self._relabel)
        choice = theme.row(self.note, theme.label("Its right label:", wrap=False), self.label, self.open)
        self.setLayout(theme.column(self.pictures, choice, margin=4))

    def show_outcome(self, outcome: Outcome) -> None:
        """List an outcome's mistakes. Their pictures follow as they are read."""
        self._stamp.cancel()
        self._stamp, task = Stamp(self._life), outcome.task
        self.pictures.clear()
        self._name, self._mistakes = task.name, outcome.mistakes[:_MOST]
        self.label.clear()
        for label, words in (*task.labels.items(), (corrections.LEFT_OUT, "Leave it out")):
            self.label.addItem(words, label)

        def read(mistake: Mistake) -> Array:
            return geometry.fit(picture_of(mistake.image, task).display, _SIDE)

        for mistake in self._mistakes:
            self.pictures.addItem(item := QListWidgetItem(self._words(mistake)))
            self._session.workers.submit(
                self._stamp,
                Priority.RESULT,
                partial(read, mistake),
                partial(_illustrate, item),
                lambda _: None,
            )
        self.note.setText(f"The surest {_MOST} are shown." if len(outcome.mistakes) > _MOST else "")
        self._follow(-1)

    def _words(self, mistake: Mistake) -> str:
        name = self._session.privacy.mask(os.path.basename(mistake.image.source.path))
        return f"{name}\nYours: {mistake.label or 'left out'}\nThe task's: {mistake.called}".strip()

    def _follow(self, row: int) -> None:
        for widget in (self.label, self.open):
            widget.setEnabled(row >= 0)
        self.label.setCurrentIndex(self.label.findData(self._mistakes[row].label) if row >= 0 else -1)

    def _open(self) -> None:
        self.opened.emit([self._mistakes[self.pictures.currentRow()].image.source.path])

    def _relabel(self) -> None:
        row = self.pictures.currentRow()
        mistake = self._mistakes[row]._replace(label=self.label.currentData())
        try:
            corrections.relabel(self._name, mistake.image, mistake.label)
        except (ConsiliumError, OSError) as error:
            self._session.notices.failed(error)
            return
        self._mistakes[row] = mistake
        self.pictures.item(row).setText(self._words(mistake))
        self.note.setText("Press Learn again to use your changes. Your own files stay as they are.")


def _illustrate(item: QListWidgetItem, picture: Array) -> None:
    item.setIcon(theme.pixmap(picture))
