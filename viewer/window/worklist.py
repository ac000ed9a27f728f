"""The open series under their patients and studies, with thumbnails made only for the rows in sight."""

from collections import OrderedDict
from functools import partial
from html import escape
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPixmap
from PySide6.QtWidgets import QListView, QStyle

from core.images import read_image
from core.images.series import Series
from core.methods import contrast, geometry
from core.types import Array
from core.worker import Priority, Stamp, Workers
from viewer.window import theme

_SIDE = 56
_KEPT = 500
Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

Row = tuple[int, bool]
"""A series by its number, and whether this row is the heading of its study instead."""


def _thumbnail(series: Series) -> Array:
    image = read_image(*series.sources[len(series.sources) // 2])
    small = geometry.fit(image.display, 2 * _SIDE)
    small = geometry.resize(small, max(1, round(len(small) * min(image.pixel_aspect, 8))), small.shape[1])
    square = geometry.cut(small, geometry.square_box(small))
    return np.ascontiguousarray(contrast.rgb(geometry.resize(square, 2 * _SIDE, 2 * _SIDE)))


class _Rows(QAbstractListModel):
    def __init__(self, view: "Worklist", workers: Workers) -> None:
        super().__init__(view)
        self.series: list[Series] = []
        self.rows: list[Row] = []
        self.anonymous = False
        self._patients: dict[str, int] = {}
        self._view, self._workers, self._stamp = view, workers, Stamp()
        self._icons: OrderedDict[int, Any] = OrderedDict()
        self._blank = QPixmap(_SIDE, _SIDE)
        self._blank.fill(Qt.GlobalColor.black)

    def replace(self, series: list[Series]) -> None:
        self.beginResetModel()
        self.series, self.rows, study = series, [], ("", "", b"")
        self._patients = {name: n for n, name in enumerate(dict.fromkeys(each.patient for each in series), 1)}
        for number, each in enumerate(series):
            if study != (own := (each.patient, each.study, each.study_uid)):
                self.rows.append((number, True))
            self.rows.append((number, False))
            study = own
        self._icons.clear()
        self.forget_pending()
        self.endResetModel()

    def forget_pending(self) -> None:
        """Rows that were scrolled past need no thumbnail; those still in sight will ask again."""
        self._stamp.cancel()
        self._stamp = Stamp()
        self._icons = OrderedDict((row, icon) for row, icon in self._icons.items() if icon is not self._blank)

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent is not None and parent.isValid() else len(self.rows)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return Qt.ItemFlag.NoItemFlags if self.rows[index.row()][1] else super().flags(index)

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        row = index.row()
        number, heading = self.rows[row]
        series = self.series[number]
        if role == Role.DisplayRole:
            return self._heading(series) if heading else self._title(series, number)
        if role == Role.SizeHintRole:
            return QSize(0, 38 if heading else _SIDE + 2)
        if heading:
            return QColor(theme.CALM) if role == Role.ForegroundRole else None
        if role == Role.ToolTipRole and not self.anonymous:
            return f"<p>{escape(series.sources[0].path)}</p>"
        if role != Role.DecorationRole:
            return None
        if row not in self._icons:
            self._icons[row] = self._blank
            keep = partial(self._keep, row)
            self._workers.submit(self._stamp, Priority.BACKGROUND, partial(_thumbnail, series), keep, keep)
        return self._icons[row]

    def _heading(self, series: Series) -> str:
        if not (series.patient or series.study_uid):
            return "Other files"
        return (
            f"Patient {self._patients[series.patient]}"
            if self.anonymous
            else f"{series.patient}\n{series.study}".strip()
        )

    def _title(self, series: Series, number: int) -> str:
        count = len(series.sources)
        lines = (f"Item {number + 1}",) if self.anonymous else (series.name, series.description)
        return "\n".join(filter(None, (*lines, f"{count} images" * (count > 1))))

    def _keep(self, row: int, outcome: Array | Exception) -> None:
        if isinstance(outcome, Exception):
            self._icons[row] = self._view.style().standardIcon(QStyle.StandardPixmap.SP_MessageBoxWarning)
        else:
            picture = QImage(outcome.data, 2 * _SIDE, 2 * _SIDE, 6 * _SIDE, QImage.Format.Format_RGB888)
            self._icons[row] = QPixmap.fromImage(picture)
            self._icons[row].setDevicePixelRatio(2)
        if len(self._icons) > _KEPT:
            self._icons.popitem(last=False)
        self._view.update(self.index(row))


class Worklist(QListView):
    """Says which series the user clicked."""

    chosen = Signal(int)

    def __init__(self, workers: Workers) -> None:
        super().__init__(spacing=2)
        self.setIconSize(QSize(_SIDE, _SIDE))
        self.setLayoutMode(QListView.LayoutMode.Batched)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._rows = _Rows(self, workers)
        self.setModel(self._rows)
        self.selectionModel().currentRowChanged.connect(self._announce)
        self.verticalScrollBar().valueChanged.connect(self._scrolled)
        self._marking = False

    def fill(self, series: list[Series]) -> None:
        """List some series."""
        self._rows.replace(series)
        self.setVisible(len(series) > 1)

    def mark(self, number: int) -> None:
        """Highlight the series that is open."""
        self._marking = True
        self.setCurrentIndex(self._rows.index(self._rows.rows.index((number, False))))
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
            self.chosen.emit(self._rows.rows[index.row()][0])
