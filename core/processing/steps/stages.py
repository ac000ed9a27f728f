"""The one runner of step graphs, for the views, the models and the lab."""

from collections.abc import Callable, Mapping

from core.processing.steps.step import Step, Supplied
from core.support.once import Once
from core.support.types import Array


class Stages:
    """The results of steps on one image, computed on demand. Threads may share it.

    Parameters
    ----------
    known
        Results to start from, or a cache of them to share.
    supply
        Gives the result of a `Supplied` step that is not among them.
    """

    def __init__(
        self,
        known: Mapping[Step, Array] | Once,
        supply: Callable[[Supplied], Array] | None = None,
    ) -> None:
        self._results = known if isinstance(known, Once) else Once(known)
        self._supply = supply

    def __getitem__(self, step: Step) -> Array:
        return self._results.get(step, lambda: self._compute(step))

    def forget(self, step: Step) -> None:
        """Free the result of a step that will not be asked for again."""
        self._results.drop(step)

    def _compute(self, step: Step) -> Array:
        if step.function is not None:
            values = {p.name: p.default for p in step.parameters}
            return step.function(*(self[each] for each in step.inputs), **values)
        if self._supply is None or not isinstance(step, Supplied):
            raise KeyError(f"nothing supplies {step.name}")
        return self._supply(step)
