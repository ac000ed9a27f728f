"""A tumour in one MR slice of the brain (Faisal and El Abbadi 2020)."""

from dataclasses import replace

import numpy as np

from core.processing.methods import statistics
from core.processing.steps import Step, Supplied, brain
from core.processing.steps.common import STRETCH, outline_scores, resized
from core.processing.steps.outlines import learned_mask
from core.support.types import Array
from core.tasks.declaration import FeatureSet, Kind, Machine, Network, Paper, Task
from core.tasks.recipe import Perceptron, Recipe, Variation
from core.tasks.rules import Alarm, Finding

SCORES = outline_scores("brain-tumor")
_CALLED = Supplied(
    "called", "Opinion", "Whether the slice is called a tumour.", None, source="opinion", task="brain-tumor"
)
_SCORES_IF_CALLED = Step(
    "called-scores",
    "Outline scores",
    "A slice that is not called a tumour gets no outline.",
    lambda scores, called: scores * called,
    (SCORES, _CALLED),
)


def _fit_pca(bands: list[Array]) -> Array:
    from sklearn.decomposition import PCA  # training only

    pca = PCA().fit(np.reshape(bands, (-1, 4)))
    return np.vstack([pca.mean_, pca.components_])


FEATURES = FeatureSet(
    "wavelet",
    "Wavelet statistics",
    brain.COMPONENTS,
    statistics.describe,
    {
        "mean": "The average coefficient; it grows with the size and brightness of the segmented region.",
        "standard_deviation": "How widely the coefficients spread.",
        "row_variance": "The spread within a row of coefficients, averaged over the rows.",
        "entropy": "How unpredictable the coefficients are, in bits; 0 if they are all alike.",
        "skewness": "Whether the large coefficients are mostly positive or mostly negative.",
        "kurtosis": "How far a few extreme coefficients dominate; high for a small bright spot.",
        "inverse_difference_moment": "Near 1 when neighbours are alike; large jumps count for little.",
        "root_mean_square": "The typical size of a coefficient, whatever its sign.",
        "smoothness": "0 for constant coefficients, nearing 1 as their variance grows.",
        "contrast": "The mean squared jump between neighbouring coefficients.",
        "energy": "Near 1 when one pair of neighbouring values makes up the whole matrix.",
        "homogeneity": "Near 1 when neighbouring coefficients fall in the same level.",
        "correlation": "How well a coefficient predicts its neighbour, from -1 to 1.",
    },
)

_VARIATION = Variation(rotation=20, zoom=(0.8, 1.3), aspect=1.2, softest=0.35)
_START = STRETCH.on(brain.FRAME)
_INPUT = replace(STRETCH.on(resized(_START, 224, 224)), box=brain.SQUARE)

TASK = Task(
    name="brain-tumor",
    title="Brain tumour",
    kind=Kind(
        title="brain MR slice",
        home="brain-tumor",
        colour=False,
        frame=brain.FRAME,
        mask=learned_mask(_SCORES_IF_CALLED, "tumour", count=3, box=brain.SQUARE),
        scores=SCORES,
        segmenter=Network(
            "segmenter",
            "Tumour outline",
            _START,
            STRETCH.on(resized(_START, 192, 192)),
            Recipe("u-efficientnet", _VARIATION, 18, 2e-3, batch=16, flips=2),
        ),
        unoutlined=("normal",),
        stacked=True,
        modalities=("MR",),
        foreign_tags=(
            "ABDOMEN",
            "ANKLE",
            "BREAST",
            "CHEST",
            "CSPINE",
            "ELBOW",
            "FOOT",
            "HAND",
            "HEART",
            "HIP",
            "KNEE",
            "LIVER",
            "LSPINE",
            "PELVIS",
            "PROSTATE",
            "SHOULDER",
            "SPINE",
            "TSPINE",
            "WRIST",
        ),
    ),
    labels={"normal": "No tumour seen", "tumor": "Tumour"},
    findings=(
        Finding("normal", "No tumour seen in this slice", ("normal",)),
        Finding("tumor", "Looks like a tumour", ("tumor",), serious=True),
    ),
    alarms=(Alarm("tumour", ("tumor",)),),
    subtypes=("glioma", "meningioma", "pituitary"),
    members=(
        Network(
            "dinov2",
            "DINOv2",
            _START,
            _INPUT,
            Recipe("dinov2-thinned", _VARIATION, 3, 1e-3, batch=16, flips=2, integer=True),
        ),
        Network(
            "efficientnet",
            "EfficientNet",
            _START,
            _INPUT,
            Recipe("efficientnet", _VARIATION, 6, 1.2e-3, batch=24, flips=2),
        ),
        Machine("dwt-pca-ann", "Wavelet network", FEATURES, Perceptron("back-propagation", (4, 8, 16, 32))),
    ),
    views=(
        brain.MEDIAN,
        brain.THRESHOLD,
        brain.SOLIDITY,
        brain.MORPHOLOGY,
        brain.TUMOUR_OUTLINE,
        *brain.RIVALS,
        brain.WAVELET,
        brain.PCA,
    ),
    feature_sets=(FEATURES,),
    fitted={"pca": (brain.BANDS, _fit_pca)},
    outlines=(brain.TUMOUR_OUTLINE, *brain.RIVALS),
    paper=Paper(
        "Faisal and El Abbadi 2020, doi:10.11591/ijeecs.v18.i1.pp56-63",
        {"dwt-pca-ann": 1.0},
        "The paper trained on 20 slices and tested on 45. Ours come from five collections, split by patient.",
    ),
    data="Cheng et al. 2015 (CC BY 4.0), the TCGA lower-grade gliomas of Buda et al. 2019 (CC BY-NC-SA 4.0), "
    "Br35H (Hamada 2020, no licence stated), Nickparvar 2021 (CC0) and the IXI project (CC BY-SA 3.0). "
    "The licences are as others report them.",
    not_assessed="Stroke, bleeding, abscess and demyelination, which may be called tumours; "
    "and any slice that was not given.",
    known_failures=(
        "One source is all tumours and one all healthy, so pooled figures flatter: read those by source.",
        "Meningiomas and pituitary tumours come from one source, and no other type can be named.",
        "The smallest tumour sections and most T2 slices are missing from the training data.",
        "Slices through the crown or the neck are often uncertain, and can lean towards a tumour.",
    ),
)
