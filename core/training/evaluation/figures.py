"""The named figures of the ensemble and of each member on a set of images."""

import numpy as np

from core.support.types import Array
from core.tasks.declaration import Task
from core.tasks.rules import Alarm, Independent
from core.training.evaluation.metrics import Estimate, Measures, calibration_error
from core.training.evaluation.scoring import Scores
from core.training.selection import SENSITIVITY

type Figures = dict[str, Estimate | float | None]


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
    """The figures of one member, of the mean of several, or with no name of the ensemble."""
    if not isinstance(scores.task.rule, Independent):
        return ranking(scores.task, scores.measures, scores.truth, scores.probabilities(*names))
    # The question that all the findings answer together is whether any of them is there.
    flagged, present = np.zeros((2, len(scores)), bool)
    for alarm in offered(scores):
        positive, values = scores.alarm(alarm.labels, *names)
        flagged, present = flagged | (values >= threshold_of(scores, alarm)), present | positive
    return {
        "balanced accuracy": scores.measures.balanced_accuracy(present, flagged),
        "accuracy": scores.measures.share(present == flagged),
    }


def offered(scores: Scores) -> list[Alarm]:
    """The alarms that have a threshold."""
    return [alarm for alarm in scores.task.alarms if alarm.name in scores.rows[0].opinion.thresholds]


def threshold_of(scores: Scores, alarm: Alarm) -> float:
    """The threshold that the images were scored at."""
    return scores.rows[0].opinion.thresholds[alarm.name]


def of_alarm(scores: Scores, alarm: Alarm) -> Figures:
    """How well one alarm ranks the images, and how it does at its threshold."""
    measures, (positive, values) = scores.measures, scores.alarm(alarm.labels)
    rings = values >= threshold_of(scores, alarm)
    return {
        "AUC": measures.auc(positive, values),
        "sensitivity": measures.share(rings, positive),
        "specificity": measures.share(~rings, ~positive),
        "precision": measures.share(positive, rings),
        f"specificity at {SENSITIVITY:.0%} sensitivity": measures.specificity_at(
            SENSITIVITY, positive, values
        ),
    }


def of_ensemble(scores: Scores) -> Figures:
    """Everything that is measured of the default ensemble."""
    task, measures = scores.task, scores.measures
    figures: Figures = {"images": len(scores)} | of_members(scores)
    for alarm in offered(scores):
        figures |= {f"{alarm.name} {name}": value for name, value in of_alarm(scores, alarm).items()}
    if task.subtypes:
        typed = scores.column(lambda row: bool(row.sample.subtype))
        right = scores.column(lambda row: row.subtype == row.sample.subtype)
        figures["type accuracy"] = measures.share(right, typed)
    answers, sure = scores.answers(), scores.column(lambda row: row.opinion.status == "ok")
    return (
        figures
        | (_of_findings(scores) if isinstance(task.rule, Independent) else _of_classes(scores))
        | {
            "uncertain": measures.share(~sure),
            "answered, classes alike": measures.by_class(sure, answers.classes),
            "wrong finding, all images": measures.by_class(answers.wrong, answers.classes),
            "wrong finding, confident images": measures.by_class(answers.wrong, answers.classes, sure),
        }
    )


def _of_findings(scores: Scores) -> Figures:
    pairs = [scores.alarm(alarm.labels) for alarm in offered(scores)]
    pairs = [(positive, values) for positive, values in pairs if 0 < positive.sum() < len(scores)]
    errors = [
        calibration_error(positive.astype(int), np.c_[1 - values, values]) for positive, values in pairs
    ]
    return {
        "mean AUC": scores.measures.mean_auc(pairs) if pairs else None,
        "calibration error": float(np.mean(errors)) if pairs else None,
    }


def _of_classes(scores: Scores) -> Figures:
    task, truth, probabilities = scores.task, scores.truth, scores.probabilities()
    figures: Figures = {"calibration error": calibration_error(truth, probabilities)}
    for finding in task.findings:
        if len(finding.labels) == 2 and len(both := scores.where(lambda r: r.sample.label in finding.labels)):  # noqa: B023
            first, share = both.alarm(finding.labels[:1])
            auc = both.measures.auc(first, share / both.alarm(finding.labels)[1])
            figures[f"{' against '.join(finding.labels)} AUC"] = auc
        if finding.serious and len(task.findings) > 2:
            kept = [finding in (row.opinion.finding, *row.opinion.possible) for row in scores.rows]
            name = f"{task.rule.noun(finding)} named or kept possible"
            figures[name] = scores.measures.share(np.array(kept), scores.alarm(finding.labels)[0])
    return figures
