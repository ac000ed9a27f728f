"""What the worklist can be searched, filtered and sorted by."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from core.session.reading.status import Flag, State
from core.support.types import Array
from core.tasks.rules import Severity

STATUS = np.dtype([("state", "u1"), ("flags", "u1"), ("urgency", "f4"), ("findings", "u8")])
"""What is held in memory for each study. `findings` has a bit for each of `Worklist.findings`."""
PER_SEVERITY = 1000
"""One number holds an opinion's severity, its rank below this, and its score below one."""


def flagged(flag: Flag) -> Callable[[Array], Array]:
    """A test of `STATUS` rows for any of some flags."""
    return lambda status: status["flags"] & int(flag) != 0


def _in_state(state: State) -> Callable[[Array], Array]:
    return lambda status: status["state"] == state


FILTERS: dict[str, Callable[[Array], Array]] = {
    "Not read yet": lambda status: status["state"] < State.READ,
    **{each.words: _in_state(each) for each in (State.PARTLY_READ, State.READ, State.SIGNED)},
    "Serious findings": lambda status: status["urgency"] >= Severity.POSSIBLY_SERIOUS * PER_SEVERITY,
    "Uncertain": flagged(Flag.UNCERTAIN),
    "Refused or unreadable": flagged(Flag.REFUSED),
    "We disagree": flagged(Flag.READERS_DIFFER | Flag.MODELS_DIFFER),
}
RANKS: dict[str, Callable[[Array], Array]] = {
    "finding": lambda status: -status["urgency"],
    "state": lambda status: status["state"],
    "disagreement": lambda status: ~(status["flags"] & int(Flag.READERS_DIFFER | Flag.MODELS_DIFFER)),
}


@dataclass(frozen=True)
class Query:
    """What the list shows.

    Attributes
    ----------
    since, until
        The first and the last day, in ISO 8601.
    only
        A key of `FILTERS`, or one of `Worklist.findings`.
    order
        One of the catalogue's `COLUMNS`, "finding", "state" or "disagreement"; empty for as they came.
    """

    text: str = ""
    since: str = ""
    until: str = ""
    only: str = ""
    order: str = ""
    descending: bool = False
