"""The numbers that describe an image: the size of what is outlined, and the published features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.annotations.markup import Corrections
from core.annotations.rulers import Scale
from core.inference.pipeline import Inference
from core.processing.methods import geometry, regions
from core.processing.steps import Outline, Stages, Step
from core.processing.steps.common import REGION
from core.support.types import Array
from core.tasks import all_tasks
from core.tasks.declaration import FeatureSet, Task


@dataclass(frozen=True)
class Measurement:
    """One number. `percentiles` places it among each class of the training images, by label."""

    name: str
    value: float
    meaning: str
    unit: str = ""
    percentiles: Mapping[str, float] | None = None

    @property
    def title(self) -> str:
        """The name for people."""
        return self.name.replace("_", " ").capitalize()

    @property
    def text(self) -> str:
        """The value and its unit, to a sensible precision."""
        number = f"{self.value:,.0f}" if abs(self.value) >= 1000 else f"{self.value:.3g}"
        return f"{number} {self.unit}".strip()


@dataclass(frozen=True)
class Group:
    """Measurements that belong together, with a note on how to read them."""

    name: str
    title: str
    measurements: tuple[Measurement, ...]
    note: str | None = None


def feature_records(groups: Sequence[Group]) -> list[dict[str, object]]:
    """Measurements as plain values, for JSON."""
    return [
        {"group": group.name, **vars(each), "unit": each.unit or None}
        for group in groups
        for each in group.measurements
    ]


def corrected_stages(inference: Inference, view: Step, corrections: Corrections | None) -> Stages:
    """The stages from which to draw a view; with corrections, one whose only input is the segmentation."""
    if not corrections:
        return inference.stages
    (mask,) = view.inputs
    return inference.experiment(known={mask: corrections.applied_to(inference.stages[mask])})


def measure_all(
    inference: Inference,
    tasks: Sequence[Task],
    region: Array,
    scale: Scale | None,
    corrections: Corrections,
    blind: bool = False,
) -> list[Group]:
    """The outline's sizes and every feature. `blind` leaves out what hints at a model's answer."""
    outlined = [task for task in tasks[:1] if not (blind and task.kind.mask.from_model)]
    groups = [outline_sizes(inference, task, scale, corrections) for task in outlined]
    groups += feature_groups(inference, None, region, tasks[0] if tasks else None)
    if not blind:
        return groups
    return [
        Group(each.name, each.title, tuple(replace(one, percentiles=None) for one in each.measurements))
        for each in groups
    ]


def outline_sizes(
    inference: Inference, task: Task, scale: Scale | None = None, corrections: Corrections | None = None
) -> Group:
    """The area and the two axes of each region that the task's segmentation outlines."""
    scale, kind = scale or Scale.of(inference.image), task.kind
    mask = (corrections or Corrections()).applied_to(inference.stages[kind.mask])
    subject = kind.mask.look.legend if isinstance(kind.mask.look, Outline) else "outline"
    if kind.segmenter is None:
        share = Measurement(
            "area_share", 100 * float(mask.mean()), f"How much of the image the {subject} cover.", "%"
        )
        return Group("outline", subject.capitalize(), (share,))
    unit, sizes = scale.unit, regions.sizes(mask, scale.spacing)
    found = []
    for number, size in enumerate(sizes, 1):
        prefix = f"region_{number}_" if len(sizes) > 1 else ""
        found += [
            Measurement(f"{prefix}area", size.area, "The area inside the outline.", f"{unit}²"),
            Measurement(f"{prefix}long_axis", size.long_axis, "The longest diameter.", unit),
            Measurement(
                f"{prefix}short_axis", size.short_axis, "The width at right angles to the long axis.", unit
            ),
        ]
    notes = [
        "Nothing is outlined." if not sizes else None,
        "Regions count from the left of the picture." if len(sizes) > 1 else None,
        "The file gives no scale." if sizes and unit == "px" else None,
        f"Millimetres: {scale.note}." if sizes and scale.note else None,
        "With your corrections." if corrections else None,
    ]
    return Group("outline", subject.capitalize(), tuple(found), " ".join(filter(None, notes)) or None)


def feature_groups(
    inference: Inference, only: Task | None, region: Array, recognised: Task | None
) -> list[Group]:
    """The published features in a box: those of `only` if it has any, else all, `recognised`'s first."""
    stages = inference.stages if region is geometry.WHOLE else inference.experiment(known={REGION: region})
    owners = (
        [only]
        if only and only.feature_sets
        else list(dict.fromkeys([*filter(None, [recognised]), *all_tasks()]))
    )

    def group(owner: Task, features: FeatureSet) -> Group:
        ranges = inference.store.arrays(owner.name, features.name)["percentiles"]
        values = features.measure(stages[features.source])
        measurements = tuple(
            Measurement(
                name,
                value,
                features.meanings[name],
                percentiles={
                    label: _percentile(value, own[:, index])
                    for label, own in zip(owner.labels, ranges, strict=True)
                },
            )
            for index, (name, value) in enumerate(values.items())
        )
        comparable = recognised is owner and region is geometry.WHOLE
        note = (
            None
            if comparable
            else f"The percentiles come from whole {owner.kind.title}s, so they are only a guide here."
        )
        return Group(features.name, features.title, measurements, note)

    first_owners = {features: owner for owner in owners[::-1] for features in owner.feature_sets}
    return [
        group(owner, each) for owner in owners for each in owner.feature_sets if first_owners[each] is owner
    ]


def class_percentiles(values: Array, labels: Array) -> dict[str, Array]:
    """Where each class's feature values lie, as it is stored with a task's models."""
    by_class = [np.percentile(values[labels == label], np.arange(101), axis=0) for label in np.unique(labels)]
    return {"percentiles": np.array(by_class)}


def _percentile(value: float, percentiles: Array) -> float:
    """The middle of the ranks that a value could take, so that ties do not push it to one end."""
    ranks = (np.searchsorted(percentiles, value, "left") + np.searchsorted(percentiles, value, "right")) / 2
    return float(np.clip(round(ranks - 0.5), 0, 100))
