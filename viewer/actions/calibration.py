"""The command that opens the calibration dialog."""

from core.session.controller import Session
from viewer.shell import Shell


def install(shell: Shell, session: Session) -> None:
    """Add the command to the Tools menu."""

    def open_dialog() -> None:
        from core.session.calibration import Calibration  # SciPy is kept off the path to the first window
        from viewer.dialogs.calibration import CalibrationDialog

        shown = session.current.accepted if session.current else ()
        model = Calibration(session.store, session.workers, session.privacy, next(iter(shown), session.task))
        model.stored.connect(lambda: session.choose_task(session.task))
        CalibrationDialog(model, shell.parent).show()

    shell.menus.add("Tools", "Set this site's threshold…", open_dialog, needs="viewer.dialogs.calibration")
