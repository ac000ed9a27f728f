"""The head of the opinion panel: one plain line for each finding, with its scores beneath."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QLabel, QWidget

from core.session.findings import FindingLine
from core.tasks.rules import Severity
from viewer.widgets import severity, theme


class FindingRow(QFrame):
    """A click asks for the finding's heat map."""

    chosen = Signal(str)

    def __init__(self, line: FindingLine) -> None:
        super().__init__()
        self.line, sign = line, QLabel()
        self.setObjectName("finding" if line.heat_map else "")
        self.setAccessibleName(f"{severity.WORDS[line.severity]}: {line.words}")
        sign.setPixmap(severity.icon(line.severity))
        sign.setToolTip(severity.WORDS[line.severity])
        sign.setAlignment(Qt.AlignmentFlag.AlignTop)
        left_out = line.severity is Severity.NOT_ASSESSED and not line.details
        self.words = theme.label(line.words, "" if left_out else "line")
        if line.severity is not Severity.NOT_ASSESSED:
            self.words.setStyleSheet(f"color: {severity.colour(line.severity)}")
        text = theme.column(self.words, *(theme.label(each, "scores") for each in line.details), spacing=0)
        self.setLayout(theme.row(sign, text, stretch=1, margin=2))
        if line.heat_map:
            self.setCursor(Qt.CursorShape.PointingHandCursor)
            self.setToolTip("Click to see this finding's heat map, and again to see the image (Z)")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Ask for the heat map."""
        if self.line.heat_map and event.button() == Qt.MouseButton.LeftButton:
            self.chosen.emit(self.line.heat_map)


class FindingList(QWidget):
    """Rows are made anew whenever their lines change."""

    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[FindingRow] = []
        self._column = theme.column(spacing=0)
        self.setLayout(self._column)
        self.hide()

    def show_lines(self, lines: Sequence[FindingLine]) -> None:
        """Show just these lines."""
        if list(lines) == [row.line for row in self.rows]:
            return
        for row in self.rows:
            row.hide()
            row.deleteLater()
        self.rows = [FindingRow(line) for line in lines]
        for row in self.rows:
            row.chosen.connect(self.chosen)
            self._column.addWidget(row)
        self.setVisible(bool(lines))
