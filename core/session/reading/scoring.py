"""Scores the worklist in the background, from the open study onwards."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from functools import partial

from psygnal import Signal

from core.analysis import Picture, Progress, Request, Result, Subject, analyze
from core.io import read_image
from core.io.series import Source
from core.session.controller import Session
from core.session.reading.status import Flag, Scored, tasks_of
from core.session.reading.worklist import Worklist
from core.storage.keys import Key
from core.storage.results import encode_opinions
from core.storage.studies import Answer, Item
from core.support.errors import ConsiliumError, StoreError
from core.support.jobs import CORES, Priority, Stamp

_AT_ONCE = min(CORES, 4)


class Scoring:
    """Scores a few films at a time, or one stack or slide, so that the open image never waits long."""

    changed = Signal(description="It has been paused or resumed.")

    def __init__(self, session: Session, worklist: Worklist) -> None:
        self._session, self._worklist = session, worklist
        self.paused, self._stamp = False, Stamp(worklist.stamp)
        self._running: dict[int, int] = {}
        worklist.updated.connect(self._advance)
        session.events.loaded.connect(self._advance)

    @property
    def done(self) -> int:
        """How many of the listed studies have their result."""
        return self._worklist.count(Flag.SCORED)

    def pause(self, paused: bool) -> None:
        """Stop, keeping every picture's result so far, or carry on."""
        self.paused = paused
        self.restart()
        self.changed.emit()

    def restart(self) -> None:
        """Give up what is running, and begin with whatever lacks a result now."""
        self._stamp.cancel()
        self._stamp = Stamp(self._worklist.stamp)
        self._advance()

    def analyze(
        self,
        item: Item,
        subject: Subject,
        request: Request | None = None,
        progress: Progress = lambda _: None,
    ) -> tuple[Result, str]:
        """The result of a series or of part of it, and the organ that had to be named. It blocks."""
        result = analyze(subject, request := request or self._session.analyzer.request(), progress)
        if any(each.question for each in result.opinions) and (organ := self._worklist.organ(item)):
            return analyze(subject, request.naming(organ), progress), organ.name
        return result, ""

    def glance(self, pictures: Sequence[tuple[Item, Source]], done: Callable[[list[Result]], None]) -> None:
        """Score some pictures now, even while paused, and keep their keys."""

        def work(subjects: Sequence[Subject]) -> list[Result]:
            results = [
                self._of_picture(*each, subject) for each, subject in zip(pictures, subjects, strict=True)
            ]
            for (item, source), result in zip(pictures, results, strict=True):
                tasks = (
                    {"tasks": tasks_of(result)} if item.known.tasks is None and source == item.middle else {}
                )
                self._learn(item, {source: result.key}, **tasks)
            return results

        def keep(results: list[Result]) -> None:
            self._worklist.scored.cache_clear()
            done(results)

        subjects = [self._decoded(source) or source for _, source in pictures]
        failed = self._session.notices.failed
        self._session.workers.submit(
            self._worklist.stamp, Priority.TRIAGE, partial(work, subjects), keep, failed
        )

    def _advance(self) -> None:
        worklist, wanted = self._worklist, int(Flag.CHECKED | Flag.SCORED)
        if self.paused or worklist.stamp.cancelled or sum(self._running.values()) >= _AT_ONCE:
            return
        due = worklist.next_where(lambda status: status["flags"] & wanted == Flag.CHECKED, everywhere=True)
        first = due[due == worklist.open][:1].tolist()
        for name in dict.fromkeys([*first, *due[: 2 * _AT_ONCE].tolist()]):
            if name in self._running or (scored := worklist.scored(name)) is None:
                continue
            items, image = scored.study.items, self._session.current
            if (
                image
                and not (image.loaded or image.error)
                and image.source in (each.middle for each in items)
            ):
                continue  # it is being read for the screen, and will be scored from there
            tasks = (self._session.task, *map(worklist.organ, items))
            long = scored.study.pictures > len(items) or any(each and each.confirmation for each in tasks)
            if sum(self._running.values()) + (cost := _AT_ONCE if long else 1) > _AT_ONCE:
                return
            self._running[name] = cost
            self._start(scored)

    def _start(self, scored: Scored) -> None:
        name, stamp, request = scored.study.id, self._stamp, self._session.analyzer.request()
        todo = [
            (item, self._decoded(item.middle)) for item in scored.study.items if item.id not in scored.results
        ]

        def work() -> str:
            with suppress(CancelledError):
                for item, picture in todo:
                    self._score(item, picture, request, stamp)
            return request.models()

        def done(models: str) -> None:
            if models != self._worklist.models:  # a threshold was set from outside, or a task was chosen
                self._worklist.start()
            self._worklist.check([name], release)

        def release() -> None:
            del self._running[name]
            self._advance()

        def failed(error: Exception) -> None:
            self.pause(True)  # or the same study would be tried for ever
            release()
            self._session.notices.failed(error)

        self._session.workers.submit(self._worklist.stamp, Priority.BACKGROUND, work, done, failed)

    def _score(self, item: Item, picture: Picture | None, request: Request, stamp: Stamp) -> None:
        def progress(_: object = None) -> None:
            if stamp.cancelled:
                raise CancelledError

        progress()
        sources = item.series.sources
        whole = picture is not None and len(sources) == 1 and picture.inference.image.slide is None
        try:
            result, organ = self.analyze(
                item, picture if picture and whole else item.series, request, progress
            )
        except ConsiliumError as error:
            result, organ = Result.of_error(error), ""
        progress()
        keys = {
            sources[n]: part.key for n, part in result.parts.items() if len(sources) > 1 and n < len(sources)
        }
        keys[item.middle] = (
            keys.get(item.middle) or (result.key if len(sources) == 1 else None) or _key(item.middle)
        )
        with suppress(StoreError):  # format 1 kept a stack's reading on whichever slice was open
            for source in sources if self._session.recorder.reading_store.has_unclaimed() else ():
                progress()
                keys[source] = keys.get(source) or _key(source)
        failed = any(each.failed for each in result.opinions)
        models = request.models() + self._worklist.failed_models * failed
        answer = Answer(encode_opinions(result.opinions), organ)
        self._learn(item, keys, tasks=tasks_of(result), answers={models: answer})

    def _of_picture(self, item: Item, source: Source, subject: Subject) -> Result:
        result = self.analyze(item, subject)[0]
        return result if result.key else replace(result, key=_key(source))

    def _learn(self, item: Item, keys: dict[Source, Key | None], **known: object) -> None:
        found = [(source, key) for source, key in keys.items() if key]
        with suppress(StoreError):  # the recorder says what is wrong with the store
            self._session.recorder.reading_store.locate([(key, source) for source, key in found])
        self._worklist.catalogue.learn(item.id, keys=found, **known)

    def _decoded(self, source: Source) -> Picture | None:
        """The open image, whose stages and scores are then worked out once."""
        image = self._session.current
        return (
            Picture(source, image.loaded.inference)
            if image and image.loaded and image.source == source
            else None
        )


def _key(source: Source) -> Key | None:
    with suppress(Exception):  # the result names the cause
        return Key.of(read_image(*source))
    return None
