"""Train and score the comparison networks that do not ship."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from core.inference.manifest import softmax
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.processing.steps import Stages
from core.support.types import Array
from core.tasks.declaration import Network
from core.training.dataset import Dataset, Sample
from core.training.evaluation.figures import Figures, ranking
from core.training.evaluation.metrics import Measures
from core.training.networks.fitting import Run, fit, mixed_precision
from core.training.networks.trunks import Trunk
from core.training.perceptrons import logistic
from core.training.progress import each


def score_baselines(dataset: Dataset, store: ModelStore, run: Run) -> dict[str, Figures]:
    """Each baseline's figures: on the test split, or on all other sources if it is limited to some."""
    task, train, labels = dataset.task, dataset.with_borrowed("train"), dataset.labels

    def stages(sample: Sample) -> Stages:
        return Inference(sample.image(), store).stages

    def outputs(network: Network, model: Callable[[Tensor], Tensor], samples: Sequence[Sample]) -> Array:
        def one(sample: Sample) -> Array:
            with torch.no_grad(), mixed_precision("cpu"):
                return (
                    model(torch.tensor(np.atleast_3d(stages(sample)[network.input])[None]))[0].float().numpy()
                )

        return np.array(each(network.name, one, samples))

    def figures(network: Network) -> Figures:
        samples = (
            [s for s in dataset.samples if s.source not in network.sources]
            if network.sources
            else dataset.split("test")
        )
        if network.recipe.epochs:
            model = fit(task, network, train, stages, run)
            probabilities = softmax(outputs(network, lambda batch: model(batch)["logits"], samples))
        else:
            trunk = Trunk(network.recipe.architecture, num_classes=0).eval()
            pooled = partial(outputs, network, lambda batch: trunk(batch)[-1].mean((2, 3)))
            probabilities = logistic(pooled(train[::3]), labels(train[::3]), pooled(samples))
        return ranking(task, Measures([sample.group for sample in samples]), labels(samples), probabilities)

    sources = {sample.source for sample in dataset.split("train")}
    return {network.name: figures(network) for network in task.baselines if set(network.sources) < sources}
