"""The result of one picture, which every larger subject is built from."""

import hashlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from weakref import WeakValueDictionary

import numpy as np

from core.analysis.result import Result
from core.inference import input_check
from core.inference.opinion import Opinion
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.inference.thresholds import thresholds_in_force
from core.io import Image, read_image
from core.io.series import Source
from core.storage.keys import Key
from core.storage.results import ResultStore, decode_opinions, digest, encode_opinions, file_digest
from core.support.errors import ConsiliumError
from core.support.jobs import in_order
from core.support.release import release
from core.tasks import all_tasks
from core.tasks.declaration import Task

type Progress = Callable[[Result], None]
"""Told of an incomplete result now and then. It may raise to cancel; what was scored stays stored."""

_PROGRESS_SECONDS = 0.2
_scoring: WeakValueDictionary[tuple[str, str], threading.Lock] = WeakValueDictionary()
_scoring_guard = threading.Lock()


class Request:
    """What is asked of every subject: which models, which task, and where results are kept.

    Parameters
    ----------
    task
        The task to ask. Without one, the kind of each image chooses.
    all_models
        Whether the members outside the ensemble run too.
    force
        Whether refused images are scored all the same. They stay marked as refused.
    results
        Where results are looked for first, and stored.
    """

    def __init__(
        self,
        store: ModelStore,
        task: Task | None = None,
        *,
        all_models: bool = False,
        force: bool = False,
        results: ResultStore | None = None,
    ) -> None:
        self.store, self.task, self.all_models, self.force, self.results = (
            store,
            task,
            all_models,
            force,
            results,
        )

    def naming(self, task: Task | None) -> Request:
        """The same request of another task."""
        return Request(self.store, task, all_models=self.all_models, force=self.force, results=self.results)

    def models(self) -> str:
        """A name that changes with anything that could change a result."""
        named = self.task and self.task.name
        return digest(release(), named, self.all_models, self.force, *self._versions())

    def stored(self, subject: str, compute: Callable[[], bytes]) -> bytes:
        """Bytes kept under a subject's digest. A thread that wants what another is computing waits for it."""
        if self.results is None:
            return compute()
        with _lock(subject, models := self.models()):
            if (found := self.results.get(subject, models)) is None:
                self.results.put(subject, models, found := compute())
            return found

    def _versions(self) -> Iterator[object]:
        with suppress(ConsiliumError):
            yield self.store.manifest(input_check.NAME).version
        for task in dict.fromkeys((*all_tasks(), *filter(None, [self.task]))):
            with suppress(ConsiliumError):
                yield (
                    self.store.manifest(task.name).version,
                    thresholds_in_force(self.store, task),
                    task.findings,
                )


def recall(sources: Sequence[Source], request: Request) -> list[Result | None]:
    """The stored results of pictures whose files are unchanged, without opening them."""
    if request.results is None:
        return [None] * len(sources)
    rows = request.results.recall([file_digest(each) for each in sources], request.models())
    return [row and Result(decode_opinions(row[1]), row[0]) for row in rows]


def of_file(source: Source, request: Request) -> Result:
    """The result of one picture of a file. A failure is a result too."""
    if (known := recall([source], request)[0]) is not None:
        return known
    try:
        return of_picture(Inference(read_image(*source), request.store), request, source)
    except Exception as error:
        return Result.of_error(error)


def of_picture(inference: Inference, request: Request, source: Source | None = None) -> Result:
    """The result of a decoded picture, from the models unless the same pixels have been scored before."""

    def ask() -> tuple[Opinion, ...]:
        return tuple(inference.opinions(request.task, request.all_models, request.force))

    if request.results is None:
        return Result(ask())
    key, subject, models = Key.of(inference.image), _content(inference.image), request.models()
    with _lock(subject, models):
        found = request.results.get(subject, models)
        opinions = decode_opinions(found) if found else ask()
        if not any(each.failed for each in opinions):
            file = source and (file_digest(source), key)
            request.results.put(subject, models, found or encode_opinions(opinions), file)
    return Result(opinions, key)


def of_each(
    indices: Sequence[int], score: Callable[[int], Result], report: Callable[[dict[int, Result]], None]
) -> dict[int, Result]:
    """Score a subject's parts on every core, in the order given, and `report` those so far now and then."""
    parts: dict[int, Result] = {}
    report({})
    reported = time.monotonic()
    for index, result in zip(indices, in_order(score, indices), strict=True):
        parts[index] = result
        if time.monotonic() - reported > _PROGRESS_SECONDS:
            report(dict(parts))
            reported = time.monotonic()
    return dict(sorted(parts.items()))


def _lock(subject: str, models: str) -> threading.Lock:
    with _scoring_guard:
        return _scoring.setdefault((subject, models), threading.Lock())


def _content(image: Image) -> str:
    """A name for all that the models and the input check read."""
    pixels = hashlib.sha256(np.ascontiguousarray(image.display).data).hexdigest()
    tags = image.acquisition
    facts = tags.modality, tags.body_part, tags.view_position, tags.age_years, image.directions, image.derived
    return digest(pixels, image.display.shape, *facts, image.notices, image.slide is None)
