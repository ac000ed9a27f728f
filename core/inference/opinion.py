"""What the models say about one subject, and the words for it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from core.support.errors import sentence
from core.tasks.declaration import Member, Task
from core.tasks.rules import Finding, Independent, Score, Severity, Thresholds

DISCLAIMER = "For research and teaching. Not a medical device, and not a diagnosis."

Status = Literal["ok", "uncertain", "refused", "error"]


@dataclass(frozen=True)
class MemberOpinion:
    """One model's calibrated probabilities by label, or the reason that it has none."""

    member: Member
    in_ensemble: bool
    probabilities: Mapping[str, float] | None
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Opinion:
    """The ensemble's answer to one task. Every status but `ok` has a reason.

    Attributes
    ----------
    thresholds
        Those that were in force.
    possible, flagged
        The findings that remain possible, if uncertain; and the independent findings that were found.
    locations
        Where a finding lies, in a reader's words, by its name or its flagged label.
    question
        The task that would answer if it were named. Its `confirmation` asks the user.
    words
        What a whole series or slide shows, which stands in place of the finding's own words.
    """

    task: Task | None
    status: Status
    reason: str | None = None
    finding: Finding | None = None
    probabilities: Mapping[str, float] | None = None
    members: tuple[MemberOpinion, ...] = ()
    subtypes: Mapping[str, float] | None = None
    notices: tuple[str, ...] = ()
    thresholds: Thresholds = field(default_factory=dict)
    possible: tuple[Finding, ...] = ()
    flagged: tuple[str, ...] = ()
    locations: Mapping[str, str] = field(default_factory=dict)
    question: Task | None = None
    words: str | None = None

    def score(self, labels: Sequence[str]) -> float | None:
        """The summed probability of some labels."""
        shares = self.probabilities
        return None if shares is None else sum(shares.get(label, 0) for label in labels)

    @property
    def answered(self) -> bool:
        """Whether there is a finding that may be relied on, if only as uncertain."""
        return self.finding is not None and self.status in ("ok", "uncertain")

    @property
    def leading(self) -> Score | None:
        """The score that stands beside the headline."""
        if self.task is None or self.probabilities is None:
            return None
        return self.task.rule.leading(self.thresholds, self.probabilities)

    @property
    def headline_score(self) -> float | None:
        """The number beside the headline."""
        return None if (leading := self.leading) is None else leading.value

    @property
    def severity(self) -> Severity:
        """How much this asks of the reader."""
        if self.task is None or self.finding is None or not self.answered:
            return Severity.NOT_ASSESSED
        return self.task.rule.severity(self.finding, self.possible)

    @property
    def urgency(self) -> tuple[Severity, int, float]:
        """A key that sorts the most urgent opinion last."""
        if self.task is None or self.finding is None or not self.answered:
            return Severity.NOT_ASSESSED, 0, 0
        rule = self.task.rule
        rank = rule.urgency(self.finding) if self.finding.serious is not False else 0
        if self.flagged:  # an independent finding outranks a screening task's
            rank += len(rule.labels) - list(rule.labels).index(self.flagged[0])
        alarms = (self.score(alarm.labels) or 0 for alarm in rule.alarms)
        return self.severity, rank, max(alarms, default=0)

    @property
    def subtype(self) -> str | None:
        """The likeliest subtype of a serious finding, for tasks that name one."""
        return max(self.subtypes, key=self.subtypes.__getitem__) if self.subtypes else None

    @property
    def failed(self) -> bool:
        """Whether any model failed to run."""
        return self.status == "error" or any(each.error for each in self.members)

    @property
    def not_assessed(self) -> str | None:
        """What this opinion is silent on."""
        if self.task is None or self.finding is None:
            return None
        return self.task.not_assessed_with(self.probabilities or self.task.labels)

    @property
    def statement(self) -> str | None:
        """The finding in words, with its place, as if it were certain."""
        if self.task is None or self.finding is None:
            return None
        if self.words:
            return self.words
        named = {label: self.task.labels[label] for label in self.flagged}
        return "; ".join(
            words + (f", {self.locations[name]}" if name in self.locations else "")
            for name, words in (named or {self.finding.name: self.finding.headline}).items()
        )

    @property
    def headline(self) -> str:
        """The result in one plain line. Every screen, list and export words it by this."""
        if self.task is None or self.finding is None or (statement := self.statement) is None:
            return "No opinion"
        if self.status == "refused":
            return f"Refused, not to be relied on. {statement}"
        if self.status == "ok" or self.words:
            return statement
        rule, leading = self.task.rule, self.leading
        if self.flagged:
            return f"Uncertain: possible {statement[0].lower()}{statement[1:]}"
        if leading and (
            isinstance(rule, Independent) or (len(rule.findings) == 2 and rule.findings[1].serious)
        ):
            place = "".join(f", {each}" for each in self.locations.values())
            if self.finding.serious:
                return f"Uncertain: possible {leading.name}{place}"
            return f"Uncertain: {leading.name} is not ruled out"
        *likelier, last = map(rule.noun, self.possible or [self.finding])
        return f"Uncertain: {', '.join(likelier)}{' or ' * bool(likelier)}{last}"

    def record(self, path: str, frame: int | None) -> dict[str, Any]:
        """The line that `consilium analyze --json` prints."""
        task = self.task if self.finding else None
        members = [
            {
                "name": each.member.name,
                "in_ensemble": each.in_ensemble,
                "probabilities": each.probabilities,
                "error": each.error,
            }
            for each in self.members
        ]
        alarms = [alarm.name for alarm in task.alarms if alarm.name in self.thresholds] if task else []
        return {
            "path": path,
            "frame": frame,
            "task": self.task and self.task.name,
            "status": self.status,
            "reason": self.reason,
            "label": self.finding and self.finding.name,
            "probabilities": self.probabilities,
            "members": members or None,
            "finding": self.finding and self.headline,
            "subtype": self.subtype,
            "notes": [*self.notices, *filter(None, (task.assumption, task.caveat) if task else ())] or None,
            "not_assessed": self.not_assessed,
            "severity": self.severity.name.lower(),
            "possible": [each.name for each in self.possible] or None,
            "flagged": list(self.flagged) or None,
            "locations": dict(self.locations) or None,
            "thresholds": {name: self.thresholds[name] for name in alarms} or None,
        }


def printed(score: float | None) -> str:
    """A score in two decimals. No model is certain, so rounding never makes it 0 or 1."""
    digits = "" if score is None else f"{score:.2f}"
    return {"0.00": "<0.01", "1.00": ">0.99"}.get(digits, digits)


def by_urgency(opinions: Iterable[Opinion]) -> list[Opinion]:
    """The most urgent first."""
    return sorted(opinions, key=lambda each: each.urgency, reverse=True)


def summary(opinions: Sequence[Opinion]) -> str | None:
    """What several tasks say of one subject, the most urgent first. None if there is only one."""
    answers = by_urgency(each for each in opinions if each.answered)
    if len(opinions) < 2 or not answers:
        return None
    findings = [each for each in answers if each.severity > Severity.HARMLESS]
    silent = [each.task.title.lower() for each in opinions if each.task and not each.answered]
    parts = [each.headline for each in findings or answers] + [
        f"No opinion from: {', '.join(silent)}"
    ] * bool(silent)
    return " ".join(map(sentence, parts))
