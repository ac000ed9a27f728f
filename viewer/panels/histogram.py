"""The histogram of the image, or of a region drawn on it."""

import numpy as np
from PySide6.QtWidgets import QWidget

from core.annotations.markup import AREAS, Mark
from core.annotations.rulers import values_inside
from core.processing.methods import geometry
from core.session.open_image import OpenImage
from viewer.widgets import theme
from viewer.widgets.chart import Chart

_BINS = 128


class Histogram(QWidget):
    """Of the region that is being measured; or else of the newest area mark; or else of the whole image."""

    def __init__(self) -> None:
        super().__init__()
        self.title, self.chart = theme.label(role="small"), Chart(80)
        self._shown: object = None
        self.setLayout(theme.column(self.title, self.chart))

    def follow(self, opened: OpenImage | None) -> None:
        """Show the modality values of an image."""
        image = opened.image if opened else None
        region, scope = _region(opened) if opened else (None, "")
        if (image, region) == self._shown:
            return
        self._shown = (image, region)
        self.title.setText(f"Histogram of the {scope}" if image else "")
        if image is None or not (values := values_inside(region, image)).size:
            self.chart.show_bars(np.empty(0), ("", ""))
            return
        low, high = values.min(), values.max()
        whole = image.values.dtype.kind != "f" and high - low < 2 * _BINS
        counts = np.histogram(values, np.arange(low - 0.5, high + 1) if whole else _BINS)[0]
        # One spike, such as a black surround, must not flatten the rest.
        top = min(counts.max(), 3 * np.percentile(counts[counts > 0], 90))
        self.chart.show_bars(counts / top, (f"{low:.5g}", f"{high:.5g}"))


def _region(opened: OpenImage) -> tuple[Mark | None, str]:
    if opened.region is not geometry.WHOLE:
        top, left, bottom, right = opened.region.tolist()
        return Mark("rectangle", ((left, top), (right, bottom))), "region that you drew"
    newest = next((mark for mark in reversed(opened.markup.marks) if mark.shape in AREAS), None)
    return newest, f"newest {newest.shape} region" if newest else "whole image"
