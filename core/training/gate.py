"""Fit what `core.inference.input_check` compares an image with."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

from core.inference.input_check import as_references, distance
from core.processing.methods import geometry
from core.support.types import Array
from core.tasks.declaration import Kind
from core.tasks.recipe import Variation
from core.training.augment import vary
from core.training.dataset import Sample
from core.training.progress import each

_MOST_IMAGES = 1200
_REFERENCES = 600
_ACCEPTED = 0.99
_VARIATION = Variation(rotation=10, zoom=(0.85, 1.3), aspect=1.3, colour=0.7, softest=0.5)


def fit_gate(
    kind: Kind,
    train: Sequence[Sample],
    validation: Sequence[Sample],
    describe: Callable[[Array], Array],
    seed: int,
) -> dict[str, Array]:
    """References from varied training images, and a limit that passes 99% of validation images."""
    variation = replace(_VARIATION, black_surround=not kind.colour)

    def variants(index: int) -> list[Array]:
        rng = np.random.default_rng([seed, index])
        picture = geometry.fit(chosen[index].image().display, 256)
        pictures = [picture, vary(picture, None, variation, rng)[0]]
        if kind.upright:
            base = pictures[index % 2]
            pictures.append(255 - base if index % 5 < 2 else np.rot90(base, int(rng.integers(1, 4))).copy())
        return [describe(each) for each in pictures]

    chosen = _spread(train, seed)
    described = np.array(each("references", variants, range(len(chosen))))
    proper = described[:, :2].reshape(-1, described.shape[-1])
    centres = KMeans(min(_REFERENCES, len(chosen)), random_state=seed).fit(proper).cluster_centers_
    references = as_references(centres)
    distances = each(
        "limit", lambda sample: distance(references, describe(sample.image().display)), validation
    )
    gate: dict[str, Array] = {
        "references": references,
        "limit": np.array(np.quantile(distances, _ACCEPTED, method="higher")),
    }
    if kind.upright:
        poses = np.r_[np.zeros(len(proper)), np.where(np.arange(len(chosen)) % 5 < 2, 1, 2)]
        probe = LogisticRegression(C=100, max_iter=1000).fit(np.vstack([proper, described[:, 2]]), poses)
        gate |= {"pose": probe.coef_, "pose_bias": probe.intercept_}
    return gate


def _spread(samples: Sequence[Sample], seed: int) -> list[Sample]:
    """A subset in which every source and label has a fair share."""
    _, cells, counts = np.unique(
        [f"{s.source} {s.label}" for s in samples], return_inverse=True, return_counts=True
    )
    weights = counts[cells] ** -0.7
    size = min(_MOST_IMAGES, len(samples))
    return [
        samples[i]
        for i in np.random.default_rng(seed).choice(len(samples), size, False, weights / weights.sum())
    ]
