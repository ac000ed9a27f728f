"""What `analyze` gives for any subject."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from core.inference.opinion import Opinion, by_urgency, summary
from core.storage.keys import Key
from core.support.errors import describe
from core.tasks.rules import Severity


class Details(Protocol):
    """What a volume's or a slide's result holds beyond its opinions."""

    def record(self) -> dict[str, Any]:
        """The keys that it adds to a JSON line."""


@dataclass(frozen=True, eq=False, slots=True)
class Result:
    """One subject's answer.

    Attributes
    ----------
    opinions
        One for each task that was asked, on the subject as a whole; or one refusal or error.
        There are none until the result is complete.
    key
        A single picture's stored key, if it could be read.
    parts
        The result of each slice, field or picture that has been scored, by its index.
    count
        How many pictures the subject holds.
    """

    opinions: tuple[Opinion, ...]
    key: Key | None = None
    parts: Mapping[int, Result] = field(default_factory=dict)
    count: int = 1
    details: Details | None = None

    @classmethod
    def of_error(cls, error: Exception) -> Result:
        """The result of a subject that could not be read."""
        return cls((Opinion(None, "error", describe(error)),))

    @property
    def complete(self) -> bool:
        """Whether this is the final answer, and not a report of progress."""
        return bool(self.opinions)

    @property
    def answered(self) -> bool:
        """Whether any task gave an opinion."""
        return any(each.answered for each in self.opinions)

    @property
    def failed(self) -> bool:
        """Whether a file could not be read or a task could not run, in any part."""
        return any(each.status == "error" for each in self.opinions) or any(
            p.failed for p in self.parts.values()
        )

    @property
    def most_urgent(self) -> Opinion | None:
        """The opinion that colours and sorts the subject."""
        return next(iter(by_urgency(self.opinions)), None)

    @property
    def key_part(self) -> int | None:
        """The index of the most urgent slice, field or picture."""
        urgency = {index: first.urgency for index, part in self.parts.items() if (first := part.most_urgent)}
        return max(urgency, key=urgency.__getitem__, default=None)

    @property
    def severity(self) -> Severity:
        """The highest of its opinions'."""
        return max((each.severity for each in self.opinions), default=Severity.NOT_ASSESSED)

    @property
    def summary(self) -> str:
        """The whole result in words."""
        if (first := self.most_urgent) is None:
            return f"Scored {len(self.parts):,} of {self.count:,}. No result yet."
        return summary(self.opinions) or (first.headline if first.finding else f"No opinion: {first.reason}")

    def records(self, path: str, frame: int | None = None) -> Iterator[dict[str, Any]]:
        """The lines that `consilium analyze --per series --json` prints."""
        extra = {"images": self.count} | (self.details.record() if self.details else {})
        return (each.record(path, frame) | extra for each in self.opinions)
