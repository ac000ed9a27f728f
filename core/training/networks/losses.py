"""What training minimises."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from core.tasks.recipe import Question
from core.training.examples import UNKNOWN
from core.training.networks.architectures import Outputs

_PLACE_WEIGHT = 0.5


def of_network(outputs: Outputs, prior: Tensor, labels: Tensor, subtypes: Tensor, masks: Tensor) -> Tensor:
    """The loss of a classifier or a segmenter on a batch of `Examples`."""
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


def of_trunk(
    questions: Sequence[Question],
    outputs: Outputs,
    prior: Tensor,
    targets: Tensor,
    regions: Tensor,
    located: Tensor,
) -> Tensor:
    """The loss of a shared trunk on a batch of `TrunkExamples`: its answers, and where it looked."""
    # One row for each question, so that all are computed at once.
    member = torch.block_diag(*(torch.ones(1, len(question.outputs)) for question in questions))
    weights = torch.tensor([question.weight for question in questions])
    member, weights = (each.to(prior.device, non_blocking=True) for each in (member, weights))
    logits, shares = outputs["logits"] + prior, targets.clamp(0)
    own = logits[:, None].masked_fill(member == 0, -torch.inf)
    entropy = functional.pad(own, (1, 0)).logsumexp(2) - (shares * logits) @ member.T  # "none" has logit 0
    answers = (entropy * (targets @ member.T >= 0)) @ weights

    evidence = outputs["map"]
    covered = functional.adaptive_avg_pool2d(regions[:, None].float(), evidence.shape[2:])  # type: ignore[arg-type]
    covered = covered / covered.amax((2, 3), keepdim=True).clamp(1e-6)
    inside = (evidence * covered).sum((2, 3)) / evidence.sum((2, 3))
    places = (-(inside + 1e-4).log() * located * shares).sum(1)
    return (answers + _PLACE_WEIGHT * places).mean()
