"""The steps by which a site sets its own threshold in the window."""

from collections.abc import Callable, Mapping

from psygnal import Signal

from core.analysis import Request
from core.inference import thresholds, wording
from core.inference.store import ModelStore
from core.session.privacy import Privacy
from core.storage.results import ResultStore
from core.support.errors import ConsiliumError, StoreError, describe, sentence
from core.support.jobs import Priority, Stamp, Workers
from core.tasks import all_tasks, learned_tasks
from core.tasks.declaration import Task
from core.training.calibration import scoring
from core.training.calibration.curve import SENSITIVITY, Curve
from core.training.custom.labelled_images import read_labelled

_MOST_QUESTIONS = 8
"""More unknown labels than this are a wrong column or folder, and not worth asking about one by one."""


class Calibration:
    """Scores labelled images in the background, and stores the threshold that the user chooses.

    Attributes
    ----------
    curves
        One for each alarm that has enough images.
    unknown
        The site's labels whose meaning the user has to give.
    progress
        How many images have been scored, and of how many.
    """

    changed = Signal()
    stored = Signal(description="The thresholds in force have changed, so opinions are out of date.")

    def __init__(self, store: ModelStore, workers: Workers, privacy: Privacy, task: Task | None) -> None:
        self._store, self._workers, self._privacy, self._stamp = store, workers, privacy, Stamp()
        self.tasks = [each for each in (*all_tasks(), *learned_tasks()) if each.alarms]
        self.choose(task if task in self.tasks else next(each for each in self.tasks if each.kind.upright))

    def choose(self, task: Task) -> None:
        """Start afresh with a task."""
        self._stamp.cancel()
        self.task, self.busy, self.message, self.progress = task, False, "", (0, 0)
        self.curves: list[Curve] = []
        self.unknown: list[str] = []
        self.changed.emit()

    @property
    def choices(self) -> dict[str, str]:
        """What an unknown label can mean, with the words for each."""
        return scoring.choices(self.task)

    @property
    def in_force(self) -> list[str]:
        """The task's thresholds, in sentences."""
        return wording.threshold_sentences(self._store, self.task)

    @property
    def calibrated(self) -> bool:
        """Whether there is anything to reset."""
        try:
            return bool(thresholds.site_thresholds(self._store, self.task))
        except StoreError:
            return True

    def proposed(self, curve: Curve) -> float:
        """Where the choice starts."""
        return curve.for_sensitivity(SENSITIVITY)

    def score(self, data: str, meanings: Mapping[str, str]) -> None:
        """Score the images of a folder, a table or `readings`."""
        self._stamp.cancel()
        self._stamp, task = (stamp := Stamp()), self.task

        def advanced(done: int, total: int) -> None:
            if stamp.cancelled:
                raise ConsiliumError("cancelled")
            self.progress = done, total

        def work() -> scoring.Scored | list[str]:
            if not data:
                raise ConsiliumError("say where the images are")
            images = read_labelled(data, task)
            unknown = scoring.unknown_labels(images, task)
            if set(unknown) - set(meanings) and len(unknown) <= _MOST_QUESTIONS:
                return unknown
            return scoring.score(
                images, Request(self._store, task, results=ResultStore()), meanings, advanced
            )

        self.busy, self.message, self.curves, self.progress = True, "", [], (0, 0)
        self._workers.submit(stamp, Priority.RESULT, work, self._scored, self._failed)
        self.changed.emit()

    def use(self, curve: Curve, threshold: float) -> None:
        """Put a threshold in force."""
        chosen = curve.chosen(threshold)
        self._store_by(
            lambda: thresholds.set_site_threshold(self._store, self.task, curve.alarm.name, chosen)
        )

    def reset(self) -> None:
        """Return to the models' own thresholds."""
        self._store_by(lambda: thresholds.reset_site_thresholds(self.task))

    def close(self) -> None:
        """Stop scoring, and tell nobody any more."""
        self._stamp.cancel()
        self.changed.disconnect()
        self.stored.disconnect()

    def _store_by(self, write: Callable[[], None]) -> None:
        try:
            write()
        except (ConsiliumError, OSError) as error:
            self._failed(error)
        else:
            self.stored.emit()

    def _scored(self, outcome: scoring.Scored | list[str]) -> None:
        if isinstance(outcome, list):
            self.unknown, notes = outcome, ["say what these labels mean, then score the images again"]
        else:
            self.curves = [each for each in outcome.curves if not each.shortfall]
            notes = [each.shortfall for each in outcome.curves if each.shortfall]
            if left_out := len(outcome.left_out):
                notes.append(f"refused or unreadable, and so left out: {left_out:,}")
        self.busy, self.message = False, " ".join(map(sentence, notes))
        self.changed.emit()

    def _failed(self, error: Exception) -> None:
        hidden = "That did not work. The reason may name a file, so it is hidden with the identity."
        self.busy, self.message = False, self._privacy.mask(sentence(describe(error)), hidden)
        self.changed.emit()
