"""Write a task's card: `card.json` for the window, and `card.md` with two plots for people."""

import json
from collections.abc import Mapping
from pathlib import Path

from core.inference.manifest import Manifest
from core.inference.opinion import DISCLAIMER
from core.inference.store import CARD, PAGE, ModelStore
from core.support.files import write_files
from core.tasks.declaration import Task
from core.training.dataset import Dataset
from core.training.evaluation import checks, comparisons, plots
from core.training.evaluation.figures import Figures, of_ensemble, of_members
from core.training.evaluation.metrics import Estimate
from core.training.evaluation.scoring import score
from core.training.evaluation.table import Table, transposed

_BASELINES = "baselines.json"


def write_card(
    dataset: Dataset, store: ModelStore, out: Path, baselines: Mapping[str, Figures] | None = None
) -> Path:
    """Score the task's models and return the page. Without `baselines`, the stored ones serve."""
    dataset.require("train", "test")
    task, manifest = dataset.task, store.manifest(dataset.task.name)
    baselines = baselines or _stored_baselines(store.root(task.name) / task.name / _BASELINES)
    splits = {
        name: score(task, dataset.split(name), store, name)
        for name in ("val", "test", "external")
        if dataset.split(name)
    }
    test = splits["test"]
    ensemble = {name: of_ensemble(scores, manifest) for name, scores in splits.items()}
    sources = {
        source: of_ensemble(part, manifest)
        for name, s in splits.items()
        if name != "val"
        for source, part in s.by_source().items()
    }
    shown = ("images", "accuracy", "AUC", "sensitivity", "specificity", "accepted")
    tables = [
        Table("The ensemble", _METHOD, transposed(ensemble)),
        Table(
            "By source",
            "The test and external splits.",
            {
                source: {
                    k: v
                    for k, v in row.items()
                    if k.endswith(shown) and k != "balanced accuracy" and "," not in k
                }
                for source, row in sources.items()
            },
        ),
        comparisons.members(splits, manifest),
        comparisons.paper(test, baselines),
        comparisons.across_sites(test, baselines),
        checks.elsewhere(dataset, store),
        comparisons.outlines(test),
        comparisons.heat_maps(test),
        checks.resaving(test, store),
        checks.refusals(dataset, store),
        checks.shortcut(dataset, test),
        *_provenance(manifest),
    ]
    card = {
        "version": manifest.version,
        "ensemble": ensemble,
        "members": {m.name: of_members(test, m.name) for m in task.members},
    }
    files = {CARD: json.dumps(card) + "\n", PAGE: _page(task, manifest, tables)}
    if baselines:
        files[_BASELINES] = json.dumps(baselines) + "\n"
    write_files(out, {name: text.encode() for name, text in files.items()})
    plots.plot_roc(test, manifest.thresholds, out / "roc.png")
    plots.plot_confusion(test, out / "confusion.png")
    return out / PAGE


_METHOD = (
    "The exported files, run through the product's own reader. "
    "Brackets hold 95% intervals from resampling whole "
    "patients, lesions or cases. `val` chose the ensemble, calibration and thresholds, "
    "so its figures flatter. Accuracy takes "
    "the likeliest label; sensitivity, specificity and precision are at the thresholds. "
    "Refused images count like any other."
)


def _stored_baselines(path: Path) -> dict[str, Figures]:
    stored = json.loads(path.read_bytes()) if path.exists() else {}
    return {
        name: {key: value and Estimate(*value) for key, value in row.items()} for name, row in stored.items()
    }


def _provenance(manifest: Manifest) -> list[Table]:
    files = {
        file: {"SHA-256": f"`{digest}`"} for part in manifest.parts.values() for file, digest in part.items()
    }
    training = manifest.training
    return [
        Table(
            "Training images",
            f"Seed {training['seed']}.",
            {name: {"images": count} for name, count in training["images"].items()},
        ),
        Table(
            "Starting points",
            "Each with its licence.",
            {name: {"made from": text} for name, text in training["models"].items()},
        ),
        Table("Files", "Checked each time that they load.", files),
    ]


def _page(task: Task, manifest: Manifest, tables: list[Table]) -> str:
    thresholds = "; ".join(f"{name} from {value:.3f}" for name, value in manifest.thresholds.items())
    facts = [
        f"**Answers:** {'; '.join(finding.headline for finding in task.findings)}.",
        f"**Ensemble:** the mean of {', '.join(manifest.ensemble)}. "
        "Probabilities are calibrated as if the classes were equally common; they are not a patient's risk.",
        f"**Thresholds:** {thresholds}. Each is set for at least 90% sensitivity on the validation "
        "split, and is at most 0.5.",
        f"**Uncertain:** below a confidence of {manifest.confident_from:.2f}, on a split panel, "
        "or when a benign answer leads while a threshold is reached.",
        f"**Not assessed:** {task.not_assessed}",
        f"**Data and terms:** {task.data} The weights carry those terms.",
    ]
    failures = filter(None, (task.assumption, task.caveat, *task.known_failures))
    first, *rest = (table.markdown() for table in tables)
    sections = [
        f"# {task.title} (`{task.name}`)\n\n{DISCLAIMER} Model version {manifest.version}; "
        "written by `consilium evaluate`.\n",
        "".join(f"- {fact}\n" for fact in facts),
        "## Known failures\n\n" + "".join(f"- {failure}\n" for failure in failures),
        first,
        "![ROC curves](roc.png) ![Confusion matrix](confusion.png)\n",
        *rest,
    ]
    return "\n".join(filter(None, sections))
