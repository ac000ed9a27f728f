"""The choices made on held-out images: calibration, thresholds and doubt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from sklearn.metrics import roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight

from core.inference.manifest import Calibration, Manifest
from core.support.errors import DatasetError
from core.support.types import Array
from core.tasks.declaration import Task
from core.tasks.rules import OneOf, Verdict, score_reached

SENSITIVITY = 0.9
LEAST_AUC = 0.78
"""An independent finding that ranks held-out images worse than this is not offered."""

_ANSWERED = 0.74
"""The least share of held-out images that get a confident answer. It leaves a margin above 70%."""
_ERRORS_LEFT = 0.3
"""Once the errors have fallen to this share, no more images are doubted."""


@dataclass(frozen=True)
class HeldOut:
    """Images that the ensemble was not fitted to.

    Attributes
    ----------
    logits
        Those of each member of the ensemble.
    labels
        As `Dataset.labels` gives them.
    normal
        Which images show no disease at all.
    """

    logits: Mapping[str, Array]
    labels: Array
    sources: Array
    normal: Array


def choose(task: Task, held: HeldOut, manifest: Manifest) -> None:
    """Fill in a manifest's settings for the ensemble."""
    rule = task.rule
    if isinstance(rule, OneOf):
        calibrations = _calibrate_together(held, len(task.labels))
    else:
        calibrations = {name: calibrate_findings(each, held.labels) for name, each in held.logits.items()}
    manifest.calibrations |= calibrations
    manifest.ensemble = list(calibrations)
    votes = np.stack([each.apply(held.logits[name]) for name, each in calibrations.items()], 1)
    probabilities, thresholds, aucs = votes.mean(1), {}, {}
    for alarm in task.alarms:
        columns = task.columns(alarm.labels)
        scores, positive = probabilities[:, columns].sum(1), positives(held.labels, columns)
        aucs[alarm.name] = round(float(roc_auc_score(positive, scores)), 4)
        if not isinstance(rule, OneOf) and aucs[alarm.name] < LEAST_AUC:
            continue
        if task.normals_passed and held.normal.any():
            thresholds[alarm.name] = max(
                passing_threshold(scores[held.normal & (held.sources == source)], task.normals_passed)
                for source in set(held.sources[held.normal])
            )
        else:
            thresholds[alarm.name] = threshold(scores[positive])
    if not thresholds:
        raise DatasetError(
            f"no finding reaches an AUC of {LEAST_AUC} on the val split, so none can be offered"
        )
    if isinstance(rule, OneOf):
        thresholds |= rule.possible_thresholds(
            probabilities, np.array(list(task.labels))[held.labels].tolist()
        )
    manifest.thresholds = thresholds
    verdicts = [rule.decide(thresholds, 0, list(row)) for row in votes]
    manifest.confident_from = _confident_from(Answers.of(task, thresholds, verdicts, held.labels))
    manifest.training["held out"] = {"images": len(votes), "AUC": aucs}


def positives(labels: Array, columns: Sequence[int]) -> Array:
    """Which images have any of some labels."""
    found: Array = labels[:, columns].any(1) if labels.ndim > 1 else np.isin(labels, columns)
    return found


@dataclass(frozen=True)
class Answers:
    """Each image's true class, whether its finding was wrong, and its confidence, which is 0 if doubted."""

    classes: Array
    wrong: Array
    confidence: Array

    @classmethod
    def of(
        cls, task: Task, thresholds: Mapping[str, float], verdicts: Sequence[Verdict], labels: Array
    ) -> Answers:
        """Check some verdicts against the labels. Independent findings are right if any or none is due."""
        if labels.ndim > 1:
            classes = positives(labels, task.columns(task.rule.assessed(thresholds))).astype(int)
            due = [task.findings[each] for each in classes]
        else:
            classes, due = labels, [task.finding_of(list(task.labels)[each]) for each in labels]
        wrong = [verdict.finding is not finding for verdict, finding in zip(verdicts, due, strict=True)]
        return cls(classes, np.array(wrong), np.array([0 if v.doubt else v.confidence for v in verdicts]))

    def at(self, cut: float) -> tuple[float, float]:
        """The share answered from a confidence, and the errors among those, with classes weighted alike."""
        weights = compute_sample_weight("balanced", self.classes) * (self.confidence >= cut)
        return float(weights.mean()), float(weights @ self.wrong / max(weights.sum(), 1e-9))


