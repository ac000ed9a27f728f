"""The open file's DICOM tags, with a search."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QSortFilterProxyModel, QStringListModel, Qt
from PySide6.QtWidgets import QLineEdit, QListView, QWidget

from core.session.controller import Session
from core.support.jobs import Priority, Stamp
from viewer.canvas.view_state import ViewState
from viewer.widgets import theme

if TYPE_CHECKING:
    from core.io.dicom.tag_list import TagRow


def _read(path: str) -> list[TagRow]:
    from core.io.dicom.tag_list import list_tags  # pydicom is kept off the path to the first window

    return list_tags(path)


class TagBrowser(QWidget):
    """Reads tags only while it is on screen. Hidden values cannot be searched either."""

    def __init__(self, session: Session, state: ViewState) -> None:
        super().__init__()
        self._session, self._state, self._stamp = session, state, Stamp()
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

    def refresh(self) -> None:
        """Bring the list up to date with the case."""
        case = self._session.case
        wanted = (case.path, self._state.anonymous) if case and self.isVisible() else None
        if wanted == self._shown:
            return
        self._shown = wanted
        self._stamp.cancel()
        self._stamp = Stamp()
        self._lines.setStringList([])
        if wanted is not None:
            self._session.workers.submit(
                self._stamp, Priority.VIEW, partial(_read, wanted[0]), self._fill, lambda _: self._fill([])
            )

    def _fill(self, rows: list[TagRow]) -> None:
        def line(row: TagRow) -> str:
            value = "(hidden)" if row.identifying and self._state.anonymous else " ".join(row.value.split())
            return f"{'    ' * row.depth}{row.tag} {row.name}\n{'    ' * (row.depth + 1)}{value}"

        self._lines.setStringList(list(map(line, rows)) or ["This file has no DICOM tags."])
