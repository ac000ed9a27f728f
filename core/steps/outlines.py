"""Turn a segmentation network's scores into a mask on the image's own grid."""

from core.methods import geometry, regions
from core.steps.common import ORIGINAL
from core.steps.step import Outline, Step
from core.types import Array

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