def _confident_from(answers: Answers) -> float:
    """The highest cut that answers enough images, counted plainly and by class, unless a lower will do."""
    best, enough = 0.01, _ERRORS_LEFT * answers.at(0)[1]
    for cut in np.arange(2, 96) / 100:
        if (
            answers.at(best)[1] <= enough
            or min(answers.at(cut)[0], np.mean(answers.confidence >= cut)) < _ANSWERED
        ):
            break
        best = float(cut)
    return best


def _calibrate_together(held: HeldOut, classes: int) -> dict[str, Calibration]:
    """A mean of calibrated members is too cautious, so they are sharpened together."""
    own = {name: calibrate(values, held.labels, classes) for name, values in held.logits.items()}

    def sharpened(power: float) -> dict[str, Calibration]:
        return {n: Calibration(c.scale * power, [bias * power for bias in c.bias]) for n, c in own.items()}

    def loss(power: float) -> float:
        return _loss(np.mean([c.apply(held.logits[n]) for n, c in sharpened(power).items()], 0), held.labels)

    return sharpened(float(minimize_scalar(loss, bounds=(0.8, 1.5)).x))


def calibrate(logits: Array, labels: Array, classes: int, biased: bool = True) -> Calibration:
    """The scale and biases with the least loss when classes count alike. Rare classes' biases stay small."""
    logits = logits.astype(np.float64)  # in single precision the optimiser's small steps would vanish
    stiffness = 4 / (classes * np.bincount(labels, minlength=classes).clip(1))
    spread = max(float(logits[:, :classes].std()), 1e-6)

    def unpack(values: Array) -> Calibration:
        return Calibration(float(np.exp(values[0]) / spread), values[1:].tolist())

    def loss(values: Array) -> float:
        return _loss(unpack(values).apply(logits), labels) + float(stiffness @ values[1:] ** 2)

    bounds = [(-4, 2)] + [(None, None) if biased else (0, 0)] * classes
    return unpack(minimize(loss, np.zeros(classes + 1), bounds=bounds).x)


def calibrate_findings(logits: Array, present: Array) -> Calibration:
    """The same for independent findings, each as if it were present in half the images."""
    weights = np.column_stack([compute_sample_weight("balanced", column) for column in present.T])
    signs = np.where(present, -1.0, 1.0)

    def loss(values: Array) -> float:
        return float(np.average(np.logaddexp(0, signs * (logits * values[0] + values[1:])), weights=weights))

    start = np.r_[1.0, np.zeros(present.shape[1])]
    best = minimize(loss, start, bounds=[(0.02, 10)] + [(-30, 30)] * present.shape[1]).x
    return Calibration(float(best[0]), best[1:].tolist(), independent=True)


def threshold(positive_scores: Array) -> float:
    """The threshold that 90% of further positives are expected to reach.

    It is at most one half, so that a finding more likely than not is never called absent.
    """
    return float(np.clip(np.floor(score_reached(positive_scores, SENSITIVITY) * 1000) / 1000, 0.001, 0.5))


def passing_threshold(normal_scores: Array, share: float) -> float:
    """The lowest threshold that a share of these normal images stay under."""
    highest = np.quantile(normal_scores, share, method="inverted_cdf")
    return float(np.clip((np.floor(highest * 1000) + 1) / 1000, 0.001, 0.999))


def _loss(probabilities: Array, labels: Array) -> float:
    right = probabilities[np.arange(len(labels)), labels]
    return float(np.average(-np.log(right + 1e-9), weights=compute_sample_weight("balanced", labels)))
