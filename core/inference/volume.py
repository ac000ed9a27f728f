"""The network that outlines a tumour in a brain MR volume, and the weighing of what it outlines."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from core.inference.manifest import Calibration, Manifest
from core.inference.store import ModelStore
from core.processing.head_frame import neighbours
from core.processing.methods import contrast, geometry
from core.support.jobs import in_order
from core.support.types import Array
from core.tasks.brain_tumor import TASK

MODEL, PART = "brain-volume", "outline"
INSIDE = 0.5
"""The score from which a voxel belongs to a candidate."""

_SURE = 0.9
_WORTH_MIRRORING = 0.1
"""Below this, a mirror image could hardly lift the mean of the two to `INSIDE`."""
_LEAST_ML = 0.01
_SEGMENTER_SHAPE = (192, 192)
_SHARE = 0.6
"""Each network's weight. It is over a half so that a voxel that one is sure of stays in."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A connected region of high scores.

    Attributes
    ----------
    box, inside
        Where it lies, and which voxels of that box are its own.
    evidence_ml
        The part of it that the network is sure of. Plaques and noise are small or scored weakly.
    """

    box: tuple[slice, ...]
    inside: Array
    evidence_ml: float


@dataclass(frozen=True)
class Limits:
    """The evidence from which a candidate is outlined, and from which it is confidently a tumour."""

    outlined_ml: float
    confident_ml: float
    calibration: Calibration

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        """Those that training chose."""
        return cls(**manifest.thresholds, calibration=manifest.calibrations[PART])

    def score(self, evidence_ml: float) -> float:
        """The calibrated score of a volume whose strongest candidate has this evidence."""
        return float(self.calibration.apply(np.array([0, evidence_logit(evidence_ml)]))[1])


def evidence_logit(evidence_ml: float) -> float:
    """Evidence on the scale that is calibrated."""
    return math.log(evidence_ml + _LEAST_ML)


def slice_scores(store: ModelStore, slices: Array, step_mm: float, scored: Callable[[int], None]) -> Array:
    """Each voxel's score, for slices on the head frame. `scored` is told how many slices are done."""
    network = store.network(MODEL, PART)

    def score(around: Array) -> Array:
        picture = slices[around].transpose(1, 2, 0)
        found: Array = network.run(picture)["scores"]
        if found.max() < _WORTH_MIRRORING:
            return found
        return np.asarray((found + network.run(picture[:, ::-1])["scores"][:, ::-1]) / 2)

    scores = np.empty(slices.shape, np.float32)
    for index, found in enumerate(in_order(score, neighbours(len(slices), step_mm))):
        scores[index] = found
        scored(index + 1)
    return scores


def candidates(scores: Array, voxel_ml: float) -> list[Candidate]:
    """The regions that reach `INSIDE`, the strongest first."""
    found = (
        Candidate(box, inside, int((scores[box][inside] >= _SURE).sum()) * voxel_ml)
        for box, inside in connected(scores >= INSIDE)
    )
    return sorted(found, key=lambda each: -each.evidence_ml)


def outlined(scores: Array, found: list[Candidate], from_ml: float) -> Array:
    """The scores without the candidates that have too little evidence."""
    kept = scores.copy()
    for each in found:
        if each.evidence_ml < from_ml:
            kept[each.box][each.inside] = 0
    return kept


def refined(store: ModelStore, slices: Array, scores: Array) -> Array:
    """Redraw the borders of what is outlined, together with the segmenter of single slices.

    The two networks err differently at a border. The segmenter cannot add a lesion, since it outlines
    something in many a healthy slice.
    """
    segmenter, kept = store.network(TASK.name, "segmenter"), scores >= INSIDE

    def score(index: int) -> Array:
        logits = segmenter.run(contrast.stretch(geometry.resize(slices[index], *_SEGMENTER_SHAPE)))["map"][0]
        return geometry.resize((1 + np.tanh(logits / 2)) / 2, *slices.shape[1:])

    shown = np.flatnonzero(kept.any((1, 2)))
    near = np.unique((shown[:, None] + (-1, 0, 1)).clip(0, len(slices) - 1)).tolist()
    both = np.zeros_like(scores)
    for index, other in zip(near, in_order(score, near), strict=True):
        both[index] = np.minimum(_SHARE * (scores[index] + other), 1)
    for box, inside in list(connected(both >= INSIDE)):
        if not kept[box][inside].any():
            both[box][inside] = 0
    return both


def connected(mask: Array) -> Iterator[tuple[tuple[slice, ...], Array]]:
    """Each part of a mask, as a box and the part's voxels in it. Voxels that share a corner are joined."""
    from scipy import ndimage  # kept off the path to the first picture

    if not (used := np.flatnonzero(mask.any((1, 2)))).size:
        return
    # Labels take four bytes a voxel, so only the box that holds the mask gets them.
    flat = mask[used[0] : used[-1] + 1].any(0)
    spans = (used, np.flatnonzero(flat.any(1)), np.flatnonzero(flat.any(0)))
    starts = [int(span[0]) for span in spans]
    labels, _ = ndimage.label(mask[tuple(slice(s[0], s[-1] + 1) for s in spans)], np.ones((3, 3, 3)))
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        moved = tuple(slice(at.start + by, at.stop + by) for at, by in zip(box, starts, strict=True))
        yield moved, labels[box] == number
