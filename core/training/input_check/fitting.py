"""Fit the input check's two models to measured examples."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from core.inference.input_check.framing import STATES
from core.inference.input_check.model import FOREIGN, as_references, distance
from core.support.types import Array
from core.training.input_check.examples import FILM, Example

_PROPER = ("plain", "varied", "hidden")
_FAULTS = {"half": "partial", "cut": "partial"}
_COMPONENTS, _TYPICAL_COMPONENT = 192, 20
_REFERENCES, _FOREIGN_REFERENCES = 700, 40
_ACCEPTED = 0.995
_KIND_PENALTY, _FRAMING_PENALTY = 10, 20
_DEMANDS, _BRAIN_DEMANDS = (2, 35), (3, 20)
"""Log odds at a kind's limit, and their fall for each unit of remoteness. Brain MR varies so much that any
other cross-section lies near it, so it asks for more."""
_EDGE_WEIGHT, _GRID_WEIGHT = 10, 3
"""These put a lung layout's four edges and its grid on the scale of the leading components."""


def fit_limits(train: Sequence[Example], validation: Sequence[Example], seed: int) -> dict[str, float]:
    """For each kind, the distance from its training references within which validation pictures lie."""
    limits = {}
    for kind in _kinds(train):
        model = {"references": _references(train, kind, seed)}
        held_out = [each for each in validation if each.item.kind == kind]
        # The smallest kinds to refuse have no validation pictures, and their limit only decides a name.
        own = held_out or [each for each in train if each.item.kind == kind]
        distances = [distance(model, each.description) for each in own]
        limits[kind] = float(np.quantile(distances, _ACCEPTED)) * (1 if held_out else 1.2)
    return limits


def fit_kinds(examples: Sequence[Example], limits: dict[str, float], seed: int) -> dict[str, Array]:
    """The classifier and the references. A faulty film is still a film; grey tissue is nothing."""
    kinds = _kinds(examples)
    used = [each for each in examples if each.variant != "grey" or each.item.kind in FOREIGN]
    labels = np.array([kinds.index(each.item.kind) for each in used])
    references = [_references(examples, kind, seed) for kind in kinds]
    return _linear(used, labels, _KIND_PENALTY, seed) | {
        "kinds": np.array(kinds),
        "limits": np.array([limits[kind] for kind in kinds]),
        "demands": np.array([_BRAIN_DEMANDS if kind == "brain-tumor" else _DEMANDS for kind in kinds]),
        "references": np.vstack(references),
        "owners": np.repeat(np.arange(len(kinds), dtype=np.uint8), [len(each) for each in references]),
    }


def fit_framing(examples: Sequence[Example], seed: int) -> dict[str, Array]:
    """The classifier of a film's faults."""
    films = [each for each in examples if each.item.kind == FILM]
    labels = np.array(
        [
            0 if each.variant in _PROPER else STATES.index(_FAULTS.get(each.variant, each.variant))
            for each in films
        ]
    )
    return _linear(films, labels, _FRAMING_PENALTY, seed, np.array([each.layout for each in films]))


def _kinds(examples: Sequence[Example]) -> list[str]:
    return sorted({each.item.kind for each in examples})


def _references(examples: Sequence[Example], kind: str, seed: int) -> Array:
    own = np.array(
        [each.description for each in examples if each.item.kind == kind and each.variant in _PROPER]
    )
    count = min(_FOREIGN_REFERENCES if kind in FOREIGN else _REFERENCES, len(np.unique(own, axis=0)))
    return as_references(KMeans(count, init="random", n_init=1, random_state=seed).fit(own).cluster_centers_)


def _linear(
    examples: Sequence[Example], labels: Array, penalty: float, seed: int, layout: Array | None = None
) -> dict[str, Array]:
    """Logistic regression on half-whitened components, as weights on the descriptions themselves."""
    descriptions = np.array([each.description for each in examples])
    pca = PCA(min(_COMPONENTS, len(examples)), random_state=seed).fit(descriptions)
    spread = np.sqrt(pca.explained_variance_)
    projection = pca.components_ / np.sqrt(spread * spread[_TYPICAL_COMPONENT])[:, None]
    extra = np.empty((len(examples), 0)) if layout is None else layout
    scale = np.where(np.arange(extra.shape[1]) < 4, _EDGE_WEIGHT, _GRID_WEIGHT)
    fitted = LogisticRegression(
        alpha=penalty, max_iter=500, class_weight="balanced" if layout is None else None
    )
    fitted.fit(np.hstack([(descriptions - pca.mean_) @ projection.T, scale * extra]), labels)
    on_components, on_layout = np.hsplit(fitted.coef_, [len(projection)])
    weights = on_components @ projection
    return {
        "weights": np.hstack([weights, scale * on_layout]).astype(np.float32),
        "bias": (fitted.intercept_ - weights @ pca.mean_).astype(np.float32),
    }
