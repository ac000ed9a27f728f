"""Rebuild one task's model folder from labelled images. Only `train` and `val` images are opened."""

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from core.annotations.measurements import class_percentiles
from core.inference.input_check import SIDE
from core.inference.manifest import FILE
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import Image
from core.processing.steps import Stages, Step
from core.support.errors import DatasetError, UsageError
from core.support.files import write_files
from core.support.types import Array
from core.tasks import task_named, tasks_for
from core.tasks.declaration import FeatureSet, Head, Machine, Member, Network, Task
from core.training import selection
from core.training.augment import degrade
from core.training.dataset import NORMAL, Dataset, Sample
from core.training.examples import copies_of, model_input
from core.training.networks import fitting
from core.training.networks.architectures import Describer, Shared
from core.training.networks.export import export
from core.training.networks.fitting import Run
from core.training.networks.trunks import starting_point
from core.training.perceptrons import fit_perceptron
from core.training.progress import each

_RANGE_SAMPLES = 32


def train(dataset: Dataset, out: Path, run: Run, only: Collection[str] | None = None) -> Path:
    """Write the task's folder below `out`, and return it.

    With `only`, the other parts are copied from the task's present models, in `out` or else shipped.
    The ensemble is calibrated afresh either way.
    """
    task, names = dataset.task, parts_of(dataset.task)
    wanted = set(names if only is None else only)
    if unknown := wanted - set(names):
        raise UsageError(f"{task.name} has no part {min(unknown)!r}; choose from {', '.join(names)}")
    dataset.require("train", "val")
    if "segmenter" in wanted and not any(sample.mask_path for sample in dataset.split("train")):
        raise DatasetError("the train split has no masks, which the segmentation network needs")
    _Build(dataset, out, run, wanted).all()
    return out / task.name


def parts_of(task: Task) -> list[str]:
    """The names of all that training makes for a task."""
    home = ["segmenter"] * bool(task.kind.segmenter) + ["describer"] if task.kind.home == task.name else []
    features = (each.name for each in task.feature_sets)
    return list(dict.fromkeys([*home, *task.fitted, *features, *map(_part, task.members)]))


def _part(member: Member) -> str:
    return member.trunk.name if isinstance(member, Head) else member.name


