"""What the dermatologist's measures are worth: each one's AUC for melanoma, and the comparison of photos."""

from collections.abc import Sequence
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
from core.training.dataset import Dataset, Sample
from core.training.evaluation.metrics import Measures
from core.training.evaluation.table import Table
from core.training.progress import each

_HAM10000_ASPECT = 450 / 600
"""Copies of HAM10000 are often squeezed into squares, which would bend every shape and every turn."""


def tables(dataset: Dataset, store: ModelStore, split: str = "test") -> list[Table]:
    """The card's tables on the measures; none unless the task reads dermoscopy photos."""
    if not is_dermoscopy(dataset.task) or "mel" not in dataset.task.labels:
        return []
    samples = sorted(dataset.split(split), key=attrgetter("group"))

    def one(sample: Sample) -> tuple[Lesion, dict[str, float]]:
        lesion = Lesion.of(Inference(sample.image(), store))
        if sample.source == "ham10000" and len(set(lesion.mask.shape)) == 1:
            lesion = replace(lesion, aspect=_HAM10000_ASPECT)
        return lesion, {figure.name: figure.value for figure in lesion.measure()[0]}

    lesions, values = zip(*each("lesion measures", one, samples), strict=True)
    return [measure_aucs(samples, values, split), _repeats(samples, lesions, split)]


def measure_aucs(samples: Sequence[Sample], values: Sequence[dict[str, float]], split: str) -> Table:
    """Each measure as a score for melanoma, on the photos in which it could be taken."""
    rows = {}
    for name in dict.fromkeys(name for own in sorted(values, key=len, reverse=True) for name in own):
        kept = [(sample, own[name]) for sample, own in zip(samples, values, strict=True) if name in own]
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
        f"Each measure alone as a score for melanoma, on the {split} split, from the model's uncorrected "
        "outline. An AUC of 0.5 is chance, and under it higher values point away from melanoma. Shape is not "
        "measured where the lesion runs off the photo, nor the diameter without a scale. No model reads these "
        "measures, and the colour names have not been compared with dermatologists'."
    )
    return Table("The dermatologist's measures", note, rows)


def _repeats(samples: Sequence[Sample], lesions: Sequence[Lesion], split: str) -> Table:
    groups = groupby(zip(samples, lesions, strict=True), lambda pair: pair[0].group)
    repeated = [own[:2] for _, group in groups if len(own := [lesion for _, lesion in group]) > 1]
    photos = [[Photo.of(one.photo, one.mask, one.aspect) for one in pair] for pair in repeated]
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
        }
    note = (
        f"The first two photos of each lesion that has several in the {split} split, and then each with a photo "
        "of the next such lesion, which should be refused. Outlines are uncorrected and scales are not used. "
        "The time between photos is not recorded, so an area difference holds both the error of the outlines "
        "and any real change."
    )
    return Table("Two photos compared", note, rows)


def _compared(prior: Photo, current: Photo) -> Change | None:
    try:
        return compare(prior, current)
    except ConsiliumError:
        return None


def _median(values: Array) -> str | None:
    return f"{np.median(values):.1f}" if values.size else None
