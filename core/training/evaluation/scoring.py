"""What the product makes of labelled images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.inference.opinion import Opinion
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.processing.methods import geometry, regions
from core.rendering.catalogue import views_of
from core.support.errors import ModelError
from core.support.types import Array
from core.tasks.declaration import Task
from core.training.dataset import Sample
from core.training.evaluation.metrics import Measures
from core.training.progress import each


@dataclass(frozen=True)
class Scored:
    """One image's results. Refused images are scored too, so that refusal cannot flatter a figure.

    `dice` is by view name. `peak_inside` says whether the heat map's peak lies in the reference
    mask, which covers `mask_share` of the image.
    """

    sample: Sample
    opinion: Opinion
    objection: str | None
    subtype: str | None
    dice: dict[str, float]
    peak_inside: bool = False
    mask_share: float = 0


class Scores:
    """Some scored images, as arrays."""

    def __init__(self, task: Task, rows: Sequence[Scored]) -> None:
        self.task, self.rows = task, rows

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, keep: Callable[[Scored], object]) -> Scores:
        """The images that pass a test."""
        return Scores(self.task, list(filter(keep, self.rows)))

    def by_source(self) -> dict[str, Scores]:
        """The images of each source."""
        sources = sorted({row.sample.source for row in self.rows})
        return {
            name: Scores(self.task, [row for row in self.rows if row.sample.source == name])
            for name in sources
        }

    def column(self, value: Callable[[Scored], object]) -> Array:
        """One value from each image."""
        return np.array([value(row) for row in self.rows])

    @cached_property
    def measures(self) -> Measures:
        """Measures that resample these images' groups."""
        return Measures([row.sample.group for row in self.rows])

    @cached_property
    def truth(self) -> Array:
        """Each image's label, as its index."""
        return np.array(self.task.columns(tuple(row.sample.label for row in self.rows)))

    def probabilities(self, *members: str) -> Array:
        """The mean probabilities of some members, or else the ensemble's."""

        def of(opinion: Opinion) -> Array:
            chosen = [each.probabilities for each in opinion.members if each.member.name in members]
            mean: Array = np.mean(
                [list((each or {}).values()) for each in chosen or [opinion.probabilities]], 0
            )
            return mean

        return self.column(lambda row: of(row.opinion))


def score(
    task: Task, samples: Sequence[Sample], store: ModelStore, title: str, in_full: bool = True
) -> Scores:
    """Run the task on samples; `in_full` adds the other members, and test outlines and heat maps."""

    def one(sample: Sample) -> Scored:
        inference = Inference(sample.image(), store)
        opinion = inference.opinion(task, all_models=in_full)
        if failed := [each for each in opinion.members if each.error]:
            raise ModelError(f"{failed[0].member.name}: {failed[0].error}")
        subtypes = inference.subtypes(task) if task.subtypes else {}
        basics = (
            sample,
            opinion,
            inference.input_check.objection(task.kind),
            max(subtypes, key=subtypes.__getitem__, default=None),
        )
        if (
            not in_full
            or sample.split != "test"
            or task.kind.segmenter is None
            or (mask := sample.mask()) is None
        ):
            return Scored(*basics, {})
        stages, dice = inference.stages, {}
        for step in (task.kind.mask, *task.outlines):
            box = stages[step.box] if step.box else geometry.WHOLE
            dice[step.name] = regions.dice(geometry.paste(stages[step], box, *mask.shape), mask)
        heat = geometry.resize(stages[views_of(task)["heatmap"]], *mask.shape)
        return Scored(*basics, dice, bool(mask.flat[heat.argmax()]), float(mask.mean()))

    return Scores(task, each(title, one, samples))
