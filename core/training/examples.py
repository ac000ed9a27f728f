"""An endless, seeded stream of varied training examples for one network."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from core.processing.methods import contrast, geometry
from core.processing.steps import Stages, Step, Supplied
from core.support.types import Array
from core.tasks.declaration import Network, Task
from core.training.augment import vary
from core.training.dataset import Sample

UNKNOWN = -1
MAP_SIDE = 56
"""A classifier's mask only steers its pooling, so it can be coarse."""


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
        # Rare pairs of source and label are drawn more often, by the square root of their rarity.
        counts = Counter((sample.source, sample.label) for sample in samples)
        weights = np.array([counts[sample.source, sample.label] ** -0.5 for sample in samples])
        self._cumulative = weights.cumsum() / weights.sum()
        self._labels = task.columns(tuple(sample.label for sample in samples))
        self.label_shares = np.bincount(self._labels, weights, len(task.labels)) / weights.sum()

    def _channels(self, picture: Array) -> Array:
        return contrast.rgb(picture) if self._task.kind.colour else picture

    def _mask(self, sample: Sample, stages: Stages) -> Array | None:
        kind = self._task.kind
        if kind.scores is not None and kind.scores in self._network.input.chain():
            return stages[kind.scores] > 0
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
        chosen = min(int(self._cumulative.searchsorted(rng.random())), len(self._samples) - 1)
        network, kind = self._network, self._task.kind
        picture, mask = vary(self._pictures[chosen], self._masks[chosen], network.recipe.variation, rng)
        known = {**self._fitted, network.start: picture}
        if kind.scores is not None and mask is not None:
            known[kind.scores] = mask
        stages = Stages(known)
        model_input = stages[network.input]
        if model_input.shape[0] > model_input.shape[1]:
            model_input = model_input.swapaxes(0, 1)
        if mask is None:
            mask = np.full((MAP_SIDE, MAP_SIDE), UNKNOWN)
        elif not self._segmenting:
            if network.input.box is not None and network.input.box is not kind.frame.box:
                mask = geometry.cut(mask, stages[network.input.box])
            mask = geometry.resize(mask, MAP_SIDE, MAP_SIDE)
        subtype = self._samples[chosen].subtype
        subtype_index = self._task.subtypes.index(subtype) if subtype else UNKNOWN
        return (
            np.ascontiguousarray(np.atleast_3d(model_input)),
            self._labels[chosen],
            subtype_index,
            mask.astype(np.int8),
        )
