"""The card's tables that look for shortcuts and weak spots."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import Image
from core.processing.methods import contrast, damage, geometry
from core.support.types import Array
from core.training.dataset import Dataset, Sample
from core.training.evaluation.figures import ranking
from core.training.evaluation.scoring import Scored, Scores, opinion_of
from core.training.evaluation.table import Table
from core.training.perceptrons import logistic
from core.training.progress import each

_MOST_RESAVED, _MOST_THUMBNAILS = 60, 2500


def shortcut(dataset: Dataset, test: Scores) -> Table:
    """How far a model gets on thumbnails too small to show disease."""

    def thumbnails(samples: Sequence[Sample]) -> Array:
        return np.array(
            each(
                "thumbnails",
                lambda s: geometry.resize(contrast.rgb(s.image().display), 8, 8).ravel(),
                samples,
            )
        )

    train = dataset.split("train")
    train = train[:: len(train) // _MOST_THUMBNAILS + 1]
    probabilities = logistic(
        thumbnails(train), dataset.labels(train), thumbnails([row.sample for row in test.rows])
    )
    note = (
        "Logistic regression on 8 x 8 thumbnails. What it earns above chance is available from framing, "
        "exposure and colour alone."
    )
    return Table(
        "Shortcut control", note, {"test": ranking(dataset.task, test.measures, test.truth, probabilities)}
    )


def resaving(test: Scores, store: ModelStore) -> Table:
    """How often a confident finding changes when the file is resized or saved again."""

    def scaled(picture: Array, factor: float) -> Array:
        return geometry.fit(picture, round(max(picture.shape[:2]) * factor))

    def changes(change: Callable[[Array], Array], row: Scored) -> bool:
        inference = Inference(Image.of(change(row.sample.image().display)), store)
        return opinion_of(inference, test.task).finding is not row.opinion.finding

    sure = test.where(lambda row: row.opinion.status == "ok").rows
    part = Scores(test.dataset, sure[:: len(sure) // _MOST_RESAVED + 1])
    ways: dict[str, Callable[[Array], Array]] = {
        "JPEG at quality 75": partial(damage.compress, quality=75),
        "shrunk to 75%": partial(scaled, factor=0.75),
        "enlarged to 170%": partial(scaled, factor=1.7),
    }
    rows = {
        name: {
            "finding changed": part.measures.share(np.array(each(name, partial(changes, change), part.rows)))
        }
        for name, change in (ways.items() if sure else ())
    }
    return Table("Resizing and compression", f"On {len(part)} test images with a confident opinion.", rows)
