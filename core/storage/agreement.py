"""How far readers agree with the models and with each other."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import combinations

from core.storage.readings import Entry
from core.storage.records import Reading, final, first, installed_task, is_coded
from core.tasks.declaration import Task

MODELS = "the models"


@dataclass(frozen=True)
class Agreement:
    """A confusion matrix: `counts` is by the diagnoses of `rows` and of `columns`, in that order."""

    task: str
    rows: str
    columns: str
    counts: Counter[tuple[str, str]]

    @property
    def diagnoses(self) -> list[str]:
        """Every diagnosis that either side gave."""
        return sorted({each for pair in self.counts for each in pair})

    @property
    def share(self) -> float:
        """The share of images on which the two agree."""
        return sum(count for (one, other), count in self.counts.items() if one == other) / self.counts.total()

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa; None if both only ever gave one and the same answer."""
        ones, others = (Counter(side) for side in zip(*self.counts.elements(), strict=True))
        chance = sum(count * others[name] for name, count in ones.items()) / self.counts.total() ** 2
        return None if chance == 1 else (self.share - chance) / (1 - chance)


def agreements(entries: Iterable[Entry]) -> list[Agreement]:
    """For each task: each reader's first and final readings against the models, and each pair's first ones.

    Only coded readings that stand are counted.
    """
    tallies: dict[tuple[str, int, str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
    task_of = cache(installed_task)
    counted: set[tuple[str, ...]] = set()
    for entry in entries:
        if (names := tuple(each.id for each in entry.readings)) in counted:
            continue  # another image of a study that was read as a whole
        counted.add(names)
        earliest, latest = (
            [each for each in pick(entry.readings).values() if is_coded(task_of(each.task), each)]
            for pick in (first, final)
        )
        for rank, (which, readings) in enumerate((("first", earliest), ("final", latest))):
            for each in readings:
                if each.ensemble and each.ensemble_status != "refused":
                    tally = tallies[each.task, rank, f"{each.by}, {which} reading", MODELS]
                    tally[each.diagnosis, each.ensemble] += 1
        for one, other in combinations(sorted(earliest, key=lambda each: each.by), 2):
            if one.task == other.task:
                tallies[one.task, 2, str(one.by), str(other.by)][one.diagnosis, other.diagnosis] += 1
    return [
        Agreement(task, rows, columns, counts) for (task, _, rows, columns), counts in sorted(tallies.items())
    ]


def differ(task: Task | None, one: Reading, other: Reading) -> bool:
    """Whether two readings of one task name different codes."""
    if not (is_coded(task, one) and is_coded(task, other)):
        return False
    ticked = one.findings and other.findings and set(one.findings) != set(other.findings)
    return one.diagnosis != other.diagnosis or bool(ticked)
