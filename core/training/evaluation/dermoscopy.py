"""What the dermatologist's measures are worth: each one's AUC for melanoma, and the comparison of photos."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

import numpy as np

from core.annotations.dermoscopy import Lesion, is_dermoscopy
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.processing.methods.lesions.alignment import Photo
from core.processing.methods.lesions.change import Change, compare
from core.support.errors import ConsiliumError
from core.support.types import Array
from core.tasks.declaration import Task
from core.training.dataset import Sample
from core.training.evaluation.metrics import Measures
from core.training.evaluation.table import Table
from core.training.progress import each

_HAM10000_ASPECT = 450 / 600
"""Copies of HAM10000 are often squeezed into squares, which would bend every shape and every turn."""
_MOST_PAIRS = 100


def measured(task: Task, sample: Sample, inference: Inference) -> dict[str, float]:
    """A photo's measures by name; none unless the task scores dermoscopy photos for melanoma."""
    if not is_dermoscopy(task) or "mel" not in task.labels:
        return {}
    return {figure.name: figure.value for figure in _lesion(sample, inference).measure()[0]}


def tables(values: Mapping[Sample, Mapping[str, float]], store: ModelStore) -> list[Table]:
    """The card's tables, from what `measured` gave for the test split; none if it gave nothing."""
    return [_aucs(values), _repeats(values, store)] if any(values.values()) else []


def _lesion(sample: Sample, inference: Inference) -> Lesion:
    lesion = Lesion.of(inference)
    squeezed = sample.source == "ham10000" and len(set(lesion.mask.shape)) == 1
    return replace(lesion, aspect=_HAM10000_ASPECT) if squeezed else lesion


def _aucs(values: Mapping[Sample, Mapping[str, float]]) -> Table:
    rows = {}
    for name in dict.fromkeys(name for own in sorted(values.values(), key=len, reverse=True) for name in own):
        kept = [(sample, own[name]) for sample, own in values.items() if name in own]
        labels, scores = np.array([s.label for s, _ in kept]), np.array([value for _, value in kept], float)
        melanoma = labels == "mel"
        rows[name.replace("_", " ")] = {
            "photos": len(kept),
            "melanomas": int(melanoma.sum()),
            "AUC against all others": Measures([s.group for s, _ in kept]).auc(melanoma, scores),
            "median in melanoma": _median(scores[melanoma]),
            "median in the others": _median(scores[~melanoma]),
        }
    note = (
        "Each measure alone as a score for melanoma, on the test split, from the model's uncorrected "
        "outline. An AUC of 0.5 is chance, and under it higher values point away from melanoma. Shape is "
        "not measured where the lesion runs off the photo, nor the diameter without a scale. No model reads "
        "these measures, and the colour names have not been compared with dermatologists'."
    )
    return Table("The dermatologist's measures", note, rows)


def _repeats(samples: Iterable[Sample], store: ModelStore) -> Table:
    def prepared(pair: list[Sample]) -> list[Photo]:
        lesions = (_lesion(sample, Inference(sample.image(), store)) for sample in pair)
        return [Photo.of(lesion.photo, lesion.mask, lesion.aspect) for lesion in lesions]

    groups = groupby(sorted(samples, key=attrgetter("group")), attrgetter("group"))
    repeated = [own[:2] for _, group in groups if len(own := list(group)) > 1]
    photos = each("pairs of photos", prepared, repeated[:_MOST_PAIRS])
    pairs = {
        "one lesion": [(first, second) for first, second in photos],
        "two lesions": [(photos[index - 1][0], photos[index][1]) for index in range(1, len(photos))],
    }
    rows = {}
    for name, chosen in pairs.items():
        if not (changes := [_compared(*pair) for pair in chosen]):
            continue
        measures = Measures(list(map(str, range(len(changes)))))
        sizes = np.array([100 * abs(c.area_ratio - 1) for c in changes if c and c.area_ratio])
        rows[name] = {
            "pairs": len(changes),
            "aligned": measures.share(np.array([change is not None for change in changes])),
            "size compared": measures.share(np.array([bool(c and c.area_ratio) for c in changes])),
            "median area difference, %": _median(sizes),
            "90th percentile, %": f"{np.quantile(sizes, 0.9):.1f}" if sizes.size else None,
            "outlines called into doubt": sum(bool(c and c.doubtful) for c in changes)
            if sizes.size
            else None,
        }
    note = (
        f"Two photos of each of the first {_MOST_PAIRS} test lesions that have several, and then one with a "
        "photo of the next lesion, which should be refused. Outlines are uncorrected and no scale is used. "
        "The time between photos is not recorded, so an area difference holds both the error of the "
        "outlines and any real change."
    )
    return Table("Two photos compared", note, rows)


def _compared(prior: Photo, current: Photo) -> Change | None:
    try:
        return compare(prior, current)
    except ConsiliumError:
        return None


def _median(values: Array) -> str | None:
    return f"{np.median(values):.1f}" if values.size else None
