"""Write a task's card: `card.json` for the window, and `card.md` with plots for people."""

import json
from collections.abc import Mapping
from pathlib import Path

from core.inference.manifest import Manifest
from core.inference.opinion import DISCLAIMER
from core.inference.store import CARD, PAGE, ModelStore
from core.support.files import write_files
from core.tasks import tasks_for
from core.tasks.declaration import Head, Task
from core.tasks.rules import Independent
from core.training.dataset import Dataset
from core.training.evaluation import checks, comparisons, dermoscopy, plots
from core.training.evaluation.figures import Figures, of_alarm, of_ensemble, of_members
from core.training.evaluation.hospitals import Hospitals
from core.training.evaluation.metrics import Estimate
from core.training.evaluation.scoring import Scores, score
from core.training.evaluation.table import Table, transposed

_BASELINES = "baselines.json"


def write_card(
    dataset: Dataset, store: ModelStore, out: Path, baselines: Mapping[str, Figures] | None = None
) -> Path:
    """Score the task's models and return the page. Without `baselines`, the stored ones serve."""
    dataset.require("train", "test")
    task, manifest = dataset.task, store.manifest(dataset.task.name)
    baselines = baselines or _stored_baselines(store.root(task.name) / task.name / _BASELINES)
    independent = isinstance(task.rule, Independent)
    splits = {}
    for name in ("test", "external"):
        samples = dataset.split(name)
        if samples := [samples[i] for i in dataset.judging(samples)]:
            splits[name] = score(dataset, samples, store, name)
    test = splits["test"]
    ensemble = {name: of_ensemble(scores) for name, scores in splits.items()}
    card: dict[str, object] = {
        "version": manifest.version,
        "ensemble": ensemble,
        "members": {m.name: of_members(test, m.name) for m in task.members},
    }
    if independent:
        overall = {key: value for key, value in ensemble["test"].items() if key.split()[0] not in task.labels}
        tables = [
            comparisons.findings(test, manifest),
            Table("All findings", _METHOD, transposed({"test": overall})),
        ]
    else:
        tables = [Table("The ensemble", _METHOD, transposed(ensemble)), _by_source(splits)]
    if len(tasks_for(task.kind)) > 1:
        hospitals = Hospitals.score(dataset, store, (row for each in splits.values() for row in each.rows))
        card["elsewhere"], tables = hospitals.unseen(), tables + hospitals.tables()
    if not independent:
        tables += [
            comparisons.members(splits, manifest),
            comparisons.paper(test, baselines),
            comparisons.across_sites(test, baselines),
            checks.shortcut(dataset, test),
        ]
    tables += [
        comparisons.outlines(splits),
        *dermoscopy.tables({row.sample: row.measures for row in test.rows}, store),
        comparisons.outline_over_disease(test),
        comparisons.heat_maps(test),
        checks.resaving(test, store),
        *_provenance(task, manifest),
    ]
    files = {CARD: json.dumps(card) + "\n", PAGE: _page(task, manifest, tables)}
    if baselines:
        files[_BASELINES] = json.dumps(baselines) + "\n"
    write_files(out, {name: text.encode() for name, text in files.items()})
    plots.plot_roc(test, out / "roc.png")
    plots.plot_confusion(test, out / "confusion.png")
    plots.plot_coverage(test, manifest.confident_from, out / "coverage.png")
    return out / PAGE


_METHOD = (
    "The exported files, run through the product's own reader without the input check. Brackets hold 95% "
    "intervals from resampling whole patients, lesions or cases. Sensitivity, specificity and precision are "
    "at the thresholds. Calibration error and wrong findings weigh the classes alike."
)


def _by_source(splits: Mapping[str, Scores]) -> Table:
    parts = [part for scores in splits.values() for part in scores.by(lambda sample: sample.source).items()]
    rows = {}
    for source, part in parts if len(parts) > len(splits) else ():
        row = rows[source] = {"images": len(part), "accuracy": of_members(part)["accuracy"]}
        for alarm in part.task.alarms:
            figures = of_alarm(part, alarm)
            row |= {f"{alarm.name} {name}": figures[name] for name in ("AUC", "sensitivity", "specificity")}
    return Table("By source", "The test and external splits.", rows)


def _stored_baselines(path: Path) -> dict[str, Figures]:
    stored = json.loads(path.read_bytes()) if path.exists() else {}
    return {
        name: {key: value and Estimate(*value) for key, value in row.items()} for name, row in stored.items()
    }


def _provenance(task: Task, manifest: Manifest) -> list[Table]:
    files = {
        file: {"SHA-256": f"`{digest}`"} for part in manifest.parts.values() for file, digest in part.items()
    }
    training = manifest.training
    own = {} if all(isinstance(member, Head) for member in task.members) else training["images"]
    trunks = (member.trunk.name for member in task.members if isinstance(member, Head))
    shared = {name: training[f"{name} images"] for name in trunks}
    return [
        Table(
            "Training images",
            f"Those of the task's own members, with seed {training['seed']}.",
            {name: {"images": count} for name, count in own.items()},
        ),
        Table(
            "Training images of the shared trunks",
            "A film with several labels counts under each.",
            {
                name: {trunk: counts.get(name, 0) for trunk, counts in shared.items()}
                for name in sorted(set().union(*shared.values()))
            },
        ),
        Table(
            "Starting points",
            "Each with its licence.",
            {name: {"made from": text} for name, text in training["models"].items()},
        ),
        Table("Files", "Checked each time that they load.", files),
    ]


def _page(task: Task, manifest: Manifest, tables: list[Table]) -> str:
    alarms = (alarm.name for alarm in task.alarms if alarm.name in manifest.thresholds)
    thresholds = "; ".join(f"{name} from {manifest.thresholds[name]:.3f}" for name in alarms)
    aim = "for at least 90% sensitivity on held-out images, and is at most 0.5"
    if task.normals_passed:
        aim = f"as low as passes {task.normals_passed:.0%} of each source's normal validation films"
    doubts = ", when the members disagree, or when a benign answer leads while a threshold is reached"
    doubts = "" if isinstance(task.rule, Independent) else doubts
    facts = [
        f"**Answers:** {'; '.join(finding.headline for finding in task.findings)}.",
        f"**Ensemble:** the mean of {', '.join(manifest.ensemble)}. "
        "Probabilities are calibrated as if the classes were equally common; they are not a patient's risk.",
        f"**Thresholds:** {thresholds}. Each is set {aim}.",
        f"**Uncertain:** below a confidence of {manifest.confident_from:.2f}{doubts}.",
        f"**Not assessed:** {task.not_assessed_with(task.rule.assessed(manifest.thresholds))}",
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
        "![ROC curves](roc.png) ![Confusion matrix](confusion.png) "
        "![Errors against the share answered](coverage.png)\n",
        *rest,
    ]
    return "\n".join(filter(None, sections))