class _Build:
    """Each part is exported at once, so later parts learn from exactly what the product will compute."""

    def __init__(self, dataset: Dataset, out: Path, run: Run, wanted: set[str]) -> None:
        self.dataset, self.task, self.out, self.run, self.wanted = dataset, dataset.task, out, run, wanted
        self.store, self.present = ModelStore(out), ModelStore(out)
        self.manifest = self.store.draft(self.task.name)
        self.samples = dataset.with_borrowed("train")
        self.home = task_named(self.task.kind.home)
        self.manifest.training = {"seed": run.seed, "images": _counts(self.samples), "models": {}, "fits": {}}

    def all(self) -> None:
        task, wanted = self.task, self.wanted
        self.keep([name for name in parts_of(task) if name not in wanted])
        if "segmenter" in wanted and task.kind.segmenter:
            self.network(task, task.kind.segmenter, self.samples)
        if "describer" in wanted:
            self.describer()
        for name, (step, fit_array) in task.fitted.items():
            if name in wanted:
                results = each(name, partial(self.result, step), self.dataset.split("train"))
                self.arrays(name, {"values": fit_array(results)})
        members = [member for member in task.members if _part(member) in wanted]
        for features in task.feature_sets:
            if features.name in wanted or any(getattr(m, "features", None) is features for m in members):
                self.features(features)
        for member in members:
            if isinstance(member, Network):
                self.network(task, member, self.samples)
        for trunk in dict.fromkeys(member.trunk for member in members if isinstance(member, Head)):
            # Every task of the kind makes the same trunk from the same data, so it is fitted and stored once.
            films = self.dataset.of_kind("train")
            self.network(self.home, trunk, films, shared=True)
            counts = _counts([each for each in films if copies_of(each, trunk.recipe)])
            self.manifest.training[f"{trunk.name} images"] = counts
        self.calibrate_alone([member for member in members if member.published])
        self.calibrate_ensemble([member for member in task.members if not member.published])
        self.manifest.write(self.out / task.name)

    def keep(self, names: Sequence[str]) -> None:
        """Copy some parts, with their calibration, from the present models."""
        if not names:
            return
        present, manifest = self.present.manifest(self.task.name), self.manifest
        for name in names:
            manifest.parts[name] = write_files(self.out, self.present.files(self.task.name, name))
        kept = [member for member in self.task.members if _part(member) in names]
        manifest.calibrations = {member.name: present.calibrations[member.name] for member in kept}
        manifest.training = present.training | manifest.training
        if kept:
            manifest.training["images"] = present.training["images"]
        for key in ("models", "fits"):
            manifest.training[key] = {n: v for n, v in present.training.get(key, {}).items() if n in names}

    def logits(self, members: Sequence[Member], samples: Sequence[Sample]) -> dict[str, Array]:
        """What the exported members make of some samples."""

        def one(sample: Sample) -> list[Array]:
            inference = Inference(sample.image(), self.store)
            return [inference.outputs(self.task, member)["logits"] for member in members]

        rows = each("validation", one, samples) if members else []
        return {member.name: np.array([row[index] for row in rows]) for index, member in enumerate(members)}

    def calibrate_alone(self, members: Sequence[Member]) -> None:
        validation = self.dataset.with_borrowed("val")
        for name, logits in self.logits(members, validation).items():
            calibration = selection.calibrate(logits, self.dataset.labels(validation), len(self.task.labels))
            self.manifest.calibrations[name] = calibration

    def calibrate_ensemble(self, members: Sequence[Member]) -> None:
        held = self.dataset.with_borrowed("val")
        if any(isinstance(member, Head) for member in members):
            validation = self.dataset.of_kind("val")
            held = [validation[row] for row in self.dataset.judging(validation)]
        scores = selection.HeldOut(
            self.logits(members, held),
            self.dataset.labels(held),
            np.array([sample.source for sample in held]),
            np.array([sample.label == NORMAL for sample in held]),
        )
        selection.choose(self.task, scores, self.manifest)

    def stages(self, sample: Sample) -> Stages:
        return Inference(sample.image(), self.store).stages

    def result(self, step: Step, sample: Sample) -> Array:
        return self.stages(sample)[step]

    def inference(self, picture: Array) -> Inference:
        return Inference(Image.of(picture), self.store)

    def network(self, task: Task, network: Network, samples: Sequence[Sample], shared: bool = False) -> None:
        """Fit and export a network, unless `out` already holds the export of the same fit."""
        name, recipe, training = network.name, network.recipe, self.manifest.training
        fit = training["fits"][name] = fitting.checkpoint(task, network, samples, self.stages, self.run).stem
        for other in tasks_for(task.kind):
            if (self.out / other.name / FILE).exists():
                done = self.present.manifest(other.name)
                if done.training.get("fits", {}).get(name) == fit:
                    self.manifest.parts[name] = done.parts[name]
                    training["models"][name] = done.training["models"][name]
                    return
        model = fitting.fit(task, network, samples, self.stages, self.run)
        typical = samples[:: max(1, len(samples) // _RANGE_SAMPLES)]
        pictures = [model_input(task, self.stages(sample)[network.input]) for sample in typical]
        onnx, weights = export(model, pictures, recipe.flips, recipe.integer)
        path = _shared_path(onnx) if shared else f"{task.name}/{name}.onnx"
        self.manifest.parts[name] = write_files(self.out, {path: onnx, **weights})
        frozen = ", frozen" if isinstance(model, Shared) else ""
        training["models"][name] = (
            f"{starting_point(model)}{frozen}; {self.run.epochs or recipe.epochs} epochs"
        )

    def describer(self) -> None:
        model = Describer((SIDE, SIDE)).eval()
        onnx, shared = export(model, [np.zeros((SIDE, SIDE, 3), np.uint8)], flips=1, integer=True)
        self.manifest.parts["describer"] = write_files(self.out, {_shared_path(onnx): onnx, **shared})
        self.manifest.training["models"]["describer"] = f"{starting_point(model)}; frozen"

    def features(self, features: FeatureSet) -> None:
        """Record where each class's values lie, and fit the members that read them."""

        def measure(index: int) -> list[Array]:
            # A second, resampled and recompressed copy keeps a member from learning the file format.
            picture = self.samples[index].image().display
            copy = degrade(picture, 0.8, np.random.default_rng([self.run.seed, index]))
            return [self.inference(each).features(features) for each in (picture, copy)]

        values, labels = (
            np.array(each(features.name, measure, range(len(self.samples)))),
            self.dataset.labels(self.samples),
        )
        self.arrays(features.name, class_percentiles(values[:, 0], labels))
        groups = np.repeat([sample.group for sample in self.samples], 2)
        for member in self.task.members:
            if isinstance(member, Machine) and member.features is features and member.name in self.wanted:
                fitted = fit_perceptron(
                    member.recipe, np.vstack(list(values)), labels.repeat(2), groups, self.run.seed
                )
                self.arrays(member.name, fitted.weights)
                self.manifest.training["models"][member.name] = (
                    f"hidden width {fitted.width}, chosen by cross-validation (balanced accuracy "
                    f"{fitted.cross_validated:.3f})"
                )

    def arrays(self, name: str, arrays: Mapping[str, Array]) -> None:
        self.manifest.add_arrays(self.out / self.task.name, name, arrays)


def _counts(samples: Sequence[Sample]) -> dict[str, int]:
    return dict(sorted(Counter(f"{s.source}, {label}" for s in samples for label in s.labels).items()))


def _shared_path(onnx: bytes) -> str:
    return f"shared/{hashlib.sha256(onnx).hexdigest()[:12]}.onnx"
