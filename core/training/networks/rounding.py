"""The 8-bit grid on which large weights are stored."""

import math

from torch import Tensor


def is_coded(shape: tuple[int, ...]) -> bool:
    """Whether a weight of this shape ships in 8 bits. Small and depthwise ones are too sensitive."""
    return len(shape) > 1 and shape[1] > 1 and math.prod(shape) >= 4096


def snap(weight: Tensor) -> None:
    """Round a weight in place to 255 levels for each output channel."""
    values = weight.detach()
    step = values.abs().amax(tuple(range(1, values.ndim)), keepdim=True).clamp(1e-12) / 127
    values.copy_((values / step).round() * step)
