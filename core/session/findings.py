"""An image's opinions as one line for each finding."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from core.inference.opinion import MemberOpinion, Opinion, by_urgency, printed
from core.support.errors import sentence
from core.tasks.declaration import Task
from core.tasks.rules import Score, Severity

_MOST_NAMED = 2


@dataclass(frozen=True)
class FindingLine:
    """A finding in words, and what stands beneath it.

    Attributes
    ----------
    details
        The ensemble's score and its threshold, then the members' scores; or why there are none.
    heat_map
        The key of the view that shows the evidence for it.
    """

    words: str
    severity: Severity
    details: tuple[str, ...] = ()
    heat_map: str | None = None


def finding_lines(opinions: Iterable[Opinion]) -> list[FindingLine]:
    """The most urgent first, and last what the models left out."""
    ranked = by_urgency(opinions)
    return [line for each in ranked for line in _lines(each)] + [
        FindingLine(f"Not assessed: {', '.join(left_out)}", Severity.NOT_ASSESSED)
        for each in ranked
        if (left_out := _left_out(each))
    ]


def _lines(opinion: Opinion) -> Iterator[FindingLine]:
    task, leading, shares = opinion.task, opinion.leading, opinion.probabilities
    if task is None or leading is None or shares is None:
        words = f"{task.title}: no opinion" if task else opinion.headline
        yield FindingLine(words, Severity.NOT_ASSESSED, (sentence(opinion.reason or "no reason was given"),))
        return
    for label in opinion.flagged:
        score = Score(task.labels[label], (label,), shares[label], opinion.thresholds[label])
        words = replace(opinion, flagged=(label,)).headline
        yield FindingLine(words, opinion.severity, _scores(opinion, score), f"heatmap-{label}")
    if not opinion.flagged:
        details = (*_scores(opinion, leading), *_other_alarms(opinion, task, leading))
        yield FindingLine(opinion.headline, opinion.severity, details, f"{task.name}/heatmap")


def _scores(opinion: Opinion, score: Score) -> tuple[str, ...]:
    voters = [each for each in opinion.members if each.in_ensemble]
    if len(voters) > _MOST_NAMED:  # the task's card names them; here they would push findings out of sight
        return _stated(score), "Each model: " + " ".join(_own(each, score) for each in voters)
    members = " · ".join(f"{each.member.title}\N{NO-BREAK SPACE}{_own(each, score)}" for each in voters)
    return (_stated(score), members) if len(voters) > 1 else (_stated(score),)


def _own(member: MemberOpinion, score: Score) -> str:
    shares = member.probabilities
    return printed(sum(shares[label] for label in score.labels)) if shares else "failed"


def _stated(score: Score) -> str:
    threshold = "" if score.threshold is None else f", flagged from {_printed_threshold(score.threshold)}"
    return f"{score.name[0].upper()}{score.name[1:]} score {printed(score.value)}{threshold}"


def _printed_threshold(threshold: float) -> str:
    return f"{threshold:.3f}".removesuffix("0")


def _other_alarms(opinion: Opinion, task: Task, leading: Score) -> Iterator[str]:
    """The scores that reach their thresholds though another answer is likelier."""
    for alarm in task.alarms:
        value, threshold = opinion.score(alarm.labels) or 0, opinion.thresholds.get(alarm.name)
        if threshold is not None and value >= threshold and not set(alarm.labels) & set(leading.labels):
            yield _stated(Score(alarm.name, alarm.labels, value, threshold))


def _left_out(opinion: Opinion) -> list[str]:
    if opinion.task is None or opinion.probabilities is None:
        return []
    return [
        words.lower() for label, words in opinion.task.labels.items() if label not in opinion.probabilities
    ]
