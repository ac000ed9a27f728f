"""From the members' probabilities to a finding, and to doubt about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from core.support.types import Array
from core.tasks.declaration import Finding, Task

SURE_DISSENT = 0.6
"""A member this confident of another finding splits the panel."""


@dataclass(frozen=True)
class Verdict:
    """The ensemble's answer.

    `confidence` is the finding's share once any threshold is moved to one half. `doubt` says
    why the answer is uncertain, and is None if it is not.
    """

    probabilities: Array
    finding: Finding
    confidence: float
    doubt: str | None


def finding_for(task: Task, thresholds: Mapping[str, float], probabilities: Array) -> tuple[Finding, float]:
    """The finding that some probabilities give, and the confidence in it."""
    shares = np.array([probabilities[task.columns(finding.labels)].sum() for finding in task.findings])
    if len(shares) == 2:
        threshold = thresholds[task.alarms[0].name]
        shares *= (threshold, 1 - threshold)
    best = len(shares) - 1 - int(shares[::-1].argmax())  # a tie goes to the finding
    return task.findings[best], float(shares[best] / shares.sum())


def member_answer(
    task: Task, thresholds: Mapping[str, float], probabilities: Mapping[str, float]
) -> tuple[Finding, float, str]:
    """A member's finding, and the score and words to show. Of two findings, the abnormal one is scored."""
    finding, _ = finding_for(task, thresholds, np.array(list(probabilities.values())))
    binary = len(task.findings) == 2
    share = sum(probabilities[label] for label in (task.findings[1] if binary else finding).labels)
    return finding, share, "" if binary else task.labels[finding.labels[0]]


def decide(
    task: Task, thresholds: Mapping[str, float], confident_from: float, members: Sequence[Array]
) -> Verdict:
    """Average the ensemble's members and weigh the result."""
    probabilities = np.mean(members, axis=0)
    finding, confidence = finding_for(task, thresholds, probabilities)
    doubt = None
    if confidence < confident_from:
        doubt = "low confidence: the score is too near the line between two answers"
    opinions = [finding_for(task, thresholds, member) for member in members]
    if any(own is not finding and sure >= SURE_DISSENT for own, sure in opinions):
        doubt = "split panel: the models disagree"
    for alarm in task.alarms if not finding.serious else ():
        score, threshold = probabilities[task.columns(alarm.labels)].sum(), thresholds[alarm.name]
        if score >= threshold:
            doubt = (
                f"low confidence: {alarm.name} is not ruled out, "
                f"as its score {score:.2f} reaches the threshold {threshold:.2f}"
            )
    return Verdict(probabilities, finding, confidence, doubt)
