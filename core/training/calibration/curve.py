"""What each threshold would do on a site's images, and the choice of one."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
from scipy.stats import binomtest

from core.inference.thresholds import SiteThreshold
from core.support.errors import DatasetError
from core.support.types import Array
from core.tasks.rules import Alarm, score_reached
from core.training.evaluation.metrics import Estimate

LEAST_IMAGES = 20
"""With and without the finding. At 20, a sensitivity of 90% has the interval 70% to 97%."""
SENSITIVITY = 0.9
"""What the WHO asks of a triage test for tuberculosis."""
LOWEST, HIGHEST = 0.001, 0.999
MEASURES = {"sensitivity": "Sensitivity", "specificity": "Specificity", "referred": "Share referred"}


@dataclass(frozen=True)
class Point:
    """One threshold's measures, each with Wilson's 95% interval."""

    threshold: float
    sensitivity: Estimate
    specificity: Estimate
    referred: Estimate

    def __str__(self) -> str:
        measures = (f"{title.lower()} {percent(getattr(self, name))}" for name, title in MEASURES.items())
        return f"{self.threshold:.3f}: {', '.join(measures)}"


@dataclass(frozen=True, eq=False)
class Curve:
    """The scores of the images that have an alarm's finding, and of those that have not."""

    alarm: Alarm
    positives: Array
    negatives: Array

    @property
    def shortfall(self) -> str | None:
        """How many more images are needed, if any are."""
        counts = {"with": len(self.positives), "without": len(self.negatives)}
        lacking = [f"{LEAST_IMAGES - n} more {side} it" for side, n in counts.items() if n < LEAST_IMAGES]
        if not lacking:
            return None
        return (
            f"too few images: a threshold for {self.alarm.name} needs {LEAST_IMAGES} with it and "
            f"{LEAST_IMAGES} without, and there are {counts['with']} and {counts['without']}; "
            f"add {' and '.join(lacking)}"
        )

    def at(self, threshold: float) -> Point:
        """What one threshold gives. An image is flagged when its score reaches it."""
        found, false = (int((scores >= threshold).sum()) for scores in (self.positives, self.negatives))
        sick, well = len(self.positives), len(self.negatives)
        return Point(
            threshold, _share(found, sick), _share(well - false, well), _share(found + false, sick + well)
        )

    @cached_property
    def points(self) -> list[Point]:
        """The curve, for plots."""
        return [self.at(each) for each in np.linspace(0, 1, 51).clip(LOWEST, HIGHEST).tolist()]

    def for_sensitivity(self, wanted: float) -> float:
        """The highest threshold at which this share of further positives is expected to be flagged."""
        score = score_reached(self.positives, wanted)
        return float(np.clip(np.floor(1000 * score) / 1000, LOWEST, HIGHEST))

    def for_specificity(self, wanted: float) -> float:
        """The lowest threshold at which this share of further negatives is expected to pass."""
        rank = int(np.ceil(wanted * (len(self.negatives) + 1) - 1e-9))
        score = np.sort(self.negatives)[np.clip(rank - 1, 0, len(self.negatives) - 1)]
        return float(np.clip((np.floor(1000 * score) + 1) / 1000, LOWEST, HIGHEST))

    def chosen(self, threshold: float) -> SiteThreshold:
        """A threshold as it is stored."""
        if self.shortfall:
            raise DatasetError(self.shortfall)
        point, counts = self.at(threshold), (len(self.positives), len(self.negatives))
        return SiteThreshold(
            threshold, date.today(), *counts, point.sensitivity.value, point.specificity.value
        )


def percent(estimate: Estimate) -> str:
    """A share with its interval."""
    return f"{estimate.value:.0%} ({estimate.low:.0%} to {estimate.high:.0%})"


def _share(hits: int, total: int) -> Estimate:
    interval = binomtest(hits, total).proportion_ci(method="wilson")
    return Estimate(hits / total, float(interval.low), float(interval.high))
