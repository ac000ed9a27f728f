"""The window's controller: it turns requests into jobs and their results into a `Case`."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, Literal

from core.case import Case, Drawn, Loaded
from core.errors import describe
from core.images import read_image
from core.measurements import Group, feature_groups, outline_sizes
from core.models.examination import Examination, refused
from core.models.opinion import Opinion
from core.models.store import ModelStore
from core.once import Once
from core.steps import Step
from core.tasks.declaration import Task
from core.types import Array
from core.views.layers import draw
from core.views.pyramid import Pyramid
from core.worker import Priority, Stamp, Workers

Change = Literal["case", "image", "tasks", "view", "opinion", "measurements"]

_OVERLAY_SIDE = 1024
_KEPT_IMAGES = 3


class Desk:
    """All methods, and `changed`, run on the thread that calls `workers.deliver`."""

    def __init__(self, store: ModelStore, task: Task | None = None) -> None:
        self.store, self.workers = store, Workers()
        self.changed: Callable[[Change], None] = lambda change: None
        self.case: Case | None = None
        self.task = task
        self._stamp, self._measuring = Stamp(), Stamp()
        self._confirmed: set[tuple[str, Task]] = set()
        self._slot = lru_cache(_KEPT_IMAGES)(lambda *identity: Once())

    def open(self, path: str | None, forced: bool = False) -> None:
        """Drop everything about the present image and start on another."""
        self._stamp.cancel()
        self._stamp, self.case = Stamp(), None if path is None else Case(path, forced=forced)
        self.changed("case")
        if (case := self.case) is not None:
            failed = self._keeper("image", lambda error: setattr(case, "error", describe(error)))
            self.workers.submit(
                self._stamp, Priority.IMAGE, self._loader(case.path), partial(self._loaded, case), failed
            )

    def prefetch(self, path: str) -> None:
        """Read the image that is likely to be opened next."""
        self.workers.submit(self._stamp, Priority.BACKGROUND, self._loader(path))

    def warm_up(self) -> None:
        """Let the models start on the open image before anyone is there to take deliveries."""
        if self.case is not None:
            load, task = self._loader(self.case.path), self.task
            self.workers.submit(self._stamp, Priority.IMAGE, lambda: load().examination.opinions(task))

    def choose_task(self, task: Task | None) -> None:
        """Overrule recognition, or with None return to it."""
        self.task = task
        self.open(self.case.path if self.case else None)

    def force(self) -> None:
        """Score a refused image all the same. It stays marked as refused."""
        self.open(self.case.path if self.case else None, forced=True)

    def answer(self, confirmed: bool) -> None:
        """Answer the case's question. A yes holds for every image in the same folder."""
        if (case := self.case) is None:
            return
        if confirmed:
            self._confirmed |= {(_folder(case), task) for task in case.accepted}
            self.open(case.path, case.forced)
        else:
            case.declined = True
            self.changed("tasks")

    def request_view(self, key: str) -> None:
        """Start drawing a view, unless that has been done or the case does not offer it."""
        case = self.case
        if (
            case is None
            or case.loaded is None
            or key in case.views
            or (step := case.steps().get(key)) is None
        ):
            return
        case.views[key] = None
        self.workers.submit(
            self._stamp,
            Priority.VIEW if case.tasks is None else Priority.RESULT,
            partial(_draw, case.loaded.examination, step),
            self._keeper("view", partial(case.views.__setitem__, key)),
            self._keeper("view", lambda error: case.views.__setitem__(key, describe(error))),
        )

    def measure(self, region: Array | None = None) -> None:
        """Measure the features, in a new region if one is given."""
        if (case := self.case) is None or case.loaded is None or case.tasks is None:
            return
        case.region, case.measurements = case.region if region is None else region, None
        case.measuring = True
        self._measuring.cancel()
        self._measuring = Stamp(self._stamp)
        self.workers.submit(
            self._measuring,
            Priority.RESULT,
            partial(_measure, case.loaded.examination, case.accepted, case.region),
            self._keeper("measurements", partial(setattr, case, "measurements")),
            self._keeper("measurements", lambda error: setattr(case, "measurements", describe(error))),
        )
        self.changed("measurements")

    def close(self) -> None:
        """Cancel what is queued and wait for what is running."""
        self._stamp.cancel()
        self.workers.shut_down()

    def _loader(self, path: str) -> Callable[[], Loaded]:
        def read() -> Loaded:
            image = read_image(path)
            return Loaded(Examination(image, self.store), Pyramid.of_values(image))

        return lambda: self._slot(path, *_fingerprint(path)).get(path, read)

    def _keeper(self, change: Change, keep: Callable[[Any], None]) -> Callable[[Any], None]:
        def receive(outcome: Any) -> None:
            keep(outcome)
            self.changed(change)

        return receive

    def _loaded(self, case: Case, loaded: Loaded) -> None:
        def failed(error: Exception) -> None:
            case.tasks, case.error = (), describe(error)

        case.loaded = loaded
        self.changed("image")
        triage = partial(loaded.examination.triage, self.task)
        self.workers.submit(
            self._stamp,
            Priority.VIEW,
            triage,
            partial(self._triaged, case, loaded.examination),
            self._keeper("tasks", failed),
        )

    def _triaged(
        self, case: Case, examination: Examination, triage: tuple[tuple[Task, ...], str | None]
    ) -> None:
        case.tasks, case.objection = triage
        unconfirmed = (
            t for t in case.accepted if t is not self.task and (_folder(case), t) not in self._confirmed
        )
        case.question = next(filter(None, (task.confirmation for task in unconfirmed)), None)
        for task in case.asked:
            self._ask(case, examination, task)
        self.changed("tasks")

    def _ask(self, case: Case, examination: Examination, task: Task) -> None:
        def keep(opinion: Opinion) -> None:
            case.opinions[task] = refused(opinion, case.objection)

        def failed(error: Exception) -> None:
            keep(Opinion(task, "error", describe(error)))

        try:
            ensemble = examination.ensemble(task)
        except Exception as error:
            return failed(error)
        for member in task.members:
            priority = Priority.ENSEMBLE if member in ensemble else Priority.OTHER_MEMBER
            done = self._keeper("opinion", partial(case.members.__setitem__, member))
            self.workers.submit(
                self._stamp, priority, partial(examination.member_opinion, task, member), done
            )
        work = partial(examination.opinion, task)
        return self.workers.submit(
            self._stamp, Priority.RESULT, work, self._keeper("opinion", keep), self._keeper("opinion", failed)
        )


def _folder(case: Case) -> str:
    return os.path.dirname(os.path.abspath(case.path))


def _fingerprint(path: str) -> tuple[int, ...]:
    """Changes when the file does, so that a replaced file is read again."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _draw(examination: Examination, step: Step) -> Drawn:
    layer = draw(step, examination.stages, _OVERLAY_SIDE)
    return Drawn(layer, Pyramid(layer.pixels))


def _measure(examination: Examination, tasks: Sequence[Task], region: Array) -> list[Group]:
    sizes = [outline_sizes(examination, task) for task in tasks[:1]]
    return sizes + feature_groups(examination, None, region, tasks[0] if tasks else None)
