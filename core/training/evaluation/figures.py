"""The named figures of the ensemble and of each member on a set of images."""

import numpy as np

from core.inference.manifest import Manifest
from core.support.types import Array
from core.tasks.declaration import Task
from core.training.evaluation.metrics import Estimate, Measures, calibration_error
from core.training.evaluation.scoring import Scores

Figures = dict[str, Estimate | float | None]


def ranking(task: Task, measures: Measures, truth: Array, probabilities: Array) -> Figures:
    """Figures that need no threshold: the likeliest label's accuracy, and each alarm's AUC."""
    guesses = probabilities.argmax(1)
    figures: Figures = {
        "balanced accuracy": measures.balanced_accuracy(truth, guesses),
        "accuracy": measures.share(guesses == truth),
    }
    for alarm in task.alarms:
        columns = task.columns(alarm.labels)
        figures[f"{alarm.name} AUC"] = measures.auc(np.isin(truth, columns), probabilities[:, columns].sum(1))
    return figures


def of_members(scores: Scores, *names: str) -> Figures:
    """The figures of one member, or of the mean of several."""
    return ranking(scores.task, scores.measures, scores.truth, scores.probabilities(*names))


def of_ensemble(scores: Scores, manifest: Manifest) -> Figures:
    """Everything that is measured of the default ensemble."""
    task, measures, truth, probabilities = scores.task, scores.measures, scores.truth, scores.probabilities()
    figures: Figures = {"images": len(scores)} | ranking(task, measures, truth, probabilities)
    for alarm in task.alarms:
        columns = task.columns(alarm.labels)
        positive, rings = (
            np.isin(truth, columns),
            probabilities[:, columns].sum(1) >= manifest.thresholds[alarm.name],
        )
        figures[f"{alarm.name} sensitivity"] = measures.share(rings, positive)
        figures[f"{alarm.name} specificity"] = measures.share(~rings, ~positive)
        figures[f"{alarm.name} precision"] = measures.share(positive, rings)
    for finding in task.findings:
        if len(columns := task.columns(finding.labels)) == 2:
            both, shares = (
                np.isin(truth, columns),
                probabilities[:, columns[0]] / probabilities[:, columns].sum(1),
            )
            within = Measures(
                [row.sample.group for row, kept in zip(scores.rows, both, strict=True) if kept] or [""]
            )
            auc = within.auc(truth[both] == columns[0], shares[both]) if both.any() else None
            figures[f"{' against '.join(finding.labels)} AUC"] = auc
    if task.subtypes:
        typed = scores.column(lambda row: bool(row.sample.subtype))
        figures["type accuracy"] = measures.share(
            scores.column(lambda row: row.subtype == row.sample.subtype), typed
        )
    wrong = scores.column(lambda row: row.opinion.finding is not task.finding_of(row.sample.label))
    sure = scores.column(lambda row: row.opinion.status == "ok")
    return figures | {
        "calibration error": calibration_error(truth, probabilities),
        "uncertain": measures.share(~sure),
        "wrong finding, all images": measures.share(wrong),
        "wrong finding, confident images": measures.share(wrong, sure),
        "accepted": measures.share(scores.column(lambda row: row.objection is None)),
    }
