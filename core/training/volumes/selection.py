"""Choose the limits on evidence from volumes that the fit did not see."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from core.inference import volume as network
from core.inference.manifest import Calibration
from core.inference.volume import Limits
from core.support.errors import DatasetError
from core.support.types import Array
from core.training.volumes.stacks import Stack

_LEAST_OUTLINED_ML = 0.25
_MARGIN = 2
"""So few people have no tumour that the worst of them is surely not the worst there is."""


@dataclass(frozen=True)
class Outcome:
    """How one volume fared."""

    name: str
    evidence_ml: float
    found_ml: float
    true_ml: float
    shared_ml: float

    @property
    def dice(self) -> float:
        """Twice the overlap, over both sizes."""
        return 2 * self.shared_ml / (self.found_ml + self.true_ml)


def outcome(stack: Stack, scores: Array, outlined_ml: float) -> Outcome:
    """Compare a volume's held-out scores with its reference, on the head frame."""
    found = network.candidates(scores, stack.voxel_ml)
    mask, truth = network.outlined(scores, found, outlined_ml) >= network.INSIDE, stack.masks > 127
    sizes = (int(each.sum()) * stack.voxel_ml for each in (mask, truth, mask & truth))
    return Outcome(stack.name, found[0].evidence_ml if found else 0, *sizes)


def choose(stacks: Sequence[Stack], scores: dict[str, Array]) -> Limits:
    """Outline what few brains without a tumour reach.

    Confidence starts well above all of those, and above the false regions of 19 in 20 volumes of any kind.
    """
    evidence = np.array([outcome(stack, scores[stack.name], 0).evidence_ml for stack in stacks])
    kinds = np.array([stack.kind for stack in stacks])
    tumour = np.strings.startswith(kinds, "tumour")
    unseen = np.array([stack.held_out for stack in stacks])
    if tumour[unseen].all() or not tumour[unseen].any():
        raise DatasetError("the limits need volumes with a tumour and volumes without")
    outlined_ml = max(_LEAST_OUTLINED_ML, float(np.quantile(evidence[unseen & ~tumour], 0.9)))
    false_ml = float(
        np.quantile([_false_evidence(stack, scores[stack.name]) for stack in stacks if stack.held_out], 0.95)
    )
    confident_ml = max(_MARGIN * max(outlined_ml, float(evidence[~tumour].max())), false_ml)
    logits = np.array([[network.evidence_logit(each)] for each in evidence])
    line = LogisticRegression(class_weight="balanced").fit(logits[unseen], tumour[unseen])
    calibration = Calibration(float(line.coef_[0, 0]), [0.0, float(line.intercept_[0])])
    return Limits(math.ceil(100 * outlined_ml) / 100, math.ceil(100 * confident_ml) / 100, calibration)


def _false_evidence(stack: Stack, scores: Array) -> float:
    """The evidence of the strongest candidate that touches no tumour."""
    found = network.candidates(scores, stack.voxel_ml)
    return next((each.evidence_ml for each in found if not stack.masks[each.box][each.inside].any()), 0)
