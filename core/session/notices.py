"""What the user is told outside the panels."""

import re

from psygnal import Signal

from core.session.privacy import Privacy
from core.session.recorder import Recorder
from core.support.errors import describe, sentence

_FILE = re.compile(r"[\\/]|\w\.[^\W\d]")
"""Finds a path or a file's name, either of which may be a patient's."""
_WITHHELD = "There is a message that names a file. Show identity (N) to read it."


class Notices:
    """A message for the strip above the images, and a hint for the status bar.

    A problem with the store outranks every message, and stays until it is solved.
    """

    changed = Signal()

    def __init__(self, recorder: Recorder, privacy: Privacy) -> None:
        self._recorder, self._privacy, self._message = recorder, privacy, ""
        self.current_hint = ""

    @property
    def urgent(self) -> bool:
        """Whether the store cannot be used."""
        return self._recorder.problem is not None

    @property
    def text(self) -> str:
        """What the strip says: the store's problem first, then any message."""
        lead = (
            "Your latest changes are NOT SAVED" if self._recorder.unsaved else "Stored cases cannot be read"
        )
        problem = f"{lead}: {self._recorder.problem}." if self.urgent else ""
        message = (
            self._privacy.mask(self._message, _WITHHELD) if _FILE.search(self._message) else self._message
        )
        return "\n".join(filter(None, (problem, message)))

    def say(self, message: str) -> None:
        """Show a message until it is dismissed."""
        self._message = message
        self.changed.emit()

    def failed(self, error: Exception) -> None:
        """Show why something could not be done."""
        self.say(sentence(describe(error)))

    def hint(self, text: str) -> None:
        """Show a line that needs no answer."""
        self.current_hint = text
        self.changed.emit()

    def acknowledge(self) -> None:
        """Dismiss the message, and try the store again if it has a problem."""
        if self.urgent:
            self._recorder.retry()
            self._recorder.reload()
        self.say("")
