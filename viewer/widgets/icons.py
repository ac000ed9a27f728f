"""Icons from the Lucide set, in the theme's colours."""

from lucide import lucide_icon  # type: ignore[import-untyped]
from PySide6.QtGui import QGuiApplication, QIcon, QPixmap

from viewer.widgets import theme

SIDE = 18


def pixmap(name: str, colour: str = theme.TEXT, side: int = SIDE) -> QPixmap:
    """An icon that is sharp on the finest screen."""
    ratio = max(screen.devicePixelRatio() for screen in QGuiApplication.screens())
    pixels, picture = round(side * ratio), QPixmap()
    picture.loadFromData(lucide_icon(name, width=pixels, height=pixels, stroke=colour).encode())
    picture.setDevicePixelRatio(ratio)
    return picture


def icon(name: str) -> QIcon:
    """An icon for a command."""
    return QIcon(pixmap(name))
