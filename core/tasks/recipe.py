"""How a model is trained, as plain values, so that tasks can say it without importing torch."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Variation:
    """How far training pictures are altered at random, to stand in for other clinics' files.

    Attributes
    ----------
    rotation
        Degrees either way.
    zoom
        Least and greatest magnification.
    aspect, shift
        Greatest stretch of one axis, and greatest move as a share of the side.
    tone, colour
        Strength of changes to brightness, contrast and gamma; and to tint, hue and saturation.
    softest
        The lowest share of its resolution that a picture may be resampled to; 1 turns off
        resampling, blur, grain and compression.
    haze
        The share of pictures that get a bright patch, like dense disease over a lung.
    """

    rotation: float
    zoom: tuple[float, float]
    aspect: float = 1.15
    shift: float = 0.06
    mirror: bool = True
    black_surround: bool = True
    tone: float = 1.0
    colour: float = 0.0
    softest: float = 0.45
    haze: float = 0.0


@dataclass(frozen=True)
class Question:
    """A choice that a shared trunk learns, between some outputs and none of them.

    Attributes
    ----------
    targets
        The share of each output that an image is taught, by its label, its source, or the two as
        `"source label"`. The first key that fits counts, and an image that fits none is not taught.
    boxes
        The findings whose boxes show where the evidence lies.
    """

    outputs: tuple[str, ...]
    targets: Mapping[str, tuple[float, ...]]
    weight: float = 1.0
    boxes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recipe:
    """The making of one network.

    `architecture` is a key of `core.training.networks.architectures.ARCHITECTURES`. With no `epochs`,
    a baseline's trunk stays frozen under a logistic head. `flips` is how many mirrored copies the
    shipped network averages. `integer` makes it compute in 8 bits, two to four times as fast and a
    little less exactly. `smallest` is the share of their size at which training pictures start; they
    grow to full size by the end. That saves time, but costs accuracy where fine texture decides, as in
    dermoscopy and histology. `questions` are what the heads of a shared trunk are taught. `copies`
    say how often it lists each image, and are keyed like a question's targets; a frozen trunk describes
    each copy once.
    """

    architecture: str
    variation: Variation
    epochs: int
    learning_rate: float
    batch: int = 32
    flips: Literal[1, 2, 4] = 1
    integer: bool = False
    smallest: float = 1.0
    questions: tuple[Question, ...] = ()
    copies: Mapping[str, float] = field(default_factory=dict)

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of a shared trunk's logits, in order."""
        return tuple(name for question in self.questions for name in question.outputs)


@dataclass(frozen=True)
class Perceptron:
    """The making of a one-hidden-layer network on measured features."""

    training: Literal["back-propagation", "extreme-learning"]
    widths: tuple[int, ...]
