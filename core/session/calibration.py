"""The steps by which a site sets its own threshold in the window."""

from collections.abc import Callable, Mapping

from psygnal import Signal

from core.analysis import Request
from core.inference import thresholds, wording
from core.inference.store import ModelStore
from core.session.labelled_run import LabelledRun
from core.session.privacy import Privacy
from core.storage.results import ResultStore
from core.support.errors import ConsiliumError, StoreError
from core.support.jobs import Workers
from core.tasks import all_tasks, learned_tasks
from core.tasks.declaration import Task
from core.training.calibration import scoring
from core.training.calibration.curve import SENSITIVITY, Curve


class Calibration:
    """Scores labelled images in the background, and stores the threshold that the user chooses.

    Attributes
    ----------
    curves
        One for each alarm that has enough images.
    """

    stored = Signal(description="The thresholds in force have changed, so opinions are out of date.")

    def __init__(self, store: ModelStore, workers: Workers, privacy: Privacy, task: Task | None) -> None:
        self._store, self.curves = store, list[Curve]()
        self.tasks = [each for each in (*all_tasks(), *learned_tasks()) if each.alarms]
        first = task if task in self.tasks else next(each for each in self.tasks if each.kind.upright)
        self.run = LabelledRun(workers, privacy, first)

    @property
    def task(self) -> Task:
        """Whose threshold is being set."""
        return self.run.task

    def choose(self, task: Task) -> None:
        """Start afresh with a task."""
        self.curves = []
        self.run.choose(task)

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
        self.curves, request = [], Request(self._store, self.task, results=ResultStore())
        self.run.start(
            data,
            meanings,
            lambda images, advanced: scoring.score(images, request, meanings, advanced),
            self._keep,
        )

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
        self.run.close()
        self.stored.disconnect()

    def _store_by(self, write: Callable[[], None]) -> None:
        try:
            write()
        except (ConsiliumError, OSError) as error:
            self.run.fail(error)
        else:
            self.stored.emit()

    def _keep(self, scored: scoring.Scored) -> list[str]:
        self.curves = [each for each in scored.curves if not each.shortfall]
        left_out = [f"refused or unreadable, and so left out: {len(scored.left_out):,}"] * bool(
            scored.left_out
        )
        return [each.shortfall for each in scored.curves if each.shortfall] + left_out
