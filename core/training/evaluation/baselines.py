"""Train and score the comparison networks that do not ship."""

import numpy as np
import torch

from core.models.examination import Examination
from core.models.manifest import softmax
from core.models.store import ModelStore
from core.steps import Stages
from core.tasks.declaration import Network
from core.training.dataset import Dataset, Sample
from core.training.evaluation.figures import Figures, ranking
from core.training.evaluation.metrics import Measures
from core.training.networks.fitting import Run, fit
from core.training.progress import each
from core.types import Array


def score_baselines(dataset: Dataset, store: ModelStore, run: Run) -> dict[str, Figures]:
    """Each baseline's figures: on the test split, or on all other sources if it is limited to some."""
    task = dataset.task

    def stages(sample: Sample) -> Stages:
        return Examination(sample.image(), store).stages

    def figures(network: Network) -> Figures:
        samples = [s for s in dataset.samples if s.source not in network.sources] if network.sources else dataset.split("test")
        model = fit(task, network, dataset.with_borrowed("train"), stages, run)

        def logits(sample: Sample) -> Array:
            with torch.no_grad():
                return np.array(model(torch.tensor(np.atleast_3d(stages(sample)[network.input])[None]))["logits"][0])

        probabilities = softmax(np.array(each(network.name, logits, samples)))
        truth = np.array(task.columns(tuple(sample.label for sample in samples)))
        return ranking(task, Measures([sample.group for sample in samples]), truth, probabilities)

    sources = {sample.source for sample in dataset.split("train")}
    return {network.name: figures(network) for network in task.baselines if set(network.sources) < sources}
