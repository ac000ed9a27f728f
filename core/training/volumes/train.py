"""Rebuild the volume network. Only `train` and `val` rows are opened."""

from collections import Counter
from dataclasses import astuple
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm, trange

from core.inference.store import ModelStore
from core.inference.volume import MODEL, PART, slice_scores
from core.processing.head_frame import NEIGHBOURS, SIDE
from core.support.files import replacing, write_files
from core.tasks.brain_tumor import TASK
from core.training.dataset import read_dataset
from core.training.networks.export import export
from core.training.volumes import selection
from core.training.volumes.fitting import BATCH, fit
from core.training.volumes.network import STARTING_POINT, Shipped, SliceNet
from core.training.volumes.scans import read_scans
from core.training.volumes.stacks import Stack, frame_all

STEPS = 1700
_SEEN = ("train", "val")


def train(data: Path, out: Path, checkpoints: Path, seed: int) -> Path:
    """Fit the network unless it has a checkpoint, set its limits, and write the model's folder."""
    scans = [scan for scan in read_scans(data) if scan.split in _SEEN]
    stacks = frame_all(scans, [each for each in read_dataset(TASK, data).samples if each.split in _SEEN])
    model, taken = _fitted([each for each in stacks if not each.held_out], checkpoints / MODEL, seed)
    blank = np.zeros((SIDE, SIDE, len(NEIGHBOURS)), np.uint8)
    onnx, _ = export(Shipped(model).eval(), [blank], flips=1, integer=False)
    manifest = (store := ModelStore(out)).draft(MODEL)
    manifest.parts[PART] = write_files(out, {f"{MODEL}/{PART}.onnx": onnx})
    # Few people have no tumour, so the fitted ones count too: they can only raise the confident limit.
    volumes = [each for each in stacks if each.whole and (each.held_out or not each.masks.any())]
    scores = {
        s.name: slice_scores(store, s.slices, s.step_mm, lambda _: None) for s in tqdm(volumes, "limits")
    }
    limits = selection.choose(volumes, scores)
    counts = Counter(
        f"{stack.source}, {stack.kind}" for stack in stacks if not (stack.reformatted or stack.held_out)
    )
    outcomes = (
        selection.outcome(stack, scores[stack.name], limits.outlined_ml)
        for stack in volumes
        if stack.held_out
    )
    manifest.calibrations[PART] = limits.calibration
    manifest.thresholds = {"outlined_ml": limits.outlined_ml, "confident_ml": limits.confident_ml}
    manifest.training = {
        "seed": seed,
        "images": dict(sorted(counts.items())),
        "models": {PART: f"{STARTING_POINT}; {taken:,} steps of {BATCH} slices"},
        "held out": {each.name: " ".join(f"{ml:.2f}" for ml in astuple(each)[1:]) for each in outcomes},
    }
    manifest.write(out / MODEL)
    return out / MODEL


def _fitted(stacks: list[Stack], folder: Path, seed: int) -> tuple[SliceNet, int]:
    """The network and its number of steps, from the checkpoint if there is one."""
    if not (checkpoint := folder / "weights.npz").exists():
        torch.manual_seed(seed)
        model = SliceNet(pretrained=True)
        steps = fit(model, stacks, (step / STEPS for step in trange(STEPS, desc=PART, mininterval=1)), seed)
        weights = {name: value.numpy() for name, value in model.state_dict().items()}
        with replacing(checkpoint) as temporary:
            np.savez(temporary, allow_pickle=False, steps=steps, **weights)
    model = SliceNet(pretrained=False)
    with np.load(checkpoint) as saved:
        model.load_state_dict({name: torch.from_numpy(saved[name]) for name in model.state_dict()})
        return model, int(saved["steps"])
