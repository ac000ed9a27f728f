"""An endless, seeded stream of varied training examples for one network."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from core.processing.methods import contrast, geometry
from core.processing.steps import Stages, Step, Supplied
from core.processing.steps.common import ORIGINAL
from core.support.types import Array
from core.tasks.declaration import Network, Task
from core.tasks.recipe import Question, Recipe
from core.training.augment import vary
from core.training.dataset import Sample

UNKNOWN = -1
ANY = "any"
MAP_SIDE = 56
"""A classifier's mask only steers its pooling, so it can be coarse."""

_MIDDLE = np.array([0.08, 0.1, 0.92, 0.9])
"""Where evidence is looked for in an image without a mask or a box. Markers lie outside it."""

type Copy = Callable[[Generator], tuple[Array, dict[str, Array]]]
"""Gives a varied input, and coarse masks of where its evidence lies, by finding or for `ANY`."""


def model_input(task: Task, picture: Array) -> Array:
    """A picture as networks take it: with its kind's channels, and on its side if it is upright."""
    picture = contrast.rgb(picture) if task.kind.colour else np.atleast_3d(picture)
    return np.ascontiguousarray(picture.swapaxes(0, 1) if picture.shape[0] > picture.shape[1] else picture)


class Examples:
    """Example `i` depends on the seed and `i` alone, so training resumes exactly.

    `stages_of` prepares a sample as the product does. Its result at `network.start` is held
    in memory; each example varies that and runs the network's remaining steps.
    """

    def __init__(
        self,
        task: Task,
        network: Network,
        samples: Sequence[Sample],
        stages_of: Callable[[Sample], Stages],
        seed: int,
    ) -> None:
        self._task, self._network, self._samples, self._seed = task, network, samples, seed
        self._segmenting = network is task.kind.segmenter
        self._pictures, self._masks = [], []
        for sample in samples:
            stages = stages_of(sample)
            self._pictures.append(self._channels(stages[network.start]))
            self._masks.append(self._mask(sample, stages))
        self._fitted: dict[Step, Array] = {
            step: stages[step]
            for step in network.input.chain()
            if isinstance(step, Supplied) and step.source == "fitted"
        }
        weights = _draw_shares(samples)
        self._cumulative = weights.cumsum()
        self._labels = task.columns(tuple(sample.label for sample in samples))
        self.prior = np.log(np.bincount(self._labels, weights, len(task.labels)) + 1e-6)

    def _channels(self, picture: Array) -> Array:
        return contrast.rgb(picture) if self._task.kind.colour else picture

    def _mask(self, sample: Sample, stages: Stages) -> Array | None:
        kind = self._task.kind
        if kind.scores is not None and kind.scores in self._network.input.chain():
            found, box = stages[kind.scores] > 0, self._network.start.box
            return found if box is None else geometry.cut(found, stages[box])
        if kind.segmenter is None or self._network.published:
            return None
        if sample.label in kind.unoutlined:
            return np.zeros(stages[kind.segmenter.input].shape[:2], bool)
        if (mask := sample.mask()) is None:
            return None
        mask = mask if kind.frame.box is None else geometry.cut(mask, stages[kind.frame.box])
        return geometry.resize(mask, *stages[kind.segmenter.input].shape[:2])

    def __getitem__(self, index: int) -> tuple[Array, int, int, Array]:
        """A model input, its label, its subtype and its mask; the last two may be `UNKNOWN`."""
        rng = np.random.default_rng([self._seed, index])
        chosen = _draw(self._cumulative, rng)
        network, kind = self._network, self._task.kind
        picture, mask = vary(self._pictures[chosen], self._masks[chosen], network.recipe.variation, rng)
        known = {**self._fitted, network.start: picture}
        if kind.scores is not None and mask is not None:
            known[kind.scores] = mask
        stages = Stages(known)
        if mask is None:
            mask = np.full((MAP_SIDE, MAP_SIDE), UNKNOWN)
        elif not self._segmenting:
            if network.input.box is not None and network.input.box not in (kind.frame.box, network.start.box):
                mask = geometry.cut(mask, stages[network.input.box])
            mask = geometry.resize(mask, MAP_SIDE, MAP_SIDE)
        subtype = self._samples[chosen].subtype
        subtype_index = self._task.subtypes.index(subtype) if subtype else UNKNOWN
        return (
            model_input(self._task, stages[network.input]),
            self._labels[chosen],
            subtype_index,
            mask.astype(np.int8),
        )


