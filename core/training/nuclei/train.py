"""Fit the detector on the training fields, export it, and choose its settings on the validation fields."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path

import numpy as np
import torch
from tqdm import trange

from core.inference.manifest import Manifest
from core.inference.nuclei import MODEL, NETWORK, Detector, Nuclei, separate
from core.inference.store import ModelStore
from core.processing.methods import geometry
from core.support.errors import DatasetError
from core.support.files import replacing, write_files
from core.training.networks.export import export_any_size
from core.training.networks.fitting import best_device
from core.training.nuclei.dataset import as_scanned, read_fields
from core.training.nuclei.fields import Field, negatives
from core.training.nuclei.fitting import TRUNK, Crops, UNet, fit
from core.training.nuclei.matching import tally

_CHOICES = {"pixel": (0.3, 0.4, 0.5), "nucleus": (0.6, 0.7, 0.8), "votes": (0.3, 0.6)}


@dataclass(frozen=True)
class _Recipe:
    um_per_pixel: float
    steps: int
    batch: int
    side: int
    negatives: int


_RECIPE = _Recipe(0.5, 1062, 8, 112, 10)


class _OnePicture(torch.nn.Module):
    def __init__(self, model: UNet) -> None:
        super().__init__()
        self.model = model

    def forward(self, picture: torch.Tensor) -> dict[str, torch.Tensor]:
        return {"map": self.model(picture)[0]}


def train(data: Path, out: Path, checkpoints: Path, seed: int) -> Path:
    """Write the detector's folder. A finished fit of the same recipe, seed and fields is used again."""
    taught, held = (
        as_scanned([each for own in read_fields(data, split).values() for each in own])
        for split in ("train", "val")
    )
    if not (taught and held):
        raise DatasetError("the table needs fields whose split is train, and others whose split is val")
    outlined = sum(len(np.unique(each.instances)) - 1 for each in taught)
    name = "-".join(map(str, (MODEL, *asdict(_RECIPE).values(), seed, outlined)))
    model = _fitted(taught, checkpoints / f"{name}.pt", seed)
    store = ModelStore(out)
    manifest: Manifest = store.draft(MODEL)
    network = export_any_size(_OnePicture(model), np.zeros((64, 96, 3), np.uint8))
    manifest.parts[NETWORK] = write_files(out, {f"{MODEL}/{NETWORK}.onnx": network})
    manifest.training = asdict(_RECIPE) | {
        "seed": seed,
        "start": TRUNK,
        "fields": len(taught),
        "nuclei": outlined,
    }
    manifest.thresholds = _best_settings(Detector(store), held)
    manifest.write(out / MODEL)
    return out / MODEL


def _fitted(fields: Sequence[Field], checkpoint: Path, seed: int) -> UNet:
    torch.manual_seed(seed)
    model = UNet(pretrained=not checkpoint.is_file())
    if not checkpoint.is_file():
        device = best_device()
        empty = [each for own in negatives(fields, _RECIPE.negatives, seed).values() for each in own]
        crops = Crops(fields, empty, _RECIPE.um_per_pixel, _RECIPE.side, device)
        fit(model, crops, (step / _RECIPE.steps for step in trange(_RECIPE.steps)), device, _RECIPE.batch)
        with replacing(checkpoint) as temporary:
            torch.save(model.state_dict(), temporary)
    model.load_state_dict(torch.load(checkpoint, weights_only=True))
    return model.eval()


def _best_settings(detector: Detector, fields: Sequence[Field]) -> dict[str, float]:
    """Those with the highest mean F1."""
    options = [dict(zip(_CHOICES, each, strict=True)) for each in product(*_CHOICES.values())]
    scores = np.zeros(len(options))
    for picture, instances, scale in fields:
        small = geometry.fit(picture, round(max(picture.shape) * scale / detector.um_per_pixel))
        maps, step = detector.maps(small), np.divide(picture.shape[1::-1], small.shape[1::-1])
        for index, settings in enumerate(options):
            found = separate(maps, small, **settings)
            scores[index] += tally(
                Nuclei(found.centres * step, found.spokes * step, found.haematoxylin), instances
            ).f1
    return options[scores.argmax()]
