"""Show a picture six times in napari's grid; print the median milliseconds from an action to its frame."""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable

import napari
import numpy as np
from PIL import Image
from qtpy.QtWidgets import QApplication

viewer, draws = napari.Viewer(), []
viewer.window.resize(1560, 940)
layers = [viewer.add_image(np.asarray(Image.open(sys.argv[1]))) for _ in range(6)]
viewer.grid.enabled = True
viewer.window._qt_viewer.canvas.events.draw.connect(draws.append, position="last")


def frame_time(action: Callable[[int], None]) -> float:
    """Act, and wait until the canvas has drawn."""
    times = []
    for number in range(12):
        QApplication.processEvents()
        draws.clear()
        start = time.perf_counter()
        action(number)
        while not draws:
            QApplication.processEvents()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[2:])


def window(number: int) -> None:
    """Only the layers under which our panes show the film's own values."""
    for layer in layers[:4]:
        layer.contrast_limits = (100 * number + 100, 30000)


viewer.camera.zoom *= 2
result = {
    "panning": frame_time(lambda _: setattr(viewer.camera, "center", np.add(viewer.camera.center, 6))),
    "zooming": frame_time(lambda _: setattr(viewer.camera, "zoom", viewer.camera.zoom * 1.01)),
    "windowing": frame_time(window),
}
print(json.dumps(result), flush=True)
os._exit(0)
