"""The commands that move through the list and through a series."""

from functools import partial

from PySide6.QtCore import QTimer

from core.session.reading.navigator import Navigator
from core.session.viewport import Viewport
from viewer.shell import Shell

_CINE_MILLISECONDS = 80


class NavigationActions:
    """Also plays a series in a loop, until another is opened."""

    def __init__(self, shell: Shell, navigator: Navigator, viewport: Viewport) -> None:
        self._navigator, self._viewport = navigator, viewport
        self._playing: object = None
        self.cine = QTimer(shell.parent, interval=_CINE_MILLISECONDS)
        self.cine.timeout.connect(self._play)
        add = partial(shell.menus.add, "Go")
        add("Next image", partial(navigator.step, 1), "Down")
        add("Previous image", partial(navigator.step, -1), "Up")
        add("First image", partial(navigator.to_end, False), "Home")
        add("Last image", partial(navigator.to_end, True), "End")
        add("Next series", partial(navigator.step_series, 1), "PgDown")
        add("Previous series", partial(navigator.step_series, -1), "PgUp")
        add("Play or stop the series", self._toggle_cine, "P", repeat=False)
        shell.menus.separate("Go")

    def _toggle_cine(self) -> None:
        if self.cine.isActive():
            self.cine.stop()
        elif (image := self._viewport.image) and len(image.series.sources) > 1:
            self._playing = image.series
            self.cine.start()

    def _play(self) -> None:
        if (image := self._viewport.image) is None or image.series is not self._playing:
            self.cine.stop()
        elif image.loaded or image.error:  # a slow file is waited for
            self._navigator.scroll(1, loop=True)
