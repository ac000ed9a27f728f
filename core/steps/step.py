"""The declaration of a step."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from core.errors import UsageError
from core.types import Array


@dataclass(frozen=True)
class Parameter:
    """A bounded number that tunes a step. It is whole if its default is."""

    name: str
    default: float
    low: float
    high: float
    unit: str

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
    given, is the step that says which part of the image the result covers.
    """

    name: str
    title: str
    explanation: str
    function: Callable[..., Array] | None
    inputs: tuple["Step", ...] = ()
    parameters: tuple[Parameter, ...] = ()
    look: Picture | Outline | Colours = Picture()
    box: "Step | None" = None

    def on(self, *inputs: "Step", **defaults: float) -> "Step":
        """The same operation on other inputs, or with other defaults."""
        parameters = tuple(replace(p, default=defaults.get(p.name, p.default)) for p in self.parameters)
        return replace(self, inputs=inputs, parameters=parameters)

    def chain(self) -> list["Step"]:
        """Every step that this one rests on, earliest first, ending with itself."""
        return list(dict.fromkeys([step for each in self.inputs for step in each.chain()] + [self]))


@dataclass(frozen=True, eq=False)
class Supplied(Step):
    """A result that comes from the file, the user or a task's models, and that no setting changes."""

    source: Literal["file", "user", "fitted", "segmenter", "opinion", "heat"] = "file"
    task: str = ""
