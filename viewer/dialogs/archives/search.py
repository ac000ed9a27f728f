"""Search an archive, and retrieve studies from it."""

from PySide6.QtCore import QCoreApplication, QItemSelectionModel, Qt
from PySide6.QtWidgets import QDialog, QGridLayout, QLineEdit, QTreeWidget, QTreeWidgetItem, QWidget

from core.io.acquisition import Acquisition
from core.network.query import Query, parse_date
from core.session.archives.browser import COLUMNS, Browser
from core.support.errors import UsageError
from viewer.dialogs.archives.editor import ArchivePicker
from viewer.dialogs.archives.parts import StatusLine, button
from viewer.dialogs.common import confirm
from viewer.widgets import theme

_FIELDS = {
    "Name": "Family name first",
    "Patient id": "",
    "Accession": "",
    "From": "YYYY-MM-DD",
    "To": "YYYY-MM-DD",
    "Modality": "CR, DX or MR",
}
_WIDEST_COLUMN = 260


class SearchDialog(QDialog):
    """It stays open beside the window. A retrieval carries on if it is closed."""

    def __init__(self, parent: QWidget, browser: Browser) -> None:
        super().__init__(parent)
        self.setWindowTitle("Search an archive")
        self.browser, self.picker, self.status = browser, ArchivePicker(browser.fail), StatusLine(browser)
        self._patient: Acquisition | None = None
        self.fields = {name: QLineEdit(placeholderText=hint) for name, hint in _FIELDS.items()}
        self.search, self.retrieve = button("Search", self._search), button("Retrieve", self._retrieve)
        self.delete = button("Delete retrieved copies…", self._delete)
        self.matches = QTreeWidget()
        self.matches.setRootIsDecorated(False)
        self.matches.setAllColumnsShowFocus(True)
        self.matches.setHeaderLabels(COLUMNS)
        self.matches.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.matches.setAccessibleName("Studies")
        grid = QGridLayout()
        for column, (name, field) in enumerate(self.fields.items()):
            grid.addWidget(theme.label(name, "small"), 0, column)
            grid.addWidget(field, 1, column)
            field.setAccessibleName(name)
            field.returnPressed.connect(self.search.click)
        grid.addWidget(self.search, 1, len(self.fields))
        grid.setColumnStretch(0, 1)
        buttons = theme.row(self.delete, QWidget(), button("Close", self.reject), self.retrieve, stretch=1)
        self.setLayout(
            layout := theme.column(self.picker, grid, self.matches, self.status, buttons, margin=12)
        )
        layout.setStretch(2, 1)
        self.resize(920, 480)

        self.matches.itemActivated.connect(self.retrieve.click)
        self.matches.itemSelectionChanged.connect(self._enable)
        self.picker.chosen.connect(self._archive_chosen)
        browser.listed.connect(self._list)
        browser.changed.connect(self._enable)
        if (application := QCoreApplication.instance()) is not None:
            application.aboutToQuit.connect(self._cancel)
        self._list()

    def present(self, priors_of: Acquisition | None = None) -> None:
        """Come to the front. With a patient, list their earlier studies, unless a request is under way."""
        self._patient = None
        if not self.browser.busy:
            self.picker.reload()
            self._patient = priors_of
            if priors_of is not None:
                for field in self.fields.values():
                    field.clear()
                self._archive_chosen()
        self.show()
        self.raise_()
        self.activateWindow()
        self._enable()
        (self.fields["Name"] if self.picker.peer else self.picker.add).setFocus()

    def _archive_chosen(self) -> None:
        self.browser.clear()
        if self._patient is not None and (peer := self.picker.peer) is not None:
            self.browser.find_priors(peer, self._patient)

    def _search(self) -> None:
        name, patient_id, accession, since, until, modality = (each.text() for each in self.fields.values())
        self._patient = None
        try:
            query = Query(name, patient_id, accession, parse_date(since), parse_date(until), modality)
        except UsageError as error:
            self.browser.clear()
            self.browser.fail(error)
        else:
            if (peer := self.picker.peer) is not None:
                self.browser.search(peer, query)

    def _retrieve(self) -> None:
        self.browser.retrieve(sorted(each.row() for each in self.matches.selectionModel().selectedRows()))

    def _delete(self) -> None:
        if confirm(self, "Delete this computer's copies of every retrieved study? Your readings are kept."):
            self.browser.delete_copies()

    def _cancel(self) -> None:
        self.browser.cancel()

    def _list(self) -> None:
        hidden, modes = self.browser.privacy.hide_identity, QLineEdit.EchoMode
        for name, field in self.fields.items():
            field.setEchoMode(modes.Password if hidden and name != "Modality" else modes.Normal)
        self.matches.clear()
        self.matches.addTopLevelItems([QTreeWidgetItem(row) for row in self.browser.rows])
        for column in range(len(COLUMNS) - 1):
            self.matches.resizeColumnToContents(column)
            self.matches.setColumnWidth(column, min(self.matches.columnWidth(column) + 16, _WIDEST_COLUMN))
        if first := self.matches.topLevelItem(0):
            flags = QItemSelectionModel.SelectionFlag
            self.matches.setCurrentItem(first, 0, flags.ClearAndSelect | flags.Rows)
            self.matches.setFocus(Qt.FocusReason.OtherFocusReason)
            if self.browser.are_priors:
                self.matches.selectAll()

    def _enable(self) -> None:
        idle = not self.browser.busy
        for widget in (self.picker, self.delete):
            widget.setEnabled(idle)
        self.search.setEnabled(idle and self.picker.peer is not None)
        self.retrieve.setEnabled(idle and self.matches.selectionModel().hasSelection())
