"""A strip above the images for what must not be missed."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QPushButton

from core.session.recorder import Recorder
from core.support.error_log import log_fault, log_path
from core.support.errors import describe, sentence
from viewer.widgets import theme


class Banner(QFrame):
    """A problem with the store stays until it is solved; any other message can be dismissed."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self.setObjectName("banner")
        self._recorder, self._message = recorder, ""
        self.text, self.button = theme.label(), QPushButton()
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.button.clicked.connect(self._act)
        self.setLayout(theme.row(self.text, self.button, margin=6))
        self.hide()

    def say(self, message: str) -> None:
        """Show a message."""
        self._message = message
        self.refresh()

    def failed(self, error: Exception) -> None:
        """Show why something could not be done."""
        self.say(sentence(describe(error)))

    def crashed(self, _: object, error: BaseException, __: object) -> None:
        """Stands in for `sys.excepthook`."""
        log_fault(error)
        self.say(f"Something unexpected went wrong. Your saved work is safe; {log_path()} has the details.")

    def refresh(self) -> None:
        """Bring the strip up to date."""
        problem = self._recorder.problem
        lead = (
            "Your latest changes are NOT SAVED" if self._recorder.unsaved else "Stored cases cannot be read"
        )
        self.text.setText(self._message or (f"{lead}: {problem}." if problem else ""))
        self.button.setText("Close" if self._message else "Try again")
        self.setVisible(bool(self._message or problem))

    def _act(self) -> None:
        if self._message:
            self.say("")
        else:
            self._recorder.retry()
            self._recorder.reload()
