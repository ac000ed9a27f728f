"""Each stage of the chain as a thumbnail, with its time."""

from html import escape

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from core.processing.methods import geometry
from core.session.lab.controller import Lab
from core.session.lab.runner import Stage
from viewer.widgets import theme

_SIDE, _SMALL_SIDE, _LOW_SCREEN = 84, 44, 700
_ID = Qt.ItemDataRole.UserRole


class Filmstrip(QListWidget):
    """Says which stage the user clicked."""

    chosen = Signal(str)

    def __init__(self, lab: Lab) -> None:
        super().__init__()
        self._lab, self._stages = lab, list[Stage]()
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setWrapping(False)
        side = _SMALL_SIDE if self.screen().availableSize().height() < _LOW_SCREEN else _SIDE
        self.setIconSize(QSize(side, side))
        self.setFixedHeight(side + 2 * self.fontMetrics().height() + 26)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.itemPressed.connect(lambda item: self.chosen.emit(item.data(_ID)))
        lab.stages_changed.connect(self._refresh)

    @property
    def ids(self) -> list[str]:
        """The stages' ids in order."""
        return [stage.id for stage in self._stages]

    def _refresh(self) -> None:
        """Redraw the stages that have changed."""
        trial, links = self._lab.trial, {link.id: link for link in self._lab.chain.links}
        stages = [stage for stage in trial.stages if stage.link in links] if trial else []
        while self.count() > len(stages):
            self.takeItem(self.count() - 1)
        for row, stage in enumerate(stages):
            if row == self.count():
                self.addItem(QListWidgetItem())
            if trial and self._stages[row : row + 1] != [stage]:
                link, item, picture = links[stage.link], self.item(row), trial.thumbnails[stage]
                step = stage.step if link.on else link.step
                icon = QIcon(pixmap := theme.pixmap(geometry.cut(picture, geometry.square_box(picture))))
                icon.addPixmap(pixmap, QIcon.Mode.Selected)
                item.setIcon(icon)
                took = f"{stage.milliseconds:.1f} ms" if link.inputs else ""
                item.setText(f"{step.title}\n{took if link.on else 'switched off'}")
                item.setForeground(QColor(theme.TEXT if link.on else theme.SERIOUS))
                item.setToolTip(f"<p><b>{escape(step.title)}.</b> {escape(step.explanation)}</p>")
                item.setSizeHint(QSize(_SIDE + 24, self.height() - 16))
                item.setData(_ID, stage.id)
        self._stages = stages
        if self._lab.selected in self.ids:
            self.setCurrentRow(self.ids.index(self._lab.selected))
