"""What the window remembers from one run to the next."""

from contextlib import suppress

from PySide6.QtCore import QByteArray, QSettings

from core.support.paths import home

_RECENT = 10


class Settings:
    """An INI file in the per-user folder. A value that is missing or makes no sense reads as none."""

    def __init__(self) -> None:
        self._file = QSettings(str(home() / "settings.ini"), QSettings.Format.IniFormat)

    @property
    def recent(self) -> list[str]:
        """The latest files and folders, newest first."""
        return self.texts("recent")

    def remember(self, paths: list[str]) -> None:
        """Put paths at the top of the recent ones; with none, forget them all."""
        self.write({"recent": list(dict.fromkeys(paths + self.recent))[:_RECENT] if paths else []})

    def write(self, values: dict[str, object]) -> None:
        """Store some values at once."""
        with suppress(OSError):  # a read-only home costs the settings, not the reading
            home().mkdir(0o700, parents=True, exist_ok=True)
            for key, value in values.items():
                self._file.setValue(key, value)
            self._file.sync()
            (home() / "settings.ini").chmod(0o600)  # file names can identify patients

    def texts(self, key: str) -> list[str]:
        """A stored text or list of texts."""
        saved = self._file.value(key)
        listed = saved if isinstance(saved, list) else [saved]
        return [each for each in listed if isinstance(each, str) and each]

    def number(self, key: str) -> int | None:
        """A stored whole number."""
        return int(text) if (text := str(self._file.value(key))).isdecimal() else None

    def state(self, key: str) -> QByteArray:
        """What a widget saved of itself. Qt ignores an empty one."""
        return saved if isinstance(saved := self._file.value(key), QByteArray) else QByteArray()
