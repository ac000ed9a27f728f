"""A network with one hidden layer on measured features, stored as plain arrays."""

from collections.abc import Mapping

import numpy as np

from core.support.types import Array


def compress(features: Array, knee: Array) -> Array:
    """Near a logarithm above the knee, so that a few huge values do not squash the rest."""
    compressed: Array = np.arcsinh(features / knee)
    return compressed


def hidden_layer(weights: Mapping[str, Array], features: Array) -> Array:
    """Scale the features and pass them through the sigmoid layer."""
    scaled = (compress(features, weights["knee"]) - weights["offset"]) / weights["range"]
    activations: Array = 0.5 + 0.5 * np.tanh((scaled @ weights["hidden"] + weights["hidden_bias"]) / 2)
    return activations


def logits(weights: Mapping[str, Array], features: Array) -> Array:
    """A score for each class."""
    scores: Array = hidden_layer(weights, features) @ weights["output"] + weights["output_bias"]
    return scores
