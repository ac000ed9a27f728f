"""The choices made on validation images: calibration, the ensemble, thresholds and doubt."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from sklearn.utils.class_weight import compute_sample_weight

from core.inference.manifest import Calibration, Manifest
from core.inference.verdict import decide
from core.support.types import Array
from core.tasks.declaration import Member, Network, Task

SENSITIVITY = 0.9

_MILLISECONDS = {"vgg16": 41, "inception": 32, "efficientnet": 9, "mobilenet-large": 5}
"""Rough times on one core. They are fixed so that the choice does not depend on the machine."""
_GAIN_PER_MEMBER = 0.05
"""The share by which one more member must cut the loss; validation sets are small."""


def choose(task: Task, logits: Mapping[str, Array], labels: Array, manifest: Manifest) -> None:
    """Fill in a manifest's settings from each member's validation logits."""
    own = {name: calibrate(values, labels, len(task.labels)) for name, values in logits.items()}

    def sharpened(names: Sequence[str], power: float) -> dict[str, Calibration]:
        return {n: Calibration(own[n].scale * power, [bias * power for bias in own[n].bias]) for n in names}

    def trial(names: Sequence[str]) -> tuple[float, dict[str, Calibration]]:
        """A mean of calibrated members is too cautious, so they are sharpened together."""

        def loss(power: float) -> float:
            return _loss(np.mean([c.apply(logits[n]) for n, c in sharpened(names, power).items()], 0), labels)

        best = minimize_scalar(loss, bounds=(0.8, 1.5))
        return best.fun * (1 + _GAIN_PER_MEMBER) ** len(names), sharpened(names, float(best.x))

    panels = (panel for size in range(2, len(task.members) + 1) for panel in combinations(task.members, size))
    affordable = [[m.name for m in panel] for panel in panels if _allowed(panel, task.budget_ms)]
    _, chosen = min(map(trial, affordable), key=lambda result: result[0])
    manifest.calibrations, manifest.ensemble = own | chosen, list(chosen)

    votes = np.stack([calibration.apply(logits[name]) for name, calibration in chosen.items()], 1)
    for alarm in task.alarms:
        columns = task.columns(alarm.labels)
        manifest.thresholds[alarm.name] = threshold(
            votes.mean(1)[np.isin(labels, columns)][:, columns].sum(1)
        )
    manifest.confident_from = _confident_from(task, manifest.thresholds, votes, labels)


def _allowed(panel: Sequence[Member], budget_ms: float) -> bool:
    """Within the time, and with a modern network, which heat maps need."""
    networks = [member for member in panel if isinstance(member, Network)]
    time = sum(_MILLISECONDS.get(network.recipe.architecture, 2) for network in networks)
    return time <= budget_ms and not all(member.published for member in panel)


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


def threshold(positive_scores: Array) -> float:
    """The threshold that 90% of further positives are expected to reach.

    It is at most one half, so that a finding more likely than not is never called absent.
    """
    rank = max(int((1 - SENSITIVITY) * (len(positive_scores) + 1) + 1e-9), 1)
    return float(np.clip(np.floor(np.sort(positive_scores)[rank - 1] * 1000) / 1000, 0.001, 0.5))


def _confident_from(task: Task, thresholds: Mapping[str, float], votes: Array, labels: Array) -> float:
    """The highest cut that doubts a fifth of the images; up to 27% if fewer do not halve the errors."""
    verdicts = [decide(task, thresholds, 0, list(row)) for row in votes]
    wrong = np.array(
        [list(task.labels)[label] not in v.finding.labels for v, label in zip(verdicts, labels, strict=True)]
    )
    confidence = np.array([0 if verdict.doubt else verdict.confidence for verdict in verdicts])
    best = 0.5
    for cut in np.arange(51, 91) / 100:
        share, sure = (confidence < cut).mean(), confidence >= best
        if share > 0.27 or (share > 0.2 and wrong[sure].mean() < 0.45 * wrong.mean()):
            break
        best = float(cut)
    return best


def _loss(probabilities: Array, labels: Array) -> float:
    right = probabilities[np.arange(len(labels)), labels]
    return float(np.average(-np.log(right + 1e-9), weights=compute_sample_weight("balanced", labels)))
