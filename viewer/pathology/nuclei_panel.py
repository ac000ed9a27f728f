"""The nuclei's count, three plots whose bars light their nuclei, and a table with a row for each."""

from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import (
    QComboBox,
    QInputDialog,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QTableView,
    QWidget,
)

from core.analysis.nuclei import NO_SCALE, Measure, NucleiCount
from core.inference.nuclei import PLAUSIBLE_UM
from core.session.pathology.nuclei import NucleiSession
from core.session.pathology.objectives import Objective, remember
from core.support.errors import sentence
from core.support.types import Array
from viewer.widgets import theme
from viewer.widgets.chart import Chart

type Index = QModelIndex | QPersistentModelIndex

_PLOTTED, _BARS, _ROOT = ("area", "circularity", "haematoxylin"), 24, QModelIndex()
_ASK, _UNKNOWN, _NEW = (
    "Which objective took these pictures?",
    "Not known: measure in pixels",
    "Another objective…",
)


class NucleusTable(QAbstractTableModel):
    """Rows are read straight from the arrays, so a million cost no more than ten."""

    def __init__(self) -> None:
        super().__init__()
        self._measures: list[Measure] = []
        self.rows: Array = np.empty(0, int)

    def show(self, count: NucleiCount | None) -> None:
        """List a count's nuclei."""
        self.beginResetModel()
        self._measures = list(count.measures.values()) if count else []
        self.rows = np.arange(len(count.nuclei) if count else 0)
        self.endResetModel()

    def rowCount(self, parent: Index = _ROOT) -> int:
        """One for each nucleus."""
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        """One for each measure."""
        return 0 if parent.isValid() else len(self._measures)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        """A number in words."""
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        return _number(self._measures[index.column()].values[self.rows[index.row()]])

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        """A measure's heading, or a nucleus's number as the exported table has it."""
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        across = orientation == Qt.Orientation.Horizontal
        return self._measures[section].heading if across else str(self.rows[section] + 1)

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        """Order the rows by a measure."""
        if 0 <= column < len(self._measures):
            self.beginResetModel()
            self.rows = np.argsort(self._measures[column].values)[
                :: 1 if order == Qt.SortOrder.AscendingOrder else -1
            ]
            self.endResetModel()


