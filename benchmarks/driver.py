"""The real window, driven from a script."""

import statistics
import time
from collections.abc import Callable

from viewer.cli.system import tune_process

tune_process(window=True)

from core.inference.store import ModelStore
from core.session.controller import Session
from core.tasks.declaration import Task
from viewer.application import prepare
from viewer.canvas.canvas import Canvas
from viewer.main_window import MainWindow

application = prepare()


def wait_until(ready: Callable[[], object]) -> None:
    """Run the event loop."""
    application.processEvents()
    while not ready():
        time.sleep(0.0003)
        application.processEvents()
    application.processEvents()


def open_window(paths: list[str], task: Task | None = None) -> MainWindow:
    """A window that has drawn its first image and its opinions."""
    window = MainWindow(Session(ModelStore(), task))
    window.resize(1560, 940)
    window.open_paths(paths)
    window.show()
    wait_until(lambda: window.navigator.settled)
    return window


def frame_time(
    action: Callable[[], object], canvas: Canvas, count: int = 60, arrived: Callable[[], bool] = lambda: True
) -> float:
    """The median milliseconds from an action to its frame on a canvas, acting at most 60 times a second."""
    times = []
    for _ in range(count):
        start = time.perf_counter()
        action()
        wait_until(lambda: arrived() and canvas.opened and not canvas._stale)
        times.append(time.perf_counter() - start)
        wait_until(lambda start=start: time.perf_counter() > start + 1 / 60)
    return 1000 * statistics.median(times)
