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
    """Each member's probabilities for some images that it had not seen. `graded` labels are in order."""

    labels: Array
    units: Array
    shares: Mapping[str, Array]
    graded: bool = False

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

    def kappa(self, member: str) -> Estimate | None:
        """Cohen's kappa with quadratic weights, for which two grades out is four times as bad as one."""
        count, units = self.shares[member].shape[1], np.unique(self.units, return_inverse=True)[1]
        tables = np.zeros((units.max() + 1, count, count))
        np.add.at(tables, (units, self.labels, self.shares[member].argmax(1)), 1)
        draws = np.random.default_rng(0).multinomial(len(tables), np.full(len(tables), 1 / len(tables)), 1000)
        seen = np.tensordot(np.vstack([np.ones(len(tables)), draws]), tables, 1)
        by_chance = seen.sum(2)[:, :, None] * seen.sum(1)[:, None] / seen.sum((1, 2))[:, None, None]
        costs = np.subtract.outer(np.arange(count), np.arange(count)) ** 2
        made, expected = ((each * costs).sum((1, 2)) for each in (seen, by_chance))
        if not expected[0]:
            return None
        kappas = 1 - made[expected > 0] / expected[expected > 0]
        return Estimate(float(kappas[0]), *np.percentile(kappas, [2.5, 97.5]).tolist())

    def of_members(self, task: Task) -> dict[str, Figures]:
        """Each member's figures."""
        return {
            name: ranking(task, self.measures, self.labels, each)
            | ({"weighted kappa": self.kappa(name)} if self.graded else {})
            for name, each in self.shares.items()
        }


def figures(task: Task, trial: Trial) -> dict[str, Any]:
    """What the window shows beside an opinion, in the form of a built-in task's `card.json`."""
    members, right = trial.of_members(task), trial.guesses == trial.labels
    own: Figures = {"images": len(trial.labels), **members[learned.PROBE]}
    for alarm in task.alarms:
        positive = np.isin(trial.labels, task.columns(alarm.labels))
        own[f"{alarm.name} sensitivity"] = trial.measures.share(right, positive)
        own[f"{alarm.name} specificity"] = trial.measures.share(right, ~positive)
    return {"images": "cross-validated images", "ensemble": {"test": own}, "members": members}


def page(task: Task, trials: Mapping[str, Trial], verdict: str) -> str:
    """The card as Markdown."""
    names = [escaped(label) for label in task.labels]
    sections = [
        f"# {escaped(task.title)}\n\n{DISCLAIMER}\n\n{escaped(verdict)}\n\n"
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
