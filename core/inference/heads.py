"""A task's share of the outputs of a trunk that several tasks read."""

from collections.abc import Mapping

import numpy as np

from core.support.types import Array
from core.tasks.declaration import Head


def select(head: Head, outputs: Mapping[str, Array]) -> dict[str, Array]:
    """The logits and maps of a head's labels, with zeros for its reference class."""
    rows = [0 if name is None else 1 + head.trunk.recipe.outputs.index(name) for name in head.outputs]
    return {key: np.insert(values, 0, 0, axis=0)[rows] for key, values in outputs.items()}
