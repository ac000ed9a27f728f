"""Writes the user's files in the background."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from psygnal import Signal

from core.session.notices import Notices
from core.session.privacy import Privacy
from core.session.recorder import Recorder
from core.support.errors import describe, sentence
from core.support.jobs import Priority, Stamp, Workers

if TYPE_CHECKING:  # pydicom is kept off the path to the first picture
    from core.export.deidentify import BurntInIdentityError, Deidentifier

type Ask = Callable[[Deidentifier, BurntInIdentityError], bool]
"""Puts burnt-in identity before the user, and says whether they have decided what to do."""

_MOST_NAMED_FAILURES = 3


class Batch:
    """One export of several things, which goes on past any that fails.

    Attributes
    ----------
    deidentifier
        Set if identity was hidden when the export began.
    paths, failures
        What has been written, and why anything else was not. Jobs add to both.
    """

    advanced = Signal()
    ended = Signal()

    def __init__(self, total: int, deidentifier: Deidentifier | None, stamp: Stamp) -> None:
        self.total, self.done, self.deidentifier, self.stamp = total, 0, deidentifier, stamp
        self.paths: list[Path] = []
        self.failures: list[str] = []


class Exports:
    """Counts the exports that are `running`, so that the window can ask before it cancels `stamp`."""

    def __init__(self, workers: Workers, recorder: Recorder, notices: Notices, privacy: Privacy) -> None:
        self._workers, self._recorder, self._notices, self._privacy = workers, recorder, notices, privacy
        self.running, self.stamp = 0, Stamp()

    def run(self, write: Callable[[], Sequence[Path]]) -> None:
        """Write files that cannot show a patient's pixels under a promise of anonymity."""
        self._begin(Batch(1, None, Stamp(self.stamp)), [lambda batch: batch.paths.extend(write())], None)

    def run_each(
        self,
        jobs: Sequence[Callable[[Batch], object]],
        ask: Ask,
        stamp: Stamp | None = None,
        anonymous: bool = False,
    ) -> Batch:
        """Do some jobs in turn, once every earlier change has been stored, and say what came of them."""
        batch = Batch(len(jobs), self.deidentifier(anonymous), stamp or Stamp(self.stamp))
        self._begin(batch, jobs, ask)
        return batch

    def deidentifier(self, always: bool = False) -> Deidentifier | None:
        """A new one for an export, while identity is hidden or if it must `always` be."""
        from core.export.deidentify import Deidentifier

        return Deidentifier() if always or self._privacy.hide_identity else None

    def _begin(self, batch: Batch, jobs: Sequence[Callable[[Batch], object]], ask: Ask | None) -> None:
        def start(_: object = None) -> None:
            if batch.done == batch.total or batch.stamp.cancelled:
                self._end(batch)
            else:
                work = partial(jobs[batch.done], batch)
                self._workers.submit(Stamp(), Priority.RESULT, work, advance, failed)

        def advance(_: object = None) -> None:
            batch.done += 1
            batch.advanced.emit()
            start()

        def failed(error: Exception) -> None:
            from core.export.deidentify import BurntInIdentityError

            if batch.stamp.cancelled:
                start()
            elif isinstance(error, BurntInIdentityError) and ask and batch.deidentifier:
                if not ask(batch.deidentifier, error):
                    batch.stamp.cancel()
                start()
            else:
                batch.failures.append(f"number {batch.done + 1}: " * (batch.total > 1) + describe(error))
                advance()

        def unsaved(error: Exception) -> None:
            batch.failures.append(describe(error))
            self._end(batch)

        self.running += 1
        self._notices.hint("Exporting…")
        self._workers.submit(Stamp(), Priority.STORE, self._recorder.flush, start, unsaved)

    def _end(self, batch: Batch) -> None:
        self.running -= 1
        stopped = batch.stamp.cancelled and batch.done < batch.total
        self._notices.hint("The export was stopped. " * stopped + self._written(batch.paths))
        if failures := batch.failures:
            more = [f"And {len(failures) - _MOST_NAMED_FAILURES} more."] * (
                len(failures) > _MOST_NAMED_FAILURES
            )
            lines = map(sentence, failures[:_MOST_NAMED_FAILURES])
            self._notices.say(" ".join([*["Some of the export failed."] * bool(batch.paths), *lines, *more]))
        batch.ended.emit()

    def _written(self, paths: Sequence[Path]) -> str:
        if not paths:
            return "Nothing was written."
        what = paths[0].name if len(paths) == 1 else f"{len(paths)} files"
        return self._privacy.mask(f"Wrote {what} to {paths[0].parent}", "Wrote the export.")
