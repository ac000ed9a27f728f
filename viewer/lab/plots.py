"""The lab's plots, which follow the sliders and the cursor."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QStackedWidget, QWidget

from core.processing.steps.common import CLAHE
from core.session.lab import readout
from core.session.lab.controller import Lab
from core.session.lab.runner import Stage
from core.support.types import Array
from viewer.widgets import theme

_HEIGHT = 170
_MIDDLE = np.array([0.5, 0.5])
_KINDS = {
    "CLAHE curve": (
        "The tile under the cursor: its histogram, and the level that CLAHE gives each of its levels."
    ),
    "Line profile": "The row under the cursor, before (grey) and after (blue).",
    "Co-occurrence matrix": (
        "How often each of 16 levels lies beside each other. A smooth picture keeps to the diagonal."
    ),
    "Run-length matrix": "How many runs of each level (down) have each length from 1 to 16 (across).",
    "Wavelet pyramid": "A small copy at top left, then coarse to fine detail in three directions.",
    "Binary pattern": "Blue neighbours are at least as bright as the pixel under the cursor, and count as 1.",
}


class Plots(QWidget):
    """The histograms before and after the shown step, and one further plot of the user's choice."""

    def __init__(self, lab: Lab) -> None:
        super().__init__()
        self._lab, self._point = lab, _MIDDLE
        self.histograms, self.lines, self.matrix = small_plot(90), small_plot(_HEIGHT), small_plot(_HEIGHT)
        self.pattern, self.note = theme.label(), theme.label(role="small")
        self.pattern.setTextFormat(Qt.TextFormat.RichText)
        self.pattern.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.kind, self._pages = QComboBox(), QStackedWidget()
        self.kind.addItems(list(_KINDS))
        self.kind.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.kind.activated.connect(self.refresh)
        self.histograms.hideAxis("left")
        self._counts = [
            self.histograms.plot(pen=None, fillLevel=0, brush=ink) for ink in ("#8d96a090", "#56b4e9a0")
        ]
        self._curves = [self.lines.plot(pen=pg.mkPen(ink, width=1)) for ink in (theme.MUTED, theme.CALM)]
        self.lines.setYRange(0, 255)
        self._picture = pg.ImageItem(axisOrder="row-major", colorMap=pg.colormap.get("viridis"))
        self.matrix.addItem(self._picture)
        self.matrix.setAspectLocked()
        self.matrix.invertY()
        for side in ("left", "bottom"):
            self.matrix.hideAxis(side)
        for page in (self.lines, self.matrix, self.pattern):
            self._pages.addWidget(page)
        self._pages.setFixedHeight(_HEIGHT)
        title = theme.label("Histograms before (grey) and after (blue)", "small")
        self.setLayout(theme.column(title, self.histograms, self.kind, self._pages, self.note, spacing=3))

    def point_at(self, cursor: Array | None) -> None:
        """Follow the cursor, and stay where it left the image."""
        if cursor is not None and self.isVisible():
            self._point = cursor
            self._refresh_choice()

    def refresh(self) -> None:
        """Bring both plots up to date."""
        found = self._lab.trial and self._lab.trial.readout
        self.setVisible(bool(found))
        if found:
            for curve, shares in zip(self._counts, found.histograms, strict=True):
                curve.setData(shares.astype(float))
            peak = max(float(np.percentile(shares, 98)) for shares in found.histograms)
            self.histograms.setYRange(0, 1.5 * peak or 1, padding=0)  # one spike must not flatten the rest
            self._refresh_choice()

    def _refresh_choice(self) -> None:
        trial, kind = self._lab.trial, self.kind.currentText()
        if trial is None or trial.shown is None or trial.readout is None:
            return
        after, found = trial.shown, trial.readout
        before = after.before if after.before and after.before.visible else after
        self.note.setText(_KINDS[kind])
        if kind == "CLAHE curve":
            counts, curve = readout.tile_curve(*self._clahe_of(after))
            self._draw_lines(
                (np.arange(256), 255 * counts / max(np.sort(counts)[-2], 1)), (np.arange(256), curve)
            )
        elif kind == "Line profile":
            rows = (readout.profile(stage, self._point) for stage in (before, after))
            self._draw_lines(*((np.linspace(0, 100, len(row)), row) for row in rows))
        elif kind == "Binary pattern":
            self.pattern.setText(
                _pattern(*readout.pattern_at(before if after.step.name == "lbp" else after, self._point))
            )
            self._pages.setCurrentWidget(self.pattern)
        else:
            counted = found.cooccurrence if kind == "Co-occurrence matrix" else found.run_lengths
            shown = (
                found.wavelets / 255
                if kind == "Wavelet pyramid"
                else (counted / max(counted.max(), 1e-9)) ** 0.25
            )
            self._picture.setImage(shown, levels=(0, 1))
            self._pages.setCurrentWidget(self.matrix)

    def _clahe_of(self, shown: Stage) -> tuple[Stage, Array, float, int]:
        """The chain's own CLAHE step if one leads to the shown stage; else CLAHE as it would act on that."""
        stage: Stage | None = shown
        links = {link.id: link for link in self._lab.chain.links}
        while stage is not None and not (
            stage.step.name == CLAHE.name and stage.id in links and links[stage.id].step.name == CLAHE.name
        ):
            stage = stage.before
        clip_limit, tiles = links[stage.id].values if stage else (each.default for each in CLAHE.parameters)
        return stage.before if stage and stage.before else shown, self._point, clip_limit, int(tiles)

    def _draw_lines(self, *lines: tuple[Array, Array]) -> None:
        for curve, (x, y) in zip(self._curves, lines, strict=True):
            curve.setData(x, y.astype(float).clip(0, 255))
        self._pages.setCurrentWidget(self.lines)


def small_plot(height: int) -> pg.PlotWidget:
    """A plot for the side panel, which the mouse cannot pan or zoom."""
    plot = pg.PlotWidget(background=None, enableMenu=False)
    plot.setFixedHeight(height)
    plot.setMouseEnabled(False, False)
    plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    plot.hideButtons()
    return plot


def _pattern(patch: Array, code: int) -> str:
    def cell(row: int, column: int) -> str:
        ink = (
            "#5a4300"
            if row == column == 1
            else "#24506b"
            if patch[row, column] >= patch[1, 1]
            else theme.TRACK
        )
        return f'<td align="center" width="40" bgcolor="{ink}">{patch[row, column]}</td>'

    rows = "".join(f"<tr>{''.join(cell(row, column) for column in range(3))}</tr>" for row in range(3))
    words = f"Clockwise from top left: {code:08b} = {code}"
    return f'<table cellpadding="10" align="center">{rows}</table><p>{words}</p>'
