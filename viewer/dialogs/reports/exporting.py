"""Ask for formats and a folder, and show how far the export of some reports has come."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QDialogButtonBox, QFileDialog, QProgressDialog, QWidget

from core.export.bundle import FORMATS
from core.session.exports import Batch
from core.session.reports.reports import Reports
from core.storage.studies import Study
from viewer.dialogs.burnt_in import ask_about_burnt_in
from viewer.widgets import theme

_HIDDEN = (
    "Identity is hidden, so names, ids, dates, typed words and file names are left out. "
    "Text burnt into the pixels stays, unless the file declares it and you blank it."
)
_SHOWN = "The files will name the patient. Hide identity (N) first to leave that out."


def export_reports(parent: QWidget, reports: Reports, studies: Sequence[Study]) -> None:
    """Write a report for each study."""
    dialog = FormatsDialog(parent, len(studies), reports.formats, reports.anonymous)
    formats = dialog.formats if dialog.exec() else []
    dialog.deleteLater()
    if formats and (folder := QFileDialog.getExistingDirectory(parent, "Export into")):
        reports.formats = formats
        batch = reports.export(studies, Path(folder), partial(ask_about_burnt_in, parent))
        _show_progress(parent, batch)


class FormatsDialog(QDialog):
    """Its answer is `formats`."""

    def __init__(self, parent: QWidget, count: int, chosen: Sequence[str], anonymous: bool) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export the report" if count == 1 else f"Export {count:,} reports")
        self.boxes = {name: QCheckBox(words) for name, words in FORMATS.items()}
        standard = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(standard.Ok | standard.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        (go := buttons.button(standard.Ok)).setText(f"{self.windowTitle()}…")
        for name, box in self.boxes.items():
            box.setChecked(name in chosen)
            box.toggled.connect(lambda: go.setEnabled(bool(self.formats)))
        note = theme.label(_HIDDEN if anonymous else _SHOWN, "notice")
        self.setLayout(theme.column(*self.boxes.values(), note, buttons, margin=14, spacing=8))

    @property
    def formats(self) -> list[str]:
        """The names of those that are ticked."""
        return [name for name, box in self.boxes.items() if box.isChecked()]


def _show_progress(parent: QWidget, batch: Batch) -> None:
    """It takes no keys from the images, so reading can go on meanwhile."""
    if batch.total < 2:
        return
    progress = QProgressDialog("", "Stop", 0, batch.total, parent)
    progress.setWindowTitle("Exporting reports")
    progress.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)

    def advance() -> None:
        if not progress.wasCanceled():
            progress.setLabelText(f"{batch.done:,} of {batch.total:,} reports done")
            progress.setValue(batch.done)

    progress.canceled.connect(batch.stamp.cancel)
    batch.advanced.connect(advance)
    batch.ended.connect(lambda: progress.deleteLater())
    advance()
    progress.show()
