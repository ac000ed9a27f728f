"""Where the user says which labels are serious. Nothing is ticked for them."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QListWidget,
    QListWidgetItem,
    QWidget,
)

from core.tasks.declaration import Task
from viewer.widgets import theme

_LABEL, _TICKED, _CLEAR = Qt.ItemDataRole.UserRole, Qt.CheckState.Checked, Qt.CheckState.Unchecked
UNSAID = "Tick the serious ones. Until you say, none is shown as harmless."


class LabelList(QWidget):
    """A tick for each label. Rows can be dragged into another order."""

    def __init__(self, movable: bool) -> None:
        super().__init__()
        self.list, self.none = QListWidget(), QCheckBox("None of them is serious")
        self.list.setAccessibleName("Serious labels")
        self.list.setStyleSheet(f"QListView::indicator:unchecked {{ border: 1px solid {theme.MUTED}; }}")
        if movable:
            self.list.setDragDropMode(QAbstractItemView.DragDropMode.InternalMove)
        self.list.itemChanged.connect(lambda: self.none.setEnabled(not self._ticked()))
        self.setLayout(theme.column(self.list, self.none))

    def offer(self, labels: Mapping[str, str]) -> None:
        """List some labels, each by its words. One that was ticked stays so."""
        ticked = self._ticked()
        self.list.clear()
        for label, words in labels.items():
            item = QListWidgetItem(words)
            item.setData(_LABEL, label)
            item.setCheckState(_TICKED if label in ticked else _CLEAR)
            self.list.addItem(item)
        self.none.setEnabled(not self._ticked())

    @property
    def order(self) -> list[str]:
        """The labels from top to bottom."""
        return [self.list.item(row).data(_LABEL) for row in range(self.list.count())]

    @property
    def serious(self) -> list[str] | None:
        """None where the user has not said."""
        return self._ticked() or ([] if self.none.isChecked() else None)

    def _ticked(self) -> list[str]:
        return [label for row, label in enumerate(self.order) if self.list.item(row).checkState() == _TICKED]


class SeriousDialog(QDialog):
    """For a task that has been learned already."""

    def __init__(self, parent: QWidget, task: Task) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Serious labels of {task.name}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.labels = LabelList(movable=False)
        self.labels.offer(task.labels)
        for row, label in enumerate(task.labels):
            self.labels.list.item(row).setCheckState(_TICKED if task.finding_of(label).serious else _CLEAR)
        self.labels.none.setChecked(all(each.serious is False for each in task.findings))
        self.buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Save | QDialogButtonBox.StandardButton.Cancel
        )
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
        save = self.buttons.button(QDialogButtonBox.StandardButton.Save)
        for signal in (self.labels.list.itemChanged, self.labels.none.toggled):
            signal.connect(lambda: save.setEnabled(self.labels.serious is not None))
        save.setEnabled(self.labels.serious is not None)
        self.setLayout(theme.column(theme.label(UNSAID), self.labels, self.buttons, margin=14))
