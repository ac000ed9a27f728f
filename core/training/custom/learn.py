"""Cross-validate a new task, and install it if it does better than chance."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from core.annotations.measurements import class_percentiles
from core.inference import perceptron
from core.inference.input_check import own_gate
from core.inference.manifest import Manifest
from core.inference.store import CARD, PAGE, ModelStore
from core.io.folders import natural
from core.support.errors import DatasetError, UsageError
from core.support.files import write_files
from core.support.types import Array
from core.tasks import learned
from core.tasks.declaration import Machine, Member, Task
from core.training.custom import corrections, library
from core.training.custom.card import Trial, escaped, figures, page
from core.training.custom.features import measure_all
from core.training.custom.head import COARSE_TILES, fit_head
from core.training.custom.labelled_images import LabelledImage, check_counts, read_labelled
from core.training.perceptrons import fit_perceptron
from core.training.selection import calibrate

_FOLDS = 5
_CONFIDENT_FROM = 0.7
_MARGIN = 0.05
"""How far above chance the interval of the balanced accuracy must begin."""


@dataclass(frozen=True)
class Plan:
    """What to learn, and from what.

    Attributes
    ----------
    data, columns
        As `read_labelled` takes them.
    serious
        The labels that are serious. None where nobody has said.
    order
        Every label, from the lowest grade to the highest; or none, if they are no grades.
        With None, their numbers decide.
    um_per_pixel
        The scale of the fields, which is then the scale at which slides are scored.
    """

    name: str
    data: str
    like: Task
    serious: Sequence[str] | None = None
    order: Sequence[str] | None = None
    columns: Mapping[str, str] | None = None
    um_per_pixel: float | None = None
    overwrite: bool = False


class Mistake(NamedTuple):
    """An image as its table or folder lists it, the label that was taught, and the task's answer."""

    image: LabelledImage
    label: str
    called: str
    score: float


@dataclass(frozen=True)
class Outcome:
    """A task is `kept` if it did better than chance. Only `mistakes` and `remarks` name files."""

    task: Task
    kept: bool
    verdict: str
    card: str
    mistakes: list[Mistake]
    remarks: list[str]

    def details(self, literal: bool = False) -> str:
        """The mistakes and the remarks as Markdown; `literal` keeps file names from being read as markup."""
        mistakes = [f"{each.image}: labelled {each.label}, called {each.called}" for each in self.mistakes]
        return "".join(
            f"\n## {title}\n\n" + "".join(f"- {escaped(item) if literal else item}\n" for item in items)
            for title, items in (("Mistakes", mistakes), ("Noticed", self.remarks))
            if items
        )


def numbered_order(labels: Collection[str]) -> list[str] | None:
    """Labels in the order of their numbers, if all have one but perhaps one, which then comes first."""
    numbered = sorted((label for label in labels if re.search(r"\d", label)), key=_by_number)
    others = [label for label in labels if label not in numbered]
    return others + numbered if len(numbered) > 1 >= len(others) else None


