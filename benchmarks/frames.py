"""Open a path in the real window, and print the median milliseconds from an action to its painted frame."""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does

import numpy as np
from PySide6.QtWidgets import QApplication

from core.desk import Desk
from core.models.store import ModelStore
from viewer.window.main_window import MainWindow
from viewer.window.theme import apply_theme

application = QApplication([])
apply_theme(application)
window = MainWindow(Desk(ModelStore()))
window.open_paths(sys.argv[1:])
window.show()
state = window.state


def wait_until(ready: Callable[[], object]) -> None:
    """Run the event loop."""
    application.processEvents()
    while not ready():
        time.sleep(0.0003)
        application.processEvents()
    application.processEvents()


def frame_time(action: Callable[[], None], count: int = 90) -> float:
    """Act once for each frame of a 60 Hz screen."""
    times = []
    for _ in range(count):
        start = time.perf_counter()
        action()
        wait_until(lambda: window.grid.panes[0].canvas.case)
        times.append(time.perf_counter() - start)
        wait_until(lambda start=start: time.perf_counter() > start + 1 / 60)
    return 1000 * statistics.median(times)


wait_until(lambda: window.navigator.settled)
window.desk.reviews.stop()
wait_until(lambda: window.desk.workers.idle)
if state.image.slide:
    state.zoom_by(50)
    result = {"panning": frame_time(lambda: state.pan(np.array([6e-4, 4e-4])), 600)}
elif len(window.desk.case.series.sources) > 1:
    result = {"scrolling": frame_time(lambda: window.navigator.scroll(1))}
else:
    state.zoom_by(2)
    result = {
        "panning": frame_time(lambda: state.pan(np.full(2, 0.002))),
        "windowing": frame_time(lambda: state.drag_window(1, 1)),
    }
window.close()
print(json.dumps(result))
