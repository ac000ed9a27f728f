"""Fit the published one-hidden-layer networks, choosing their width by cross-validation."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from core.inference import perceptron
from core.inference.manifest import softmax
from core.support.types import Array
from core.tasks.recipe import Perceptron

_FOLDS = {"extreme-learning": 10, "back-propagation": 3}


@dataclass(frozen=True)
class Fitted:
    """The arrays that `core.inference.perceptron` runs, and how the width was chosen."""

    weights: dict[str, Array]
    width: int
    cross_validated: float


def fit_perceptron(recipe: Perceptron, features: Array, labels: Array, groups: Array, seed: int) -> Fitted:
    """Fit at the width with the best balanced accuracy over folds that keep each group whole."""
    fit = extreme_learning if recipe.training == "extreme-learning" else back_propagation
    groups = groups if len(set(groups)) > 1 else np.arange(len(groups))
    folds = list(GroupKFold(min(_FOLDS[recipe.training], len(set(groups)))).split(features, labels, groups))
    classes = int(labels.max()) + 1

    def score(width: int) -> float:
        guesses = np.empty_like(labels)
        for train, held in folds:
            weights = fit(features[train], labels[train], classes, width, seed)
            guesses[held] = perceptron.logits(weights, features[held]).argmax(1)
        return float(balanced_accuracy_score(labels, guesses))

    scores = {width: score(width) for width in recipe.widths}
    width = max(scores, key=scores.__getitem__)
    return Fitted(fit(features, labels, classes, width, seed), width, scores[width])


def extreme_learning(features: Array, labels: Array, classes: int, width: int, seed: int) -> dict[str, Array]:
    """Random fixed input weights, and output weights by pseudo-inverse with the classes weighted alike."""
    knee, compressed = _compressed(features)
    scaler, rng = MinMaxScaler().fit(compressed), np.random.default_rng(seed)
    hidden = rng.uniform(-4, 4, (features.shape[1], width))
    weights = {
        "knee": knee,
        "offset": scaler.data_min_,
        "range": 1 / scaler.scale_,
        "hidden": hidden,
        "hidden_bias": rng.uniform(-1, 1, width) - scaler.transform(compressed).mean(0) @ hidden,
        "output_bias": np.zeros(classes),
    }
    rows = np.sqrt(compute_sample_weight("balanced", labels))[:, None]
    # Dropping the weakest directions keeps an unusual field from getting an extreme score.
    inverse = np.linalg.pinv(perceptron.hidden_layer(weights, features) * rows, rcond=1e-4)
    return weights | {"output": inverse @ (np.eye(classes)[labels] * rows)}


def back_propagation(features: Array, labels: Array, classes: int, width: int, seed: int) -> dict[str, Array]:
    """A sigmoid hidden layer trained by gradient descent."""
    knee, compressed = _compressed(features)
    scaler = StandardScaler().fit(compressed)
    network = MLPClassifier((width,), "logistic", solver="lbfgs", alpha=0.1, max_iter=500, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(scaler.transform(compressed), np.eye(classes)[labels])
    return {
        "knee": knee,
        "offset": scaler.mean_,
        "range": scaler.scale_,
        "hidden": network.coefs_[0],
        "hidden_bias": network.intercepts_[0],
        "output": network.coefs_[1],
        "output_bias": network.intercepts_[1],
    }


def _compressed(features: Array) -> tuple[Array, Array]:
    knee = np.maximum(np.abs(features).mean(0) / 4, 1e-9)
    return knee, perceptron.compress(features, knee)


def linear_head(features: Array, labels: Array) -> dict[str, Array]:
    """Logistic regression with the classes weighted alike, as `logits = features @ weights + bias`."""
    scaler = StandardScaler().fit(features)
    model = LogisticRegression(alpha=50, class_weight="balanced", max_iter=2000).fit(
        scaler.transform(features), labels
    )
    weights, bias = (
        (model.coef_ / scaler.scale_).T,
        model.intercept_ - model.coef_ @ (scaler.mean_ / scaler.scale_),
    )
    signs = [-0.5, 0.5] if len(bias) == 1 else 1  # of two classes, scikit-learn fits only the difference
    return {"weights": weights * signs, "bias": bias * signs}


def logistic(features: Array, labels: Array, unseen: Array) -> Array:
    """The probabilities that a linear head, fitted to some features, gives to others."""
    head = linear_head(features, labels)
    return softmax(unseen @ head["weights"] + head["bias"])
