"""The open series under their cases and studies. Only the rows in sight cost anything."""

from collections import OrderedDict
from functools import partial
from html import escape
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPixmap
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from core.io import read_image
from core.io.series import Series
from core.processing.methods import geometry
from core.session.controller import Session
from core.session.worklist import Row, item_state
from core.support.jobs import Priority, Stamp
from core.support.types import Array
from viewer.widgets import theme

_SIDE = 56
_KEPT = 500
Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole


def _thumbnail(series: Series) -> Array:
    image = read_image(*series.sources[len(series.sources) // 2])
    small = geometry.fit(image.display, 2 * _SIDE)
    small = geometry.resize(small, max(1, round(len(small) * min(image.pixel_aspect, 8))), small.shape[1])
    return np.array(geometry.resize(geometry.cut(small, geometry.square_box(small)), 2 * _SIDE, 2 * _SIDE))


class _Rows(QAbstractListModel):
    """A row's text is its title, then what is known of it."""

    def __init__(self, view: Worklist, session: Session) -> None:
        super().__init__(view)
        self.series: list[Series] = []
        self.rows: list[Row] = []
        self.cases: dict[int, str] = {}
        self.anonymous = False
        self._patients: dict[str, int] = {}
        self._view, self._session, self._stamp = view, session, Stamp()
        self._icons: OrderedDict[int, QPixmap | None] = OrderedDict()

    def replace(self, series: list[Series], rows: list[Row]) -> None:
        self.beginResetModel()
        if series is not self.series:
            self._patients = {
                name: n for n, name in enumerate(dict.fromkeys(each.patient for each in series), 1)
            }
            self._icons.clear()
        self.series, self.rows = series, rows
        self.forget_pending()
        self.endResetModel()

    def forget_pending(self) -> None:
        """Rows that were scrolled past need no thumbnail; those still in sight will ask again."""
        self._stamp.cancel()
        self._stamp = Stamp()
        self._icons = OrderedDict((number, icon) for number, icon in self._icons.items() if icon is not None)

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent is not None and parent.isValid() else len(self.rows)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return Qt.ItemFlag.NoItemFlags if self.rows[index.row()].heading else super().flags(index)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        row = self.rows[index.row()]
        if role == Role.DisplayRole:
            return "\n".join(self.describe(row)[:2]).strip()
        if role == Role.ToolTipRole and not self.anonymous:
            lines = (self.series[row.number].sources[0].path * (not row.heading), self.describe(row)[1])
            return f"<p>{'<br>'.join(map(escape, filter(None, lines)))}</p>"
        return None

    def describe(self, row: Row) -> tuple[str, str, str]:
        """The title, the lines beneath it, and their colour."""
        series, own = self.series[row.number], item_state(self._session, self.series[row.number])
        if row.is_case:
            hidden = self._session.recorder.blind and not own.read
            return (
                "Case" if self.anonymous else own.group,
                "" if hidden else self.cases.get(row.number, ""),
                theme.TEXT,
            )
        if row.heading and not (series.patient or series.study_uid):
            return "Other files", "", theme.MUTED
        if row.heading:
            return (
                (f"Patient {self._patients[series.patient]}", "", theme.MUTED)
                if self.anonymous
                else (series.patient, series.study, theme.MUTED)
            )
        count = len(series.sources)
        name = f"Item {row.number + 1}" if self.anonymous else series.name
        about = " ".join(
            filter(None, (series.description * (not self.anonymous), f"{count} images" * (count > 1)))
        )
        lines = "\n".join(filter(None, (about * (count > 1 or not own.words), own.words)))
        colour = (
            theme.MUTED
            if own.uncertain or own.gravest is None
            else theme.SERIOUS
            if own.serious
            else theme.CALM
        )
        return ("≠ " if own.disagrees else "✓ " if own.read else "") + name, lines, colour

    def icon(self, number: int) -> QPixmap | None:
        """A series' thumbnail, which is asked for if need be."""
        if number not in self._icons:
            self._icons[number], keep = None, partial(self._keep, number)
            work = partial(_thumbnail, self.series[number])
            self._session.workers.submit(self._stamp, Priority.OTHER_MEMBER, work, keep, keep)
        return self._icons[number]

    def _keep(self, number: int, outcome: Array | Exception) -> None:
        warning = partial(self._view.style().standardPixmap, QStyle.StandardPixmap.SP_MessageBoxWarning)
        self._icons[number] = warning() if isinstance(outcome, Exception) else theme.pixmap(outcome)
        if len(self._icons) > _KEPT:
            self._icons.popitem(last=False)
        self._view.viewport().update()


class _Painter(QStyledItemDelegate):
    def __init__(self, rows: _Rows) -> None:
        super().__init__(rows)
        self._rows = rows

    def sizeHint(self, *_: object) -> QSize:
        return QSize(_SIDE, _SIDE)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, area, metrics = self._rows.rows[index.row()], QRect(option.rect), option.fontMetrics
        title, lines, colour = self._rows.describe(row)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(area, option.palette.highlight())
        elif row.heading:
            painter.fillRect(area.adjusted(0, 4, 0, -1), QColor("#1e2227"))
        area.adjust(4, 2, -4, -2)
        if not row.heading:
            if (icon := self._rows.icon(row.number)) is not None:
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawPixmap(QRect(area.left(), area.top(), _SIDE, _SIDE), icon)
            area.adjust(_SIDE + 6, 0, 0, 0)
        texts = [
            (title, theme.CALM if row.heading else theme.TEXT),
            *((line, colour) for line in lines.splitlines()[:2]),
        ]
        top = area.center().y() - len(texts) * metrics.height() // 2 + metrics.ascent() + 1
        for number, (text, ink) in enumerate(texts):
            painter.setPen(QColor(ink))
            shortened = metrics.elidedText(
                text, Qt.TextElideMode.ElideRight if number else Qt.TextElideMode.ElideMiddle, area.width()
            )
            painter.drawText(area.left(), top + number * metrics.height(), shortened)


class Worklist(QTableView):
    """Says which series the user clicked. A table of one column, unlike a list, lays out no row unseen."""

    chosen = Signal(int)

    def __init__(self, session: Session) -> None:
        super().__init__(showGrid=False)
        self._rows = _Rows(self, session)
        self.setModel(self._rows)
        self.setItemDelegate(_Painter(self._rows))
        self.horizontalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(_SIDE + 4)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.selectionModel().currentRowChanged.connect(self._announce)
        self.verticalScrollBar().valueChanged.connect(self._scrolled)
        self._marking = False

    def fill(self, series: list[Series], rows: list[Row]) -> None:
        """List some series."""
        self._rows.replace(series, rows)

    def arrange(self, rows: list[Row], cases: dict[int, str]) -> None:
        """Show the same series in another order, with each case's summary by the number of its first."""
        self._rows.cases = cases
        if rows != self._rows.rows:
            place = self.verticalScrollBar().value()
            self._rows.replace(self._rows.series, rows)
            self.verticalScrollBar().setValue(place)
        self.viewport().update()

    def selected(self) -> list[Series]:
        """The highlighted series."""
        return [self._rows.series[self._rows.rows[index.row()].number] for index in self.selectedIndexes()]

    def mark(self, number: int, scroll: bool = True) -> None:
        """Highlight the series that is open, if it is listed."""
        rows = self._rows.rows
        if Row(number) in rows and (place := rows.index(Row(number))) != self.currentIndex().row():
            self._marking = True
            self.setAutoScroll(scroll)
            self.setCurrentIndex(self._rows.index(place))
            self._marking = False

    def hide_identity(self, hidden: bool) -> None:
        """Replace names, dates and file names with numbers."""
        self._rows.anonymous = hidden
        self.viewport().update()

    def _scrolled(self) -> None:
        self._rows.forget_pending()
        self.viewport().update()

    def _announce(self, index: QModelIndex) -> None:
        if index.isValid() and not self._marking:
            self.chosen.emit(self._rows.rows[index.row()].number)
