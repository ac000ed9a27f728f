"""The declaration of a step."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from core.support.errors import UsageError
from core.support.types import Array

type Form = Literal["picture", "grey", "levels", "mask", "share", "numbers"]
"""What a step gives: 8-bit grey or RGB; 8-bit grey; 8-bit levels counted from 1; booleans; floats
from 0 to 1; or finite numbers that are no picture."""


@dataclass(frozen=True)
class Parameter:
    """A bounded number that tunes a step. It is whole if its default is."""

    name: str
    default: float
    low: float
    high: float
    unit: str

    @property
    def title(self) -> str:
        """The name for people."""
        return self.name.replace("_", " ").capitalize()

    def nearest(self, value: float) -> float:
        """The closest allowed value, to three digits."""
        value = min(max(value, self.low), self.high)
        return round(value) if isinstance(self.default, int) else float(f"{value:.3g}")

    def at(self, share: float) -> float:
        """The value some way along a slider. A wide range gives its low end more room."""
        return self.nearest(self.low + (self.high - self.low) * share**self._curve)

    def share(self, value: float) -> float:
        """Where a value lies along a slider."""
        return float(((value - self.low) / (self.high - self.low)) ** (1 / self._curve))

    @property
    def _curve(self) -> int:
        return 2 if self.high - self.low > 4 * (self.default - self.low) else 1

    def parse(self, text: str) -> float:
        """The value that `text` names, or an error that gives the allowed range."""
        whole = isinstance(self.default, int)
        try:
            value = float(text)
            if self.low <= value <= self.high and (value.is_integer() or not whole):
                return int(value) if whole else value
        except ValueError:
            pass
        number = "a whole number" if whole else "a number"
        raise UsageError(f"{self.name} must be {number} from {self.low:g} to {self.high:g}, not {text!r}")


@dataclass(frozen=True)
class Picture:
    """The result is shown as it is. An unaligned one does not line up with the image's anatomy."""

    aligned: bool = True


@dataclass(frozen=True)
class Outline:
    """The result is a mask, drawn over the image."""

    legend: str


@dataclass(frozen=True)
class Colours:
    """The result runs from 0 to 1 and is drawn over the image in false colour."""

    low: str
    high: str


@dataclass(frozen=True, eq=False)
class Step:
    """A pure function of earlier steps' results.

    `function` takes the results of `inputs` by position and `parameters` by name. `box`, if
    given, is the step that says which part of the image the result covers. Unless it `gives`
    another form or `resizes`, the result has the form and size of the first input. `inside` are
    steps on the same inputs that show what the function passes through.
    """

    name: str
    title: str
    explanation: str
    function: Callable[..., Array] | None
    inputs: tuple[Step, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    look: Picture | Outline | Colours = Picture()
    box: Step | None = None
    gives: Form | None = None
    resizes: bool = False
    inside: tuple[Step, ...] = ()

    @cached_property
    def form(self) -> Form:
        """What the result is."""
        return self.gives or (self.inputs[0].form if self.inputs else "numbers")

    def on(self, *inputs: Step, **defaults: float) -> Step:
        """The same operation on other inputs, or with other defaults."""
        parameters = tuple(replace(p, default=defaults.get(p.name, p.default)) for p in self.parameters)
        return replace(self, inputs=inputs, parameters=parameters)

    @cached_property
    def from_model(self) -> bool:
        """Whether the result shows what a network made of the image."""
        return any(getattr(step, "source", "") in ("segmenter", "opinion", "heat") for step in self.chain())

    def chain(self) -> list[Step]:
        """Every step that this one rests on, earliest first, ending with itself."""
        return list(dict.fromkeys([step for each in self.inputs for step in each.chain()] + [self]))


@dataclass(frozen=True, eq=False)
class Supplied(Step):
    """A result that comes from the file, the user or a task's models, and that no setting changes."""

    source: Literal["file", "user", "fitted", "segmenter", "nuclei", "opinion", "heat"] = "file"
    task: str = ""
    labels: tuple[str, ...] = ()
    """Whose heat map this is; with none, the leading finding's."""
