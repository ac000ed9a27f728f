"""Start Consilium on a file, and leave as soon as a pane has painted it."""

import importlib
import os
import sys
from typing import Any

from viewer.cli import system
from viewer.cli.main import main


def check_then_watch(headless_allowed: bool) -> None:
    """Hook in at the point where the program itself goes on to import Qt."""
    check(headless_allowed)
    canvas = importlib.import_module("viewer.canvas.canvas").Canvas
    paint = canvas.paintEvent

    def paint_and_leave(self: Any, event: Any) -> None:
        paint(self, event)
        if self.picture is not None:
            os._exit(0)

    canvas.paintEvent = paint_and_leave


check, system.check_desktop = system.check_desktop, check_then_watch
main(sys.argv[1:])