class TrunkExamples:
    """The same stream for a shared trunk, which learns several questions from several data sets.

    `prior` is the log odds of each output against none, among the draws that teach its question.
    """

    def __init__(
        self, questions: Sequence[Question], copies: Sequence[tuple[Sample, Copy]], seed: int
    ) -> None:
        self._questions, self._copies, self._seed = questions, copies, seed
        samples = [sample for sample, _ in copies]
        weights = _draw_shares(samples)
        self._cumulative = weights.cumsum()
        blocks = [
            np.array([by_keys(s, each.targets, (UNKNOWN,) * len(each.outputs)) for s in samples], np.float32)
            for each in questions
        ]
        self._targets = np.hstack(blocks)
        priors = []
        for block in blocks:
            taught = block[:, 0] != UNKNOWN
            shares = weights[taught] @ block[taught]
            priors.append(np.log((shares + 1e-6) / (weights[taught].sum() - shares.sum() + 1e-6)))
        self.prior = np.concatenate(priors)

    def __getitem__(self, index: int) -> tuple[Array, Array, Array, Array]:
        """An input, each output's target, a region, and the outputs whose evidence lies in it."""
        rng = np.random.default_rng([self._seed, index])
        chosen = _draw(self._cumulative, rng)
        (given, regions), targets = self._copies[chosen][1](rng), self._targets[chosen]
        # The first region holds for any finding, and serves where there is no box.
        place = list(regions)[rng.integers(1, len(regions)) if len(regions) > 1 else 0]
        located = [place in (ANY, *each.boxes) for each in self._questions for _ in each.outputs]
        return given, targets, regions[place], located & (targets > 0)


def by_keys[T](sample: Sample, values: Mapping[str, T], otherwise: T) -> T:
    """The first value whose key is the sample's label, its source, or the two as `"source label"`."""
    keys = {sample.source, *sample.labels, *(f"{sample.source} {label}" for label in sample.labels)}
    return next((value for key, value in values.items() if key in keys), otherwise)


def copies_of(sample: Sample, recipe: Recipe) -> int:
    """How many times a shared trunk lists a sample. A fraction is a chance, which its hash settles."""
    return int(by_keys(sample, recipe.copies, 1.0) + int(sample.fingerprint[:8], 16) / 16**8)


def copier(network: Network, sample: Sample, stages: Stages) -> Copy:
    """The maker of a sample's varied copies. It holds only the small picture that they start from."""
    start, frame = stages[network.start], stages[box] if (box := network.start.box) else geometry.WHOLE
    places = _places(sample, stages[ORIGINAL].shape, frame)

    def copy(rng: Generator) -> tuple[Array, dict[str, Array]]:
        regions, state = {}, rng.bit_generator.state
        for name, region in places.items():
            rng.bit_generator.state = state  # every region gets the same motion
            picture, moved = vary(start, region, network.recipe.variation, rng)
            assert moved is not None
            regions[name] = moved
        return np.atleast_3d(Stages({network.start: picture})[network.input]), regions

    return copy


def _places(sample: Sample, shape: tuple[int, ...], frame: Array) -> dict[str, Array]:
    def filled(boxes: Sequence[Array]) -> Array:
        mask = np.zeros((MAP_SIDE, MAP_SIDE), bool)
        for top, left, bottom, right in np.array(boxes).clip(0, 1) * MAP_SIDE:
            mask[int(top) : int(np.ceil(bottom)), int(left) : int(np.ceil(right))] = True
        return mask

    places = {ANY: filled([_MIDDLE])}
    if (mask := sample.mask()) is not None and (mask := geometry.cut(mask, frame)).any():
        # The hull, because lung masks leave out the dense disease that is the evidence.
        coarse = geometry.resize(mask, MAP_SIDE, MAP_SIDE).astype(np.uint8)
        places[ANY] = cv2.fillConvexPoly(coarse, cv2.convexHull(cv2.findNonZero(coarse)), (1,)) > 0
    for finding in sorted({box.finding for box in sample.boxes}):
        boxes = (box.fractions(shape) for box in sample.boxes if box.finding == finding)
        places[finding] = filled([geometry.within(box, frame) for box in boxes])
    return places


def _draw_shares(samples: Sequence[Sample]) -> Array:
    """Rare pairs of source and label are drawn more often, by the square root of their rarity."""
    counts = Counter((sample.source, label) for sample in samples for label in sample.labels)
    weights = np.array([min(counts[s.source, label] for label in s.labels) ** -0.5 for s in samples])
    shares: Array = weights / weights.sum()
    return shares


def _draw(cumulative: Array, rng: Generator) -> int:
    return min(int(cumulative.searchsorted(rng.random())), len(cumulative) - 1)
