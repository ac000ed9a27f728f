"""The reader's measurements, then the sizes and features of the open image or of a region drawn on it."""

from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QPushButton, QSizePolicy, QTextBrowser, QWidget

from core.annotations.markup import STROKES
from core.annotations.measurements import Group
from core.processing.methods import geometry
from core.session.open_image import OpenImage
from core.session.viewport import Viewport
from core.support.errors import sentence
from viewer.canvas.drawing import TOOLS
from viewer.panels.histogram import Histogram
from viewer.widgets import theme

_QUIET = f'style="color: {theme.MUTED}; font-size: 11px"'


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
        for widget in (self.text, self.whole):
            widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.histogram = Histogram()
        self.setLayout(theme.column(self.text, theme.row(self.scope, self.whole), self.histogram, margin=8))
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
        self.scope.setText("In the region that you drew." if in_region else "Ctrl + drag measures a region.")
        own = _own(opened) if opened and self.isVisible() else ""
        if (own, found) != self._shown:
            self._shown, position = (own, found), self.text.verticalScrollBar().value()
            rest = escape(sentence(found)) if isinstance(found, str) else "".join(map(_section, found or ()))
            self.text.setHtml(own + rest)
            self.text.verticalScrollBar().setValue(position)
        self.histogram.follow(opened if self.isVisible() else None)
        if self.isVisible() and opened and not opened.measuring:
            self._viewport.measure()


def _own(opened: OpenImage) -> str:
    """The reader's own measurements, the newest first."""
    marks = [mark for mark in reversed(opened.markup.marks) if mark.shape not in ("arrow", "text", *STROKES)]
    rows = []
    for mark in marks:
        value, _, statistics = opened.caption(mark).partition("\n")
        rows.append(_row(TOOLS[mark.shape].title, value, escape(statistics.replace("\n", "; "))))
    note = None if rows else "None yet. D draws a length, E an ellipse, and C the cardiothoracic ratio."
    return _table("Your measurements", note, rows)


def _section(group: Group) -> str:
    rows, explained = [], set()
    for each in group.measurements:
        ranks = " · ".join(
            f"{escape(label)}&nbsp;{rank:.0f}" for label, rank in (each.percentiles or {}).items()
        )
        among = f'<br><span style="color: {theme.CALM}">Percentile among: {ranks}</span>' if ranks else ""
        repeated = each.meaning in explained and not among
        rows.append(_row(each.title, each.text, "" if repeated else escape(each.meaning) + among))
        explained.add(each.meaning)
    return _table(group.title, group.note, rows)


def _row(title: str, value: str, beneath: str) -> str:
    return (
        f'<tr><td style="padding-top: 5px">{escape(title)}</td>'
        f'<td style="padding-top: 5px" align="right"><b>{escape(value)}</b></td></tr>'
    ) + f'<tr><td colspan="2" {_QUIET}>{beneath}</td></tr>' * bool(beneath)


def _table(title: str, note: str | None, rows: list[str]) -> str:
    return (
        f'<h3 style="margin-bottom: 2px">{escape(title)}</h3>'
        + (f"<div {_QUIET}>{escape(note)}</div>" if note else "")
        + (f'<table width="100%" cellspacing="0">{"".join(rows)}</table>' if rows else "")
    )
