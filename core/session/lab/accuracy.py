"""What a chain does to a task's accuracy on labelled images, with intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.inference.thresholds import thresholds_in_force
from core.io import read_image
from core.session.lab.chain import Chain
from core.session.lab.predictions import altered_logits
from core.session.lab.runner import ChainRunner
from core.support.errors import DatasetError, UnreadableImageError
from core.support.jobs import in_order
from core.support.types import Array
from core.tasks.declaration import Task
from core.training.calibration import scoring
from core.training.custom.labelled_images import MOST_IMAGES, LabelledImage
from core.training.evaluation.metrics import Estimate, Measures


@dataclass(frozen=True)
class Variant:
    """A chain, under the name that the plot gives it."""

    name: str
    chain: Chain


@dataclass(frozen=True)
class Effect:
    """A variant's balanced accuracy, and its change from the images as they are, paired image by image."""

    name: str
    accuracy: Estimate
    change: Estimate

    def __str__(self) -> str:
        value, low, high = (round(100 * each) for each in self.change)
        verdict = "it helps" if self.change.low > 0 else "it harms" if self.change.high < 0 else ""
        return (
            f"{self.name}: {self.accuracy.value:.0%}, a change of {value:+} points ({low:+} to {high:+}), "
            f"so {verdict or 'these images cannot tell it from no change'}."
        )


@dataclass(frozen=True)
class Comparison:
    """The balanced accuracy of the images as they are, and the effect of each variant."""

    judge: str
    images: int
    left_out: int
    plain: Estimate
    effects: list[Effect]

    def __str__(self) -> str:
        left_out = f" {self.left_out:,} more were refused or unreadable." * bool(self.left_out)
        return (
            f"On {self.images:,} images as they are, the balanced accuracy of {self.judge} is "
            f"{self.plain.value:.0%} ({self.plain.low:.0%} to {self.plain.high:.0%}).{left_out}"
        )


def compare(
    images: Sequence[LabelledImage],
    meanings: scoring.Meanings,
    store: ModelStore,
    task: Task,
    variants: Sequence[Variant],
    stage: str,
    advanced: Callable[[int, int], None] = lambda done, total: None,
) -> Comparison:
    """Score each image as it is and through each variant. `advanced` may raise to cancel.

    A member's own chain is judged by that member, and any other by the ensemble, which gets `stage`.
    """
    if len(images) > MOST_IMAGES:
        raise DatasetError(f"that is {len(images):,} images, and the limit is {MOST_IMAGES:,}")
    truth, manifest = scoring.labels_of(images, task, meanings), store.manifest(task.name)
    member, thresholds = variants[0].chain.member, thresholds_in_force(store, task)
    members = [member] if member else [task.member(name) for name in manifest.ensemble]
    assessed = set(task.rule.assessed(thresholds))

    def finding(logits: Sequence[Array]) -> int:
        votes = [manifest.calibrations[m.name].apply(each) for m, each in zip(members, logits, strict=True)]
        return task.findings.index(task.rule.decide(thresholds, 0, votes).finding)

    def answers(image: LabelledImage) -> list[int] | None:
        try:
            inference = Inference(read_image(*image.source), store)
        except UnreadableImageError:
            return None
        if inference.triage(task)[1] or inference.too_young(task):
            return None
        runner, labels = ChainRunner(inference), truth[image] & assessed
        due = next((n for n, each in enumerate(task.findings) if labels & set(each.labels)), 0)
        plain = [inference.outputs(task, each)["logits"] for each in members]
        altered = (altered_logits(runner, each.chain, task, stage, members).values() for each in variants)
        return [due, finding(plain), *(finding(list(each)) for each in altered)]

    rows, groups = [], []
    for done, (image, row) in enumerate(zip(truth, in_order(answers, truth), strict=True), 1):
        if row is not None:
            rows.append(row)
            groups.append(image.patient or str(done))
        advanced(done, len(truth))
    if len({row[0] for row in rows}) < 2:
        raise DatasetError(
            f"accuracy needs images with at least two of the answers of {task.name}; "
            f"{len(truth) - len(rows):,} of {len(truth):,} were refused or unreadable"
        )
    due, plain, *altered = np.array(rows).T
    measures = Measures(groups)
    effects = [
        Effect(variant.name, _known(measures.balanced_accuracy(due, own)), measures.gain(due, plain, own))
        for variant, own in zip(variants, altered, strict=True)
    ]
    accuracy = _known(measures.balanced_accuracy(due, plain))
    return Comparison(
        member.title if member else "the models together",
        len(rows),
        len(truth) - len(rows),
        accuracy,
        effects,
    )


def _known(estimate: Estimate | None) -> Estimate:
    assert estimate is not None
    return estimate
