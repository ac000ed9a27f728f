"""A linear head on the frozen describer's features, as learned tasks have.

What is computed here is part of a learned task's storage format.
"""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from core.inference.input_check import SIDE
from core.inference.runtime import Session
from core.processing.methods import geometry
from core.support.types import Array

_PATCH = 14


def describe(describer: Session, picture: Array, coarse: Sequence[int] = ()) -> Array:
    """The features of each tile of a picture.

    With `coarse`, the tiles of a smaller copy follow, and those of its transpose. That copy has so many
    tiles along its short and its long side.
    """
    views = [picture]
    if len(coarse):
        rows, columns = (
            SIDE * int(count) for count in sorted(coarse, reverse=len(picture) > picture.shape[1])
        )
        views += [smaller := geometry.resize(picture, rows, columns), smaller.swapaxes(0, 1)]
    return np.array(
        [
            describer.run(view[top : top + SIDE, left : left + SIDE])["features"]
            for view in views
            for top, left in product(*(range(0, length, SIDE) for length in view.shape[:2]))
        ]
    )


def outputs(head: Mapping[str, Array], describer: Session, picture: Array) -> dict[str, Array]:
    """The logits, which are the mean of every tile's."""
    features = describe(describer, picture, head["coarse"].tolist() if "coarse" in head else ())
    return {"logits": (features.mean(0) @ head["weights"] + head["bias"]).astype(np.float32)}


def seamless_map(head: Mapping[str, Array], describer: Session, picture: Array) -> Array:
    """Each place's logits, as (labels, rows, columns).

    The describer sees one tile at a time, so tiles that overlap by half are faded into each other.
    """
    side, shape = SIDE // _PATCH, np.array(picture.shape[:2]) // _PATCH
    ramp = np.hanning(side + 2)[1:-1]
    fade = np.outer(ramp, ramp)[..., None]
    total, weight = np.zeros((*shape, len(head["bias"]))), np.zeros((*shape, 1))
    starts = (np.linspace(0, length - side, 2 * length // side - 1).astype(int) for length in shape)
    for top, left in product(*starts):
        seen = describer.run(picture[top * _PATCH :, left * _PATCH :][:SIDE, :SIDE])
        own = np.moveaxis(seen["map"], 0, -1)
        places = np.dstack([np.broadcast_to(seen["features"][: own.shape[-1]], own.shape), own])
        total[top : top + side, left : left + side] += fade * (places @ head["weights"] + head["bias"])
        weight[top : top + side, left : left + side] += fade
    return np.moveaxis(total / weight, -1, 0).astype(np.float32)
