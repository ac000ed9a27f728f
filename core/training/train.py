"""Rebuild one task's model folder from labelled images. Only `train` and `val` images are opened."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from core.annotations.measurements import class_percentiles
from core.inference.input_check import SIDE
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import Image
from core.processing.methods import contrast
from core.processing.steps import Stages, Step
from core.support.errors import DatasetError
from core.support.files import write_files
from core.support.types import Array
from core.tasks import tasks_for
from core.tasks.declaration import FeatureSet, Machine, Network
from core.training import selection
from core.training.augment import degrade
from core.training.dataset import Dataset, Sample
from core.training.gate import fit_gate
from core.training.networks.architectures import Describer
from core.training.networks.export import export
from core.training.networks.fitting import Run, fit
from core.training.networks.trunks import starting_point
from core.training.perceptrons import fit_perceptron
from core.training.progress import each

_RANGE_SAMPLES = 32


def train(dataset: Dataset, out: Path, run: Run) -> Path:
    """Write the task's folder below `out`, and return it."""
    dataset.require("train", "val")
    masked = any(sample.mask_path for sample in dataset.split("train"))
    if dataset.task.kind.home == dataset.task.name and dataset.task.kind.segmenter and not masked:
        raise DatasetError("the train split has no masks, which the segmentation network needs")
    _Build(dataset, out, run).all()
    return out / dataset.task.name


class _Build:
    """Each part is exported at once, so later parts learn from exactly what the product will compute."""

    def __init__(self, dataset: Dataset, out: Path, run: Run) -> None:
        self.dataset, self.task, self.out, self.run = dataset, dataset.task, out, run
        self.store = ModelStore(out)
        self.manifest = self.store.draft(self.task.name)
        self.samples = dataset.with_borrowed("train")
        counts = Counter(f"{sample.source}, {sample.label}" for sample in self.samples)
        self.manifest.training = {"seed": run.seed, "images": dict(sorted(counts.items())), "models": {}}

    def all(self) -> None:
        task = self.task
        if task.kind.home == task.name:
            if task.kind.segmenter:
                self.network(task.kind.segmenter)
            self.input_check()
        for name, (step, fit_array) in task.fitted.items():
            results = each(name, partial(self.result, step), self.dataset.split("train"))
            self.arrays(name, {"values": fit_array(results)})
        for features in task.feature_sets:
            self.features(features)
        for member in task.members:
            if isinstance(member, Network):
                self.network(member)
        validation = self.dataset.with_borrowed("val")
        rows = each("validation", self.logits, validation)
        logits = {member.name: np.array([row[member.name] for row in rows]) for member in task.members}
        selection.choose(task, logits, self.dataset.labels(validation), self.manifest)
        self.manifest.write(self.out / task.name)

    def stages(self, sample: Sample) -> Stages:
        return Inference(sample.image(), self.store).stages

    def result(self, step: Step, sample: Sample) -> Array:
        return self.stages(sample)[step]

    def examine(self, picture: Array) -> Inference:
        return Inference(Image.of(picture), self.store)

    def logits(self, sample: Sample) -> dict[str, Array]:
        inference = Inference(sample.image(), self.store)
        return {member.name: inference.outputs(self.task, member)["logits"] for member in self.task.members}

    def network(self, network: Network) -> None:
        model, recipe = fit(self.task, network, self.samples, self.stages, self.run), network.recipe
        typical = self.samples[:: max(1, len(self.samples) // _RANGE_SAMPLES)]
        pictures = [self.stages(sample)[network.input] for sample in typical]
        pictures = [
            picture.swapaxes(0, 1) if picture.shape[0] > picture.shape[1] else picture for picture in pictures
        ]
        onnx, shared = export(
            model,
            list(map(contrast.rgb, pictures)) if self.task.kind.colour else pictures,
            recipe.flips,
            recipe.integer,
        )
        self.manifest.parts[network.name] = write_files(
            self.out, {f"{self.task.name}/{network.name}.onnx": onnx, **shared}
        )
        epochs = self.run.epochs or recipe.epochs
        self.manifest.training["models"][network.name] = f"{starting_point(model)}; {epochs} epochs"

    def input_check(self) -> None:
        kind, model = self.task.kind, Describer((SIDE, SIDE)).eval()
        onnx, shared = export(model, [np.zeros((SIDE, SIDE, 3), np.uint8)], flips=1, integer=True)
        name = f"shared/{hashlib.sha256(onnx).hexdigest()[:12]}.onnx"
        self.manifest.parts["describer"] = write_files(self.out, {name: onnx, **shared})
        self.manifest.training["models"]["describer"] = f"{starting_point(model)}; frozen"
        others = (self.dataset.neighbour(task.name) for task in tasks_for(kind) if task is not self.task)
        sets = [self.dataset, *filter(None, others)]
        train, validation = (
            [sample for data in sets for sample in data.split(split)] for split in ("train", "val")
        )
        self.arrays(
            "gate",
            fit_gate(
                kind,
                train,
                validation,
                lambda p: self.examine(p).input_check.description(kind),
                self.run.seed,
            ),
        )

    def features(self, features: FeatureSet) -> None:
        """Record where each class's values lie, and fit the members that read them."""

        def measure(index: int) -> list[Array]:
            # A second, resampled and recompressed copy keeps a member from learning the file format.
            picture = self.samples[index].image().display
            copy = degrade(picture, 0.8, np.random.default_rng([self.run.seed, index]))
            return [self.examine(each).features(features) for each in (picture, copy)]

        values, labels = (
            np.array(each(features.name, measure, range(len(self.samples)))),
            self.dataset.labels(self.samples),
        )
        self.arrays(features.name, class_percentiles(values[:, 0], labels))
        groups = np.repeat([sample.group for sample in self.samples], 2)
        for member in self.task.members:
            if isinstance(member, Machine) and member.features is features:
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
