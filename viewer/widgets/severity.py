"""How each severity looks. Each has a shape and a name of its own, so that colour is never the only sign."""

from functools import cache

from PySide6.QtGui import QPixmap

from core.tasks.rules import Severity
from viewer.widgets import icons, theme

SIDE = 16
WORDS = {
    Severity.SERIOUS: "Serious finding",
    Severity.POSSIBLY_SERIOUS: "Possibly serious",
    Severity.UNGRADED: "Nobody has said whether this is serious",
    Severity.HARMLESS: "No serious finding for this question",
    Severity.NOT_ASSESSED: "Not assessed",
}
_LOOKS = {
    Severity.SERIOUS: ("triangle-alert", theme.SERIOUS),
    Severity.POSSIBLY_SERIOUS: ("circle-question-mark", theme.DOUBTFUL),
    Severity.UNGRADED: ("diamond", theme.TEXT),
    Severity.HARMLESS: ("circle-minus", theme.CALM),
    Severity.NOT_ASSESSED: ("circle-dashed", theme.MUTED),
}


def colour(severity: Severity) -> str:
    """The colour of its words."""
    return _LOOKS[severity][1]


@cache
def icon(severity: Severity) -> QPixmap:
    """The sign that stands before its words."""
    return icons.pixmap(*_LOOKS[severity], SIDE)
