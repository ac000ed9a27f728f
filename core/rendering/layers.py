"""A view's result as something to draw, for the window and for files alike."""

from dataclasses import dataclass

import cv2
import numpy as np

from core.processing.methods import contrast, geometry
from core.processing.steps import Colours, Outline, Stages, Step
from core.processing.steps.common import ORIGINAL
from core.support.types import Array

OPACITY = 0.7
OUTLINE_COLOUR = (0, 150, 255)
"""A blue that shows on white and on black, and that colour-blind readers can tell from stain."""

_RAMP = np.arange(256, dtype=np.uint8)[:, None]
PALETTE = np.column_stack(
    [
        cv2.applyColorMap(_RAMP, cv2.COLORMAP_VIRIDIS)[:, 0, ::-1],
        np.interp(np.arange(256), (15, 140), (0, 235)).astype(np.uint8),
    ]
)
"""Viridis, fading to clear at the low end so that the anatomy shows."""


@dataclass(frozen=True, eq=False)
class Layer:
    """Either a picture, or an RGBA overlay to lay on the original. Unless unaligned, it spans the image."""

    step: Step
    pixels: Array
    empty: bool = False

    @property
    def is_overlay(self) -> bool:
        """Whether the pixels are RGBA, to lay on the original."""
        return isinstance(self.step.look, Outline | Colours)

    @property
    def aligned(self) -> bool:
        """Whether the layer lines up with the image."""
        return bool(getattr(self.step.look, "aligned", True))


def draw(step: Step, stages: Stages, longest_side: int | None = None) -> Layer:
    """A step's layer on the image's own grid; an overlay on a smaller one if `longest_side` asks."""
    shape = stages[ORIGINAL].shape[:2]
    if longest_side and isinstance(step.look, Outline | Colours):
        shape = geometry.fitted_shape(shape, longest_side)
    return layer_of(step, stages[step], stages[step.box] if step.box else geometry.WHOLE, shape)


def layer_of(step: Step, result: Array, box: Array, shape: tuple[int, ...]) -> Layer:
    """The layer of a result that covers a box of the image, on a grid of some shape."""
    look, is_mask = step.look, result.dtype == bool
    if is_mask:
        result = result.view(np.uint8) * np.uint8(255)
    elif step.form in ("share", "levels"):
        result = cv2.convertScaleAbs(
            result, alpha=255 / (1 if step.form == "share" else max(int(result.max()), 1))
        )
    if not getattr(look, "aligned", True):
        return Layer(step, result)
    placed = geometry.paste(result, box, *shape)
    if isinstance(look, Colours):
        return Layer(step, _colour(placed, PALETTE))
    if isinstance(look, Outline):
        return Layer(step, _outline(placed), empty=not result.any())
    return Layer(step, cv2.threshold(placed, 127, 255, cv2.THRESH_BINARY)[1] if is_mask else placed)


def flatten(layer: Layer, original: Array) -> Array:
    """The layer as one 8-bit picture."""
    return layer.pixels if not layer.is_overlay else blend(original, layer.pixels, OPACITY)


def blend(picture: Array, overlay: Array, opacity: float) -> Array:
    """Lay an RGBA overlay on a picture of the same size."""
    alpha = overlay[..., 3] * np.float32(opacity / 255)
    return cv2.blendLinear(cv2.cvtColor(overlay, cv2.COLOR_RGBA2RGB), contrast.rgb(picture), alpha, 1 - alpha)


def _colour(levels: Array, palette: Array) -> Array:
    return np.take(np.ascontiguousarray(palette).view(np.uint32)[:, 0], levels)[..., None].view(np.uint8)


def _outline(mask: Array) -> Array:
    inside = (mask > 127).view(np.uint8)
    reach = max(1, round(max(mask.shape) / 260))
    core = cv2.erode(inside, np.ones((2 * reach + 1,) * 2, np.uint8))
    return _colour(inside + core, np.array([(*OUTLINE_COLOUR, alpha) for alpha in (0, 255, 40)], np.uint8))
