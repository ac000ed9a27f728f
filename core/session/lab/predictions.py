"""What members would say of an altered input."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from core.inference.pipeline import Inference
from core.inference.thresholds import thresholds_in_force
from core.io import Image
from core.processing.methods import contrast, geometry
from core.processing.steps import Parameter
from core.session.lab.chain import Chain
from core.session.lab.runner import ChainRunner, conform
from core.support.types import Array
from core.tasks.declaration import Machine, Member, Task


@dataclass(frozen=True)
class Prediction:
    """A member's probability of one finding, for the image as it opened and as altered."""

    member: Member
    subject: str
    opened: float
    altered: float


def altered_logits(
    runner: ChainRunner, chain: Chain, task: Task, shown: str | None, members: Sequence[Member]
) -> dict[Member, Array]:
    """A member's own chain feeds that member.

    Of any other chain, the stage `shown` or else the last stands in for the image, before all `members`.
    """
    real, stages = runner.inference, runner.run(chain, None if chain.member else shown, inside=False)
    if (member := chain.member) is not None and (given := stages[-1].before) is not None:
        return {member: real.run(task, member, _as_input(member, given.result, real))["logits"]}
    stage = next((each for each in stages if each.id == shown), stages[-1])
    other = Inference(Image.of(stage.picture(real.image.display)), real.store)
    return {each: other.outputs(task, each)["logits"] for each in members}


def predict(runner: ChainRunner, chain: Chain, task: Task, shown: str | None = None) -> list[Prediction]:
    """What each member that the chain feeds makes of the image, with and without it."""
    real, altered = runner.inference, altered_logits(runner, chain, task, shown, task.members)
    manifest, predictions = real.store.manifest(task.name), []
    for member, logits in altered.items():
        calibration = manifest.calibrations[member.name]
        opened = dict(zip(task.labels, calibration.apply(real.outputs(task, member)["logits"]), strict=True))
        score = task.rule.leading(thresholds_in_force(real.store, task), opened)
        now = calibration.apply(logits)[task.columns(score.labels)].sum()
        predictions.append(Prediction(member, score.name, float(score.value), float(now)))
    return predictions


def _as_input(member: Member, values: Array, real: Inference) -> Array:
    values = conform(values, member.input.form)
    if isinstance(member, Machine):
        return values
    usual = real.stages[member.input]
    return geometry.resize(contrast.grey(values) if usual.ndim == 2 else values, *usual.shape[:2])


def sweep(chain: Chain, link: str, parameter: Parameter, count: int) -> Iterator[tuple[float, Chain]]:
    """The chain at values across a parameter's range."""
    for value in dict.fromkeys(parameter.at(share) for share in np.linspace(0, 1, count).tolist()):
        yield value, chain.with_value(link, parameter.name, value)
