"""Frontal chest films: what the three chest tasks share."""

from dataclasses import replace

import cv2
import numpy as np

from core.processing.methods import contrast, geometry, regions
from core.processing.steps import Step
from core.processing.steps.common import GREY, STRETCH, outline_scores, resized
from core.processing.steps.outlines import learned_mask
from core.support.types import Array
from core.tasks.declaration import Kind, Network
from core.tasks.recipe import Recipe, Variation

FRAME = resized(GREY, 512, 512)
SCORES = outline_scores("chest-tb")
LUNGS = learned_mask(SCORES, "lung fields", count=2)
LUNG_FIELDS = replace(LUNGS, name="lung-fields", title="Lung fields")
VARIATION = Variation(rotation=10, zoom=(0.85, 1.15), softest=0.3)
_HAZY = replace(VARIATION, zoom=(0.7, 1.25), rotation=15, softest=0.5, haze=0.6)
SMALL = resized(FRAME, 224, 224)


def _lung_box(scores: Array) -> Array:
    """Both lungs with a margin. Dense disease can hide a lung, so the box always spans the middle."""
    box = geometry.mask_box(regions.largest(scores > 0, 2), margin=0.08)
    return np.concatenate([np.minimum(box[:2], (0.25, 0.25)), np.maximum(box[2:], (0.6, 0.75))])


LUNG_BOX = Step("lung-box", "Lung box", "The box around both lungs.", _lung_box, (SCORES,))


def _chest_box(lungs: Array) -> Array:
    """Fluid hides the base of a lung from the outline, so the box reaches further down."""
    return np.add(lungs, (0, 0, 0.08 * (lungs[2] - lungs[0]), 0)).clip(0, 1)


_CHEST_BOX = Step(
    "chest-box", "Chest box", "The box around the lungs and their bases.", _chest_box, (LUNG_BOX,)
)


def chest_crop(side: int) -> Step:
    """The lung crop with room for an effusion."""
    return lung_crop(FRAME, side, _CHEST_BOX)


def lung_crop(source: Step, side: int, box: Step = LUNG_BOX) -> Step:
    """The step that cuts the lungs out of `source` as a square with its grey levels stretched."""

    def crop(film: Array, box: Array) -> Array:
        return contrast.stretch(geometry.resize(geometry.cut(film, box), side, side))

    explanation = "Cuts away borders and markers, which betray the hospital, and evens out the exposure."
    return Step("lung-crop", "Lung crop", explanation, crop, (source, box), box=box, resizes=True)


def _fade_surround(crop: Array, box: Array, scores: Array) -> Array:
    lungs = cv2.GaussianBlur(cv2.dilate((scores > 0).astype(np.float32), np.ones((13, 13))), (0, 0), 3)
    kept = geometry.resize(geometry.cut(lungs, box), *crop.shape[:2])
    faded: Array = (crop * kept + 128 * (1 - kept)).astype(np.uint8)
    return faded


def lungs_only(crop: Step) -> Step:
    """The step that hides the rest of a lung crop. Dense disease can go too, so pair it with a plain one."""
    explanation = "Greys out all but the lungs, since the heart and the body's build follow the hospital."
    return Step(
        "lungs-only", "Lungs only", explanation, _fade_surround, (crop, LUNG_BOX, SCORES), box=LUNG_BOX
    )


CHEST_FILM = Kind(
    title="frontal chest film",
    home="chest-tb",
    colour=False,
    frame=FRAME,
    mask=LUNGS,
    scores=SCORES,
    segmenter=Network(
        "segmenter", "Lung fields", SMALL, STRETCH.on(SMALL), Recipe("u-mobilenet", _HAZY, 45, 4e-3, batch=12)
    ),
    modalities=("CR", "DX", "RG"),
    foreign_tags=("LL", "RL", "LAT", "LATERAL", "RLD", "LLD", "RLO", "LLO"),
    upright=True,
)
