"""Fit the network to framed stacks."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from core.processing.head_frame import SIDE, neighbours
from core.support.types import Array
from core.training.volumes.augment import example
from core.training.volumes.network import SliceNet
from core.training.volumes.stacks import Stack

BATCH = 16
_RATE = 1.5e-3
_WARM_UP, _DECAY = 0.02, 0.6
_CROP, _WHOLE_FROM = 96, 0.85
"""Crops cost a third as much as whole slices, which are kept for the end of the schedule."""
_TUMOUR_SLICE_WEIGHT = 2.5
_REFORMATTED_WEIGHT = 0.3
_SHARES = {
    "tumour on FLAIR": 0.52,
    "tumour": 0.16,
    "other disease": 0.11,
    "healthy": 0.04,
    "tumour slice": 0.06,
    "normal slice": 0.11,
}
"""How much of each batch a kind of stack fills. Shares are fixed so that no kind drowns the rest."""


def fit(model: SliceNet, stacks: Sequence[Stack], progress: Iterable[float], seed: int, device: str) -> None:
    """Take a step for each share of the schedule, from 0 to 1, in `progress`."""
    random = np.random.default_rng(seed)
    places = [(stack, around) for stack in stacks for around in neighbours(len(stack.slices), stack.step_mm)]
    cumulative = np.concatenate(list(_weights(stacks))).cumsum()

    def drawn(side: int) -> tuple[Array, Array]:
        stack, around = places[int(cumulative.searchsorted(random.uniform(0, cumulative[-1])))]
        return example(
            stack.slices[around], stack.masks[around[len(around) // 2]], len(stack.slices) == 1, side, random
        )

    model.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(model.parameters(), _RATE, weight_decay=0.05, fused=True)
    for share in progress:
        optimiser.param_groups[0]["lr"] = _RATE * min(share / _WARM_UP + 0.05, 1, (1 - share) / _DECAY)
        examples = [drawn(SIDE if share > _WHOLE_FROM else _CROP) for _ in range(BATCH)]
        inputs, truth = (
            torch.from_numpy(np.array(each, np.float32)).to(device) for each in zip(*examples, strict=True)
        )
        optimiser.zero_grad()
        logits = model(inputs.contiguous(memory_format=torch.channels_last))
        _loss(logits, truth).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 2.0)
        optimiser.step()
    model.cpu().eval()


def _weights(stacks: Sequence[Stack]) -> Iterable[Array]:
    """Each slice's chance of being drawn. Within a kind, a source counts by the root of its size."""
    sizes = Counter((stack.kind, stack.source) for stack in stacks if not stack.reformatted)
    parts = [
        (_REFORMATTED_WEIGHT if stack.reformatted else 1) / math.sqrt(sizes[stack.kind, stack.source])
        for stack in stacks
    ]
    totals = {kind: sum(p for p, s in zip(parts, stacks, strict=True) if s.kind == kind) for kind in _SHARES}
    for part, stack in zip(parts, stacks, strict=True):
        share = _SHARES[stack.kind] * part / totals[stack.kind]
        weights = np.where(stack.masks.any((1, 2)), _TUMOUR_SLICE_WEIGHT, 1.0)
        yield weights * share / weights.sum()


def _loss(logits: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy plus Dice over groups of four, in which a small tumour still counts."""
    scores, wanted = logits.sigmoid().reshape(BATCH // 4, -1), truth.reshape(BATCH // 4, -1)
    dice = (2 * (scores * wanted).sum(1) + 50) / (scores.sum(1) + wanted.sum(1) + 50)
    return 2 * functional.binary_cross_entropy_with_logits(logits, truth) + 1 - dice.mean()
