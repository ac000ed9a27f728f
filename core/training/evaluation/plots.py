"""The card's ROC curves, confusion matrix and errors against the share answered."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import ConfusionMatrixDisplay, confusion_matrix, roc_curve

from core.tasks.rules import Independent
from core.training.evaluation.figures import offered, threshold_of
from core.training.evaluation.scoring import Scores


def plot_roc(test: Scores, path: Path) -> None:
    """Each independent finding's curve, or the first alarm's for each member. Dots are the thresholds."""
    independent, alarms = isinstance(test.task.rule, Independent), offered(test)
    with _axes(path) as axes:
        for member in () if independent else test.task.members:
            axes.plot(*roc_curve(*test.alarm(alarms[0].labels, member.name))[:2], lw=1, label=member.name)
        for alarm in alarms if independent else alarms[:1]:
            positive, scores = test.alarm(alarm.labels)
            name, colour = (alarm.name, None) if independent else ("ensemble", "black")
            (line,) = axes.plot(*roc_curve(positive, scores)[:2], color=colour, lw=2, label=name)
            rings = scores >= threshold_of(test, alarm)
            axes.plot(rings[~positive].mean(), rings[positive].mean(), "o", color=line.get_color())
        subject = "Findings" if independent else alarms[0].name.capitalize()
        axes.set(xlabel="1 - specificity", ylabel="sensitivity", title=f"{subject}, test split")
        axes.legend(loc="lower right", fontsize=8)


def plot_confusion(test: Scores, path: Path) -> None:
    """The ensemble's findings against the true ones."""
    task, classes = test.task, test.answers().classes
    names = [finding.name for finding in task.findings]
    true = (
        names if isinstance(task.rule, Independent) else [task.finding_of(each).name for each in task.labels]
    )
    found = test.column(lambda row: row.opinion.finding and row.opinion.finding.name)
    matrix = confusion_matrix(np.array(true)[classes], found, labels=names)
    with _axes(path) as axes:
        display = ConfusionMatrixDisplay(matrix, display_labels=names)
        display.plot(ax=axes, cmap="Blues", colorbar=False, xticks_rotation=30)
        axes.set(xlabel="ensemble", ylabel="reference", title="Test split")


def plot_coverage(test: Scores, confident_from: float, path: Path) -> None:
    """The errors among the confident answers, as more images are doubted."""
    answers = test.answers()
    with _axes(path) as axes:
        axes.plot(*np.transpose([answers.at(cut) for cut in np.unique(np.r_[0, answers.confidence])]), "k")
        axes.plot(*answers.at(confident_from), "o", label=f"confident from {confident_from:.2f}")
        axes.set(xlabel="share answered", ylabel="wrong findings among them", xlim=(0, 1.02), ylim=(0, None))
        axes.set_title("Test split, classes weighted alike")
        axes.legend(loc="upper left", fontsize=8)


@contextmanager
def _axes(path: Path) -> Iterator[Axes]:
    figure = Figure((4.6, 4.2), layout="constrained")
    yield figure.subplots()
    figure.savefig(path, dpi=90, metadata={"Software": None})
