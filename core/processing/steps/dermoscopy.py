"""The views of what a dermatologist looks for in a lesion."""

from functools import partial

from core.processing.methods.lesions import drawing
from core.processing.steps.common import ORIGINAL
from core.processing.steps.step import Step


def lesion_views(mask: Step, hair_free: Step) -> tuple[Step, ...]:
    """Asymmetry, border and colours. The first input of each is the outline, which the reader may correct."""
    view = partial(Step, gives="picture", resizes=True)
    return (
        view(
            "lesion-asymmetry",
            "Asymmetry",
            "The axis along which the lesion's shape and colour fold best, the one across it, "
            "and what is left over by that fold.",
            drawing.asymmetry,
            (mask, ORIGINAL, hair_free),
        ),
        view(
            "lesion-border",
            "Border and diameter",
            "The outline beside the ellipse of the same area and proportions, and the longest diameter.",
            drawing.border,
            (mask, ORIGINAL),
        ),
        view(
            "lesion-colours",
            "Colours",
            "Which of the six colours of the ABCD rule cover at least a twentieth of the lesion, and where.",
            drawing.colour_map,
            (mask, ORIGINAL, hair_free),
        ),
    )
