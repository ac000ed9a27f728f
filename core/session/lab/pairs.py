"""Views worth seeing side by side, and outlines scored against a reference mask."""

from collections.abc import Iterator, Mapping

from core.inference.pipeline import Inference
from core.io import read_image
from core.processing.methods import contrast, geometry, regions
from core.processing.steps import Outline, Step
from core.support.errors import UsageError
from core.support.types import Array

_SETS = {
    "Plain equalisation and CLAHE": ("equalised", "clahe"),
    "Canny and CEED-Canny": ("canny", "ceed-canny"),
    "Sobel, Prewitt, Roberts and Laplacian": ("sobel", "prewitt", "roberts", "laplacian"),
    "With and without hair": ("original", "hair-removed"),
}
_SIDE = 512


def ready_made(offered: Mapping[str, Step]) -> dict[str, tuple[str, ...]]:
    """The comparisons that some views allow, by title."""
    sets = {title: views for title, views in _SETS.items() if set(views) <= set(offered)}
    learned = "segmentation" in offered and offered["segmentation"].from_model
    rivals = [key for key, _ in _outlines(offered) if key != "segmentation"] if learned else []
    if len(rivals) == 6:
        sets["The six published segmentations"] = tuple(rivals)
    return sets | {f"{offered[key].title} and the learned outline": (key, "segmentation") for key in rivals}


def read_reference(path: str, shape: tuple[int, int]) -> Array:
    """A mask file for an image of some shape: anything but black is inside."""
    mask = contrast.grey(read_image(path).display)
    if abs(mask.shape[0] * shape[1] / (mask.shape[1] * shape[0]) - 1) > 0.02:
        raise UsageError(
            "the mask is {1} x {0} pixels, which is not the shape of the image".format(*mask.shape)
        )
    return geometry.resize(mask > mask.max() // 2, *geometry.fitted_shape(shape, min(_SIDE, max(shape))))


def dice_of(result: Array, box: Array, reference: Array) -> float:
    """The overlap of a mask that covers a box of the image with the reference."""
    return regions.dice(geometry.paste(result, box, *reference.shape), reference)


def score_outlines(inference: Inference, offered: Mapping[str, Step], reference: Array) -> dict[str, float]:
    """Each outline's Dice, by its title."""
    stages = inference.stages
    return {
        step.title: dice_of(stages[step], stages[step.box] if step.box else geometry.WHOLE, reference)
        for _, step in _outlines(offered)
    }


def _outlines(offered: Mapping[str, Step]) -> Iterator[tuple[str, Step]]:
    return (
        (key, step)
        for key, step in offered.items()
        if isinstance(step.look, Outline) and not key.startswith("lab")
    )
