"""`analyze` as the user has set it up: with their task, the organs that they named, and stored results."""

from dataclasses import dataclass

from core.analysis import Group, Picture, Progress, Request, Result, SlideRegion, Subject, analyze
from core.inference.pipeline import Inference, unnamed
from core.inference.store import ModelStore
from core.io.series import Series, Source
from core.session.recorder import Recorder
from core.storage.keys import Key
from core.storage.results import ResultStore
from core.tasks.declaration import Task


@dataclass(frozen=True)
class Triage:
    """What can be said of a picture before any task's models have run.

    Attributes
    ----------
    tasks
        Those that apply, or would if the picture were not refused.
    question
        The task whose organ the user must confirm first.
    request
        What to analyse the picture with.
    """

    tasks: tuple[Task, ...]
    objection: str | None
    question: Task | None
    request: Request


class Analyzer:
    """Threads may share it. `task` is the one that the user chose, which overrules recognition."""

    def __init__(self, store: ModelStore, recorder: Recorder, task: Task | None = None) -> None:
        self.store, self._recorder, self.task, self._results = store, recorder, task, ResultStore()

    def request(self, task: Task | None = None, force: bool = False) -> Request:
        """A request of some task, or else of the chosen one."""
        return Request(self.store, task or self.task, force=force, results=self._results)

    def analyze(self, subject: Subject, progress: Progress = lambda _: None) -> Result:
        """A subject's result. Tissue gets one only if its organ has been named."""
        result = analyze(subject, request := self.request(), progress)
        if any(each.question for each in result.opinions) and (source := _source(subject)):
            organ = self._recorder.organ(source, result.key)
            return analyze(subject, request.naming(organ), progress) if organ else result
        return result

    def triage(self, inference: Inference, source: Source, key: Key, forced: Task | None = None) -> Triage:
        """Recognise a picture. With `forced`, that task is to score it whatever the objection."""
        request = self.request(forced, force=forced is not None)
        tasks, objection = inference.triage(request.task)
        if request.task is not None or not tasks or objection != unnamed(tasks[0]):
            return Triage(tasks, objection, None, request)
        if (organ := self._recorder.organ(source, key)) is None:
            return Triage(tasks, None, tasks[0], request)
        return Triage(*inference.triage(organ), None, request.naming(organ))


def _source(subject: Subject) -> Source | None:
    """The picture by which a subject's organ is looked up."""
    match subject:
        case Source():
            return subject
        case Picture() | SlideRegion():
            return subject.source
        case Series():
            return subject.sources[0]
        case Group():
            return _source(subject.members[0])
    return None
