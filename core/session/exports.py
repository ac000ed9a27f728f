"""Writes the user's files in the background."""

from collections.abc import Callable, Sequence
from pathlib import Path

from core.session.notices import Notices
from core.session.privacy import Privacy
from core.session.recorder import Recorder
from core.support.jobs import Priority, Stamp, Workers


class Exports:
    """Counts the exports that are `running`, so that the window can ask before it quits."""

    def __init__(self, workers: Workers, recorder: Recorder, notices: Notices, privacy: Privacy) -> None:
        self._workers, self._recorder, self._notices, self._privacy = workers, recorder, notices, privacy
        self.running = 0

    def run(self, write: Callable[[], Sequence[Path]]) -> None:
        """Write files once every earlier change has been stored, and say what came of it."""

        def start(_: None) -> None:
            self._workers.submit(Stamp(), Priority.RESULT, write, done, failed)

        def done(paths: Sequence[Path]) -> None:
            self.running -= 1
            self._notices.hint(self._written(paths))

        def failed(error: Exception) -> None:
            self.running -= 1
            self._notices.hint("")
            self._notices.failed(error)

        self.running += 1
        self._notices.hint("Exporting…")
        self._workers.submit(Stamp(), Priority.STORE, self._recorder.flush, start, failed)

    def _written(self, paths: Sequence[Path]) -> str:
        if not paths:
            return "There was nothing to write."
        what = paths[0].name if len(paths) == 1 else f"{len(paths)} files"
        return self._privacy.mask(f"Wrote {what} to {paths[0].parent}", "Wrote the export.")
