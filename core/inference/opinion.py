"""What the panel says about one image, in the form that the window and the command line show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from core.tasks.declaration import Finding, Member, Task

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
    """The ensemble's answer to one task. Every status but `ok` has a reason."""

    task: Task | None
    status: Status
    reason: str | None = None
    finding: Finding | None = None
    probabilities: Mapping[str, float] | None = None
    members: tuple[MemberOpinion, ...] = ()
    subtypes: Mapping[str, float] | None = None
    notices: tuple[str, ...] = ()

    def score(self, labels: Sequence[str]) -> float | None:
        """The summed probability of some labels."""
        return None if self.probabilities is None else sum(self.probabilities[label] for label in labels)

    @property
    def headline_score(self) -> float | None:
        """The number beside the headline: the abnormal finding's of two, else the leading one's."""
        if self.task is None or self.finding is None:
            return None
        return self.score((self.task.findings[1] if len(self.task.findings) == 2 else self.finding).labels)

    @property
    def subtype(self) -> str | None:
        """The likeliest subtype of a serious finding, for tasks that name one."""
        return max(self.subtypes, key=self.subtypes.__getitem__) if self.subtypes else None

    @property
    def failed(self) -> bool:
        """Whether any model failed to run."""
        return self.status == "error" or any(each.error for each in self.members)

    def fields(self) -> list[Any]:
        """The opinion without its members as plain values, to store."""
        task, finding = self.task and self.task.name, self.finding and self.finding.name
        return [task, self.status, self.reason, finding, self.probabilities, self.subtypes, self.notices]

    @classmethod
    def from_fields(cls, fields: Sequence[Any], tasks: Mapping[str, Task]) -> Opinion:
        """The opinion that `fields` gave."""
        name, status, reason, found, probabilities, subtypes, notices = fields
        task = name and tasks[name]
        finding = found and {each.name: each for each in task.findings}[found]
        return cls(task, status, reason, finding, probabilities, (), subtypes, tuple(notices))

    @property
    def headline(self) -> str:
        """The finding in words, with any doubt or refusal before it."""
        prefix = {"uncertain": "Uncertain. ", "refused": "Refused, not to be relied on. "}.get(
            self.status, ""
        )
        return prefix + self.finding.headline if self.finding else "No opinion"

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
        return {
            "path": path,
            "frame": frame,
            "task": self.task and self.task.name,
            "status": self.status,
            "reason": self.reason,
            "label": self.finding and self.finding.name,
            "probabilities": self.probabilities,
            "members": members or None,
            "finding": self.finding and self.finding.headline,
            "subtype": self.subtype,
            "notes": [*self.notices, *filter(None, (task.assumption, task.caveat) if task else ())] or None,
            "not_assessed": task and task.not_assessed,
        }


def printed(score: float | None) -> str:
    """A score in two decimals. No model is certain, so rounding never makes it 0 or 1."""
    digits = "" if score is None else f"{score:.2f}"
    return {"0.00": "<0.01", "1.00": ">0.99"}.get(digits, digits)


def summary(opinions: Sequence[Opinion]) -> str | None:
    """One sentence that joins the opinions of all of a kind's tasks, if it has several."""
    if not opinions or (task := opinions[0].task) is None:
        return None
    names = tuple(
        each.finding.name if each.finding and each.status in ("ok", "uncertain") else "" for each in opinions
    )
    sentence = task.kind.summaries.get(names)
    if sentence and any(each.status == "uncertain" for each in opinions):
        return f"Uncertain, so read the image yourself. On balance: {sentence[0].lower()}{sentence[1:]}"
    return sentence
