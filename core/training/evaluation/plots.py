"""The card's ROC curves and confusion matrix."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import ConfusionMatrixDisplay, confusion_matrix, roc_curve

from core.training.evaluation.scoring import Scores


def plot_roc(test: Scores, thresholds: Mapping[str, float], path: Path) -> None:
    """The first alarm's curve for the ensemble, with its threshold, and for each member."""
    task, alarm = test.task, test.task.alarms[0]
    columns = task.columns(alarm.labels)
    positive, scores = np.isin(test.truth, columns), test.probabilities()[:, columns].sum(1)
    figure = Figure((4.6, 4.2), layout="constrained")
    axes = figure.subplots()
    for member in task.members:
        axes.plot(
            *roc_curve(positive, test.probabilities(member.name)[:, columns].sum(1))[:2],
            lw=1,
            label=member.name,
        )
    axes.plot(*roc_curve(positive, scores)[:2], color="black", lw=2, label="ensemble")
    rings = scores >= thresholds[alarm.name]
    axes.plot(rings[~positive].mean(), rings[positive].mean(), "o", color="black", label="threshold")
    axes.set(xlabel="1 - specificity", ylabel="sensitivity", title=f"{alarm.name.capitalize()}, test split")
    axes.legend(loc="lower right", fontsize=8)
    figure.savefig(path, dpi=90, metadata={"Software": None})


def plot_confusion(test: Scores, path: Path) -> None:
    """The ensemble's findings against the true ones."""
    names = [finding.name for finding in test.task.findings]
    truth = test.column(lambda row: test.task.finding_of(row.sample.label).name)
    found = test.column(lambda row: row.opinion.finding and row.opinion.finding.name)
    figure = Figure((4.6, 4.2), layout="constrained")
    axes = figure.subplots()
    display = ConfusionMatrixDisplay(confusion_matrix(truth, found, labels=names), display_labels=names)
    display.plot(ax=axes, cmap="Blues", colorbar=False, xticks_rotation=30)
    axes.set(xlabel="ensemble", ylabel="reference", title="Test split")
    figure.savefig(path, dpi=90, metadata={"Software": None})
