"""What is known so far about the image on screen."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol, runtime_checkable

from core.analysis import Result
from core.annotations.markup import Mark, Markup
from core.annotations.measurements import Group
from core.annotations.rulers import Scale, caption
from core.inference.opinion import MemberOpinion, Opinion, by_urgency
from core.io import Image
from core.io.series import Series, Source
from core.processing.methods import geometry
from core.processing.steps import Step, Supplied
from core.rendering.catalogue import views_of
from core.rendering.layers import Layer
from core.rendering.pyramid import Pyramid
from core.session.image_cache import Loaded
from core.session.privacy import Privacy
from core.storage.keys import Key
from core.storage.records import Note, Record
from core.support.once import Once
from core.support.types import Array
from core.tasks.declaration import Member, Task

OVERLAY_SIDE = 1024


@dataclass(frozen=True, eq=False)
class Drawn:
    """A view that is ready to draw."""

    layer: Layer
    pyramid: Pyramid

    @classmethod
    def of(cls, layer: Layer) -> Drawn:
        """Prepare a layer."""
        return cls(layer, Pyramid(layer.pixels))


@runtime_checkable
class VolumeOutline(Protocol):
    """The details of a series' result, if it has been outlined as a whole."""

    def mask_of(self, index: int) -> Array:
        """The outline in one slice."""

    def measurements(self) -> list[Group]:
        """The figures of each lesion."""


@dataclass(eq=False)
class ModelOutput:
    """What the models have said so far."""

    members: dict[tuple[Task, Member], MemberOpinion] = field(default_factory=dict)
    opinions: dict[Task, Opinion] = field(default_factory=dict)
    overall: Result | None = None

    def take(self, tasks: Sequence[Task], result: Result) -> None:
        """Keep the picture's result."""
        self.opinions = _by_task(tasks, result)


def _shows_evidence(step: Step) -> bool:
    return any(isinstance(each, Supplied) and each.source == "heat" for each in (step, *step.inputs))


def _by_task(tasks: Sequence[Task], result: Result) -> dict[Task, Opinion]:
    """A refusal or an error of the whole picture stands for every task."""
    named = {each.task.name: each for each in result.opinions if each.task}
    reason = result.opinions[0].reason
    return {task: named.get(task.name) or Opinion(task, result.opinions[0].status, reason) for task in tasks}


