"""Start Qt and run the window."""

import signal
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from core.session.controller import Session
from core.session.notices import Notices
from core.support.error_log import log_fault, log_path
from viewer.main_window import MainWindow
from viewer.second_launch import SecondLaunch
from viewer.settings import Settings
from viewer.widgets.theme import apply_theme

_FAST_COMPRESSION = 85
_SWITCH_SECONDS = 0.0005
"""How long the window's thread waits for the interpreter each time; a frame asks for it dozens of times."""


def prepare() -> QApplication:
    """Start Qt, and favour the window's thread."""
    application = QApplication.instance() or QApplication(["consilium"])
    assert isinstance(application, QApplication)
    apply_theme(application)
    sys.setswitchinterval(_SWITCH_SECONDS)
    return application


def show(session: Session, paths: Sequence[str], screenshot: Path | None, listening: bool) -> int:
    """Run the event loop. With `screenshot`, stop once the first image's results are drawn.

    A `listening` window opens the files of later launches.
    """
    application = prepare()
    window = MainWindow(session, None if screenshot else Settings())
    sys.excepthook = partial(report_fault, session.notices)
    window.open_paths(paths, started=session.current is not None)
    window.show()
    if listening:
        launches = SecondLaunch(window, window.open_paths, lambda: not window.shell.presenting)
        application.aboutToQuit.connect(launches.stop)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's own handler cannot interrupt Qt's loop

    def capture_when_ready() -> None:
        image = session.current
        if (
            screenshot is None
            or not window.navigator.settled
            or (session.opinions.all_members and not session.workers.idle)
        ):
            return
        timer.stop()
        problem = f"{image.path}: {image.error}" if image and image.error else None
        application.sendPostedEvents()  # lets the layouts catch up with the last result
        if not window.grab().save(str(screenshot), None if screenshot.suffix else "PNG", _FAST_COMPRESSION):
            problem = f"cannot write {screenshot}"
        if problem:
            print(f"consilium: {problem}", file=sys.stderr)
        application.exit(int(problem is not None))

    timer = QTimer(window, interval=5)
    if screenshot is not None:
        timer.timeout.connect(capture_when_ready)
        timer.start()
    return application.exec()


def report_fault(notices: Notices, _: object, error: BaseException, __: object) -> None:
    """Log an uncaught error, and tell the user without quoting it: its message could name a patient."""
    log_fault(error)
    notices.say(f"Something unexpected went wrong. Your saved work is safe; {log_path()} has the details.")
