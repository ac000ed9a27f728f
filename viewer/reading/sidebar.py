"""The column beside the images: the list, the open study's thumbnails, and the patient's history."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QSplitter, QWidget

from core.session.reading.room import ReadingRoom
from viewer.reading.strips import HistoryPanel, TrayPanel
from viewer.reading.table import WIDE
from viewer.reading.worklist import WorklistPanel
from viewer.widgets import theme

_LEAST_WIDTH = 240
_LOOK_MILLISECONDS = 1000


class Sidebar(QWidget):
    """Takes no room while all there is to list is the open image."""

    def __init__(self, room: ReadingRoom) -> None:
        super().__init__()
        self._worklist, self._narrow = room.worklist, list[int]()
        self.worklist = WorklistPanel(room.rows, room.scoring, room.session.privacy)
        self.tray, self.history = (
            TrayPanel(room.tray, room.thumbnails),
            HistoryPanel(room.history, room.thumbnails),
        )
        self.setLayout(layout := theme.column(self.worklist, self.tray, self.history, margin=3))
        layout.setStretch(0, 1)
        self.setMinimumWidth(_LEAST_WIDTH)
        self.worklist.widen.clicked.connect(self.widen)
        self.worklist.chosen.connect(room.navigator.go_to)
        self._needed = False
        self._looking = QTimer(self, interval=_LOOK_MILLISECONDS)
        self._looking.timeout.connect(room.intake.look_again)
        self._looking.start()
        room.navigator.moved.connect(self.worklist.table.mark_open)
        for signal in (room.tray.changed, room.history.changed):
            signal.connect(self._refresh)
        self.hide()

    def widen(self) -> None:
        """Make room for every column, or give it back."""
        if not isinstance(splitter := self.parentWidget(), QSplitter):
            return
        sizes = splitter.sizes()
        if self.width() < WIDE and not self._narrow:
            self._narrow = sizes
            splitter.setSizes([sizes[0] + sizes[1], 1, *sizes[2:]])
        else:
            splitter.setSizes(self._narrow or [_LEAST_WIDTH, sizes[0] + sizes[1] - _LEAST_WIDTH, *sizes[2:]])
            self._narrow = []

    def _refresh(self) -> None:
        others = self._worklist.total - (self._worklist.open is not None)
        needed = others > 0 or not (self.tray.isHidden() and self.history.isHidden())
        if needed != self._needed:
            self._needed = needed
            self.setVisible(needed)
