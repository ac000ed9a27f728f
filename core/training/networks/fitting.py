"""The training loop: seeded, checkpointed, on a GPU if there is one."""

import hashlib
import math
import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast

import cv2
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from core.processing.steps import Stages
from core.support.files import replacing
from core.support.types import Array
from core.tasks.declaration import Network, Task
from core.tasks.recipe import Recipe
from core.training.dataset import Sample
from core.training.examples import Copy, Examples, TrunkExamples, copier, copies_of
from core.training.networks import losses
from core.training.networks.architectures import ARCHITECTURES, Shared
from core.training.networks.described import Descriptions
from core.training.networks.rounding import is_coded, snap
from core.training.networks.trunks import Dino
from core.training.progress import each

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
    # Loaders are forked, because steps hold closures, which cannot be sent to a new process.
    loaders: int = min(8, (os.cpu_count() or 1) // 4) if sys.platform == "linux" else 0


def _usable(task: Task, network: Network, samples: Sequence[Sample]) -> list[Sample]:
    """The samples that a network learns from."""
    if network is task.kind.segmenter:
        # Whether there is anything to outline is the classifiers' question; empty masks teach it to give up.
        samples = [s for s in samples if s.mask_path and s.label not in task.kind.unoutlined]
    return [s for s in samples if s.source in network.sources or not network.sources]


def fit(
    task: Task, network: Network, samples: Sequence[Sample], stages_of: Callable[[Sample], Stages], run: Run
) -> nn.Module:
    """Train a network, carrying on from its checkpoint if the recipe, seed and samples are the same."""
    recipe, samples = network.recipe, _usable(task, network, samples)
    batch, steps = _schedule(recipe, len(samples), run)
    rows, columns = _shape(network, samples, stages_of)
    torch.manual_seed(run.seed)
    outputs = len(recipe.outputs) or len(task.labels) + len(task.subtypes)
    model = ARCHITECTURES[recipe.architecture](outputs, (rows, columns))

    path = checkpoint(task, network, samples, stages_of, run)
    saved: dict[str, Any] = (
        torch.load(path, "cpu", weights_only=True) if path.exists() else {"step": 0, "weights": {}}
    )
    learner = model.heads if isinstance(model, Shared) else model
    learner.load_state_dict(saved["weights"], strict=False)
    if saved["step"] < steps:
        examples = (
            TrunkExamples(recipe.questions, _copies(network, model, samples, stages_of, run), run.seed)
            if recipe.questions
            else Examples(task, network, samples, stages_of, run.seed)
        )
        draws = range(saved["step"] * batch, steps * batch)
        loader = DataLoader(
            cast("Dataset[Any]", examples),
            batch,
            sampler=draws,
            num_workers=run.loaders,
            worker_init_fn=_single_threaded,
            multiprocessing_context="fork" if run.loaders else None,
            pin_memory=best_device() == "cuda",
        )
        bar = tqdm(
            loader,
            f"{task.name} {network.name}",
            total=steps,
            initial=saved["step"],
            unit="step",
            mininterval=1,
        )
        _descend(learner, bar, examples.prior, recipe, saved, path, run.seed)
        final = {
            name: value.half() if value.ndim > 1 else value
            for name, value in _changing(learner.cpu()).items()
        }
        _save({"step": steps, "weights": final}, path)
        learner.load_state_dict(final, strict=False)
    return model.eval()


def checkpoint(
    task: Task, network: Network, samples: Sequence[Sample], stages_of: Callable[[Sample], Stages], run: Run
) -> Path:
    """The file of a fit, named after everything that decides its outcome."""
    recipe, samples = network.recipe, _usable(task, network, samples)
    settings = [
        (step.name, [setting.default for setting in step.parameters]) for step in network.input.chain()
    ]
    identity = (
        recipe.architecture,
        recipe.variation,
        recipe.learning_rate,
        recipe.smallest,
        *_schedule(recipe, len(samples), run),
        _shape(network, samples, stages_of),
        settings,
        run.seed,
        recipe.questions,
        recipe.copies,
    )
    return run.checkpoints / f"{task.name}.{network.name}.{_digest(identity, samples)}.pt"


def _copies(
    network: Network,
    model: nn.Module,
    samples: Sequence[Sample],
    stages_of: Callable[[Sample], Stages],
    run: Run,
) -> list[tuple[Sample, Copy]]:
    if isinstance(model, Shared):
        return _described(network, model, stages_of, run).varied(samples)
    used = [sample for sample in samples if copies_of(sample, network.recipe)]
    copiers = each("reading", lambda sample: copier(network, sample, stages_of(sample)), used)
    return [
        pair for pair in zip(used, copiers, strict=True) for _ in range(copies_of(pair[0], network.recipe))
    ]


def _described(
    network: Network, model: Shared, stages_of: Callable[[Sample], Stages], run: Run
) -> Descriptions:
    return Descriptions(network, model.layers, stages_of, run.checkpoints, run.seed)


def _shape(network: Network, samples: Sequence[Sample], stages_of: Callable[[Sample], Stages]) -> list[int]:
    return sorted(stages_of(samples[0])[network.input].shape[:2])


def _digest(identity: object, samples: Sequence[Sample]) -> str:
    return hashlib.sha256(repr((identity, [s.fingerprint for s in samples])).encode()).hexdigest()[:10]


def _schedule(recipe: Recipe, count: int, run: Run) -> tuple[int, int]:
    """The size of a batch, and the number of steps."""
    batch = min(recipe.batch, max(2, count))
    return batch, math.ceil((run.epochs or recipe.epochs) * count / batch)


def best_device() -> str:
    """A GPU if torch finds one."""
    return "cuda" if torch.cuda.is_available() else "cpu"


def _rate(name: str, recipe: Recipe) -> float:
    """The peak learning rate of the weight with this name."""
    if name.startswith("head"):
        return max(recipe.learning_rate, _HEAD_LEARNING_RATE)
    return recipe.learning_rate


def _descend(
    model: nn.Module,
    batches: Any,
    log_prior: Array,
    recipe: Recipe,
    saved: dict[str, Any],
    path: Path,
    seed: int,
) -> None:
    model.to(device := best_device()).train()
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, weight in model.named_parameters():
        if weight.requires_grad:
            groups.setdefault((_rate(name, recipe), 0.05 if weight.ndim > 1 else 0), []).append(weight)
    optimiser = torch.optim.AdamW(
        [{"params": weights, "weight_decay": decay} for (_, decay), weights in groups.items()], fused=True
    )
    if "optimiser" in saved:
        optimiser.load_state_dict(saved["optimiser"])
    prior = torch.tensor(log_prior, dtype=torch.float32, device=device)
    loss: Callable[..., Tensor] = (
        partial(losses.of_trunk, recipe.questions) if recipe.questions else losses.of_network
    )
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
        torch.autograd.backward(loss(outputs, prior, *targets))
        for large in coded if rounded else ():
            large.grad = None
        nn.utils.clip_grad_norm_(trained, 2, error_if_nonfinite=True)  # or it would spoil the checkpoint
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
