"""What the window remembers from one run to the next."""

from contextlib import suppress
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QSettings

from core.support.paths import home
from viewer.canvas.panes import COLUMNS

if TYPE_CHECKING:
    from viewer.main_window import MainWindow

_RECENT = 10


class Settings:
    """An INI file in the per-user folder. A value that is missing or makes no sense keeps its default."""

    def __init__(self) -> None:
        self._file = QSettings(str(home() / "settings.ini"), QSettings.Format.IniFormat)

    @property
    def recent(self) -> list[str]:
        """The latest files and folders, newest first."""
        return self._texts("recent")

    def remember(self, paths: list[str]) -> None:
        """Put paths at the top of the recent ones; with none, forget them all."""
        self._write({"recent": list(dict.fromkeys(paths + self.recent))[:_RECENT] if paths else []})

    def restore(self, window: MainWindow) -> None:
        """Arrange a window as it was left."""
        for key, apply in (("geometry", window.restoreGeometry), ("splitter", window.splitter.restoreState)):
            if isinstance(saved := self._file.value(key), QByteArray):
                apply(saved)
        for pane, view in zip(window.grid.panes, self._texts("views"), strict=False):
            pane.picked = view
        if (count := self._number("panes")) in COLUMNS:
            window.controls.layouts[count].trigger()
        if (opacity := self._number("opacity")) is not None:
            window.controls.opacity.setValue(min(opacity, 100))
        if self._number("hide_identity"):
            window.controls.anonymous.trigger()
        recorder = window.session.recorder
        recorder.reader = next(iter(self._texts("reader")), recorder.reader)
        window.session.read_as(recorder.reader, recorder.blind or bool(self._number("blind")))

    def save(self, window: MainWindow) -> None:
        """Note how a window is arranged."""
        self._write(
            {
                "geometry": window.saveGeometry(),
                "splitter": window.splitter.saveState(),
                "views": [pane.picked for pane in window.grid.panes],
                "panes": window.grid.count,
                "opacity": window.controls.opacity.value(),
                "hide_identity": int(window.state.anonymous),
                "reader": window.session.recorder.reader,
                "blind": int(window.session.recorder.blind),
            }
        )

    def _write(self, values: dict[str, object]) -> None:
        with suppress(OSError):  # a read-only home costs the settings, not the reading
            home().mkdir(0o700, parents=True, exist_ok=True)
            for key, value in values.items():
                self._file.setValue(key, value)
            self._file.sync()
            (home() / "settings.ini").chmod(0o600)  # file names can identify patients

    def _texts(self, key: str) -> list[str]:
        saved = self._file.value(key)
        return [
            each for each in (saved if isinstance(saved, list) else [saved]) if isinstance(each, str) and each
        ]

    def _number(self, key: str) -> int | None:
        return int(text) if (text := str(self._file.value(key))).isdecimal() else None