@dataclass(eq=False)
class OpenImage:
    """Filled in as results arrive, and thrown away whole when another image or task is chosen.

    Blinding and hidden identity are applied here, so a widget can show whatever it finds.

    Attributes
    ----------
    error
        Why the file could not be read, or why its kind could not be checked.
    tasks
        The tasks that apply, or would if the image were not refused. None until that is known.
    forced
        The task that scores the image in spite of the `objection`.
    question
        The task whose organ the user must confirm before its models answer, and `declined` if they said no.
    unblinded
        The models' output whether or not it may be seen. No widget reads it.
    views
        By key: the view, the reason that there is none, or None while it is being drawn.
    experiments
        The lab's views, by key.
    record, note
        What is stored about the image, once that has been read, and the note being written.
    blinded, seen
        Whether everything that comes from a model is hidden, and whether an opinion has been shown.
    """

    series: Series
    index: int
    privacy: Privacy = field(default_factory=Privacy)
    markup: Markup = field(default_factory=Markup)
    loaded: Loaded | None = None
    error: str | None = None
    tasks: tuple[Task, ...] | None = None
    objection: str | None = None
    forced: Task | None = None
    question: Task | None = None
    declined: bool = False
    unblinded: ModelOutput = field(default_factory=ModelOutput)
    views: dict[str, Drawn | str | None] = field(default_factory=dict)
    region: Array = field(default_factory=lambda: geometry.WHOLE)
    _captions: Once = field(default_factory=Once)
    experiments: dict[str, Step] = field(default_factory=dict)
    record: Record | None = None
    note: Note | None = None
    blinded: bool = False
    seen: bool = False
    measuring: bool = False
    measurements: list[Group] | str | None = None

    @property
    def source(self) -> Source:
        """The file and the frame."""
        return self.series.sources[self.index]

    @property
    def path(self) -> str:
        """The file."""
        return self.source.path

    @property
    def key(self) -> Key:
        """The name under which the image is stored, once it has been read."""
        assert self.loaded is not None
        return self.loaded.key

    @property
    def scale(self) -> Scale | None:
        """The scale of measurements, once the image has been read."""
        return Scale.of(self.image, self.markup.millimetres) if self.image else None

    @property
    def name(self) -> str:
        """The file's name, to show."""
        return self.privacy.mask(os.path.basename(self.path))

    @property
    def patient(self) -> str:
        """The patient's name and id, to show; empty if the file has none."""
        identity = self.image.acquisition.identity[:2] if self.image else ()
        return self.privacy.mask(self.series.patient or "  ".join(filter(None, identity)))

    @property
    def identity(self) -> tuple[str, ...]:
        """The lines for the corner of a pane."""
        if self.privacy.hide_identity:
            return ("Identity hidden",)
        return self.image.acquisition.identity if self.image else ()

    @property
    def description(self) -> str:
        """The series' description, to show. It is free text, and sometimes names the patient."""
        return self.privacy.mask(self.image.acquisition.series) if self.image else ""

    @property
    def problem(self) -> str | None:
        """The error, to show."""
        if self.error is None:
            return None
        return self.privacy.mask(self.error, self.error.replace(self.path, "this file"))

    @property
    def graphics(self) -> Pyramid | None:
        """The file's overlay planes, to show. They often name the patient."""
        return self.loaded.graphics if self.loaded and not self.privacy.hide_identity else None

    @property
    def overall(self) -> Result | None:
        """The result of the whole series or of the slide's region, or its progress, if it may be seen."""
        return None if self.blinded else self.unblinded.overall

    @property
    def volume_outline(self) -> VolumeOutline | None:
        """The whole series' outline, if it may be seen. It takes the place of this slice's own."""
        details = self.overall.details if self.overall else None
        return details if isinstance(details, VolumeOutline) else None

    @property
    def opinions(self) -> Mapping[Task, Opinion]:
        """The ensembles' opinions that have arrived and may be seen.

        A series' result knows a slice's neighbours, so what it says of the slice overrules the picture's own.
        """
        overall = self.overall if len(self.series.sources) > 1 and not self.forced else None
        if overall and overall.complete and (part := overall.parts.get(self.index)) and part.complete:
            return _by_task(self.asked, part)
        return {} if self.blinded else self.unblinded.opinions

    def members_of(self, task: Task) -> list[MemberOpinion]:
        """The opinions of a task's members that have arrived and may be seen."""
        members = {} if self.blinded else self.unblinded.members
        return [members[task, each] for each in task.members if (task, each) in members]

    def answered(self, task: Task) -> bool:
        """Whether a task's opinion has arrived, even if it is hidden."""
        return task in self.unblinded.opinions

    @property
    def image(self) -> Image | None:
        """The image, once it has been read."""
        return self.loaded.inference.image if self.loaded else None

    @property
    def accepted(self) -> tuple[Task, ...]:
        """The tasks whose views and measurements apply."""
        return (self.tasks or ()) if self.forced or not self.objection else ()

    @property
    def asked(self) -> tuple[Task, ...]:
        """The tasks whose opinions are shown."""
        return () if self.question else self.accepted

    def caption(self, mark: Mark) -> str:
        """The numbers that go with a mark, worked out once for each scale."""
        if self.image is None or (scale := self.scale) is None:
            return ""
        if mark not in self.markup.marks:
            return caption(mark, self.image, scale)
        return self._captions.get((mark, scale), partial(caption, mark, self.image, scale))

    def steps(self) -> dict[str, Step]:
        """The views on offer, by key. A second task's namesakes are prefixed with its name.

        So is every task's heat map, since `heatmap` is that of the most urgent opinion.
        """
        steps = dict(views_of(None))
        for task in self.accepted:
            for name, step in views_of(task).items():
                if not (self.blinded and step.from_model) and not _shows_evidence(step):
                    differs = name in steps and name.startswith("input-")
                    steps.setdefault(f"{task.name}/{name}" if differs else name, step)
        for opinion in by_urgency(() if self.blinded else self.unblinded.opinions.values()):
            if opinion.task is not None and opinion.probabilities is not None:
                own = views_of(opinion.task)
                steps.setdefault("heatmap", own["heatmap"])
                steps[f"{opinion.task.name}/heatmap"] = own["heatmap"]
                names = (f"heatmap-{label}" for label in opinion.probabilities)
                steps |= {name: own[name] for name in names if name in own}
        return steps | self.experiments

    @property
    def settled(self) -> bool:
        """Whether every requested view and every ensemble's opinion has arrived, or never will."""
        if self.loaded is None:
            return self.error is not None
        triaged = self.tasks is not None and all(map(self.answered, self.asked))
        return triaged and self.record is not None and None not in self.views.values()
