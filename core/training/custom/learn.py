"""Cross-validate a new task, and install it if it does better than chance."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from core.annotations.measurements import class_percentiles
from core.inference import perceptron
from core.inference.input_check import as_references, distance
from core.inference.manifest import Manifest
from core.inference.store import CARD, PAGE, ModelStore
from core.support.errors import DatasetError
from core.support.files import write_files
from core.support.types import Array
from core.tasks import learned
from core.tasks.declaration import Machine, Member, Task
from core.training.custom import library
from core.training.custom.card import Trial, escaped, figures, page
from core.training.custom.features import Collection, study
from core.training.custom.labelled_images import find_lessons
from core.training.perceptrons import fit_perceptron, linear_head
from core.training.selection import calibrate

_FOLDS, _MOST_REFERENCES = 5, 600
_CONFIDENT_FROM = 0.7
_MARGIN = 0.05
"""How far above chance the interval of the balanced accuracy must begin."""


@dataclass(frozen=True)
class Outcome:
    """`task` is None if it did no better than chance. Only `mistakes` and `remarks` name files."""

    task: Task | None
    verdict: str
    card: str
    mistakes: list[str]
    remarks: list[str]

    def details(self, literal: bool = False) -> str:
        """The mistakes and the remarks as Markdown; `literal` keeps file names from being read as markup."""
        lists = {"Mistakes": self.mistakes, "Noticed": self.remarks}
        return "".join(
            f"\n## {title}\n\n" + "".join(f"- {escaped(item) if literal else item}\n" for item in items)
            for title, items in lists.items()
            if items
        )


def learn(
    name: str,
    data: str,
    like: Task,
    store: ModelStore,
    overwrite: bool = False,
    advanced: Callable[[int, int], None] = lambda done, total: None,
) -> Outcome:
    """The head alone gives the opinion. That is settled beforehand, so the figures chose nothing."""
    name = library.free_name(name, overwrite)
    lessons = find_lessons(data, like)
    names = learned.ordered([each.label for each in lessons])
    task = learned.declare(name, like, tuple(names))
    collection = study(task, like, lessons, store, advanced)
    labels = np.array([names.index(each.lesson.label) for each in collection.items])
    taught = np.array([not each.lesson.held_out for each in collection.items])
    units, by_patient = collection.units, any(each.patient for each in collection.items)
    if alone := [label for k, label in enumerate(names) if len(set(units[taught & (labels == k)])) < 2]:
        raise DatasetError(f"each label needs images of two patients or more, and {', '.join(alone)} has one")

    values = {m.name: np.array([each.features[m.name] for each in collection.items]) for m in task.members}
    fitted, logits = {}, {}
    for member in task.members:
        fitted[member.name], logits[member.name] = _fit(member, values[member.name], labels, units, taught)
    manifest = Manifest(
        calibrations={
            n: calibrate(z[taught], labels[taught], len(names), biased=False) for n, z in logits.items()
        },
        ensemble=[learned.PROBE],
        thresholds={alarm.name: 0.5 for alarm in task.alarms},
        confident_from=_CONFIDENT_FROM,
    )
    shares = {n: manifest.calibrations[n].apply(z) for n, z in logits.items()}
    trials = {
        title: Trial(labels[part], units[part], {n: each[part] for n, each in shares.items()})
        for title, part in (("cross-validated", taught), ("held-out test", ~taught))
        if part.any()
    }
    accuracy = trials["cross-validated"].accuracy
    useful = accuracy.low > 1 / len(names) + _MARGIN
    verdict = (
        f"Cross-validated by {'patient' if by_patient else 'image'}, the balanced accuracy is {accuracy}; "
        f"chance is {1 / len(names):.2f}. "
        + "No patients were given, so this flatters if several images share one. " * (not by_patient)
        + "That is not clearly better than chance, so the task was not kept." * (not useful)
    ).strip()
    if useful:
        for member in task.members:
            if isinstance(member, Machine):
                fitted[member.features.name] = class_percentiles(values[member.name][taught], labels[taught])
        fitted["gate"] = _gate(store, like, collection, taught)
        _install(task, like, manifest, fitted, trials, verdict, store)
    guesses = shares[learned.PROBE].argmax(1)
    mistakes = [
        f"{each.lesson.source.path}: labelled {each.lesson.label}, called {names[guess]}"
        for each, guess in zip(collection.items, guesses, strict=True)
        if names[guess] != each.lesson.label
    ]
    return Outcome(
        task if useful else None, verdict, page(task, trials, verdict), mistakes, collection.remarks
    )


def _fit(
    member: Member, values: Array, labels: Array, units: Array, taught: Array
) -> tuple[dict[str, Array], Array]:
    """The fitted arrays, and each image's logits from a fit that never saw its unit."""

    def fit(part: Array) -> dict[str, Array]:
        if isinstance(member, Machine):
            return fit_perceptron(member.recipe, values[part], labels[part], units[part], 0).weights
        return linear_head(values[part], labels[part])

    def apply(weights: dict[str, Array], part: Array) -> Array:
        if isinstance(member, Machine):
            return perceptron.logits(weights, values[part])
        scores: Array = values[part] @ weights["weights"] + weights["bias"]
        return scores

    logits, indices = np.zeros((len(labels), labels.max() + 1)), np.flatnonzero(taught)
    for train, held in _folds(labels[taught], units[taught]):
        logits[indices[held]] = apply(fit(indices[train]), indices[held])
    weights = fit(taught)
    logits[~taught] = apply(weights, ~taught)
    return weights, logits


def _folds(labels: Array, units: Array) -> list[tuple[Array, Array]]:
    """Folds that keep units whole and leave every label something to learn from."""
    for count in (min(_FOLDS, len(set(units))), len(set(units))):
        if count <= np.bincount(labels).min():
            folds = list(StratifiedGroupKFold(count).split(labels, labels, units))
        else:
            folds = [(np.flatnonzero(units != unit), np.flatnonzero(units == unit)) for unit in set(units)]
        if all(len(set(labels[train])) == len(set(labels)) for train, _ in folds):
            break
    return folds


def _gate(store: ModelStore, like: Task, collection: Collection, taught: Array) -> dict[str, Array]:
    """The kind's own references, and those of the user's images that lie furthest from them."""
    gate = store.arrays(like.kind.home, "gate")
    own = np.array([each.description for each in collection.items])[taught]
    furthest = np.argsort([-distance(gate["references"], each) for each in own])[:_MOST_REFERENCES]
    return gate | {"references": np.vstack([gate["references"], as_references(own[furthest])])}


def _install(
    task: Task,
    like: Task,
    manifest: Manifest,
    parts: dict[str, dict[str, Array]],
    trials: dict[str, Trial],
    verdict: str,
    store: ModelStore,
) -> None:
    with library.staging(task.name) as folder:
        for name, arrays in parts.items():
            manifest.add_arrays(folder, name, arrays)
        manifest.write(folder)
        card = {"version": manifest.version, **figures(task, trials["cross-validated"])}
        files = {CARD: json.dumps(card).encode(), PAGE: page(task, trials, verdict).encode()}
        write_files(folder, files | {learned.FILE: learned.description(like, list(task.labels))})
    store.forget(task.name)
