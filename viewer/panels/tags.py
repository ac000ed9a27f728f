"""The open file's DICOM tags, with a search."""

from PySide6.QtCore import QSortFilterProxyModel, QStringListModel, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QListView, QWidget

from core.session.viewport import Viewport
from core.support.jobs import Stamp
from viewer.widgets import theme


class TagPanel(QWidget):
    """Reads tags only while it is on screen. Hidden values never reach it, so they cannot be searched."""

    def __init__(self, viewport: Viewport) -> None:
        super().__init__()
        self._viewport, self._stamp = viewport, Stamp()
        self._shown: object = None
        self._lines, self.matches = QStringListModel(self), QSortFilterProxyModel(self)
        self.matches.setSourceModel(self._lines)
        self.matches.setFilterCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.search = QLineEdit(placeholderText="Search names, numbers and values", clearButtonEnabled=True)
        self.search.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.search.textChanged.connect(self.matches.setFilterFixedString)
        self.search.returnPressed.connect(self.search.clearFocus)
        view = QListView(uniformItemSizes=True)
        view.setModel(self.matches)
        view.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        view.setAlternatingRowColors(True)
        self.setLayout(theme.column(self.search, view, margin=8))
        viewport.events.connect_state(self._refresh)

    def showEvent(self, _: QShowEvent) -> None:
        """Catch up with the image."""
        self._refresh()

    def _refresh(self) -> None:
        image = self._viewport.image
        wanted = (image.path, image.privacy.hide_identity) if image and self.isVisible() else None
        if wanted == self._shown:
            return
        self._shown = wanted
        self._stamp.cancel()
        self._stamp = Stamp()
        self._lines.setStringList([])
        if wanted is not None:
            self._viewport.list_tags(self._stamp, self._fill)

    def _fill(self, lines: list[str]) -> None:
        self._lines.setStringList(lines or ["This file has no DICOM tags."])
