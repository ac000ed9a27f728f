"""Asks which stages go into a figure."""

from collections.abc import Collection, Mapping

from PySide6.QtWidgets import QCheckBox, QDialog, QDialogButtonBox, QWidget

from viewer.widgets import theme


class PanelPicker(QDialog):
    """A box for each stage, by its id."""

    def __init__(self, parent: QWidget, titles: Mapping[str, str], ticked: Collection[str]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Panels of the figure")
        self.boxes = {name: QCheckBox(title.replace("&", "&&")) for name, title in titles.items()}
        choices = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(choices.Ok | choices.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        for name, box in self.boxes.items():
            box.setChecked(name in ticked)
            box.toggled.connect(lambda: buttons.button(choices.Ok).setEnabled(bool(self.chosen)))
        self.setLayout(theme.column(*self.boxes.values(), buttons, margin=14))

    @property
    def chosen(self) -> list[str]:
        """The ids of the ticked stages."""
        return [name for name, box in self.boxes.items() if box.isChecked()]
