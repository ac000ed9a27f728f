"""Turn a segmentation network's scores into a mask on the image's own grid."""

from core.processing.methods import geometry, regions
from core.processing.steps.common import ORIGINAL
from core.processing.steps.step import Outline, Step
from core.support.types import Array

WHOLE = Step("whole", "Whole image", "The box around everything.", lambda: geometry.WHOLE)


def learned_mask(scores: Step, legend: str, count: int, box: Step = WHOLE) -> Step:
    """The step that keeps the `count` largest regions scored as inside. `box` is what the scores cover."""

    def mask(logits: Array, covered: Array, original: Array) -> Array:
        return regions.largest(geometry.paste(logits, covered, *original.shape[:2]) > 0, count)

    explanation = f"A trained network outlines the {legend}."
    return Step(
        "segmentation",
        "Segmentation",
        explanation,
        mask,
        (scores, box, ORIGINAL),
        look=Outline(legend),
        gives="mask",
        resizes=True,
    )
