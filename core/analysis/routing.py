"""The one path from a subject to its result, for the window, the commands, the reports and the service."""

from core.analysis import pictures
from core.analysis.groups import combined
from core.analysis.pictures import Progress, Request
from core.analysis.result import Result
from core.analysis.slides import of_slide
from core.analysis.stacks import of_stack
from core.analysis.subjects import Group, Picture, SlideRegion, Subject
from core.inference.pipeline import Inference
from core.io import Image, read_image
from core.io.series import Series, Source
from core.processing.methods import geometry

_GLANCES = (0.5, 0.65, 0.35)
"""Where a series is looked at to tell its kind. Its ends are often empty."""
_MOST_LOOSE_FRAMES = 16
"""A longer series is refused whole if every glance is. A shorter one may be a file of unrelated pages."""


def analyze(subject: Subject, request: Request, progress: Progress = lambda _: None) -> Result:
    """Everything that the models say of a subject. It blocks, and threads may call it side by side.

    A file that cannot be read, or that no model knows, gives a result that says so.
    """
    match subject:
        case Source():
            return pictures.of_file(subject, request)
        case Picture():
            return pictures.of_picture(subject.inference, request, subject.source)
        case Image():
            return pictures.of_picture(Inference(subject, request.store), request)
        case SlideRegion():
            return of_slide(subject, request, progress)
        case Series(sources=[source]):
            return _of_single(source, request, progress)
        case Series():
            return _of_series(subject, request, progress)
        case Group():
            return _of_group(subject.members, request, progress)


def _of_single(source: Source, request: Request, progress: Progress) -> Result:
    known = pictures.recall([source], request)[0]
    if known is not None and known.answered:
        return known
    try:
        image = read_image(*source)
    except Exception as error:
        return Result.of_error(error)
    if image.slide is None:
        return pictures.of_picture(Inference(image, request.store), request, source)
    return of_slide(SlideRegion(source, image, geometry.WHOLE), request, progress)


def _of_series(series: Series, request: Request, progress: Progress) -> Result:
    for share in _GLANCES:
        glance = pictures.of_file(series.sources[int(share * len(series.sources))], request)
        if glance.answered:
            break
    task = glance.opinions[0].task
    if task is not None and task.kind.stacked and (glance.answered or request.task):
        return of_stack(series, task, request, progress, glance)
    if not glance.answered and len(series.sources) > _MOST_LOOSE_FRAMES:
        return Result(glance.opinions, count=len(series.sources))
    return _of_group(series.sources, request, progress)


def _of_group(members: tuple[Subject, ...], request: Request, progress: Progress) -> Result:
    parts = pictures.of_each(
        range(len(members)),
        lambda index: analyze(members[index], request),
        lambda parts: progress(Result((), parts=parts, count=len(members))),
    )
    return combined(parts)
