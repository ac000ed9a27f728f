"""Where the ensemble found its evidence."""

from collections.abc import Sequence

import cv2
import numpy as np

from core.inference.opinion import Opinion
from core.processing.methods import geometry
from core.support.types import Array
from core.tasks.declaration import Task

_SIDE = 192


def heat_map(task: Task, opinion: Opinion, maps: Sequence[tuple[Array, Array]]) -> Array:
    """Evidence from 0 to 1 over the whole image, for the abnormal finding of two or else the leading one.

    Each of `maps` is a member's contribution of every place to every logit, with the box that
    it covers. The peak equals the finding's probability, so a clean film stays cold.
    """
    finding = task.findings[1] if len(task.findings) == 2 or opinion.finding is None else opinion.finding
    shown = np.isin(list(task.labels), finding.labels)
    total: Array = np.zeros((_SIDE, _SIDE), np.float32)
    for contributions, box in maps:
        by_label = contributions[: len(shown)]
        evidence = by_label[shown].mean(0) - by_label[~shown].mean(0)
        smooth = cv2.resize(evidence, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC).clip(0)
        total += geometry.paste(smooth / max(smooth.max(), 1e-6), box, _SIDE, _SIDE)
    total = cv2.GaussianBlur(total, (0, 0), 2)
    heat: Array = total * ((opinion.score(finding.labels) or 0) / max(total.max(), 1e-6))
    return heat
