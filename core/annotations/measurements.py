"""The numbers that describe an image: the size of what is outlined, and the published features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from core.annotations.dermoscopy import Lesion, is_dermoscopy
from core.annotations.markup import Corrections
from core.annotations.rulers import Scale
from core.inference.nuclei import sparse_warning
from core.inference.pipeline import Inference
from core.processing.methods import geometry, regions
from core.processing.steps import Outline, Stages, Step
from core.processing.steps.common import REGION
from core.support.types import Array
from core.tasks import all_tasks
from core.tasks.declaration import FeatureSet, Task

_JOINED_WITHIN = 0.08
"""A lone outline whose centre lies within this share of the width from the middle is both lungs."""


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
    """The stages from which to draw a view; with corrections, one whose first input is the segmentation."""
    if not corrections:
        return inference.stages
    known = {step: inference.stages[step] for step in view.inputs}
    return inference.experiment(known | {view.inputs[0]: corrections.applied_to(known[view.inputs[0]])})


def measure_all(
    inference: Inference, tasks: Sequence[Task], region: Array, scale: Scale | None, corrections: Corrections
) -> list[Group]:
    """The outline's sizes and every published feature, as tables and JSON list them."""
    sizes = outline_groups(inference, tasks[0], scale, corrections, region) if tasks else []
    return sizes + feature_groups(inference, None, region, next(iter(tasks), None))


def measure_for_reader(
    inference: Inference,
    task: Task | None,
    region: Array,
    scale: Scale | None,
    corrections: Corrections,
    blind: bool = False,
) -> list[Group]:
    """What belongs to a task's kind of image. `blind` leaves out what hints at a model's answer.

    Where the kind has no features, a drawn region still gets them all, but is ranked among no classes.
    """
    outlined = task is not None and not (blind and task.kind.mask.from_model)
    groups = outline_groups(inference, task, scale, corrections, region) if task and outlined else []
    if task and task.feature_sets and not blind:
        return groups + feature_groups(inference, task, region, task)
    if task and not task.feature_sets and region is geometry.WHOLE:
        return groups
    return groups + [
        Group(each.name, each.title, tuple(replace(one, percentiles=None) for one in each.measurements))
        for each in feature_groups(inference, task, region, task)
    ]


def outline_groups(
    inference: Inference,
    task: Task,
    scale: Scale | None = None,
    corrections: Corrections | None = None,
    region: Array = geometry.WHOLE,
) -> list[Group]:
    """All that is measured on a task's outline: its sizes, then for a skin lesion its shape and colours."""
    groups = [outline_sizes(inference, task, scale, corrections, region)]
    if is_dermoscopy(task):
        figures, notes = Lesion.of(inference, scale, corrections).measure()
        measurements = tuple(Measurement(*figure) for figure in figures)
        groups.append(Group("dermoscopy", "Asymmetry, border and colours", measurements, " ".join(notes)))
    return groups


def outline_sizes(
    inference: Inference,
    task: Task,
    scale: Scale | None = None,
    corrections: Corrections | None = None,
    region: Array = geometry.WHOLE,
) -> Group:
    """The area and two axes of each part that the task outlines; or of nuclei, their share of `region`."""
    image, kind = inference.image, task.kind
    scale, mask = (
        scale or Scale.of(image),
        (corrections or Corrections()).applied_to(inference.stages[kind.mask]),
    )
    subject = kind.mask.look.legend if isinstance(kind.mask.look, Outline) else "outline"
    if kind.segmenter is None:
        meaning = f"How much of the {'image' if region is geometry.WHOLE else 'region'} the {subject} cover."
        share = Measurement("area_share", 100 * float(geometry.cut(mask, region).mean()), meaning, "%")
        return Group("outline", subject.capitalize(), (share,), sparse_warning(share.value / 100))
    unit, edge = scale.unit, image.directions[0][:1] if image.directions else ""
    sizes = _lungs(mask, scale, edge) if kind.upright else _numbered(subject, mask, scale)
    found = [
        Measurement(f"{prefix}{name}", value, meaning, measure)
        for prefix, size in sizes.items()
        for name, value, meaning, measure in (
            ("area", size.area, "The area inside the outline.", f"{unit}²"),
            ("long_axis", size.long_axis, "The longest diameter.", unit),
            ("short_axis", size.short_axis, "The width at right angles to the long axis.", unit),
        )
    ]
    notes = {
        "Nothing is outlined.": not sizes,
        "They count from the left of the picture.": len(sizes) > 1 and not kind.upright,
        "The file does not say which side is which, so the patient is taken to face you.": (
            sizes and kind.upright and edge not in ("L", "R")
        ),
        "The file gives no scale.": sizes and unit == "px",
        f"Millimetres: {scale.note}.": sizes and scale.note,
        "In this slice only.": corrections and corrections.replacement is not None,
        "With your corrections.": corrections and corrections.strokes,
    }
    note = " ".join(words for words, applies in notes.items() if applies)
    return Group("outline", subject.capitalize(), tuple(found), note or None)


def _numbered(subject: str, mask: Array, scale: Scale) -> dict[str, regions.Size]:
    sizes, noun = regions.sizes(mask, scale.spacing), subject.replace(" ", "_")
    return {f"{noun}_{number}_" * (len(sizes) > 1): size for number, size in enumerate(sizes, 1)}


def _lungs(mask: Array, scale: Scale, right_edge: str) -> dict[str, regions.Size]:
    """The patient's right lung, then the left. A lung in pieces has their area and the largest one's axes."""
    count, pieces, stats, centres = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    across = centres[1:, 0] / mask.shape[1]
    largest = across[np.argsort(-stats[1:, cv2.CC_STAT_AREA])[:2]]
    if count == 2 and abs(across[0] - 0.5) < _JOINED_WITHIN:
        return {"both_lungs_": regions.sizes(mask, scale.spacing)[0]}
    midline = largest.mean() if count > 2 and np.ptp(largest) > 2 * _JOINED_WITHIN else 0.5
    on_the_right = (across < midline) != (right_edge == "R")
    found = {}
    for side, own in (("right", on_the_right), ("left", ~on_the_right)):
        if sizes := regions.sizes(np.append(False, own)[np.asarray(pieces, np.intp)], scale.spacing):
            area = sum(each.area for each in sizes)
            found[f"{side}_lung_"] = replace(max(sizes, key=lambda each: each.area), area=area)
    return found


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
