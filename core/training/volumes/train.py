"""Rebuild the volume network, and cross-validate its recipe. Only `train` and `val` rows are opened."""

import hashlib
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm, trange

from core.inference.store import ModelStore
from core.inference.volume import MODEL, PART, slice_scores
from core.processing.head_frame import NEIGHBOURS, SIDE
from core.support.files import replacing, write_files
from core.support.types import Array
from core.tasks.brain_tumor import TASK
from core.training.dataset import read_dataset
from core.training.networks.export import export
from core.training.networks.fitting import best_device
from core.training.volumes import selection
from core.training.volumes.fitting import BATCH, fit
from core.training.volumes.network import STARTING_POINT, Shipped, SliceNet
from core.training.volumes.scans import FOLDS, read_scans
from core.training.volumes.stacks import Stack, frame_all

STEPS = 6000
_CHECKING_STEPS = 700
"""The first fold's network ships. The others only check the recipe, and shorter fits err on the safe side."""
_SEEN = ("train", "val")


def train(data: Path, out: Path, checkpoints: Path, seed: int) -> Path:
    """Fit each fold unless it has a checkpoint, set the limits, and write the model's folder."""
    scans = [scan for scan in read_scans(data) if scan.split in _SEEN]
    stacks = frame_all(scans, [each for each in read_dataset(TASK, data).samples if each.split in _SEEN])
    whole = [each for each in stacks if each.whole]
    store = _exported(_fitted(stacks, 0, STEPS, checkpoints, seed), out)
    # Few people have no tumour, so the fitted ones count too: they can only raise the confident limit.
    deciding = [each for each in whole if each.held_out or not each.masks.any()]
    scores = {each.name: _scores(store, each) for each in tqdm(deciding, "limits")}
    limits = selection.choose(deciding, scores)
    outcomes = [selection.outcome(s, scores[s.name], limits.outlined_ml) for s in whole if s.held_out]
    for fold in range(1, FOLDS):
        with tempfile.TemporaryDirectory() as folder:
            other = _exported(_fitted(stacks, fold, _CHECKING_STEPS, checkpoints, seed), Path(folder))
            outcomes += [
                selection.outcome(each, _scores(other, each), limits.outlined_ml)
                for each in tqdm([each for each in whole if each.fold == fold], f"fold {fold}")
            ]
    counts = Counter(f"{s.source}, {s.kind}" for s in stacks if not (s.reformatted or s.held_out))
    folds, manifest = {each.name: each.fold for each in whole}, store.manifest(MODEL)
    manifest.calibrations[PART] = limits.calibration
    manifest.thresholds = {"outlined_ml": limits.outlined_ml, "confident_ml": limits.confident_ml}
    manifest.training = {
        "seed": seed,
        "images": dict(sorted(counts.items())),
        "models": {PART: f"{STARTING_POINT}; {STEPS:,} steps of {BATCH} slices"},
        "checking steps": _CHECKING_STEPS,
        "held out": {
            each.name: " ".join([str(folds[each.name]), *(f"{ml:.2f}" for ml in astuple(each)[1:])])
            for each in outcomes
        },
    }
    manifest.write(out / MODEL)
    return out / MODEL


def _scores(store: ModelStore, stack: Stack) -> Array:
    return slice_scores(store, stack.slices, stack.step_mm, lambda _: None)


def _exported(model: SliceNet, out: Path) -> ModelStore:
    """A store in which the product's own code can run a network."""
    blank = np.zeros((SIDE, SIDE, len(NEIGHBOURS)), np.uint8)
    onnx, _ = export(Shipped(model).eval(), [blank], flips=1, integer=False)
    (store := ModelStore(out)).draft(MODEL).parts[PART] = write_files(out, {f"{MODEL}/{PART}.onnx": onnx})
    return store


def _fitted(stacks: Sequence[Stack], fold: int, steps: int, checkpoints: Path, seed: int) -> SliceNet:
    """The network without one fold, from its checkpoint if the seed, length and stacks are the same."""
    taught = [each for each in stacks if each.fold != fold]
    names = hashlib.sha256(repr([(each.name, each.kind) for each in taught]).encode()).hexdigest()[:10]
    torch.manual_seed(seed)
    path = checkpoints / f"{MODEL}.{steps}.{seed}.{names}.pt"
    model = SliceNet(pretrained=not path.exists())
    if not path.exists():
        progress = (step / steps for step in trange(steps, desc=f"fold {fold}", mininterval=1))
        fit(model, taught, progress, seed, best_device())
        with replacing(path) as temporary:
            torch.save(model.state_dict(), temporary)
    model.load_state_dict(torch.load(path, weights_only=True))
    return model
