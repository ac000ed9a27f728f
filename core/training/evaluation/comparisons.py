"""The card's tables that set our models beside each other and beside the papers'."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from core.inference.manifest import Manifest
from core.training.evaluation.figures import Figures, of_alarm, of_members, offered
from core.training.evaluation.metrics import Measures
from core.training.evaluation.scoring import Scores
from core.training.evaluation.table import Table
from core.training.selection import LEAST_AUC

_PUBLISHED_AUCS = {
    "edema": 0.85,
    "effusion": 0.85,
    "pneumothorax": 0.75,
    "cardiomegaly": 0.88,
    "atelectasis": 0.76,
    "mass": 0.80,
    "consolidation": 0.77,
    "nodule": 0.69,
}


def members(splits: Mapping[str, Scores], manifest: Manifest) -> Table:
    """Each member on the test split, with its balanced accuracy on the others."""
    rows = {
        member.name: {"in ensemble": "yes" if member.name in manifest.ensemble else "no"}
        | of_members(splits["test"], member.name)
        | {
            f"{name} balanced accuracy": of_members(s, member.name)["balanced accuracy"]
            for name, s in splits.items()
            if name != "test"
        }
        for member in splits["test"].task.members
    }
    note = (
        "On the test split unless marked. Published methods are shown beside the ensemble, and do not vote."
    )
    return Table("Members", note, rows)


def paper(test: Scores, baselines: Mapping[str, Figures]) -> Table:
    """The published members, every mean of them if there are more than two, and the paper's baselines."""
    task = test.task
    if task.paper is None:
        return Table("Beside the paper", "", {})
    names = [member.name for member in task.members if member.published]
    subsets = [
        subset
        for size in range(1, len(names) + 1 if len(names) > 2 else 2)
        for subset in combinations(names, size)
    ]
    rows = {n.name: baselines.get(n.name, {}) for n in task.baselines if not n.sources}
    rows |= {" + ".join(subset): of_members(test, *subset) for subset in subsets}
    note = (
        f"{task.paper.citation}. Ours are on the test split, taking the likeliest label. "
        f"{task.paper.difference}"
    )
    return Table(
        "Beside the paper",
        note,
        {name: {"paper's accuracy": task.paper.accuracies.get(name)} | row for name, row in rows.items()},
    )


def across_sites(test: Scores, baselines: Mapping[str, Figures]) -> Table:
    """Networks trained at one site and scored at the others."""
    note = (
        "Each network was trained on the named site alone, and scored, uncalibrated, "
        "on every image of the other."
    )
    return Table(
        "Across sites", note, {n.name: baselines.get(n.name, {}) for n in test.task.baselines if n.sources}
    )


def outlines(splits: Mapping[str, Scores]) -> Table:
    """Dice of the learned segmentation and of its published rivals."""
    rows: dict[str, dict[str, object]] = {}
    for split, scores in splits.items():
        for source, part in scores.where(lambda row: row.dice).by(lambda sample: sample.source).items():
            row = rows[f"{source}, {split} ({len(part)})"] = {}
            for name in part.rows[0].dice:
                dice = np.array([each.dice[name] for each in part.rows])
                row[name] = part.measures.mean(dice)
                row[f"{name}, classes alike"] = float(
                    np.mean([dice[part.truth == c].mean() for c in set(part.truth)])
                )
    note = "Mean Dice on the images that have a mask. The first outline is the learned one."
    return Table("Outlines", note, rows)


def heat_maps(test: Scores) -> Table:
    """Whether heat maps point at the outline, or at a radiologist's box."""
    names = sorted({name for row in test.rows for name in row.peaks})
    rows = {}
    for title, chosen in [(name, [name]) for name in names] + [("all findings", names)] * (len(names) > 1):
        pairs = [(row, row.peaks[name]) for row in test.rows for name in chosen if name in row.peaks]
        measures = Measures([row.sample.group for row, _ in pairs])
        rows[title] = {
            "references": len(pairs),
            "peak inside": measures.share(np.array([peak.inside for _, peak in pairs])),
            "expected by chance": float(np.mean([peak.chance for _, peak in pairs])),
        }
    note = (
        "On the test images that have a mask, or a box for an offered finding, flagged or not. "
        "Training steers the networks towards the masks and boxes of the training images."
    )
    return Table("Heat maps", note, rows)


def outline_over_disease(test: Scores) -> Table:
    """How much of the boxed disease the lung outline takes in."""
    rows = {}
    for name in sorted({name for row in test.rows for name in row.outlined}):
        part = Scores(test.dataset, [row for row in test.rows if name in row.outlined])
        shares = np.array([row.outlined[name] for row in part.rows])
        rows[name] = {"films": len(part), "inside the outline": part.measures.mean(shares)}
    note = (
        "The mean share of a radiologist's box that the lung outline covers, on the test split. A box also "
        "holds heart, diaphragm and chest wall."
        " The shared trunk reads the whole film, so what the outline leaves out is still scored."
    )
    return Table("The lung outline over disease", note, rows)


def findings(test: Scores, manifest: Manifest) -> Table:
    """Each independent finding, with the validation AUC that decided whether it is offered."""
    task, rows = test.task, {}
    for alarm in task.alarms:
        figures = of_alarm(test, alarm) if alarm in offered(test) else {}
        rows[task.labels[alarm.name]] = {
            "validation AUC": manifest.training["held out"]["AUC"][alarm.name],
            "threshold": manifest.thresholds.get(alarm.name, "not assessed"),
            "test cases": int(test.alarm(alarm.labels)[0].sum()),
            **{name: figures.get(name) for name in ("AUC", "sensitivity", "specificity")},
            "TorchXRayVision's AUC": _PUBLISHED_AUCS.get(alarm.name),
        }
    note = (
        f"A finding is offered from a validation AUC of {LEAST_AUC}. Each is scored against all other "
        "test films of its source, diseased ones included. TorchXRayVision's figures are those "
        "reported for its DenseNet on other NIH films, quoted at second hand."
    )
    return Table("Findings", note, rows)