class NucleiPanel(QWidget):
    """It counts only while it is on screen."""

    found = Signal(object)
    """The box around a nucleus that the user wants to see."""

    def __init__(self, session: NucleiSession) -> None:
        super().__init__()
        self._session = session
        self._shown: NucleiCount | None = None
        self._bars: dict[str, Array] = {}
        self._known: list[Objective] = []
        self._picked: tuple[str, int] | None = None
        self.objective, self.headline, self.note = (
            QComboBox(),
            theme.label(role="line"),
            theme.label(role="small"),
        )
        self.objective.setAccessibleName("Objective")
        self.progress, self.start = QProgressBar(), QPushButton()
        self.export_table, self.export_outlines = QPushButton("Table…"), QPushButton("For QuPath…")
        self.plots = {name: (theme.label(role="small"), Chart(62)) for name in _PLOTTED}
        self.model, self.table, self.results = NucleusTable(), QTableView(sortingEnabled=True), QWidget()
        self.table.setModel(self.model)
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.table.verticalHeader().setDefaultSectionSize(20)
        self.table.horizontalHeader().setDefaultSectionSize(134)
        self.table.setMinimumHeight(40)
        self.table.selectionModel().currentRowChanged.connect(self._pick_row)
        self.table.doubleClicked.connect(self._go_to_row)
        for name, (_, chart) in self.plots.items():
            chart.setToolTip("Click a bar to light its nuclei, and again to light none")
            chart.clicked.connect(partial(self._pick_bar, name))
        self.objective.activated.connect(self._choose_objective)
        self.start.clicked.connect(lambda: (session.stop if session.progress else session.start)())
        plots = (widget for pair in self.plots.values() for widget in pair)
        exports = theme.row(self.export_table, self.export_outlines, stretch=-1)
        self.results.setLayout(theme.column(*plots, self.table, exports, spacing=3))
        self.results.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        controls = theme.row(self.progress, self.start)
        layout = theme.column(self.objective, self.headline, self.note, controls, self.results, margin=6)
        layout.setStretchFactor(self.results, 100)
        layout.addStretch(1)
        self.setLayout(layout)
        session.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        """Start counting."""
        self._session.activate(True)
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        """Count no further images."""
        self._session.activate(False)

    def _refresh(self) -> None:
        session = self._session
        count, opened, region = session.count, session.image, session.region
        self._offer_objectives()
        theme.set_text(self.headline, count.summary if count else None)
        theme.set_text(self.note, self._note())
        self.progress.setVisible(session.progress is not None)
        theme.set_progress(self.progress, *(session.progress or (0, 0)))
        self.start.setVisible(
            bool(opened) and count is None and not session.must_confirm and not session.problem
        )
        self.start.setText(
            "Stop" if session.progress else f"Count {'the region' if region else 'all the tissue'}"
        )
        self.results.setVisible(bool(count and len(count.nuclei)))
        if count is not self._shown:
            self._shown, self._picked = count, None
            self.model.show(count)
            self.table.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
            for name in _PLOTTED if count and len(count.nuclei) else ():
                self._plot(name)

    def _note(self) -> str:
        session = self._session
        if session.problem or session.image is None:
            return sentence(session.problem or "Open an H&E field or slide to count its nuclei")
        if session.must_confirm:
            return "The file gives no scale. Your answer holds for the pictures of this size in this folder."
        if (count := session.count) is None:
            return "" if session.region else "Draw a region to count only there."
        scale = NO_SCALE if count.unit == "px" else f"At {count.step[1]:.3g} µm a pixel."
        place = "the region that you drew last" if session.region else "the whole image"
        on_slide = session.image.image is not None and session.image.image.slide is not None
        return f"In {'the tissue of ' * on_slide}{place}. {scale} {count.warning or ''}".strip()

    def _offer_objectives(self) -> None:
        session, box = self._session, self.objective
        box.setVisible(session.unscaled)
        if box.view().isVisible() or not session.unscaled:
            return
        box.clear()
        box.setPlaceholderText(_ASK)
        self._known = session.objectives()
        box.addItems(
            [*(f"{each.name}: {each.um_per_pixel:g} µm a pixel" for each in self._known), _NEW, _UNKNOWN]
        )
        chosen = self._known.index(session.objective) if session.objective in self._known else box.count() - 1
        box.setCurrentIndex(-1 if session.must_confirm else chosen)

    def _choose_objective(self, index: int) -> None:
        session, opened = self._session, self._session.image
        if index != len(self._known):
            session.confirm(self._known[index] if index < len(self._known) else None)
        elif opened and opened.image and (new := self._ask_for_objective(max(opened.image.full_shape))):
            remember(new)
            if session.image is opened:
                session.confirm(new)
        self._refresh()

    def _ask_for_objective(self, longer_side: int) -> Objective | None:
        name, given = QInputDialog.getText(
            self, "Objective", "Its name, such as 40x on the teaching microscope:"
        )
        if not (given and name.strip()):
            return None
        question = "Micrometres a pixel, as a stage micrometer or the camera's software gives them:"
        scale, given = QInputDialog.getDouble(self, "Objective", question, 0.5, *PLAUSIBLE_UM, 4)
        return Objective(name.strip(), scale, longer_side) if given else None

    def _plot(self, name: str) -> None:
        """The last bar at each end also holds the outliers, so that a few cannot squeeze the rest."""
        assert self._shown is not None
        measure, (title, chart) = self._shown.measures[name], self.plots[name]
        low, first, median, third, high = np.percentile(measure.values, (0.5, 25, 50, 75, 99.5))
        self._bars[name] = (
            ((measure.values - low) / max(high - low, 1e-6) * _BARS).clip(0, _BARS - 1).astype(np.uint8)
        )
        heights = np.bincount(self._bars[name], minlength=_BARS)
        chart.show_bars(heights / heights.max(), (_number(low), _number(high)))
        chart.mark(-1)
        title.setText(
            f"{measure.heading}: median {_number(median)}, quartiles {_number(first)} to {_number(third)}"
        )

    def _pick_bar(self, name: str, bar: int) -> None:
        self._picked = None if self._picked == (name, bar) else (name, bar)
        for each, (_, chart) in self.plots.items():
            chart.mark(bar if self._picked and each == name else -1)
        self._session.light(np.flatnonzero(self._bars[name] == bar) if self._picked else None)

    def _pick_row(self, index: QModelIndex) -> None:
        if index.isValid():
            self._session.light(self.model.rows[[index.row()]])

    def _go_to_row(self, index: QModelIndex) -> None:
        if (opened := self._session.image) and opened.image and self._shown:
            nucleus = self._shown.nuclei[self.model.rows[[index.row()]]]
            middle, reach = nucleus.centres[0, ::-1], 8 * float(abs(nucleus.spokes).max())
            self.found.emit(
                np.concatenate([middle - reach, middle + reach]) / np.tile(opened.image.full_shape, 2)
            )


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 2 else f"{value:.2f}"
