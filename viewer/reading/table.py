"""The worklist's lines. Only those in sight cost anything."""

from html import escape
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QFont, QMouseEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from core.session.reading.rows import HEADINGS, READERS_DIFFER, Place, Row, Rows
from core.session.reading.status import State
from viewer.widgets import severity, theme

type Index = QModelIndex | QPersistentModelIndex

WIDE = 640
"""From this width on, each field has a column. A narrower list gives a study two lines."""
_WIDTHS = {"name": 160, "number": 80, "age": 45, "sex": 35, "moment": 80, "modality": 65, "state": 90}
_FINDING, _STATE = (list(HEADINGS).index(each) for each in ("finding", "state"))
_INDENT = 14
_SIGNS = {State.UNREAD: "○", State.PARTLY_READ: "◐", State.READ: "✓", State.SIGNED: "✓✓"}
_MOST_RESELECTED = 2000
Role = Qt.ItemDataRole


class _Model(QAbstractTableModel):
    def __init__(self, view: Table, rows: Rows) -> None:
        super().__init__(view)
        self.rows, self.count, self.kept = rows, len(rows), dict[int, Row]()

    def row(self, line: int) -> Row:
        if line not in self.kept:
            if len(self.kept) > 200:
                self.kept.clear()
            self.kept[line] = self.rows[line]
        return self.kept[line]

    def rowCount(self, parent: Index | None = None) -> int:
        return 0 if parent is not None and parent.isValid() else self.count

    def columnCount(self, parent: Index | None = None) -> int:
        return len(HEADINGS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        wanted = role == Role.DisplayRole and orientation is Qt.Orientation.Horizontal
        return list(HEADINGS.values())[section] if wanted else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role == Role.DisplayRole:
            return self.row(index.row()).cells[index.column()]
        if role == Role.ToolTipRole and (row := self.row(index.row())).tip:
            lines = ("  ".join(filter(None, row.cells[:_FINDING])), *row.tip.splitlines())
            return f"<p>{'<br>'.join(map(escape, lines))}</p>"
        return None


class _Painter(QStyledItemDelegate):
    def __init__(self, view: Table, model: _Model) -> None:
        super().__init__(view)
        self._view, self._model = view, model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, column, area = self._model.row(index.row()), index.column(), QRect(option.rect)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(area, option.palette.highlight())
        painter.fillRect(area.adjusted(0, area.height() - 1, 0, 0), QColor(theme.TRACK))
        rows = self._model.rows
        if column == 0 and rows.place(index.row()).study == rows.worklist.open:  # the selection may differ
            painter.fillRect(area.left(), area.top(), 2, area.height(), QColor(theme.CALM))
        area.adjust(3, 1, -4, -1)
        if not self._view.wide:
            self._two_lines(painter, area, row)
        elif column == 0:
            _name(painter, area, row)
        elif column == _FINDING:
            _finding(painter, area, row)
        else:
            _write(painter, area, *_state(row) if column == _STATE else (row.cells[column], theme.TEXT))

    @staticmethod
    def _two_lines(painter: QPainter, area: QRect, row: Row) -> None:
        _, number, age, sex, date, modality, *_ = row.cells
        upper, lower = area.adjusted(0, 0, 0, -area.height() // 2), area.adjusted(0, area.height() // 2, 0, 0)
        words, colour = _state(row)
        width = painter.fontMetrics().horizontalAdvance(words) + 2
        _write(painter, upper.adjusted(upper.width() - width, 0, 0, 0), words, colour)
        rest = _name(painter, upper.adjusted(0, 0, -width - 2, 0), row)
        _write(painter, rest, "  ".join(filter(None, (number, age, sex))), theme.MUTED)
        lower.setLeft(lower.left() + _INDENT * (row.depth + 1))
        _finding(painter, _write(painter, lower, " ".join(filter(None, (date, modality))), theme.MUTED), row)


def _write(painter: QPainter, area: QRect, text: str, colour: str) -> QRect:
    """Write as much as fits, and give the room that is left."""
    metrics = painter.fontMetrics()
    text = metrics.elidedText(" ".join(text.splitlines()), Qt.TextElideMode.ElideRight, area.width())
    painter.setPen(QColor(colour))
    painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, text)
    return area.adjusted(metrics.horizontalAdvance(text) + 6 * bool(text), 0, 0, 0)


def _name(painter: QPainter, area: QRect, row: Row) -> QRect:
    area = area.adjusted(_INDENT * row.depth, 0, 0, 0)
    _write(painter, area, {True: "▾", False: "▸", None: ""}[row.opened], theme.TEXT)
    painter.save()
    if row.state is not None and row.state < State.READ:
        (font := painter.font()).setWeight(QFont.Weight.DemiBold)
        painter.setFont(font)
    rest = _write(painter, area.adjusted(_INDENT, 0, 0, 0), row.cells[0], theme.TEXT)
    painter.restore()
    return rest


def _finding(painter: QPainter, area: QRect, row: Row) -> None:
    if row.dispute == READERS_DIFFER:
        area = _write(painter, area, f"{row.dispute}.", theme.SERIOUS)
    if row.severity is not None:
        painter.drawPixmap(
            area.left(), area.center().y() - severity.SIDE // 2 + 1, severity.icon(row.severity)
        )
        area = area.adjusted(severity.SIDE + 3, 0, 0, 0)
    _write(
        painter,
        area,
        row.cells[_FINDING],
        theme.MUTED if row.severity is None else severity.colour(row.severity),
    )


def _state(row: Row) -> tuple[str, str]:
    if row.state is None:
        return "", theme.MUTED
    if row.dispute:
        return f"≠ {row.cells[_STATE]}", theme.SERIOUS
    return (
        f"{_SIGNS[row.state]} {row.cells[_STATE]}",
        theme.MUTED if row.state is State.UNREAD else theme.TEXT,
    )


class Table(QTableView):
    """A table, since a tree view lays out every row. It never takes the keyboard from the images."""

    chosen = Signal(object)

    def __init__(self, rows: Rows) -> None:
        super().__init__(showGrid=False)
        self._rows, self._worklist, self._model = rows, rows.worklist, _Model(self, rows)
        self.wide, self._restoring = False, False
        self.setModel(self._model)
        self.setItemDelegate(_Painter(self, self._model))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumHeight(70)
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setMinimumSectionSize(30)
        header.sectionClicked.connect(self._sort)
        self.selectionModel().selectionChanged.connect(self._selected)
        rows.rearranged.connect(self._reset)
        self._worklist.updated.connect(self._repaint)
        self._set_wide(False)

    def mark_open(self) -> None:
        """Highlight the open study and bring it into sight, unless it is one of several that are selected."""
        name = self._worklist.open
        if name not in self._worklist.selection:
            self._worklist.selection = [] if name is None else [name]
            self._highlight()
        self.viewport().update()
        for line in self._rows.lines([name or 0]):
            self.scrollTo(self._model.index(line, 0))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Open what is clicked; or, on its arrow, show what lies beneath it."""
        point, plain = event.position().toPoint(), event.modifiers() == Qt.KeyboardModifier.NoModifier
        line, left = self.rowAt(point.y()), event.button() == Qt.MouseButton.LeftButton
        row = self._model.row(line) if line >= 0 else None
        if left and row and row.opened is not None and point.x() < _INDENT * (row.depth + 1) + 4:
            self._rows.toggle(line)
            return
        place: Place | None = self._rows.place(line) if row and plain and left else None
        super().mousePressEvent(event)
        if place is not None:
            self.chosen.emit(place)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Change between columns and two lines."""
        if (self.width() >= WIDE) != self.wide:
            self._set_wide(not self.wide)
        super().resizeEvent(event)
        for line in self._rows.lines([self._worklist.open or 0]):
            if (
                0 <= self.rowViewportPosition(line) < event.oldSize().height()
            ):  # the history has taken its room
                self.scrollTo(self._model.index(line, 0))

    def _set_wide(self, wide: bool) -> None:
        self.wide, header, mode = wide, self.horizontalHeader(), QHeaderView.ResizeMode
        header.setVisible(wide)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() * (1 if wide else 2) + 7)
        for column, name in enumerate(HEADINGS):
            self.setColumnHidden(column, column > 0 and not wide)
            stretches = column == (_FINDING if wide else 0)
            header.setSectionResizeMode(column, mode.Stretch if stretches else mode.Interactive)
            if wide and not stretches:
                self.setColumnWidth(column, _WIDTHS[name])

    def _sort(self, column: int) -> None:
        query, name = self._worklist.query, list(HEADINGS)[column]
        self._worklist.ask(order=name, descending=query.order == name and not query.descending)

    def _selected(self) -> None:
        if not self._restoring:
            spans = self.selectionModel().selection()
            ranges = sorted((spans.at(n).top(), spans.at(n).bottom()) for n in range(spans.count()))
            self._worklist.selection = list(
                dict.fromkeys(s for each in ranges for s in self._rows.studies(*each))
            )

    def _highlight(self) -> None:
        lines, selection = (
            self._rows.lines(list(self._worklist.selection[:_MOST_RESELECTED])),
            QItemSelection(),
        )
        for line in lines:
            selection.select(self._model.index(line, 0), self._model.index(line, len(HEADINGS) - 1))
        flag, self._restoring = QItemSelectionModel.SelectionFlag, True
        self.selectionModel().select(selection, flag.ClearAndSelect)
        if lines:
            self.selectionModel().setCurrentIndex(self._model.index(lines[0], 0), flag.NoUpdate)
        self._restoring = False
        self._selected()  # what the query hides is no longer selected

    def _reset(self) -> None:
        place, self._restoring = self.verticalScrollBar().value(), True
        self._model.beginResetModel()
        self._model.count = len(self._rows)
        self._model.kept.clear()
        self._model.endResetModel()
        self._set_wide(self.wide)
        self._worklist.selection = self._worklist.selection or list(filter(None, [self._worklist.open]))
        self.setAutoScroll(False)
        self._highlight()
        self.setAutoScroll(True)
        self.verticalScrollBar().setValue(place)

    def _repaint(self) -> None:
        query, header = self._worklist.query, self.horizontalHeader()
        header.setSortIndicatorShown(query.order in HEADINGS)
        if query.order in HEADINGS:
            order = Qt.SortOrder.DescendingOrder if query.descending else Qt.SortOrder.AscendingOrder
            header.setSortIndicator(list(HEADINGS).index(query.order), order)
        self._model.kept.clear()
        self.viewport().update()