def learn(
    plan: Plan, store: ModelStore, advanced: Callable[[int, int], None] = lambda done, total: None
) -> Outcome:
    """The head alone gives the opinion, and nothing is chosen by the figures."""
    name, like = library.free_name(plan.name, plan.overwrite), plan.like
    listed = read_labelled(plan.data, like, plan.columns)
    changed = corrections.corrected(name, listed)
    origins = {
        each._replace(label=label): each
        for each in listed
        if (label := changed.get(each, each.label)) != corrections.LEFT_OUT
    }
    check_counts(origins)
    description, graded = _description(plan, {each.label for each in origins})
    names = description.labels
    collection = measure_all(learned.declare(name, like, description), list(origins), store, advanced)
    items, units = collection.items, collection.units
    if plan.um_per_pixel and not any(each.image.box for each in items):
        width = plan.um_per_pixel * float(np.median([each.length for each in items]))
        description = msgspec.structs.replace(description, field_um=width)
    task = learned.declare(name, like, description)
    labels = np.array([names.index(each.image.label) for each in items])
    taught = np.array([not each.image.held_out for each in items])
    if alone := [label for k, label in enumerate(names) if len(set(units[taught & (labels == k)])) < 2]:
        raise DatasetError(f"each label needs images of two patients or more, and {', '.join(alone)} has one")

    parts, logits = {}, {}
    for member in task.members:
        values = np.array([each.features[member.name] for each in items])
        parts[member.name], logits[member.name] = _fit(task, member, values, labels, units, taught)
        if isinstance(member, Machine):
            parts[member.features.name] = class_percentiles(values[taught], labels[taught])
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
        title: Trial(labels[part], units[part], {n: each[part] for n, each in shares.items()}, graded)
        for title, part in (("cross-validated", taught), ("held-out test", ~taught))
        if part.any()
    }
    trial = trials["cross-validated"]
    useful = trial.accuracy.low > 1 / len(names) + _MARGIN
    verdict = _verdict(trial, names, any(each.patient or each.image.patient for each in items), useful)
    card = page(task, trials, verdict)
    if useful:
        parts["gate"] = own_gate(store, like.kind, np.array([each.description for each in items])[taught])
        with library.staging(name) as folder:
            for part, arrays in parts.items():
                manifest.add_arrays(folder, part, arrays)
            manifest.write(folder)
            numbers = msgspec.json.encode({"version": manifest.version, **figures(task, trial)})
            write_files(
                folder, {CARD: numbers, PAGE: card.encode(), learned.FILE: msgspec.json.encode(description)}
            )
        store.forget(name)
    mistakes = [
        Mistake(origins[each.image], each.image.label, called, float(row.max()))
        for each, row in zip(items, shares[learned.PROBE], strict=True)
        if (called := names[row.argmax()]) != each.image.label
    ]
    relabelled = [
        f"You changed {each} from {each.label} to {to or 'left out'}" for each, to in changed.items()
    ]
    mistakes.sort(key=lambda each: -each.score)
    return Outcome(task, useful, verdict, card, mistakes, relabelled + collection.remarks)


def _by_number(label: str) -> tuple[list[int], str]:
    return [int(each) for each in re.findall(r"\d{1,9}", label)], label


def _description(plan: Plan, labels: set[str]) -> tuple[learned.Description, bool]:
    """The task's file, and whether its labels are grades in order."""
    order = numbered_order(labels) if plan.order is None else library.among(plan.order, labels)
    if order and (missing := labels - set(order)):
        raise UsageError(f"the order must name every label, and lacks {', '.join(sorted(missing))}")
    if plan.um_per_pixel is not None and not (plan.like.kind.field and 0.05 <= plan.um_per_pixel <= 20):
        raise UsageError("a scale is for histology, and lies between 0.05 and 20 micrometres a pixel")
    names = tuple(order or sorted(labels, key=natural))
    serious = None if plan.serious is None else library.serious_among(plan.serious, names)
    return learned.Description(learned.FORMAT, plan.like.name, names, serious), bool(order) and len(names) > 2


def _verdict(trial: Trial, names: Sequence[str], by_patient: bool, useful: bool) -> str:
    sentences = (
        f"Cross-validated by {'patient' if by_patient else 'image'}, the balanced accuracy is "
        f"{trial.accuracy}; chance is {1 / len(names):.2f}.",
        f"Quadratic weighted kappa is {trial.kappa(learned.PROBE)}, in the order {', '.join(names)}."
        if trial.graded
        else "",
        "No patients were given, so this flatters if several images share one." * (not by_patient),
        "That is not clearly better than chance, so the task was not kept." * (not useful),
    )
    return " ".join(filter(None, sentences))


def _fit(
    task: Task, member: Member, values: Array, labels: Array, units: Array, taught: Array
) -> tuple[dict[str, Array], Array]:
    """The fitted arrays, and each image's logits from a fit that never saw its unit."""
    tissue = task.kind.field is not None

    def fit(part: Array) -> dict[str, Array]:
        if isinstance(member, Machine):
            return fit_perceptron(member.recipe, values[part], labels[part], units[part], 0).weights
        head = fit_head(values[part], labels[part], units[part], uniform=tissue)
        return head | {"coarse": np.array(COARSE_TILES if tissue else (), int)}

    def apply(weights: dict[str, Array], part: Array) -> Array:
        if isinstance(member, Machine):
            return perceptron.logits(weights, values[part])
        scores: Array = values[part].mean(1, dtype=np.float64) @ weights["weights"] + weights["bias"]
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
