"""What a task module declares."""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from core.processing.steps import Step
from core.support.types import Array
from core.tasks.recipe import Perceptron, Recipe
from core.tasks.rules import Alarm, Finding, OneOf, Rule


@dataclass(frozen=True, eq=False)
class FeatureSet:
    """Numbers measured on a step's result. `meanings` has a sentence for each, in order."""

    name: str
    title: str
    source: Step
    measure: Callable[[Array], dict[str, float]]
    meanings: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Network:
    """A neural network on a picture: a member, a segmenter or a baseline.

    Training varies the result of `start` and runs the later steps on each variant. `sources`
    limits training to some sources of the data set.
    """

    name: str
    title: str
    start: Step
    input: Step
    recipe: Recipe
    published: bool = False
    sources: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Head:
    """A member that reads some outputs of a trunk that several tasks share.

    `outputs` names one for each of the task's labels. None is the reference class, whose logit is 0.
    """

    name: str
    title: str
    trunk: Network
    outputs: tuple[str | None, ...]
    published: bool = False

    @property
    def input(self) -> Step:
        """The picture that the trunk reads."""
        return self.trunk.input


@dataclass(frozen=True, eq=False)
class Machine:
    """A member that classifies measured features."""

    name: str
    title: str
    features: FeatureSet
    recipe: Perceptron
    published: bool = True

    @property
    def input(self) -> Step:
        """The picture that the features are measured on."""
        return self.features.source


@dataclass(frozen=True, eq=False)
class Probe:
    """A linear head on what the frozen describer sees in each tile of a picture."""

    name: str
    title: str
    input: Step
    published: bool = False


Member = Network | Head | Machine | Probe


@dataclass(frozen=True)
class Field:
    """The pictures that a slide is cut into, and the size of their pixels."""

    rows: int
    columns: int
    microns: float


@dataclass(frozen=True, eq=False)
class Kind:
    """A kind of image, with what all of its tasks share.

    Attributes
    ----------
    home
        The task whose model folder holds this kind's recogniser and segmentation network.
    frame
        The picture at the size and shape of the training images.
    mask
        The default segmentation; its look names what it outlines.
    scores, segmenter
        The supplied logits of a learned segmentation, and the network that gives them.
    unoutlined
        Labels whose images have nothing to outline.
    modalities
        The DICOM modalities that fit. A missing or unspecific tag rules nothing out.
    foreign_tags
        Values of DICOM's View Position or Body Part Examined that rule an image out.
    upright
        Whether the models expect one orientation and one polarity.
    stacked, field
        Whether such images come as a series of slices, and how they are cut from a slide.
    examples
        The learned task whose own images widen what the recogniser accepts.
    """

    title: str
    home: str
    colour: bool
    frame: Step
    mask: Step
    scores: Step | None = None
    segmenter: Network | None = None
    unoutlined: tuple[str, ...] = ()
    modalities: tuple[str, ...] = ()
    foreign_tags: tuple[str, ...] = ()
    upright: bool = False
    stacked: bool = False
    field: Field | None = None
    examples: str | None = None


@dataclass(frozen=True, eq=False)
class Paper:
    """The publication behind a task's published members, and its figures by row of our tables."""

    citation: str
    accuracies: Mapping[str, float]
    difference: str


@dataclass(frozen=True, eq=False)
class Task:
    """One clinical question.

    Attributes
    ----------
    labels
        The labels of the data set, each with its plain words.
    findings, alarms, decision
        What the decision rule is made of, and its type.
    assumption, confirmation
        What every opinion takes for granted, and the question that asks the user for it. A task with
        such a question gives no opinion until it is named.
    youngest
        The age in years under which the task gives no opinion.
    located
        The labels whose place in the lungs is put into words.
    normals_passed
        The share of each source's held-out normal images that a threshold must pass. Without it, a
        threshold is set by sensitivity.
    fitted
        Arrays to fit before the members: each name's source step, and the function that
        takes its results on the training images.
    borrowed
        Another task's data set and the label taken from it as further training images.
    outside
        Another task's data set on which the card reports how often this one flags an image.
    outlines
        Rival segmentations that the card scores against the masks.
    baselines
        Networks that `evaluate --baselines` trains for comparison and that do not ship.
    """

    name: str
    title: str
    kind: Kind
    labels: Mapping[str, str]
    findings: tuple[Finding, ...]
    alarms: tuple[Alarm, ...]
    members: tuple[Member, ...]
    views: tuple[Step, ...]
    paper: Paper | None
    data: str
    not_assessed: str
    known_failures: tuple[str, ...]
    decision: type[Rule] = OneOf
    youngest: int | None = None
    located: tuple[str, ...] = ()
    normals_passed: float | None = None
    caveat: str | None = None
    assumption: str | None = None
    confirmation: str | None = None
    subtypes: tuple[str, ...] = ()
    feature_sets: tuple[FeatureSet, ...] = ()
    fitted: Mapping[str, tuple[Step, Callable[[list[Array]], Array]]] = dataclasses.field(
        default_factory=dict
    )
    borrowed: tuple[str, str] | None = None
    outside: str | None = None
    outlines: tuple[Step, ...] = ()
    baselines: tuple[Network, ...] = ()

    @cached_property
    def rule(self) -> Rule:
        """What counts as a finding, and how serious it is."""
        return self.decision(self.labels, self.findings, self.alarms)

    def not_assessed_with(self, assessed: Collection[str]) -> str:
        """What the task is silent on, beginning with any of its labels that get no score."""
        left_out = ", ".join(words for label, words in self.labels.items() if label not in assessed)
        return f"{left_out.capitalize()}. {self.not_assessed}" if left_out else self.not_assessed

    def member(self, name: str) -> Member:
        """The member with this name."""
        return next(member for member in self.members if member.name == name)

    def finding_of(self, label: str) -> Finding:
        """The finding that a label of the data counts towards."""
        return next(finding for finding in self.findings if label in finding.labels)

    def columns(self, labels: tuple[str, ...]) -> list[int]:
        """Where some labels stand in a vector of probabilities."""
        return [list(self.labels).index(label) for label in labels]
