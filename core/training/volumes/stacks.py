"""Frame labelled volumes and single slices as the network will see them."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from core.processing.head_frame import HeadFrame
from core.processing.methods import contrast
from core.processing.planes import Orientation
from core.support.errors import DatasetError
from core.support.types import Array
from core.training.dataset import Sample
from core.training.progress import each
from core.training.volumes.scans import FOLDS, Scan, folds

_PICTURE = np.eye(4)[[2, 1, 0, 3]]
"""The affine of a single picture, taken as axial."""


@dataclass(frozen=True)
class Stack:
    """A framed volume, or a single picture, with its reference.

    Attributes
    ----------
    kind
        A key of the shares of a batch.
    fold
        The fold of the cross-validation that leaves this patient out.
    slices, masks
        8-bit, (slices, rows, columns). A mask is 255 where the whole voxel is tumour.
    reformatted
        Whether it is a second stack of a volume, cut in another plane.
    """

    name: str
    kind: str
    source: str
    fold: int
    step_mm: float
    voxel_ml: float
    slices: Array
    masks: Array
    reformatted: bool = False

    @property
    def held_out(self) -> bool:
        """Whether the network that ships has not seen this patient."""
        return self.fold == 0

    @property
    def whole(self) -> bool:
        """Whether it is a volume as the product would frame it."""
        return len(self.slices) > 1 and not self.reformatted


def frame_all(scans: Sequence[Scan], samples: Sequence[Sample]) -> list[Stack]:
    """The stacks of some volumes, then those of the slices that are healthy or have a mask."""
    dealt = folds(scans)
    # These sources' slices were cut from volumes that are here whole.
    whole = {f"{scan.source}-{scan.sequence}".casefold() for scan in scans}
    usable = [s for s in samples if s.source not in whole and (s.mask_path or s.label == "normal")]
    framed = each("volumes", partial(_frame_scan, dealt), scans)
    framed += each("slices", partial(_frame_sample, dealt), usable)
    return [stack for stacks in framed for stack in stacks]


def _frame_scan(dealt: Mapping[str, int], scan: Scan) -> list[Stack]:
    """The volume in its own plane and, if it is sharp in all, half of the slices of another."""
    volume = scan.volume()
    mask, stacks = scan.mask(volume), []
    kind = "tumour on FLAIR" if (scan.condition, scan.sequence) == ("tumour", "FLAIR") else scan.condition
    other = (Orientation.CORONAL, Orientation.SAGITTAL)[zlib.crc32(scan.path.name.encode()) % 2]
    for plane, every in ((None, 1), (other, 2))[: 2 if max(volume.spacing_mm) <= 2 else 1]:
        if (frame := HeadFrame.around(volume.voxels, volume.affine, volume.centres_mm, plane)) is None:
            raise DatasetError(f"{scan.path} is blank")
        stacks.append(
            Stack(
                f"{scan.path.name} {plane or ''}".strip(),
                kind,
                scan.source,
                dealt[scan.group],
                frame.steps_mm[0] * every,
                frame.voxel_ml * every,
                frame.slices(volume.voxels)[::every],
                frame.shares(mask)[::every],
                reformatted=plane is not None,
            )
        )
    return stacks


def _frame_sample(dealt: Mapping[str, int], sample: Sample) -> list[Stack]:
    picture, mask = contrast.grey(sample.image().display)[None], sample.mask()
    frame = HeadFrame.around(picture, _PICTURE, tuple(map(np.arange, picture.shape)), Orientation.AXIAL)
    if frame is None:
        return []
    kind = "normal slice" if mask is None else "tumour slice"
    shares = frame.shares(np.zeros_like(picture) if mask is None else mask[None])
    return [
        Stack(
            sample.path.name,
            kind,
            sample.source,
            dealt.get(sample.group, zlib.crc32(sample.group.encode()) % FOLDS),
            frame.steps_mm[0],
            0,
            frame.slices(picture),
            shares,
        )
    ]
