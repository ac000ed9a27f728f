"""A linear head on the frozen describer's features, as learned tasks have."""

from collections.abc import Mapping

import numpy as np

from core.inference.input_check import SIDE
from core.inference.runtime import Session
from core.support.types import Array


def describe(describer: Session, picture: Array) -> Array:
    """Features for each place, as (rows, columns, features): its tile's class token, then its own token."""

    def of_tile(tile: Array) -> Array:
        outputs = describer.run(tile)
        own = np.moveaxis(outputs["map"], 0, -1)
        return np.dstack([np.broadcast_to(outputs["features"][: own.shape[-1]], own.shape), own])

    strips = np.vsplit(picture, len(picture) // SIDE)
    return np.vstack(
        [np.hstack(list(map(of_tile, np.hsplit(each, each.shape[1] // SIDE)))) for each in strips]
    )


def outputs(head: Mapping[str, Array], places: Array) -> dict[str, Array]:
    """The logits, which are the mean of every place's, and those as a map."""
    local = np.moveaxis(places @ head["weights"] + head["bias"], -1, 0).astype(np.float32)
    return {"logits": local.mean((1, 2)), "map": local}
