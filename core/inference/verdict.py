"""Callers of these move to `Task.rule`."""

from collections.abc import Mapping, Sequence

from core.support.types import Array
from core.tasks.declaration import Task
from core.tasks.rules import Finding, Verdict


def member_answer(
    task: Task, thresholds: Mapping[str, float], probabilities: Mapping[str, float]
) -> tuple[Finding, float, str]:
    """A member's finding, and the score and words to show."""
    score = task.rule.leading(thresholds, probabilities)
    words = "" if len(score.labels) > 1 or len(task.labels) == 2 else task.labels[score.labels[0]]
    return task.rule.answer(thresholds, probabilities), score.value, words


def decide(
    task: Task, thresholds: Mapping[str, float], confident_from: float, members: Sequence[Array]
) -> Verdict:
    """Average the ensemble's members and weigh the result."""
    return task.rule.decide(thresholds, confident_from, members)
