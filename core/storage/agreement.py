"""How far readers agree with the panel and with each other."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

from core.storage.readings import Entry
from core.storage.records import final, first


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
    """For each task: each reader's first and final readings against the panel, and each pair's first ones."""
    tallies: dict[tuple[str, int, str, str], Counter[tuple[str, str]]] = defaultdict(Counter)
    for entry in entries:
        earliest = first(entry.readings)
        for rank, (which, readings) in enumerate((("first", earliest), ("final", final(entry.readings)))):
            for each in readings.values():
                if each.panel and each.panel_status != "refused":
                    tallies[each.task, rank, f"{each.reader}, {which} reading", "the panel"][
                        each.diagnosis, each.panel
                    ] += 1
        for one, other in combinations(sorted(earliest.values(), key=lambda each: each.reader), 2):
            if one.task == other.task:
                tallies[one.task, 2, one.reader, other.reader][one.diagnosis, other.diagnosis] += 1
    return [
        Agreement(task, rows, columns, counts) for (task, _, rows, columns), counts in sorted(tallies.items())
    ]
