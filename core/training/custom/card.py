"""A learned task's card. It names no file, so that the task can be shared."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from core.inference.opinion import DISCLAIMER
from core.support.types import Array
from core.tasks import learned
from core.tasks.declaration import Task
from core.training.evaluation.figures import Figures, ranking
from core.training.evaluation.metrics import Estimate, Measures
from core.training.evaluation.table import Table


@dataclass(frozen=True)
class Trial:
    """Each member's probabilities for some images that it had not seen."""

    labels: Array
    units: Array
    shares: Mapping[str, Array]

    @cached_property
    def measures(self) -> Measures:
        """Measures that resample whole patients."""
        return Measures(list(map(str, self.units)))

    @property
    def guesses(self) -> Array:
        """The task's answers."""
        guesses: Array = self.shares[learned.PROBE].argmax(1)
        return guesses

    @property
    def accuracy(self) -> Estimate:
        """The task's balanced accuracy."""
        estimate = self.measures.balanced_accuracy(self.labels, self.guesses)
        assert estimate is not None
        return estimate

    def of_members(self, task: Task) -> dict[str, Figures]:
        """Each member's figures."""
        return {name: ranking(task, self.measures, self.labels, each) for name, each in self.shares.items()}


def figures(task: Task, trial: Trial) -> dict[str, Any]:
    """What the window shows beside an opinion, in the form of a built-in task's `card.json`."""
    members, right = trial.of_members(task), trial.guesses == trial.labels
    own: Figures = {"images": len(trial.labels), **members[learned.PROBE]}
    for alarm in task.alarms:
        own[f"{alarm.name} sensitivity"] = trial.measures.share(right, trial.labels == 1)
        own[f"{alarm.name} specificity"] = trial.measures.share(right, trial.labels == 0)
    return {"images": "cross-validated images", "ensemble": {"test": own}, "members": members}


def page(task: Task, trials: Mapping[str, Trial], verdict: str) -> str:
    """The card as Markdown."""
    names = [escaped(label) for label in task.labels]
    sections = [
        f"# {escaped(task.title)}\n\n{DISCLAIMER}\n\n{verdict}\n\n"
        f"The opinion is that of `{learned.PROBE}`; the texture machines are shown for comparison. "
        f"{task.known_failures[0]}\n"
    ]
    for title, trial in trials.items():
        note = (
            f"{len(trial.labels)} images in {len(set(trial.units))} independent groups, with 95% intervals."
        )
        matrix = {
            name: {
                other: int(np.sum((trial.labels == row) & (trial.guesses == k)))
                for k, other in enumerate(names)
            }
            for row, name in enumerate(names)
        }
        members = {
            name: {escaped(k): v for k, v in row.items()} for name, row in trial.of_members(task).items()
        }
        sections += [
            Table(f"Members, {title}", note, members).markdown(),
            Table(
                f"Answers, {title}", "Rows are your labels, and columns the task's answers.", matrix
            ).markdown(),
        ]
    return "\n".join(sections)


def escaped(text: str) -> str:
    """A user's words as Markdown that shows just those."""
    return re.sub(r"([\\`*_\[\]<>&!#~])", r"\\\1", text)
