"""Find the diagnosed pictures that look most like another, but never one of the same patient."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from core.inference import probe
from core.inference.input_check import SIDE
from core.inference.pipeline import Inference
from core.processing.methods import geometry
from core.support.types import Array
from core.tasks.declaration import Kind

NEAREST = 5
_LEAST_TO_CENTRE = 20
"""The mean of fewer pictures than this says little of what is usual."""
_MOST_TRIALS = 300


def appearance(inference: Inference, kind: Kind) -> Array:
    """Frozen DINOv2's mean description of a picture's tiles."""
    frame = inference.stages[kind.frame]
    rows, columns = sorted((2, 3 if kind.field else 2), reverse=frame.shape[0] > frame.shape[1])
    describer = inference.store.network(kind.home, "describer")
    return np.asarray(probe.describe(describer, geometry.resize(frame, SIDE * rows, SIDE * columns)).mean(0))


class Index:
    """Pictures' appearances, each with the names by which its patient is known.

    Pictures that share any name are of one patient, and so are those that are linked through others.
    """

    def __init__(self, appearances: Array, patients: Sequence[Collection[str]]) -> None:
        values = appearances.astype(np.float32)
        enough = len(values) >= _LEAST_TO_CENTRE
        self._usual: Array | float = values.mean(0) if enough else 0
        self._spread: Array | float = values.std(0) + 1e-3 if enough else 1
        self._vectors, self._patients = self._placed(values), patients
        self._named: dict[str, list[int]] = defaultdict(list)
        for index, names in enumerate(patients):
            for name in names:
                self._named[name].append(index)

    def nearest(self, appearance: Array, patient: Collection[str], barred: Array | None = None) -> list[int]:
        """The indices of the closest pictures of other patients, the closest first."""
        return self._nearest(self._placed(appearance.astype(np.float32)), patient, barred)

    def agreement(self, labels: Sequence[str]) -> float | None:
        """How often a picture's nearest five, of other patients, have its label. Large sets are sampled."""
        tried = range(0, len(labels), len(labels) // _MOST_TRIALS + 1)
        hits = [
            labels[other] == labels[own]
            for own in tried
            for other in self._nearest(self._vectors[own], self._patients[own], np.array([own]))
        ]
        return float(np.mean(hits)) if hits else None

    def _placed(self, values: Array) -> Array:
        values = (values - self._usual) / self._spread
        return np.asarray(values / (np.linalg.norm(values, axis=-1, keepdims=True) + 1e-9))

    def _nearest(self, vector: Array, patient: Collection[str], barred: Array | None = None) -> list[int]:
        likeness = self._vectors @ vector
        if barred is not None:
            likeness[barred] = -np.inf
        names, waiting = set(patient), list(patient)
        while waiting:
            own = self._named.get(waiting.pop(), [])
            likeness[own] = -np.inf
            waiting += (new := {name for index in own for name in self._patients[index]} - names)
            names |= new
        best = np.argpartition(-likeness, min(NEAREST, len(likeness) - 1))[:NEAREST]
        return [int(index) for index in best[np.argsort(-likeness[best])] if np.isfinite(likeness[index])]
