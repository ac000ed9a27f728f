"""The sizes and features of the open image, or of a region drawn on it."""

from html import escape

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QPushButton, QSizePolicy, QTextBrowser, QWidget

from core.annotations.measurements import Group
from core.processing.methods import geometry
from core.session.viewport import Viewport
from core.support.errors import sentence
from viewer.panels.histogram import Histogram
from viewer.widgets import theme


class MeasurementPanel(QWidget):
    """Measures only while it is on screen."""

    def __init__(self, viewport: Viewport) -> None:
        super().__init__()
        self._viewport = viewport
        self._shown: object = None
        self._followed: set[Viewport] = set()
        self.scope, self.whole = theme.label(role="small"), QPushButton("Whole image")
        self.whole.clicked.connect(lambda: self._viewport.measure(geometry.WHOLE))
        self.text = QTextBrowser(openLinks=False)
        self.histogram = Histogram()
        self.setLayout(theme.column(theme.row(self.scope, self.whole), self.histogram, self.text, margin=8))
        self.histogram.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.follow(viewport)

    def follow(self, viewport: Viewport) -> None:
        """Show the measurements of the open image, or of the prior."""
        self._viewport = viewport
        if viewport not in self._followed:
            self._followed.add(viewport)
            viewport.events.connect_state(self._refresh)
            for signal in (viewport.events.measured, viewport.events.marked):
                signal.connect(self._refresh)
        self._refresh()

    def showEvent(self, _: QShowEvent) -> None:
        """Catch up with the image."""
        self._refresh()

    def _refresh(self) -> None:
        opened = self._viewport.image
        found = opened.measurements if opened else None
        in_region = opened is not None and opened.region is not geometry.WHOLE
        self.whole.setVisible(in_region)
        self.scope.setText(
            "Features of the region that you drew."
            if in_region
            else "Ctrl + drag on a pane to measure a region."
        )
        if found is not self._shown:
            self._shown = found
            self.text.setHtml(
                escape(sentence(found)) if isinstance(found, str) else "".join(map(_section, found or ()))
            )
        self.histogram.follow(opened if self.isVisible() else None)
        if self.isVisible() and opened and not opened.measuring:
            self._viewport.measure()


def _section(group: Group) -> str:
    quiet = f'style="color: {theme.MUTED}; font-size: 11px"'
    rows = []
    for each in group.measurements:
        ranks = " · ".join(
            f"{escape(label)}&nbsp;{rank:.0f}" for label, rank in (each.percentiles or {}).items()
        )
        among = f'<br><span style="color: {theme.CALM}">Percentile among: {ranks}</span>' if ranks else ""
        rows.append(
            f'<tr><td style="padding-top: 5px">{escape(each.title)}</td>'
            f'<td style="padding-top: 5px" align="right"><b>{escape(each.text)}</b></td></tr>'
            f'<tr><td colspan="2" {quiet}>{escape(each.meaning)}{among}</td></tr>'
        )
    note = f"<div {quiet}>{escape(group.note)}</div>" if group.note else ""
    heading = f'<h3 style="margin-bottom: 2px">{escape(group.title)}</h3>'
    return f'{heading}{note}<table width="100%" cellspacing="0">{"".join(rows)}</table>'
