"""Run steps on one image, each at most once."""

import threading
from collections.abc import Callable, Mapping

from core.steps.step import Step, Supplied
from core.types import Array


class Stages:
    """The results of steps on one image, computed on demand. Threads may share it.

    Parameters
    ----------
    known
        Results to start from.
    supply
        Gives the result of a `Supplied` step that is not among them.
    settings
        Parameter values, by name, in place of the defaults.
    """

    def __init__(
        self,
        known: Mapping[Step, Array],
        supply: Callable[[Supplied], Array] | None = None,
        settings: Mapping[str, float] | None = None,
    ) -> None:
        self._results = dict(known)
        self._supply = supply
        self._settings = settings or {}
        self._locks: dict[Step, threading.Lock] = {}

    def __getitem__(self, step: Step) -> Array:
        # Steps form no cycle, so one lock a step cannot deadlock.
        with self._locks.setdefault(step, threading.Lock()):
            if step not in self._results:
                self._results[step] = self._compute(step)
            return self._results[step]

    def _compute(self, step: Step) -> Array:
        if step.function is not None:
            values = {p.name: self._settings.get(p.name, p.default) for p in step.parameters}
            return step.function(*(self[each] for each in step.inputs), **values)
        if self._supply is None or not isinstance(step, Supplied):
            raise KeyError(f"nothing supplies {step.name}")
        return self._supply(step)
