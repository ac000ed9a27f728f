"""The list of lesions under the planes, with the commands that change the outline."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QListWidget, QToolButton, QWidget

from core.analysis.volumes.findings import OEDEMA, millilitres, place, size
from core.session.volume.controller import VolumeViewer
from core.session.volume.editing import MaskEditor
from core.support.errors import sentence
from viewer.widgets import theme

_MOST_ROWS = 3
_MOST_LISTED = 200


class LesionList(QWidget):
    """A click on a lesion goes to it."""

    def __init__(self, viewer: VolumeViewer) -> None:
        super().__init__()
        self._viewer = viewer
        self._listed: object = None
        self.summary, self.study, self.change = theme.label(), theme.label(), theme.label()
        self.list = QListWidget()
        self.list.setAccessibleName("Lesions")
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.itemPressed.connect(lambda item: viewer.go_to_lesion(self.list.row(item)))
        self.list.currentRowChanged.connect(self._enable)
        self.fill = _button("Fill between", "Join the shapes that you painted on separate slices", self._fill)
        self.drop = _button("Drop lesion", "Erase the selected lesion (Del)", self.drop_selected)
        self.undo = _button("Undo", "Undo (Ctrl+Z)", lambda: viewer.step(-1))
        self.redo = _button("Redo", "Redo (Ctrl+Shift+Z)", lambda: viewer.step(1))
        self.revert = _button("Discard corrections", "Return to the model's outline", self._revert)
        self.open = _button("Open a mask…", "A DICOM Segmentation or a NIfTI mask", self._open)
        buttons = theme.row(
            self.fill, self.drop, self.undo, self.redo, self.revert, self.open, QWidget(), stretch=6
        )
        self.setLayout(
            theme.column(self.study, self.summary, self.change, self.list, buttons, margin=4, spacing=3)
        )
        viewer.changed.connect(self._refresh)
        self._refresh()

    def go_to_next(self) -> None:
        """Go to the largest lesion, or on to the next."""
        if (number := self._viewer.go_to_lesion()) is not None:
            self.list.setCurrentRow(number)

    def drop_selected(self) -> None:
        """Erase the selected lesion."""
        if 0 <= (row := self.list.currentRow()) < len(lesions := self._viewer.lesions):
            self._viewer.edit(lambda editor: editor.drop(lesions[row].centre))

    def _fill(self) -> None:
        self._viewer.edit(MaskEditor.fill)

    def _revert(self) -> None:
        self._viewer.edit(lambda editor: editor.replace(editor.original.unpacked()))

    def _open(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open a mask")[0]:
            self._viewer.open_mask(path)

    def _refresh(self) -> None:
        viewer = self._viewer
        if viewer.lesions is not self._listed:
            self._listed = lesions = viewer.lesions
            self.list.clear()
            self.list.addItems(
                [f"{n}.  {size(each)}, {place(each)}" for n, each in enumerate(lesions[:_MOST_LISTED], 1)]
            )
            self.list.setFixedHeight(min(len(lesions), _MOST_ROWS) * max(self.list.sizeHintForRow(0), 0) + 2)
        theme.set_text(self.summary, self._summary())
        theme.set_text(
            self.study,
            f"The models, on the study: {sentence(viewer.study.summary)}" if viewer.study else None,
        )
        theme.set_text(self.change, viewer.change)
        self._enable()

    def _summary(self) -> str:
        viewer = self._viewer
        if viewer.main is None or viewer.main.sections is None:
            return ""
        if viewer.blinded:
            return "The outline is hidden until you record your reading."
        if not viewer.main.sections.volume.scaled:
            return "The file gives no voxel size, so nothing can be outlined or measured."
        if viewer.main.editor is None:
            return "The outline follows once the series has been analysed."
        if (findings := viewer.findings) is None or not findings.lesions:
            return "Nothing is outlined. B paints and X erases."
        whose = "Your outline" if findings.corrected else "The model's outline"
        oedema = f" {OEDEMA}" * bool(viewer.main.modelled)
        return f"{whose}: {millilitres(findings.volume_ml)}.{oedema} B paints and X erases."

    def _enable(self) -> None:
        editor = self._viewer.editor_of(self._viewer.main)
        self.open.setEnabled(editor is not None)
        self.fill.setEnabled(editor is not None and editor.can_fill)
        self.undo.setEnabled(editor is not None and editor.can_step(-1))
        self.redo.setEnabled(editor is not None and editor.can_step(1))
        self.revert.setEnabled(editor is not None and editor.corrected)
        self.drop.setEnabled(self.list.currentRow() >= 0)


def _button(text: str, tip: str, act: Callable[[], None]) -> QToolButton:
    button = theme.tool_button(text, tip)
    button.clicked.connect(lambda: act())
    return button
