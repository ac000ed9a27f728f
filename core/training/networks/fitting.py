"""The training loop: seeded, checkpointed, on a GPU if there is one."""

import hashlib
import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from core.processing.steps import Stages
from core.support.files import replacing
from core.tasks.declaration import Network, Task
from core.tasks.recipe import Recipe
from core.training.dataset import Sample
from core.training.examples import UNKNOWN, Examples
from core.training.networks.architectures import ARCHITECTURES, Outputs
from core.training.networks.rounding import is_coded, snap
from core.training.networks.trunks import Dino

_CHECKPOINT_SECONDS = 60
_HEAD_LEARNING_RATE = 1e-3
_STRIDE = 32
_ROUNDED_FROM = 0.9
"""From this share of training the network runs as it will ship, and the small weights adapt to that."""


@dataclass(frozen=True)
class Run:
    """Settings of one training run. `epochs` replaces every recipe's own."""

    checkpoints: Path
    seed: int = 0
    epochs: int | None = None
    loaders: int = min(8, (os.cpu_count() or 1) // 4)


def fit(
    task: Task, network: Network, samples: Sequence[Sample], stages_of: Callable[[Sample], Stages], run: Run
) -> nn.Module:
    """Train a network, carrying on from its checkpoint if the recipe, seed and samples are the same."""
    recipe = network.recipe
    if network is task.kind.segmenter:
        # Whether there is anything to outline is the classifiers' question; empty masks teach it to give up.
        samples = [s for s in samples if s.mask_path and s.label not in task.kind.unoutlined]
    samples = [s for s in samples if s.source in network.sources or not network.sources]
    shape = sorted(stages_of(samples[0])[network.input].shape[:2])
    batch = min(recipe.batch, max(2, len(samples)))
    steps = math.ceil((run.epochs or recipe.epochs) * len(samples) / batch)
    torch.manual_seed(run.seed)
    model = ARCHITECTURES[recipe.architecture](len(task.labels) + len(task.subtypes), (shape[0], shape[1]))

    settings = [parameter.default for step in network.input.chain() for parameter in step.parameters]
    identity = (
        recipe.architecture,
        recipe.variation,
        recipe.learning_rate,
        recipe.smallest,
        batch,
        steps,
        shape,
        settings,
        run.seed,
    )
    digest = hashlib.sha256(repr(identity).encode())
    for sample in samples:
        digest.update(f"{sample.label} {sample.subtype}".encode())
        digest.update(b"".join(path.read_bytes() for path in (sample.path, sample.mask_path) if path))
    path = run.checkpoints / f"{task.name}.{network.name}.{digest.hexdigest()[:10]}.pt"
    saved: dict[str, Any] = (
        torch.load(path, "cpu", weights_only=True) if path.exists() else {"step": 0, "weights": {}}
    )
    model.load_state_dict(saved["weights"], strict=False)
    if saved["step"] < steps:
        examples = Examples(task, network, samples, stages_of, run.seed)
        draws = range(saved["step"] * batch, steps * batch)
        loader = DataLoader(
            cast("Dataset[Any]", examples),
            batch,
            sampler=draws,
            num_workers=run.loaders,
            worker_init_fn=_single_threaded,
        )
        bar = tqdm(
            loader,
            f"{task.name} {network.name}",
            total=steps,
            initial=saved["step"],
            unit="step",
            mininterval=1,
        )
        _descend(model, bar, examples.label_shares, recipe, saved, path, run.seed)
        final = {
            name: value.half() if value.ndim > 1 else value for name, value in _changing(model.cpu()).items()
        }
        _save({"step": steps, "weights": final}, path)
        model.load_state_dict(final, strict=False)
    return model.eval()


def _descend(
    model: nn.Module,
    batches: Any,
    label_shares: Any,
    recipe: Recipe,
    saved: dict[str, Any],
    path: Path,
    seed: int,
) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model.to(device).train()
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, weight in model.named_parameters():
        if weight.requires_grad:
            rate = max(recipe.learning_rate, _HEAD_LEARNING_RATE if name.startswith("head") else 0)
            groups.setdefault((rate, 0.05 if weight.ndim > 1 else 0), []).append(weight)
    optimiser = torch.optim.AdamW(
        [{"params": weights, "weight_decay": decay} for (_, decay), weights in groups.items()], fused=True
    )
    if "optimiser" in saved:
        optimiser.load_state_dict(saved["optimiser"])
    prior = torch.tensor(np.log(label_shares + 1e-6), dtype=torch.float32, device=device)
    trained = [weight for weights in groups.values() for weight in weights]
    coded = [weight for weight in trained if is_coded(weight.shape)]
    rounded, last_saved = False, time.monotonic()
    for step, batch in enumerate(batches, saved["step"]):
        torch.manual_seed(seed * batches.total + step)
        done = (step + 0.5) / batches.total
        for group, (rate, _) in zip(optimiser.param_groups, groups, strict=True):
            group["lr"] = rate * min(done / 0.08, 0.5 + 0.5 * math.cos(math.pi * done))
        if done > _ROUNDED_FROM and not rounded:
            rounded = True
            for large in coded:
                snap(large)
            for part in model.modules():
                if isinstance(part, Dino):
                    part.thinned = False
        pictures, *targets = (part.to(device, non_blocking=True) for part in batch)
        with mixed_precision(device):
            outputs = model(_grown(pictures, recipe.smallest, done))
        optimiser.zero_grad()
        torch.autograd.backward(_loss(outputs, prior, *targets))
        for large in coded if rounded else ():
            large.grad = None
        nn.utils.clip_grad_norm_(trained, 2)
        optimiser.step()
        if time.monotonic() - last_saved > _CHECKPOINT_SECONDS:
            _save({"step": step + 1, "weights": _changing(model), "optimiser": optimiser.state_dict()}, path)
            last_saved = time.monotonic()


def _grown(pictures: Tensor, smallest: float, done: float) -> Tensor:
    """The batch at the size for this point of training, in whole strides of a trunk."""
    scale = smallest + (1 - smallest) * (done / _ROUNDED_FROM) ** 2
    size = [_STRIDE * round(scale * side / _STRIDE) for side in pictures.shape[1:3]]
    if scale >= 1 or size[1] >= pictures.shape[2]:
        return pictures
    small = functional.interpolate(
        pictures.permute(0, 3, 1, 2).float(), size, mode="bilinear", antialias=True
    )
    return small.permute(0, 2, 3, 1)


def _loss(outputs: Outputs, prior: Tensor, labels: Tensor, subtypes: Tensor, masks: Tensor) -> Tensor:
    masks = masks[:, None].float()
    if "logits" not in outputs:
        inside = outputs["map"].sigmoid()
        overlap = (2 * (inside * masks).sum((2, 3)) + 20) / ((inside + masks).sum((2, 3)) + 20)
        return functional.binary_cross_entropy_with_logits(outputs["map"], masks) + 1 - overlap.mean()
    logits, extra = outputs["logits"].float().tensor_split([len(prior)], dim=1)
    # Adding the log prior here leaves logits that treat the classes as equally common.
    loss = functional.cross_entropy(logits + prior, labels, label_smoothing=0.02)
    if extra.shape[1]:
        loss = loss + functional.cross_entropy(extra, subtypes, ignore_index=UNKNOWN, reduction="sum") / len(
            labels
        )
    if "gate" in outputs:
        target = functional.adaptive_avg_pool2d(masks, outputs["gate"].shape[2:])  # type: ignore[arg-type]
        loss = loss + functional.binary_cross_entropy_with_logits(
            outputs["gate"], target, (target >= 0).float()
        )
    return loss


def mixed_precision(device: str) -> torch.autocast:
    """Compute in bfloat16 where the hardware does; emulating it is far slower than float32."""
    native = torch.cuda.is_bf16_supported() if device == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device, torch.bfloat16, enabled=native)


def _single_threaded(_: int) -> None:
    cv2.setNumThreads(0)


def _changing(model: nn.Module) -> dict[str, Tensor]:
    fixed = {name for name, weight in model.named_parameters() if not weight.requires_grad}
    return {name: value for name, value in model.state_dict().items() if name not in fixed}


def _save(state: dict[str, Any], path: Path) -> None:
    with replacing(path) as temporary:
        torch.save(state, temporary)
