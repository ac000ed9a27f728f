"""A long job on the user's labelled images, which first asks what any unknown label means."""

from collections.abc import Callable, Mapping, Sequence

from psygnal import Signal

from core.session.privacy import Privacy
from core.support.errors import ConsiliumError, describe, sentence
from core.support.jobs import Priority, Stamp, Workers
from core.tasks.declaration import Task
from core.training.calibration import scoring
from core.training.custom.labelled_images import LabelledImage, read_labelled

type Advanced = Callable[[int, int], None]

_MOST_QUESTIONS = 8
"""More unknown labels than this are a wrong column or folder, and not worth asking about one by one."""


class LabelledRun:
    """One job at a time, in the background.

    Attributes
    ----------
    unknown
        The site's labels whose meaning the user has to give.
    progress
        How many images are done, and of how many.
    """

    changed = Signal()

    def __init__(self, workers: Workers, privacy: Privacy, task: Task) -> None:
        self._workers, self._privacy, self._stamp = workers, privacy, Stamp()
        self.choose(task)

    def choose(self, task: Task) -> None:
        """Start afresh with a task."""
        self._stamp.cancel()
        self.task, self.busy, self.message, self.progress = task, False, "", (0, 0)
        self.unknown: list[str] = []
        self.changed.emit()

    @property
    def choices(self) -> dict[str, str]:
        """What an unknown label can mean, with the words for each."""
        return scoring.choices(self.task)

    def start[T](
        self,
        data: str,
        meanings: Mapping[str, str],
        job: Callable[[Sequence[LabelledImage], Advanced], T],
        done: Callable[[T], Sequence[str]],
    ) -> None:
        """Run a job on a folder, a table or `readings`. `done` takes its outcome, and gives any notes."""
        self._stamp.cancel()
        self._stamp, task = (stamp := Stamp()), self.task

        def advanced(finished: int, total: int) -> None:
            if stamp.cancelled or self._workers.stopping:
                raise ConsiliumError("cancelled")
            self.progress = finished, total

        def work() -> Callable[[], Sequence[str]]:
            if not data:
                raise ConsiliumError("say where the images are")
            images = read_labelled(data, task)
            unknown = scoring.unknown_labels(images, task)
            if set(unknown) - set(meanings) and len(unknown) <= _MOST_QUESTIONS:
                return lambda: self._ask(unknown)
            outcome = job(images, advanced)
            return lambda: done(outcome)

        self.busy, self.message, self.progress = True, "", (0, 0)
        self._workers.submit(stamp, Priority.RESULT, work, self._ended, self.fail)
        self.changed.emit()

    def fail(self, error: Exception) -> None:
        """Say why something could not be done."""
        hidden = "That did not work. The reason may name a file, so it is hidden with the identity."
        self.busy, self.message = False, self._privacy.mask(sentence(describe(error)), hidden)
        self.changed.emit()

    def close(self) -> None:
        """Stop, and tell nobody any more."""
        self._stamp.cancel()
        self.changed.disconnect()

    def _ask(self, unknown: list[str]) -> list[str]:
        self.unknown = unknown
        return ["say what these labels mean, then score the images again"]

    def _ended(self, conclude: Callable[[], Sequence[str]]) -> None:
        self.busy, self.message = False, " ".join(map(sentence, conclude()))
        self.changed.emit()
