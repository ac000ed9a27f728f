"""What the product makes of labelled images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from core.inference.opinion import Opinion
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.processing.methods import geometry, regions
from core.support.errors import ModelError
from core.support.types import Array
from core.tasks.declaration import Task
from core.tasks.rules import Independent
from core.training.dataset import Dataset, Sample
from core.training.evaluation import dermoscopy
from core.training.evaluation.metrics import Measures
from core.training.progress import each
from core.training.selection import Answers, positives


@dataclass(frozen=True)
class Peak:
    """Whether a heat map peaks inside a reference, which covers `chance` of the image."""

    inside: bool
    chance: float


@dataclass(frozen=True)
class Scored:
    """One image's results. The input check is not asked, so that refusal cannot flatter a figure.

    Attributes
    ----------
    dice
        By view name.
    peaks
        Against the mask, under the name `mask`, and against each finding's boxes.
    outlined
        For each finding with boxes, the share of them that the kind's outline covers.
    measures
        What is measured of a skin lesion.
    """

    sample: Sample
    opinion: Opinion
    subtype: str | None = None
    dice: dict[str, float] = field(default_factory=dict)
    peaks: dict[str, Peak] = field(default_factory=dict)
    outlined: dict[str, float] = field(default_factory=dict)
    measures: dict[str, float] = field(default_factory=dict)


class Scores:
    """Some scored images, as arrays."""

    def __init__(self, dataset: Dataset, rows: Sequence[Scored]) -> None:
        self.dataset, self.task, self.rows = dataset, dataset.task, rows

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, keep: Callable[[Scored], object]) -> Scores:
        """The images that pass a test."""
        return Scores(self.dataset, list(filter(keep, self.rows)))

    def by(self, key: Callable[[Sample], str]) -> dict[str, Scores]:
        """The images in groups, such as their sources."""
        names = sorted({key(row.sample) for row in self.rows})
        return {n: Scores(self.dataset, [row for row in self.rows if key(row.sample) == n]) for n in names}

    def column(self, value: Callable[[Scored], object]) -> Array:
        """One value from each image."""
        return np.array([value(row) for row in self.rows])

    @cached_property
    def measures(self) -> Measures:
        """Measures that resample these images' groups."""
        return Measures([row.sample.group for row in self.rows])

    @cached_property
    def truth(self) -> Array:
        """The labels, as `Dataset.labels` gives them."""
        return self.dataset.labels([row.sample for row in self.rows])

    def probabilities(self, *members: str) -> Array:
        """The mean probabilities of some members, or else the ensemble's; 0 for what is not assessed."""

        def of(opinion: Opinion) -> Array:
            chosen = [each.probabilities for each in opinion.members if each.member.name in members]
            rows = [each or {} for each in chosen or [opinion.probabilities]]
            mean: Array = np.mean([[row.get(label, 0) for label in self.task.labels] for row in rows], 0)
            return mean

        return self.column(lambda row: of(row.opinion))

    def alarm(self, labels: tuple[str, ...], *members: str) -> tuple[Array, Array]:
        """Which images have any of some labels, and each image's score for them."""
        columns = self.task.columns(labels)
        return positives(self.truth, columns), self.probabilities(*members)[:, columns].sum(1)

    def answers(self) -> Answers:
        """The ensemble's findings and their confidence, checked against the labels."""
        thresholds, verdicts = self.rows[0].opinion.thresholds, []
        for row in self.rows:
            voters = (each.member.name for each in row.opinion.members if each.in_ensemble)
            votes = [Scores(self.dataset, [row]).probabilities(name)[0] for name in voters]
            verdicts.append(self.task.rule.decide(thresholds, 0, votes))
        return Answers.of(self.task, thresholds, verdicts, self.truth)


def opinion_of(inference: Inference, task: Task, all_models: bool = False) -> Opinion:
    """The opinion at the models' own thresholds, whatever this site has set. A failed member stops it."""
    opinion = inference.opinion(task, all_models, inference.store.manifest(task.name).thresholds)
    if failed := [each for each in opinion.members if each.error]:
        raise ModelError(f"{failed[0].member.name}: {failed[0].error}")
    return opinion


def score(dataset: Dataset, samples: Sequence[Sample], store: ModelStore, title: str) -> Scores:
    """Run every member on samples, and test outlines and heat maps where they have masks or boxes."""
    task = dataset.task

    def one(sample: Sample) -> Scored:
        inference = Inference(sample.image(), store)
        subtypes = inference.subtypes(task) if task.subtypes else {}
        opinion = opinion_of(inference, task, all_models=True)
        subtype = max(subtypes, key=subtypes.__getitem__, default=None)
        row = Scored(sample, opinion, subtype, measures=dermoscopy.measured(task, sample, inference))
        if task.kind.segmenter and (mask := sample.mask()) is not None:
            row = _against_mask(row, inference, task, mask)
        return _against_boxes(row, inference, task) if sample.boxes else row

    return Scores(dataset, each(title, one, samples))


def _against_mask(row: Scored, inference: Inference, task: Task, mask: Array) -> Scored:
    stages, dice = inference.stages, {}
    for step in (task.kind.mask, *task.outlines):
        box = stages[step.box] if step.box else geometry.WHOLE
        dice[step.name] = regions.dice(geometry.paste(stages[step], box, *mask.shape), mask)
    assert row.opinion.leading is not None
    heat = inference.evidence(task, row.opinion.leading.labels, row.opinion)
    return replace(row, dice=dice, peaks={"mask": _peak(heat, mask)})


def _against_boxes(row: Scored, inference: Inference, task: Task) -> Scored:
    shape, peaks, outlined = inference.image.display.shape[:2], {}, {}
    outline = geometry.resize(inference.stages[task.kind.mask], *shape)
    for finding in sorted({box.finding for box in row.sample.boxes}):
        boxes = np.zeros(shape, np.uint8)
        for box in row.sample.boxes:
            if box.finding == finding:
                cv2.rectangle(boxes, [round(each) for each in box[1:]], (1,), cv2.FILLED)
        outlined[finding] = float(outline[boxes > 0].mean())
        if isinstance(task.rule, Independent) and finding in (row.opinion.probabilities or {}):
            peaks[finding] = _peak(inference.evidence(task, (finding,), row.opinion), boxes > 0)
    return replace(row, peaks=row.peaks | peaks, outlined=outlined)


def _peak(heat: Array, reference: Array) -> Peak:
    return Peak(
        bool(reference.flat[geometry.resize(heat, *reference.shape).argmax()]), float(reference.mean())
    )
