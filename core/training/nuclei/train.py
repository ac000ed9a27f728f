"""Fit the detector on the training fields, export it, and choose its settings on the validation fields."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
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
from core.training.nuclei.fields import Field, negatives, thinned
from core.training.nuclei.fitting import TRUNK, Crops, UNet, fit
from core.training.nuclei.matching import tally

_CHOICES = {"pixel": (0.3, 0.4, 0.5), "nucleus": (0.6, 0.7, 0.8), "votes": (0.3, 0.6)}


_UM_PER_PIXEL, _BATCH, _SIDE, _NEGATIVES = 0.5, 8, 112, 30


@dataclass(frozen=True)
class _Stage:
    """`thinned` is the share of the fields that also get a sparse copy."""

    steps: int
    rate: float
    thinned: float


_STAGES = (_Stage(4800, 2e-3, 0), _Stage(900, 5e-4, 0.6))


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
    stem = checkpoints / f"{MODEL}-{seed}-{outlined}"
    crowded, model = (_fitted(taught, stages, stem, seed) for stages in (_STAGES[:-1], _STAGES))
    # The mean of the weights keeps most of each stage's gain (Wortsman et al. 2022).
    for own, earlier in zip(model.state_dict().values(), crowded.state_dict().values(), strict=True):
        own.copy_((own + earlier) / 2)
    store = ModelStore(out)
    manifest: Manifest = store.draft(MODEL)
    network = export_any_size(_OnePicture(model), np.zeros((64, 96, 3), np.uint8))
    manifest.parts[NETWORK] = write_files(out, {f"{MODEL}/{NETWORK}.onnx": network})
    manifest.training = {
        "um_per_pixel": _UM_PER_PIXEL,
        "steps": sum(stage.steps for stage in _STAGES),
        "batch": _BATCH,
        "seed": seed,
        "start": TRUNK,
        "fields": len(taught),
        "nuclei": outlined,
    }
    manifest.thresholds = _best_settings(Detector(store), held)
    manifest.write(out / MODEL)
    return out / MODEL


def _fitted(fields: Sequence[Field], stages: Sequence[_Stage], stem: Path, seed: int) -> UNet:
    """The network after some stages, each of which keeps a checkpoint."""
    *earlier, stage = stages
    recipe = repr((list(stages), _UM_PER_PIXEL, _BATCH, _SIDE, _NEGATIVES)).encode()
    checkpoint = stem.with_name(f"{stem.name}-{hashlib.sha256(recipe).hexdigest()[:10]}.pt")
    torch.manual_seed(seed)
    if not checkpoint.is_file():
        model = _fitted(fields, earlier, stem, seed) if earlier else UNet()
        random, device = np.random.default_rng(seed), best_device()
        sparse = [thinned(each, random) for each in fields if random.random() < stage.thinned]
        empty = [each for own in negatives(fields, _NEGATIVES, seed).values() for each in own]
        crops = Crops([*fields, *sparse], empty, _UM_PER_PIXEL, _SIDE, device)
        fit(model, crops, (step / stage.steps for step in trange(stage.steps)), device, _BATCH, stage.rate)
        with replacing(checkpoint) as temporary:
            torch.save(model.state_dict(), temporary)
    (model := UNet(pretrained=False)).load_state_dict(torch.load(checkpoint, weights_only=True))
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
