"""The list of open files, with thumbnails made only for the rows in sight."""

import os
from collections import OrderedDict
from functools import partial
from html import escape
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QListView, QStyle

from core.images import read_image
from core.methods import contrast, geometry
from core.types import Array
from core.worker import Priority, Stamp, Workers

_SIDE = 56
_KEPT = 500
Index = QModelIndex | QPersistentModelIndex


def _thumbnail(path: str) -> Array:
    image = read_image(path)
    small = geometry.fit(image.display, 2 * _SIDE)
    small = geometry.resize(small, max(1, round(len(small) * min(image.pixel_aspect, 8))), small.shape[1])
    return np.ascontiguousarray(
        contrast.rgb(geometry.resize(geometry.cut(small, geometry.square_box(small)), 2 * _SIDE, 2 * _SIDE))
    )


class _Files(QAbstractListModel):
    def __init__(self, view: "Worklist", workers: Workers) -> None:
        super().__init__(view)
        self.paths: list[str] = []
        self._view, self._workers, self._stamp = view, workers, Stamp()
        self._icons: OrderedDict[int, Any] = OrderedDict()
        self._blank = QPixmap(_SIDE, _SIDE)
        self._blank.fill(Qt.GlobalColor.black)

    def replace(self, paths: list[str]) -> None:
        self.beginResetModel()
        self._stamp.cancel()
        self.paths, self._stamp = paths, Stamp()
        self._icons.clear()
        self.endResetModel()

    def forget_pending(self) -> None:
        """Rows that were scrolled past need no thumbnail; those still in sight will ask again."""
        self._stamp.cancel()
        self._stamp = Stamp()
        self._icons = OrderedDict((row, icon) for row, icon in self._icons.items() if icon is not self._blank)

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent is not None and parent.isValid() else len(self.paths)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        row = index.row()
        if role == Qt.ItemDataRole.DisplayRole:
            return os.path.basename(self.paths[row])
        if role == Qt.ItemDataRole.ToolTipRole:
            return f"<p>{escape(self.paths[row])}</p>"
        if role != Qt.ItemDataRole.DecorationRole:
            return None
        if row not in self._icons:
            self._icons[row] = self._blank
            keep = partial(self._keep, row)
            self._workers.submit(
                self._stamp, Priority.BACKGROUND, partial(_thumbnail, self.paths[row]), keep, keep
            )
        return self._icons[row]

    def _keep(self, row: int, outcome: Array | Exception) -> None:
        if isinstance(outcome, Exception):
            self._icons[row] = self._view.style().standardIcon(QStyle.StandardPixmap.SP_MessageBoxWarning)
        else:
            self._icons[row] = QPixmap.fromImage(
                QImage(outcome.data, 2 * _SIDE, 2 * _SIDE, 6 * _SIDE, QImage.Format.Format_RGB888)
            )
            self._icons[row].setDevicePixelRatio(2)
        if len(self._icons) > _KEPT:
            self._icons.popitem(last=False)
        self.dataChanged.emit(self.index(row), self.index(row))


class Worklist(QListView):
    """Says which file was chosen, and which comes after it."""

    chosen = Signal(str, object)

    def __init__(self, workers: Workers) -> None:
        super().__init__(uniformItemSizes=True, spacing=2)
        self.setIconSize(QSize(_SIDE, _SIDE))
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._files = _Files(self, workers)
        self.setModel(self._files)
        self.selectionModel().currentRowChanged.connect(self._announce)
        self.verticalScrollBar().valueChanged.connect(self._scrolled)

    @property
    def paths(self) -> list[str]:
        """The listed files."""
        return self._files.paths

    def fill(self, paths: list[str]) -> None:
        """List some files and choose the first."""
        self._files.replace(paths)
        self.setVisible(len(paths) > 1)
        self.go_to(0)

    def go_to(self, row: int) -> None:
        """Choose a row, or the nearest that exists."""
        self.setCurrentIndex(self._files.index(max(0, min(row, len(self.paths) - 1))))

    def step(self, rows: int) -> None:
        """Choose a row above or below the present one."""
        self.go_to(self.currentIndex().row() + rows)

    def _scrolled(self) -> None:
        self._files.forget_pending()
        self.viewport().update()

    def _announce(self, index: QModelIndex) -> None:
        if index.isValid():
            self.chosen.emit(
                self.paths[index.row()], next(iter(self.paths[index.row() + 1 : index.row() + 2]), None)
            )
