"""Score each complete series, and put its DICOM results in the outbox."""

import io
import threading
from pathlib import Path

from pydicom import Dataset

from core.analysis import Request, Result, analyze
from core.export.formats.objects import dicom_results
from core.export.report import Analysed, Report
from core.io import read_image
from core.io.series import Series, list_series
from core.network.instances import digest, write_whole
from core.network.service.log import log, reason_of, short
from core.network.service.queue import Job, Queue, ResultObject, State
from core.support.errors import ModelError, UnreadableImageError

_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")
_FREE_ATTEMPTS = 5
_LONGEST_WAIT_SECONDS = 3600
_SPARE_BYTES = 32 << 20
"""Results may use most of the room that arrivals must leave, but not what the queue itself needs."""


class _StoppedError(Exception):
    """The service is ending."""


class Scorer:
    """Works through the queue. Unless it is `sending`, it only stores results for the window."""

    def __init__(self, queue: Queue, request: Request, sending: bool, stop: threading.Event) -> None:
        self._queue, self._request, self._sending, self._stop = queue, request, sending, stop

    def step(self, stacks: bool) -> bool:
        """Deal with one stack, or else one single object, and say whether any was due."""
        if (job := self._queue.next_job(stacks)) is None:
            return False
        # Counted beforehand, so that an image which ends the process cannot keep the others waiting.
        self._queue.postpone(job, 0 if job.attempts < _FREE_ATTEMPTS else _wait(job))
        made: list[ResultObject] = []
        queued = False
        try:
            state, reason, superseded = self._score(job, made)
            if queued := self._queue.finish(job, state, reason, made, superseded):
                say = log.warning if state is State.FAILED else log.info
                say("%s: %s", short(job.series), _outcome(job, state, reason, len(made), len(superseded)))
        except _StoppedError:
            pass
        except Exception as error:
            reason = reason_of(error)
            log.warning("%s: not scored, next try in %d s: %s", short(job.series), _wait(job), reason)
            self._queue.postpone(job, _wait(job), reason)
        finally:
            for each in () if queued else made:
                self._path(each.name).unlink(missing_ok=True)
        return True

    def _score(self, job: Job, made: list[ResultObject]) -> tuple[State, str, list[ResultObject]]:
        if not job.whole:
            return State.FAILED, "the rest of its series has been removed; send the whole series again", []
        if not job.files:
            return State.NOTED, "it is a result or a document, not an image to score", []
        earlier, superseded = self._queue.results(job.series), []
        answered = unreadable = False
        for series in list_series(map(str, job.files)):
            members = frozenset(Path(source.path).stem for source in series.sources)
            if any(each.members == members for each in earlier):
                answered = True
                continue
            result = analyze(series, self._request, self._check_stop)
            if failures := [each.reason for each in result.opinions if each.failed]:
                if _is_readable(series):  # then the fault is ours, and may pass
                    raise ModelError(failures[0])
                unreadable = True
            elif result.answered:
                answered = True
                replaced = [each for each in earlier if each.members & members]
                superseded += replaced
                if self._sending:
                    self._write(series, result, members, replaced, made)
        if unreadable:
            return State.FAILED, "its pixels cannot be decoded", superseded
        return (State.SCORED, "", superseded) if answered else (State.NOTED, "no task knows it", [])

    def _write(
        self,
        series: Series,
        result: Result,
        members: frozenset[str],
        replaced: list[ResultObject],
        made: list[ResultObject],
    ) -> None:
        earlier = [Dataset() for _ in replaced]
        for tags, each in zip(earlier, replaced, strict=True):
            tags.update(each.uids)  # type: ignore[arg-type]
        report = Report([Analysed(series, result, self._request.store)])
        for tags in dicom_results(report, superseded=earlier).values():
            tags.save_as(buffer := io.BytesIO(), enforce_file_format=True)
            name, content = digest(tags.SOPInstanceUID), buffer.getvalue()
            write_whole(self._path(name), content, durable=True, spare_bytes=_SPARE_BYTES)
            made.append(
                ResultObject(name, members, {key: str(tags[key].value) for key in _UIDS}, len(content))
            )

    def _path(self, name: str) -> Path:
        return self._queue.outbox / f"{name}.dcm"

    def _check_stop(self, progress: Result) -> None:
        if self._stop.is_set():
            raise _StoppedError


def _wait(job: Job) -> int:
    return int(min(2 ** min(job.attempts + 1, 12), _LONGEST_WAIT_SECONDS))


def _is_readable(series: Series) -> bool:
    try:
        for source in series.sources:
            read_image(*source)
    except UnreadableImageError:
        return False
    return True


def _outcome(job: Job, state: State, reason: str, made: int, superseded: int) -> str:
    if state is not State.SCORED:
        return f"{state}: {reason}"
    words = f"scored {len(job.files)} {'file' if len(job.files) == 1 else 'files'}"
    return words + f"; {made} results to send" * bool(made) + f", superseding {superseded}" * bool(superseded)
