"""Runs the lab's chain over labelled images in the background."""

from collections.abc import Mapping, Sequence

from core.inference.store import ModelStore
from core.session.lab import accuracy
from core.session.lab.accuracy import Comparison, Variant
from core.session.lab.controller import Lab
from core.session.lab.predictions import sweep
from core.session.labelled_run import Advanced, LabelledRun
from core.session.privacy import Privacy
from core.support.jobs import Workers
from core.tasks.declaration import Task
from core.training.custom.labelled_images import LabelledImage

_SWEEP_POINTS = 5


class FolderExperiment:
    """It keeps the chain as it stood when the experiment was opened.

    Attributes
    ----------
    subject, swept
        The words for what is being tried, and for the parameter that can be run through its range, if any.
    """

    def __init__(self, lab: Lab, task: Task, store: ModelStore, workers: Workers, privacy: Privacy) -> None:
        self._store, self.run = store, LabelledRun(workers, privacy, task)
        chain, self._stage = lab.chain, lab.selected
        shown = chain.stages[lab.selected].title
        self.subject = (
            f"these steps before {chain.member.title}" if chain.member else f"the steps up to {shown}"
        )
        self._own, self._range = [Variant("As set", chain)], list[Variant]()
        self.swept = ""
        self.comparison: Comparison | None = None
        # A step after the one on screen changes nothing that the models get.
        if lab.swept and (chain.member or chain.showing(lab.swept[0], lab.selected) == lab.selected):
            name, parameter = lab.swept
            self.swept = f"{chain[name].step.title}: {parameter.title.lower()} ({parameter.unit})"
            self._range = [
                Variant(f"{v:.3g}", each) for v, each in sweep(chain, name, parameter, _SWEEP_POINTS)
            ]

    def score(self, data: str, meanings: Mapping[str, str], across: bool) -> None:
        """Begin. With `across`, the parameter also runs through its range."""
        variants, task = self._own + self._range * across, self.run.task

        def job(images: Sequence[LabelledImage], advanced: Advanced) -> tuple[Comparison, bool]:
            held = [each for each in images if each.held_out]
            chosen = held or images
            return accuracy.compare(
                chosen, meanings, self._store, task, variants, self._stage, advanced
            ), bool(held)

        def keep(outcome: tuple[Comparison, bool]) -> list[str]:
            self.comparison, only_held = outcome
            return ["only the table's test and external images were scored"] * only_held

        self.comparison = None
        self.run.start(data, meanings, job, keep)
