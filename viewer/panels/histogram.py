"""The histogram of the image, or of the newest region drawn on it."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QWidget

from core.annotations.markup import AREAS, Mark
from core.annotations.rulers import values_inside
from core.processing.methods import geometry
from core.session.open_image import OpenImage
from viewer.widgets import theme


class Histogram(QWidget):
    """Its plot is built when first needed, which keeps it off the path to the first picture."""

    def __init__(self) -> None:
        super().__init__()
        self.title, self._layout = theme.label(role="small"), theme.column()
        self.plot: pg.PlotWidget | None = None
        self._shown: object = None
        self._layout.addWidget(self.title)
        self.setLayout(self._layout)

    def follow(self, opened: OpenImage | None) -> None:
        """Show the modality values of an image."""
        image = opened.image if opened else None
        region = (
            next((mark for mark in reversed(opened.markup.marks) if mark.shape in AREAS), None)
            if opened
            else None
        )
        box = None if opened is None or opened.region is geometry.WHOLE else opened.region.tolist()
        if box is not None:
            region = Mark("rectangle", ((box[1], box[0]), (box[3], box[2])))
        if (image, region) == self._shown or (image is None and self.plot is None):
            return
        self._shown = (image, region)
        if self.plot is None:
            self.plot = small_plot(80)
            self.plot.hideAxis("left")
            self._layout.addWidget(self.plot)
        self.plot.clear()
        scope = (
            "region that you drew" if box else f"newest {region.shape} region" if region else "whole image"
        )
        self.title.setText(f"Histogram of the {scope}")
        if image is not None and (values := values_inside(region, image)).size:
            whole = image.values.dtype.kind != "f" and np.ptp(values) < 256
            counts, edges = np.histogram(
                values, np.arange(values.min() - 0.5, values.max() + 1) if whole else 128
            )
            self.plot.plot(edges, counts, stepMode="center", fillLevel=0, brush=theme.CALM, pen=None)
            # One spike, such as a black surround, must not flatten the rest.
            self.plot.setYRange(0, min(counts.max(), 3 * np.percentile(counts[counts > 0], 90)), padding=0)


def small_plot(height: int) -> pg.PlotWidget:
    """A plot for the side panel, which the mouse cannot pan or zoom."""
    plot = pg.PlotWidget(background=None, enableMenu=False)
    plot.setFixedHeight(height)
    plot.setMouseEnabled(False, False)
    plot.setFocusPolicy(pg.QtCore.Qt.FocusPolicy.NoFocus)
    plot.hideButtons()
    return plot
