"""The brain segmentation and wavelet features of Faisal and El Abbadi 2020."""

from dataclasses import replace
from functools import partial

import numpy as np

from core.processing.methods import contrast, geometry, regions, thresholds, wavelets
from core.processing.steps import common
from core.processing.steps.common import GREY, REGION, fitted
from core.processing.steps.step import Outline, Parameter, Picture, Step
from core.support.types import Array

SIDE = 256

SQUARE = Step(
    "square", "Square", "The square around the slice.", geometry.square_box, (GREY,), gives="numbers"
)


def _square(picture: Array) -> Array:
    small = geometry.fit(picture, SIDE)
    return geometry.resize(geometry.cut(small, geometry.square_box(small)), SIDE, SIDE)


FRAME = Step(
    "frame",
    "Square slice",
    "Pads the slice to a square of 256 pixels.",
    _square,
    (GREY,),
    box=SQUARE,
    resizes=True,
)


def _head_box(picture: Array) -> Array:
    return geometry.mask_box(regions.largest(contrast.stretch(geometry.fit(picture, SIDE)) > 30, 1), margin=0)


HEAD = Step("head", "Head", "The box around the head.", _head_box, (GREY,), gives="numbers")
HEAD_CROP = Step(
    "head-crop",
    "Head crop",
    "Cuts away the dark surround, whose size would otherwise set the threshold.",
    lambda picture, box: geometry.resize(geometry.cut(picture, box), SIDE, SIDE),
    (GREY, HEAD),
    box=HEAD,
    resizes=True,
)
MEDIAN = replace(common.MEDIAN.on(HEAD_CROP), box=HEAD)
THRESHOLD = Step(
    "threshold",
    "Threshold",
    "Keeps what is brighter than the slice's mean plus its standard deviation.",
    thresholds.above_mean,
    (MEDIAN,),
    (Parameter("deviations", 1.0, -2, 6, "standard deviations"),),
    box=HEAD,
    gives="mask",
)
SOLIDITY = Step(
    "solidity",
    "Solidity",
    "Keeps compact regions. The skull is a thin ring that fills little of its convex hull.",
    regions.solid,
    (THRESHOLD,),
    (Parameter("solidity", 0.4, 0, 1, "of the convex area"),),
    box=HEAD,
)
MORPHOLOGY = Step(
    "morphology",
    "Morphology",
    "Closes gaps, fills holes and drops small objects.",
    regions.tidy,
    (SOLIDITY,),
    (Parameter("closing", 1, 0, 15, "pixels"), Parameter("smallest", 100, 0, 5000, "pixels")),
    box=HEAD,
)
TUMOUR_OUTLINE = replace(
    MORPHOLOGY,
    name="tumour-outline",
    title="Tumour outline (published)",
    explanation="The bright, compact regions. The method outlines these on healthy slices too.",
    look=Outline("bright compact regions"),
)

_CLUSTERS = (Parameter("clusters", 4, 2, 8, "clusters"),)
_rival = partial(Step, inputs=(MEDIAN,), look=Outline("bright tissue"), box=HEAD, gives="mask")
RIVALS = (
    _rival(
        "fuzzy-c-means",
        "Fuzzy c-means",
        "The brightest cluster, when every grey level belongs in part to each.",
        partial(thresholds.brightest_cluster, fuzzy=True),
        parameters=_CLUSTERS,
    ),
    _rival(
        "k-means",
        "K-means",
        "The brightest cluster, when every grey level belongs to the nearest.",
        partial(thresholds.brightest_cluster, fuzzy=False),
        parameters=_CLUSTERS,
    ),
    _rival(
        "histogram-threshold",
        "Histogram threshold",
        "What lies past the foot of the tissue peak.",
        thresholds.histogram_tail,
    ),
    _rival(
        "watershed", "Watershed", "The basins that flood from the brightest pixels.", thresholds.watershed
    ),
    _rival(
        "otsu", "Otsu", "What lies above the level that best splits the histogram in two.", thresholds.otsu
    ),
)


def _segmented(picture: Array, mask: Array, region: Array, head: Array) -> Array:
    if not np.array_equal(region, geometry.WHOLE):
        mask = geometry.paste(np.ones(picture.shape, bool), geometry.within(region, head), SIDE, SIDE)
    kept: Array = picture * mask
    return kept


SEGMENTED = Step(
    "segmented",
    "Segmented image",
    "The slice inside the outline, or inside the region that the user drew.",
    _segmented,
    (MEDIAN, MORPHOLOGY, REGION, HEAD),
    box=HEAD,
)
WAVELET = Step(
    "wavelet",
    "Wavelet sub-bands",
    "Three levels of the db4 transform: a small copy at top left, then coarse to fine detail.",
    wavelets.mosaic,
    (SEGMENTED,),
    look=Picture(aligned=False),
)
BANDS = Step(
    "bands",
    "Coarse bands",
    "The four sub-bands of the third level.",
    wavelets.coarse_bands,
    (SEGMENTED,),
    gives="numbers",
    inside=(WAVELET,),
)
COMPONENTS = Step(
    "components",
    "Principal components",
    "The four coarse bands, recombined along the directions in which training slices vary most.",
    wavelets.project,
    (BANDS, fitted("brain-tumor", "pca")),
)
PCA = Step(
    "pca",
    "PCA image",
    COMPONENTS.explanation,
    wavelets.tiled,
    (COMPONENTS,),
    look=Picture(aligned=False),
    gives="grey",
    resizes=True,
)
