"""How like each known kind of image a frozen DINOv2 description is.

Two measures must agree. A linear classifier tells the kinds that tasks read from look-alikes that it has
been shown, such as head CT. The distance to each kind's references refuses what nobody has shown it.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from core.inference.manifest import softmax
from core.inference.store import ModelStore
from core.support.types import Array
from core.tasks.declaration import Kind

NAME = "input-check"
"""The folder of the model's files."""
FOREIGN = {
    "head-ct": "a head CT",
    "chest-ct": "a chest CT",
    "abdominal-ct": "an abdominal CT",
    "lateral-film": "a lateral chest film",
    "dental-film": "a dental film",
    "ultrasound": "an ultrasound image",
    "fundus": "a photo of the retina",
    "skin-photo": "a photo of skin taken without a dermatoscope",
    "drawing": "a drawing, a document or a test pattern",
}
"""The kinds that the model knows and no task reads."""

_REFERENCE_LENGTH = 500
"""References are vectors of this length, which lets 8-bit integers hold them."""
_NEIGHBOURS = 3
_MOST_OWN_REFERENCES = 300


class Likeness(NamedTuple):
    """`share` is the classifier's. `remoteness` is the distance, as a multiple of the kind's limit."""

    share: float
    remoteness: float
    belongs: bool


def likenesses(model: Mapping[str, Array], description: Array) -> dict[str, Likeness]:
    """By kind: one that a task reads is named by its home task, and the others as in `FOREIGN`.

    At a kind's limit the classifier must be as sure as its `demands` say, and nearer in ever less so.
    """
    shares, similarity = (
        softmax(model["weights"] @ description + model["bias"]),
        _similarity(model, description),
    )
    found = {}
    for index, name in enumerate(model["kinds"].tolist()):
        remoteness = _distance(similarity[model["owners"] == index]) / float(model["limits"][index])
        log_odds, relief = model["demands"][index]
        needed = 1 / (1 + np.exp(-max(log_odds - relief * (1 - remoteness), 0)))
        found[name] = Likeness(
            float(shares[index]), remoteness, bool(remoteness <= 1 and shares[index] > needed)
        )
    return found


def distance(model: Mapping[str, Array], description: Array) -> float:
    """How far a description lies from the nearest few of a model's references."""
    return _distance(_similarity(model, description))


def as_references(descriptions: Array) -> Array:
    """Descriptions in the form in which they are stored."""
    references: Array = np.rint(unit(descriptions) * _REFERENCE_LENGTH).clip(-127, 127).astype(np.int8)
    return references


def unit(vectors: Array) -> Array:
    """Vectors scaled to length 1."""
    scaled: Array = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled


def own_gate(store: ModelStore, kind: Kind, descriptions: Array) -> dict[str, Array]:
    """What lets a learned task accept pictures like those that it was taught on, however unusual."""
    model = store.arrays(NAME, "kinds")
    furthest = np.argsort([-likenesses(model, each)[kind.home].remoteness for each in descriptions])
    limit = model["limits"][model["kinds"].tolist().index(kind.home)]
    return {
        "references": as_references(descriptions[furthest[:_MOST_OWN_REFERENCES]]),
        "limit": np.array(limit),
    }


def _similarity(model: Mapping[str, Array], description: Array) -> Array:
    similarity: Array = np.einsum("ij,j", model["references"], description, dtype=np.float32)
    return similarity / _REFERENCE_LENGTH


def _distance(similarity: Array) -> float:
    return float(np.sqrt(max(1 - np.sort(similarity)[-_NEIGHBOURS:].mean(), 0)))
