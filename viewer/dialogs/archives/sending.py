"""Choose the archive that a report goes to, and see that it got there."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from core.session.archives.sending import Sending, Write
from viewer.dialogs.archives.editor import ArchivePicker
from viewer.dialogs.archives.parts import StatusLine, button
from viewer.widgets import theme


def send_to_archive(parent: QWidget, write: Write) -> SendDialog:
    """Offer to send the DICOM files that `write` puts into a folder. It is called on another thread."""
    dialog = SendDialog(parent, Sending(write))
    dialog.open()
    return dialog


class SendDialog(QDialog):
    """Nothing is written or sent until the user presses Send."""

    def __init__(self, parent: QWidget, sending: Sending) -> None:
        super().__init__(parent)
        self.setWindowTitle("Send to an archive")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.sending, self.picker, self.status = sending, ArchivePicker(sending.fail), StatusLine(sending)
        self.send = button("Send", self._send)
        self._close = button("Close", self.reject)
        note = theme.label("What an archive has stored cannot be taken back from here.", "small")
        buttons = theme.row(QWidget(), self._close, self.send)
        self.setLayout(theme.column(self.picker, note, self.status, buttons, margin=12, spacing=10))
        self.resize(520, 170)
        self.picker.chosen.connect(self._enable)
        self.finished.connect(sending.close)
        sending.changed.connect(self._enable)
        self.picker.reload()
        self._enable()

    def _send(self) -> None:
        if self.picker.peer is not None:
            self.sending.send(self.picker.peer)

    def _enable(self) -> None:
        due = not self.sending.busy and not self.sending.sent
        self.picker.setEnabled(due)
        self.send.setEnabled(due and self.picker.peer is not None)
        (self._close if self.sending.sent else self.send).setDefault(True)
