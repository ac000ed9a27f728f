"""Rows of thumbnails: the open study's series, slides and fields, and the patient's earlier studies."""

from collections.abc import Callable
from html import escape
from typing import Any

from PySide6.QtCore import QAbstractListModel, QPoint, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPixmap
from PySide6.QtWidgets import QListView, QMenu, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from core.session.reading.history.earlier import History
from core.session.reading.thumbnails import Thumbnails, Tile
from core.session.reading.tray import Tray
from viewer.reading.table import Index
from viewer.widgets import severity, theme

_PICTURE = 56


class _Tiles(QAbstractListModel):
    def __init__(self, view: Strip) -> None:
        super().__init__(view)
        self.tiles: list[Tile] = []

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent is not None and parent.isValid() else len(self.tiles)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        tile = self.tiles[index.row()]
        if role == Qt.ItemDataRole.ToolTipRole:
            return f"<p>{'<br>'.join(map(escape, filter(None, (*tile.lines, tile.tip))))}</p>"
        return "\n".join(tile.lines) if role == Qt.ItemDataRole.DisplayRole else None


class _Painter(QStyledItemDelegate):
    def __init__(self, model: _Tiles, thumbnails: Thumbnails, size: QSize) -> None:
        super().__init__(model)
        self._model, self._thumbnails, self._size = model, thumbnails, size

    def sizeHint(self, *_: object) -> QSize:
        return self._size

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        tile, area, metrics = self._model.tiles[index.row()], option.rect, option.fontMetrics
        if tile.current:
            painter.fillRect(area, option.palette.highlight())
        if (picture := self._thumbnails.of(tile.source)) is not None:
            pixmap: QPixmap = theme.pixmap(picture)
            size = pixmap.size().scaled(area.width() - 6, _PICTURE, Qt.AspectRatioMode.KeepAspectRatio)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            left, top = (
                area.center().x() - size.width() // 2,
                area.top() + 3 + (_PICTURE - size.height()) // 2,
            )
            painter.drawPixmap(left, top, size.width(), size.height(), pixmap)
        if tile.severity is not None:
            painter.fillRect(
                area.left() + 2, area.top() + 2, severity.SIDE + 2, severity.SIDE + 2, QColor("black")
            )
            painter.drawPixmap(area.left() + 3, area.top() + 3, severity.icon(tile.severity))
        painter.setPen(QColor(theme.SERIOUS if tile.disputed else theme.TEXT))
        for number, line in enumerate(tile.lines):
            text = metrics.elidedText(line, Qt.TextElideMode.ElideRight, area.width() - 4)
            place = area.adjusted(0, _PICTURE + 4 + number * metrics.height(), 0, 0)
            painter.drawText(place, Qt.AlignmentFlag.AlignHCenter, text)


class Strip(QListView):
    """Thumbnails side by side, each above some lines. Only those in sight are made."""

    def __init__(self, thumbnails: Thumbnails, width: int, lines: int, choose: Callable[[int], None]) -> None:
        super().__init__(flow=QListView.Flow.LeftToRight, uniformItemSizes=True)
        self._model, size = _Tiles(self), QSize(width, _PICTURE + 6 + lines * self.fontMetrics().height())
        self.setModel(self._model)
        self.setItemDelegate(_Painter(self._model, thumbnails, size))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedHeight(size.height() + self.horizontalScrollBar().sizeHint().height())
        self.clicked.connect(lambda index: choose(index.row()))
        thumbnails.ready.connect(self._repaint)

    def fill(self, tiles: list[Tile]) -> None:
        """Show some tiles, with the current one in sight."""
        earlier = self._model.tiles
        if tiles == earlier:
            return
        if len(tiles) == len(earlier):
            self._model.tiles = tiles
        else:
            self._model.beginResetModel()
            self._model.tiles = tiles
            self._model.endResetModel()
        if (marks := [each.current for each in tiles]) != [each.current for each in earlier] and any(marks):
            self.scrollTo(self._model.index(marks.index(True)))
        self.setVisible(bool(tiles))
        self._repaint()

    def _repaint(self) -> None:
        self.viewport().update()


class TrayPanel(QWidget):
    """Shown when the open study has several series, slides or fields."""

    def __init__(self, tray: Tray, thumbnails: Thumbnails) -> None:
        super().__init__()
        self._tray, self.title, self.strip = (
            tray,
            theme.label(role="caption"),
            Strip(thumbnails, 68, 1, tray.open),
        )
        self.setLayout(theme.column(self.title, self.strip, spacing=2))
        tray.changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        self.strip.fill(tiles := self._tray.tiles)
        self.title.setText(self._tray.title.upper())
        self.setVisible(bool(tiles))


class HistoryPanel(QWidget):
    """Shown when the open patient has earlier studies, or may have."""

    def __init__(self, history: History, thumbnails: Thumbnails) -> None:
        super().__init__()
        self._history, self.strip = history, Strip(thumbnails, 100, 2, self._compare)
        self.title = theme.label("EARLIER STUDIES (Y)", "caption")
        self.over_time = theme.tool_button("Over time…", "Readings, scores and measurements by date (Ctrl+H)")
        self.question = theme.label(role="notice")
        self.same = theme.tool_button("Same patient", "Show that study in this one's history")
        self.other = theme.tool_button("Someone else", "Keep the two apart, and do not ask again")
        self.same.clicked.connect(lambda: history.decide(True))
        self.other.clicked.connect(lambda: history.decide(False))
        self.strip.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.strip.customContextMenuRequested.connect(self._pop_up)
        answers = theme.row(self.same, self.other)
        answers.setStretch(0, 0)
        answers.addStretch(1)
        self.setLayout(
            theme.column(theme.row(self.title, self.over_time), self.strip, self.question, answers, spacing=2)
        )
        history.changed.connect(self._refresh)
        self.strip.hide()
        self.hide()

    def _compare(self, number: int) -> None:
        earlier = self._history.earlier[number]
        self._history.compare(None if earlier.beside else earlier)

    def _pop_up(self, position: QPoint) -> None:
        if (number := self.strip.indexAt(position).row()) >= 0:
            menu, earlier = QMenu(self), self._history.earlier[number]
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addAction("This is someone else's", lambda: self._history.disown(earlier))
            menu.popup(self.strip.viewport().mapToGlobal(position))

    def _refresh(self) -> None:
        history, earlier = self._history, self._history.earlier
        self.strip.fill(
            [Tile(each.item.middle, (each.date, each.reading), each.about, each.beside) for each in earlier]
        )
        theme.set_text(self.question, question := history.question)
        for widget in (self.title, self.over_time):
            widget.setVisible(bool(earlier))
        for button in (self.same, self.other):
            button.setVisible(history.may_decide)
        self.setVisible(bool(earlier or question))
