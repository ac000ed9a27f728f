"""The diagnosed pictures that look most like the open one."""

import os
from functools import partial

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import (
    QFileDialog,
    QListWidget,
    QListWidgetItem,
    QMenu,
    QProgressBar,
    QPushButton,
    QWidget,
)

from core.session.pathology.similar import Match, SimilarCases
from core.support.errors import sentence
from viewer.widgets import theme

_NONE = (
    "Nothing to compare with yet. Record readings, or add an atlas: a folder for each diagnosis, with "
    "one for each patient inside it, or a folder with a labels table."
)


class SimilarPanel(QWidget):
    """It searches only while it is on screen. A double click opens a picture."""

    opened = Signal(str)

    def __init__(self, model: SimilarCases) -> None:
        super().__init__()
        self._model = model
        self._shown: object = None
        self.note, self.footnote, self.progress = theme.label(), theme.label(role="small"), QProgressBar()
        self.list = QListWidget()
        self.list.setIconSize(QSize(150, 112))
        self.list.setWordWrap(True)
        self.list.setSpacing(2)
        self.list.setToolTip("Double-click to open a picture")
        self.list.itemDoubleClicked.connect(self._open)
        self.atlases, self._menu = QPushButton("Atlas folders"), QMenu(self)
        self.atlases.setMenu(self._menu)
        self._menu.aboutToShow.connect(self._offer_atlases)
        self.setLayout(
            theme.column(self.note, self.progress, self.list, self.footnote, self.atlases, margin=6)
        )
        model.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        """Start searching."""
        self._model.activate(True)

    def hideEvent(self, event: QHideEvent) -> None:
        """Search no more."""
        self._model.activate(False)

    def _refresh(self) -> None:
        model = self._model
        matches, pictures = model.matches, model.pictures
        theme.set_text(self.note, self._note())
        self.progress.setVisible(model.progress is not None)
        theme.set_progress(self.progress, *(model.progress or (0, 0)))
        self.atlases.setEnabled(model.task is not None)
        if (shown := (id(matches), bool(matches), model.privacy.hide_identity)) != self._shown or not matches:
            self._shown = shown
            self.list.clear()
            for each in matches or ():
                self.list.addItem(QListWidgetItem(theme.pixmap(each.thumbnail), self._words(each)))
        notes = []
        if pictures is not None and matches is not None:
            if pictures.agreement is not None:
                notes.append(
                    f"Among your {len(pictures.pictures):,} pictures, the nearest five share a picture's "
                    f"diagnosis {pictures.agreement:.0%} of the time."
                )
            notes += [f"{pictures.unread:,} could not be used."] * bool(pictures.unread)
            notes += [
                model.privacy.mask(sentence(each), "A folder could not be used.")
                for each in pictures.problems
            ]
        theme.set_text(self.footnote, " ".join(notes))

    def _note(self) -> str:
        model = self._model
        if model.image and model.image.blinded:
            return "Similar cases are hidden until you record your own reading (F5)."
        if model.problem:
            return model.privacy.mask(sentence(model.problem), "The search failed.")
        if model.task is None:
            return "Open an image that the models recognise, to see others like it."
        if model.matches is None:
            return "Reading the diagnosed pictures…" if model.pictures is None else "Searching…"
        if not model.matches:
            return (
                "No diagnosed picture is known to be another patient's. "
                "Those in this folder are left out until each is in a case."
                if model.pictures and model.pictures.pictures
                else _NONE
            )
        return "Other patients' pictures that look most like this one, the closest first."

    def _words(self, match: Match) -> str:
        picture, mask = match.picture, self._model.privacy.mask
        origin = mask(picture.atlas, "An atlas") if picture.atlas else "Read here"
        return f"{picture.diagnosis}\n{origin}\n{mask(os.path.basename(picture.image.source.path))}".strip()

    def _open(self) -> None:
        if matches := self._model.matches:
            self.opened.emit(matches[self.list.currentRow()].picture.image.source.path)

    def _offer_atlases(self) -> None:
        model, folders = self._model, self._model.atlases
        self._menu.clear()
        self._menu.addAction("Add a folder…", self._add_atlas)
        for number, folder in enumerate(folders, 1):
            name = model.privacy.mask(folder, f"atlas {number}").replace("&", "&&")
            others = [each for each in folders if each != folder]
            self._menu.addAction(f"Stop searching {name}", partial(model.set_atlases, others))

    def _add_atlas(self) -> None:
        if folder := QFileDialog.getExistingDirectory(
            self, "A folder for each diagnosis, or one with a labels table"
        ):
            self._model.set_atlases([*self._model.atlases, folder])
