"""Choose among the saved archives, and add, test, change or remove one."""

from collections.abc import Callable
from dataclasses import asdict

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QFormLayout, QLayout, QLineEdit, QWidget

from core.network.peers import Peer, saved_archives
from core.session.archives.setup import Form, Setup
from core.support.errors import StoreError
from viewer.dialogs.archives.parts import StatusLine, button
from viewer.dialogs.common import confirm
from viewer.widgets import theme

type _Row = tuple[str, str, Callable[[Form], bool]]


def _is_dimse(form: Form) -> bool:
    return form.protocol == "DICOM"


def _signs_in(form: Form) -> bool:
    return not _is_dimse(form) and form.signs_in


_ROWS: dict[str, _Row] = {  # by field of `Form`: the label, a hint, and when the row applies
    "name": ("&Name", "What you call it", lambda form: True),
    "protocol": ("&Protocol", "", lambda form: True),
    "title": ("Its AE &title", "", _is_dimse),
    "host": ("&Host", "A name or an address", _is_dimse),
    "port": ("P&ort", "", _is_dimse),
    "own_title": ("Our AE t&itle", "", _is_dimse),
    "move_port": ("Our port for C-&MOVE", "Only if it does not allow C-GET", _is_dimse),
    "encrypted": ("", "&Encrypt with TLS", _is_dimse),
    "url": ("&Address", "https://pacs.example.org/dicom-web", lambda form: not _is_dimse(form)),
    "signs_in": ("", "Si&gn in", lambda form: not _is_dimse(form)),
    "user": ("&User", "Empty for a token", _signs_in),
    "secret": ("Pass&word or token", "Kept in the system's keyring", _signs_in),
    "authority": ("Trusted authorit&y", "A PEM file; empty for the system's", lambda form: form.uses_tls),
    "certificate": (
        "Our &certificate",
        "A PEM file, if the archive asks for one",
        lambda form: form.uses_tls,
    ),
    "key": ("Its &key", "A PEM file, if it is separate", lambda form: form.uses_tls),
}


class ArchiveEditor(QDialog):
    """The settings of a new archive, or of the saved one named in `form`."""

    def __init__(self, parent: QWidget, form: Form) -> None:
        super().__init__(parent)
        self.setWindowTitle("Archive")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setup, self._name = Setup(), form.name or None
        self._rows, self.status = QFormLayout(), StatusLine(self.setup)
        self.fields = {name: self._field(name, value) for name, value in asdict(form).items()}
        self.test = button("Test", lambda: self.setup.test(self._form()))
        self.save = button("Save", lambda: self.setup.save(self._form(), self._name))
        self.remove = button("Remove…", self._remove)
        self.remove.setEnabled(self._name is not None)
        buttons = theme.row(
            self.test, self.remove, QWidget(), button("Cancel", self.reject), self.save, stretch=2
        )
        self.setLayout(layout := theme.column(self._rows, self.status, buttons, margin=12, spacing=10))
        layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.status.setMinimumWidth(460)
        self.save.setDefault(True)
        self.setup.saved.connect(self._saved)
        self.finished.connect(self.setup.cancel)
        self._show_rows()

    def _field(self, name: str, value: str | bool) -> QLineEdit | QCheckBox | QComboBox:
        label, hint, _ = _ROWS[name]
        field: QLineEdit | QCheckBox | QComboBox
        if isinstance(value, bool):
            field = QCheckBox(hint)
            field.setChecked(value)
            field.toggled.connect(self._show_rows)
        elif name == "protocol":
            field = QComboBox()
            field.addItems(["DICOM", "DICOMweb"])
            field.setCurrentText(value)
            field.currentIndexChanged.connect(self._show_rows)
        else:
            field = QLineEdit(value, placeholderText=hint)
            field.setEchoMode(QLineEdit.EchoMode.Password if name == "secret" else QLineEdit.EchoMode.Normal)
            field.textEdited.connect(self._show_rows)
        self._rows.addRow(label, field)
        return field

    def _form(self) -> Form:
        form = Form()
        for name, field in self.fields.items():
            match field:
                case QCheckBox():
                    setattr(form, name, field.isChecked())
                case QComboBox():
                    setattr(form, name, field.currentText())
                case QLineEdit():
                    setattr(form, name, field.text())
        return form

    def _show_rows(self) -> None:
        self.setup.clear()  # a test of other settings says nothing of these
        form = self._form()
        for name, field in self.fields.items():
            self._rows.setRowVisible(field, _ROWS[name][2](form))

    def _remove(self) -> None:
        if self._name and confirm(
            self, f"Remove {self._name} from the list? Nothing in the archive changes."
        ):
            self.setup.remove(self._name)

    def _saved(self) -> None:
        self.accept()


class ArchivePicker(QWidget):
    """The saved archives, with the buttons that change the list."""

    chosen = Signal()

    def __init__(self, failed: Callable[[Exception], None]) -> None:
        super().__init__()
        self._failed, self._archives, self.box = failed, dict[str, Peer](), QComboBox()
        self.box.setPlaceholderText("No archive is saved yet")
        self.box.setAccessibleName("Archive")
        self.add = button("Add…", lambda: self._edit(Form()))
        self.edit = button("Edit…", self._edit_chosen)
        self.setLayout(
            theme.row(theme.label("Archive", wrap=False), self.box, self.add, self.edit, stretch=1)
        )
        self.box.activated.connect(self.chosen)

    @property
    def peer(self) -> Peer | None:
        """The chosen archive."""
        return self._archives.get(self.box.currentText())

    def reload(self, name: str = "") -> None:
        """Read the saved list. The archive of this name is chosen, or else the same as before."""
        before, name = self.peer, name or self.box.currentText()
        try:
            self._archives = saved_archives()
        except (StoreError, OSError) as error:
            self._archives = {}
            self._failed(error)
        self.box.clear()
        self.box.addItems(list(self._archives))
        self.box.setCurrentIndex(max(self.box.findText(name), 0))
        self.edit.setEnabled(self.peer is not None)
        if self.peer != before:
            self.chosen.emit()

    def _edit_chosen(self) -> None:
        if self.peer is not None:
            self._edit(Form.of(self.box.currentText(), self.peer))

    def _edit(self, form: Form) -> None:
        editor = ArchiveEditor(self, form)
        editor.setup.saved.connect(self.reload)
        editor.open()
