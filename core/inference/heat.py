"""Where the ensemble found its evidence."""

from collections.abc import Sequence

import cv2
import numpy as np

from core.processing.methods import geometry
from core.support.types import Array
from core.tasks.declaration import Task
from core.tasks.rules import Independent

_SIDE = 192


def heat_map(task: Task, labels: Sequence[str], peak: float, maps: Sequence[tuple[Array, Array]]) -> Array:
    """Evidence from 0 to 1 over the whole image, for some labels.

    Each of `maps` is a member's contribution of every place to every logit, with the box that
    it covers. `peak` is the labels' probability, so a clean film stays cold.
    """
    shown = np.isin(list(task.labels), labels)
    total: Array = np.zeros((_SIDE, _SIDE), np.float32)
    for contributions, box in maps:
        by_label = contributions[: len(shown)]
        own = by_label[shown].mean(0)
        evidence = own - (np.median(own) if isinstance(task.rule, Independent) else by_label[~shown].mean(0))
        smooth = cv2.resize(evidence, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC).clip(0)
        total += geometry.paste(smooth / max(smooth.max(), 1e-6), box, _SIDE, _SIDE)
    total = cv2.GaussianBlur(total, (0, 0), 2)
    heat: Array = total * (peak / max(total.max(), 1e-6))
    return heat
