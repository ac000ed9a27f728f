"""Outline the tumour in a brain MR volume, and give one opinion on it."""

from collections.abc import Callable
from dataclasses import replace

import msgspec
import numpy as np

from core.analysis.pictures import Progress, Request
from core.analysis.result import Result
from core.analysis.volumes import sequences
from core.analysis.volumes.findings import VolumeFindings
from core.analysis.volumes.lesions import grey_voxels
from core.inference import volume as network
from core.inference.opinion import Opinion
from core.inference.store import ModelStore
from core.inference.volume import MODEL, Limits
from core.io.series import Series
from core.io.volume import Volume, read_volume
from core.processing.head_frame import HeadFrame
from core.storage.results import digest, file_digest
from core.support.errors import UnreadableImageError
from core.tasks.declaration import Task

_FEWEST_SLICES = 8
_THINNEST_SLAB_MM = 30
_WIDEST_STEP_MM = 12
_WHOLE_BRAIN_MM = 100
_CRUMB_ML = 0.1
"""Interpolation can split a few voxels off a lesion's edge, and they are no lesion of their own."""


class Outlined(msgspec.Struct, frozen=True):
    """What the network found.

    Attributes
    ----------
    evidence_ml
        For each slice, that of the strongest candidate that crosses it.
    """

    findings: VolumeFindings
    evidence_ml: list[float]


def can_outline(series: Series) -> bool:
    """Whether the slices are enough, and close enough together, to be read as a volume."""
    if len(series.planes) < _FEWEST_SLICES:
        return False
    depths = _depths_mm(series)
    return depths[-1] >= _THINNEST_SLAB_MM and float(np.median(np.diff(depths))) <= _WIDEST_STEP_MM


def outline(
    volume: Volume, store: ModelStore, progress: Callable[[float], None] = lambda _: None
) -> Outlined:
    """Run the network. `progress` is told the share that is done."""
    voxels = grey_voxels(volume)
    if (frame := HeadFrame.around(voxels, volume.affine, volume.centres_mm)) is None:
        raise UnreadableImageError("the volume is blank")
    slices = frame.slices(voxels)
    scores = network.slice_scores(store, slices, frame.steps_mm[0], lambda done: progress(done / len(slices)))
    found = network.candidates(scores, frame.voxel_ml)
    least_ml = Limits.of(store.manifest(MODEL)).outlined_ml
    scores = network.refined(store, slices, network.outlined(scores, found, least_ml))
    mask = frame.restore(scores, volume.shape) > 255 * network.INSIDE
    voxel_ml = float(np.prod(volume.spacing_mm)) / 1000
    for box, inside in list(network.connected(mask)):
        if inside.sum() * voxel_ml < _CRUMB_ML:
            mask[box][inside] = False
    evidence_ml, shown = np.zeros(len(mask)), mask.any((1, 2))
    for each in reversed(found):
        crossed = frame.slices_through(each.box)
        evidence_ml[crossed & (shown if each.evidence_ml >= least_ml else True)] = each.evidence_ml
    return Outlined(VolumeFindings.of(mask, volume, None), evidence_ml.tolist())


def of_volume(series: Series, task: Task, request: Request, progress: Progress) -> Result | None:
    """The result of a series that `can_outline`, or None if its voxels have no size."""
    count, store = len(series.sources), request.store

    def report(share: float) -> None:
        progress(Result((), parts=dict.fromkeys(range(int(share * count)), Result(())), count=count))

    def compute() -> bytes:
        volume = read_volume(series, lambda done, total: report(0))
        return msgspec.msgpack.encode(outline(volume, store, report) if volume.scaled else None)

    subject = digest(MODEL, store.manifest(MODEL).version, *map(file_digest, series.sources))
    found: Outlined | None = msgspec.msgpack.decode(request.stored(subject, compute), type=Outlined | None)
    if found is None:
        return None
    findings = msgspec.structs.replace(found.findings, sequence=sequences.sequence_of(series))
    limits, shown = Limits.of(store.manifest(MODEL)), set(findings.slices)
    notices = _notices(series, findings.sequence, store)
    whole = replace(_opinion(task, limits, max(found.evidence_ml), bool(shown)), notices=notices)
    words = "No tumour seen in this series"
    if shown:
        words = f"{whole.headline} {findings.extent}"
    parts = {
        index: Result((_opinion(task, limits, evidence_ml, index in shown),))
        for index, evidence_ml in enumerate(found.evidence_ml)
    }
    return Result((replace(whole, words=words),), parts=parts, count=count, details=findings)


def _opinion(task: Task, limits: Limits, evidence_ml: float, shown: bool) -> Opinion:
    normal, tumour = task.findings
    score = limits.score(evidence_ml)
    opinion = Opinion(
        task,
        "ok",
        finding=tumour if shown else normal,
        probabilities={normal.name: 1 - score, tumour.name: score},
        thresholds={task.alarms[0].name: limits.score(limits.outlined_ml)},
    )
    if shown and evidence_ml < limits.confident_ml:
        reason = "low confidence: plaques and normal tissue have given outlines as small or faint as this"
        return replace(opinion, status="uncertain", reason=reason, possible=(tumour, normal))
    return opinion


def _depths_mm(series: Series) -> list[float]:
    return [abs(series.planes[0].depth_mm(plane.position)) for plane in series.planes]


def _notices(series: Series, sequence: str | None, store: ModelStore) -> tuple[str, ...]:
    figures = (store.card(MODEL) or {}).get("sequences", {}).get(sequence)
    if figures:
        tested = (
            f"Read as a {sequence} volume. In {figures['volumes']} test volumes of this sequence with a "
            f"glioma, the model found {figures['found']}, "
            f"with a median volume error of {figures['error']:.0%}."
        )
    elif sequence:
        tested = f"Read as a {sequence} volume. The model has not been tested on this sequence."
    else:
        tested = "The series does not name its sequence. The model is tested on FLAIR, T2 and T1 only."
    notices = [tested, "The model misses small and faint lesions, and has been tested only on gliomas."]
    if (depth_mm := _depths_mm(series)[-1]) < _WHOLE_BRAIN_MM:
        notices.append(f"The series covers only {depth_mm:.0f} mm, which is not the whole brain.")
    return tuple(notices)
