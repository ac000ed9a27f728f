"""Where a study stands: what the models say, how far it has been read, and who differs."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum, IntFlag, auto
from functools import cached_property
from itertools import combinations

from msgspec import structs

from core.analysis import Result
from core.analysis.groups import combined
from core.inference.opinion import Opinion
from core.storage.agreement import differ
from core.storage.readings import Entry
from core.storage.records import NORMAL, Reader, Reading, final, in_time_order, installed_task, is_coded
from core.storage.studies import Item, Study
from core.tasks.rules import Severity

type Entries = Mapping[str, Entry]


class State(IntEnum):
    """How far the present reader has come with a study. A signature counts whoever gave it."""

    UNREAD = 0
    PARTLY_READ = 1
    READ = 2
    SIGNED = 3

    @property
    def words(self) -> str:
        """The state for people."""
        return self.name.replace("_", " ").capitalize()


class Flag(IntFlag):
    """What the list filters by."""

    CHECKED = auto()
    """The store has been asked about the study since anything last changed."""
    SCORED = auto()
    ANSWERED = auto()
    """The present reader has answered every task, which ends blinding."""
    UNCERTAIN = auto()
    REFUSED = auto()
    MODELS_DIFFER = auto()
    READERS_DIFFER = auto()
    OPEN_DISPUTE = auto()
    """Readers differ on a part that the present reader has answered, so blinding need not hide it."""


@dataclass(frozen=True, eq=False)
class Scored:
    """A study with the results that today's models have given, by the id of each series."""

    study: Study
    results: Mapping[int, Result]

    @classmethod
    def of(cls, study: Study, results: Mapping[int, Result]) -> Scored:
        """A series' tasks are those of its result, whichever task was chosen when it was last scored."""
        items = (
            replace(item, known=structs.replace(item.known, tasks=tasks_of(results[item.id])))
            if item.id in results
            else item
            for item in study.items
        )
        return cls(Study(study.id, tuple(items)), results)

    @cached_property
    def result(self) -> Result | None:
        """The whole study's result, once every series has one."""
        items = self.study.items
        if len(self.results) < len(items):
            return None
        noun = "image" if self.study.pictures == len(items) else "scan"
        return combined({number: self.results[item.id] for number, item in enumerate(items)}, noun)


def brief(result: Result) -> str:
    """A result's most serious finding, or why it has none."""
    first = result.most_urgent
    if first is None or not first.answered:
        if any(each.question for each in result.opinions):
            return "Open it to name the organ"
        return "Unreadable" if first and first.failed else "Refused"
    if first.severity > Severity.HARMLESS or len(result.opinions) == 1:
        return first.headline
    return "Nothing flagged" if all(each.answered for each in result.opinions) else result.summary


def tasks_of(result: Result) -> tuple[str, ...]:
    """The names of the tasks that have answered, which are those that a reader answers too."""
    return tuple(each.task.name for each in result.opinions if each.task and each.answered)


def opinion_on(task: str, result: Result | None) -> Opinion | None:
    """A result's answer to a task, by the task's name."""
    opinions = result.opinions if result else ()
    return next((each for each in opinions if each.answered and each.task and each.task.name == task), None)


def entries_of(item: Item, entries: Entries) -> list[Entry]:
    """What is stored about a series' pictures."""
    return list(dict.fromkeys(entries[key.whole] for _, key in item.known.keys if key.whole in entries))


def readings_of(study: Study, entries: Entries) -> list[Reading]:
    """Every reader's readings of a study, oldest first."""
    return in_time_order(
        each for item in study.items for entry in entries_of(item, entries) for each in entry.readings
    )


def state_of(study: Study, entries: Entries, me: Reader, signed: Container[str]) -> tuple[State, bool]:
    """A study's state, and whether the reader has answered all of it.

    A series that no task takes, such as a lateral film, needs no reading unless the study has no other.
    """
    answered = [_answers(item, entries, me) for item in study.items]
    complete = any(answered) and all(
        has_answered(item, entries, me) or item.known.tasks == () for item in study.items
    )
    read = [item for item in study.items if item.known.tasks] or study.items
    if all(any(key.whole in signed for _, key in item.known.keys) for item in read):
        return State.SIGNED, complete
    return State.READ if complete else State.PARTLY_READ if any(answered) else State.UNREAD, complete


def has_answered(item: Item, entries: Entries, me: Reader) -> bool:
    """Whether a reader has answered every task of a series, or given any reading where it has none."""
    return bool(own := _answers(item, entries, me)) and own >= set(item.known.tasks or ())


def _answers(item: Item, entries: Entries, me: Reader) -> set[str]:
    return {each.task for entry in entries_of(item, entries) for each in entry.standing if each.by == me}


def disputes(item: Item, entries: Entries) -> Iterator[tuple[Reading, Reading]]:
    """The pairs of readers' latest readings of one picture that name different codes."""
    for entry in entries_of(item, entries):
        for one, other in combinations(final(entry.readings).values(), 2):
            if one.task == other.task and differ(installed_task(one.task), one, other):
                yield one, other


def agrees(reading: Reading, opinion: Opinion | None) -> bool | None:
    """Whether a reading names the models' finding; None if the two cannot be compared, as with free text."""
    if opinion is None or opinion.finding is None or not opinion.answered:
        return None
    if reading.findings and set(reading.findings).isdisjoint(opinion.probabilities or ()):
        return None  # the models did not look for these
    if is_coded(opinion.task, reading):
        shared = not reading.findings or not set(reading.findings).isdisjoint(opinion.flagged)
        return reading.diagnosis == opinion.finding.name and shared
    return False if reading.diagnosis == NORMAL and opinion.finding.serious else None


def flags_of(scored: Scored, entries: Entries, me: Reader) -> Flag:
    """All of a study's flags but `ANSWERED`."""
    flags, result = Flag.CHECKED, scored.result
    if result is not None:
        flags |= Flag.SCORED if result.answered else Flag.SCORED | Flag.REFUSED
    for item in scored.study.items:
        own = scored.results.get(item.id)
        if own and any(each.status == "uncertain" for each in own.opinions):
            flags |= Flag.UNCERTAIN
        if any(disputes(item, entries)):
            flags |= Flag.READERS_DIFFER | Flag.OPEN_DISPUTE * has_answered(item, entries, me)
        alone = len(item.series.sources) == 1
        for reading in (
            each for entry in entries_of(item, entries) for each in final(entry.readings).values()
        ):
            # One slice's reading is not held against the result of its whole series.
            against = result if reading.joint else own if alone else None
            if reading.by == me and agrees(reading, opinion_on(reading.task, against)) is False:
                flags |= Flag.MODELS_DIFFER
    return flags
