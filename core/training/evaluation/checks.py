"""The card's tables that look for shortcuts and weak spots."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import Image, find_images, read_image
from core.processing.methods import contrast, damage, geometry
from core.support.types import Array
from core.tasks import all_tasks
from core.training.dataset import Dataset, Sample
from core.training.evaluation.figures import ranking
from core.training.evaluation.scoring import Scored, Scores, score
from core.training.evaluation.table import Table
from core.training.perceptrons import logistic
from core.training.progress import each

_MOST_RESAVED = 150
_MOST_FOREIGN = 40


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
        return inference.opinion(test.task).finding is not row.opinion.finding

    sure = test.where(lambda row: row.opinion.status == "ok").rows
    part = Scores(test.task, sure[:: len(sure) // _MOST_RESAVED + 1])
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


def elsewhere(dataset: Dataset, store: ModelStore) -> Table:
    """How often the task flags another data set's images, by their own labels."""
    other, rows = dataset.neighbour(dataset.task.outside), {}
    if other is not None:
        scores = score(
            dataset.task, other.split("test") + other.split("external"), store, other.task.name, in_full=False
        )
        cells: dict[str, list[Scored]] = {}
        for row in scores.rows:
            for source in ("all sources", row.sample.source):
                cells.setdefault(f"{row.sample.label}, {source}", []).append(row)
        for name in sorted(cells):
            part = Scores(dataset.task, cells[name])
            flagged = part.column(lambda row: bool(row.opinion.finding and row.opinion.finding.serious))
            unsure = part.column(lambda row: row.opinion.status == "uncertain")
            rows[name] = {
                "images": len(part),
                "flagged": part.measures.share(flagged),
                "uncertain": part.measures.share(unsure),
            }
    note = f"The test and external images of `{dataset.task.outside}`, by their own labels."
    return Table("Other hospitals and other disease", note, rows)


def refusals(dataset: Dataset, store: ModelStore) -> Table:
    """How many images of the wrong kind are refused when this task is asked for."""
    kind = dataset.task.kind
    wrong = dataset.folder.parent / "wrong-images" / "images"
    paths = {"lateral films and chest CT": list(find_images([str(wrong)])) if wrong.is_dir() else []}
    for task in all_tasks():
        if task.kind is not kind and (other := dataset.neighbour(task.name)):
            samples = other.split("test")
            paths[task.name] = [str(sample.path) for sample in samples[:: len(samples) // _MOST_FOREIGN + 1]]

    def refused(path: str) -> bool:
        return Inference(read_image(path), store).input_check.objection(kind) is not None

    rows = {
        name: {"images": len(files), "refused": sum(each(name, refused, files))}
        for name, files in paths.items()
        if files
    }
    return Table("Refusal", "Images of other kinds, judged by their pixels alone.", rows)
