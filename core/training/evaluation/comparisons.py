"""The card's tables that set our models beside each other and beside the papers'."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from core.inference.manifest import Manifest
from core.training.evaluation.figures import Figures, of_members
from core.training.evaluation.scoring import Scores
from core.training.evaluation.table import Table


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
        "On the test split unless marked. The ensemble was chosen on the validation split, "
        "by calibrated log loss."
    )
    return Table("Members", note, rows)


def paper(test: Scores, baselines: Mapping[str, Figures]) -> Table:
    """The published members, every mean of them if there are more than two, and the paper's baselines."""
    task = test.task
    names = [member.name for member in task.members if member.published]
    panels = [
        panel
        for size in range(1, len(names) + 1 if len(names) > 2 else 2)
        for panel in combinations(names, size)
    ]
    rows = {n.name: baselines.get(n.name, {}) for n in task.baselines if not n.sources}
    rows |= {" + ".join(panel): of_members(test, *panel) for panel in panels}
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


def outlines(test: Scores) -> Table:
    """Dice of the learned segmentation and of its published rivals."""
    masked = test.where(lambda row: row.dice)
    parts = {"all": masked, **masked.by_source()} if len(masked.by_source()) > 1 else {"all": masked}
    rows = {
        name: {
            f"{source} ({len(part)})": part.measures.mean(np.array([row.dice[name] for row in part.rows]))
            for source, part in parts.items()
        }
        for name in (masked.rows[0].dice if masked.rows else ())
    }
    return Table(
        "Outlines",
        "Mean Dice on the test images that have a mask. `segmentation` is the learned outline, "
        "as the product shows it.",
        rows,
    )


def heat_maps(test: Scores) -> Table:
    """Whether heat maps point at the outlined finding."""
    masked = test.where(lambda row: row.dice)
    row = {}
    if masked.rows:
        row["peak inside the mask"] = masked.measures.share(masked.column(lambda row: row.peak_inside))
        row["expected by chance"] = masked.measures.mean(masked.column(lambda row: row.mask_share))
    return Table(
        "Heat maps",
        "Training steers the networks' pooling towards the masks of the training images.",
        {"test": row},
    )
