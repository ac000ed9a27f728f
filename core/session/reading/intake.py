"""Takes files into the worklist: those that are opened, and those that appear in an opened folder."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched
from typing import NamedTuple

from core.io import archives, find_images
from core.io.series import list_series
from core.session.reading.worklist import Worklist
from core.storage.readings import Located
from core.support.jobs import Priority, Workers

_FILES_AT_ONCE = 500
_GONE = str(())
"""The fingerprint of a file that is not there."""
_LEAST_REST_SECONDS = 2
_REST_PER_SECOND = 30
"""Looking through the folders takes no more than this fraction's inverse of the time."""


class _Step(NamedTuple):
    """The studies that a batch of files changed, and those that hold the files that the user asked for."""

    touched: list[int]
    found: Sequence[int] = ()
    relisted: bool = False


class _Errand(NamedTuple):
    steps: Iterator[_Step]
    found: Callable[[Sequence[int]], None]
    ended: Callable[[Exception | None], None]


class Intake:
    """Works a batch at a time in the background, so that the list fills as it goes and memory stays flat.

    Folders are polled, since network shares, where a department's files arrive, announce no changes.
    """

    def __init__(self, worklist: Worklist, workers: Workers) -> None:
        self._worklist, self._catalogue, self._workers = worklist, worklist.catalogue, workers
        self._errands: deque[_Errand] = deque()
        self._busy, self._next_look, self._revision = False, 0.0, 0

    def add(
        self,
        paths: Sequence[str],
        found: Callable[[Sequence[int]], None],
        ended: Callable[[Exception | None], None],
    ) -> None:
        """List some files, folders and archives. `found` is told of their studies, batch by batch."""
        self._begin(_Errand(self._open([os.path.abspath(path) for path in paths]), found, ended))

    def add_received(
        self,
        images: Sequence[Located],
        found: Callable[[Sequence[int]], None],
        ended: Callable[[Exception | None], None],
    ) -> None:
        """List a case file's images with their keys, so that they are filed under their case at once."""
        self._begin(_Errand(self._receive(images), found, ended))

    def follow(self, path: str) -> None:
        """List a file afresh at once, if it has changed."""

        def steps() -> Iterator[_Step]:
            yield _Step(self._take([path], named=True))

        if self._catalogue.changed(marks := _fingerprints([path])) and marks[path] != _GONE:
            self._begin(_Errand(steps(), lambda _: None, lambda _: None))

    def look_again(self, now: bool = False) -> None:
        """Follow files that have appeared, changed or gone, unless that was done a moment ago."""
        began = time.monotonic()

        def ended(_: Exception | None) -> None:
            rest = _REST_PER_SECOND * (time.monotonic() - began)
            self._next_look = time.monotonic() + max(rest, _LEAST_REST_SECONDS)

        if now or (not self._busy and began >= self._next_look):
            self._errands.append(_Errand(self._look(), lambda _: None, ended))
            self._advance()

    def _begin(self, errand: _Errand) -> None:
        self._errands.appendleft(errand)
        self._advance()

    def _advance(self) -> None:
        def done(step: _Step | Exception | None) -> None:
            self._busy = False
            if isinstance(step, _Step):
                if any(step):
                    self._worklist.relist(step.touched)
                errand.found(step.found)
            else:
                self._errands.remove(errand)
                errand.ended(step)
            self._advance()

        if self._errands and not self._busy:
            self._busy, errand = True, self._errands[0]
            work = lambda: next(errand.steps, None)  # noqa: E731
            self._workers.submit(self._worklist.stamp, Priority.LISTING, work, done, done)

    def _open(self, paths: list[str]) -> Iterator[_Step]:
        for folder in filter(os.path.isdir, paths):
            self._catalogue.watch(folder)
        for files in batched(find_images(paths), _FILES_AT_ONCE, strict=False):
            touched = self._take(files, named=not set(files).isdisjoint(paths))
            self._catalogue.set_listed(found := self._catalogue.holding(files), True)
            yield _Step(touched, found)

    def _receive(self, images: Sequence[Located]) -> Iterator[_Step]:
        files = list(dict.fromkeys(source.path for _, source in images))
        touched, keys = self._take(files), {source: key for key, source in images}
        for study in self._catalogue.studies(found := self._catalogue.holding(files)):
            for item in study.items:
                known = [(source, keys[source]) for source in item.series.sources if source in keys]
                touched += self._catalogue.learn(item.id, keys=known)
        self._catalogue.set_listed(found, True)
        yield _Step(touched, found)

    def _look(self) -> Iterator[_Step]:
        if (revision := self._catalogue.revision()) != self._revision:
            self._revision = revision
            yield _Step([], relisted=True)
        last = ""
        while stored := self._catalogue.files_after(last, _FILES_AT_ONCE):
            last, now = next(reversed(stored)), _fingerprints(stored)
            differing = [path for path in stored if now[path] != stored[path] or now[path] == _GONE]
            gone = [path for path in differing if now[path] == _GONE]
            others = self._catalogue.relatives(gone)
            lost = self._catalogue.lose(gone) if gone else []
            yield _Step(lost + self._take(filter(archives.fingerprint, [*differing, *others])))
        folders = filter(os.path.isdir, self._catalogue.folders())
        for files in batched(find_images(folders), _FILES_AT_ONCE, strict=False):
            yield _Step(self._take(files))

    def _take(self, files: Iterable[str], named: bool = False) -> list[int]:
        """List the new and the changed of some files, together with the stacks that they are part of.

        A file without a picture is listed only if the user `named` it, so that opening it says what it is.
        """
        if not (new := self._catalogue.changed(marks := _fingerprints(files))):
            return []
        series = list_series(new, pictureless=named)
        others = filter(archives.fingerprint, self._catalogue.relatives(new, series))
        if kin := [path for path in others if path not in new]:
            marks |= _fingerprints(kin)
            series = list_series(new := [*kin, *new], pictureless=named)
        return self._catalogue.add(series, {path: marks[path] for path in new})


def _fingerprints(paths: Iterable[str]) -> dict[str, str]:
    return {path: str(archives.fingerprint(path)) for path in paths}
