"""Set the institution, the address and the logo that head this site's reports."""

from PySide6.QtCore import QBuffer, QSize, Qt
from PySide6.QtGui import QImageReader, QImageWriter, QPixmap
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from core.storage.reports import Letterhead
from viewer.dialogs.archives.parts import button
from viewer.widgets import theme

_LOGO = QSize(900, 300)


class LetterheadDialog(QDialog):
    """Its answer is `letterhead`."""

    def __init__(self, parent: QWidget, letterhead: Letterhead) -> None:
        super().__init__(parent)
        self.setWindowTitle("Letterhead")
        self.institution = QLineEdit(letterhead.institution, maxLength=200)
        self.institution.setPlaceholderText("The one that each file names")
        self.address = QPlainTextEdit(letterhead.address, tabChangesFocus=True)
        self.address.setFixedHeight(64)
        self.picture, self.choose = theme.label(), button("Choose…", self._choose)
        self.picture.setFixedHeight(48)
        standard = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(standard.Save | standard.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form = QFormLayout()
        form.addRow("&Institution", self.institution)
        form.addRow("&Address", self.address)
        form.addRow("Logo", theme.row(self.picture, self.choose, button("Remove", lambda: self._show(b""))))
        note = theme.label("Reports that are signed already keep the letterhead that they have.", "small")
        self.setLayout(theme.column(form, note, buttons, margin=12))
        self.resize(480, 220)
        self._show(letterhead.logo)

    @property
    def letterhead(self) -> Letterhead:
        """What the form holds."""
        return Letterhead(self.institution.text().strip(), self.address.toPlainText().strip(), self._logo)

    def _choose(self) -> None:
        if not (
            path := QFileDialog.getOpenFileName(self, "Logo", "", "Pictures (*.png *.jpg *.jpeg *.svg)")[0]
        ):
            return
        (reader := QImageReader(path)).setAutoTransform(True)
        reader.setDecideFormatFromContent(True)
        if (logo := reader.read()).isNull():
            self._show(b"")
            self.picture.setText("That file is not a picture that can be read.")
            return
        smooth = Qt.TransformationMode.SmoothTransformation
        small = logo.scaled(_LOGO, Qt.AspectRatioMode.KeepAspectRatio, smooth)
        QImageWriter(buffer := QBuffer(), b"png").write(small)
        self._show(bytes(buffer.data().data()))

    def _show(self, logo: bytes) -> None:
        self._logo, pixmap = logo, QPixmap()
        if logo and pixmap.loadFromData(logo):
            self.picture.setPixmap(pixmap.scaledToHeight(48, Qt.TransformationMode.SmoothTransformation))
        else:
            self.picture.setText("None")
