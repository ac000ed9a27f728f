"""The slices that a DICOM file holds: one, the frames of an enhanced file, or the tiles of a mosaic."""

from typing import BinaryIO

import pydicom
from pydicom import Dataset

from core.io.anatomy import Plane
from core.io.dicom import mosaic
from core.io.dicom.header import Header
from core.io.dicom.stacks import Slice
from core.io.dicom.tags import frame_count, frame_group, plane, text
from core.io.limits import MAX_FRAMES

_TRAITS = {
    "echo": "EchoNumbers",
    "TE": "EchoTime",
    "type": "ImageType",
    "TI": "InversionTime",
    "flip angle": "FlipAngle",
    "time point": "TemporalPositionIdentifier",
    "acquisition": "AcquisitionNumber",
    "trigger time": "TriggerTime",
}
_FRAME_TRAITS = {
    "b": ("MRDiffusionSequence", "DiffusionBValue"),
    "TE": ("MREchoSequence", "EffectiveEchoTime"),
    "type": ("MRImageFrameTypeSequence", "FrameType"),
    "stack": ("FrameContentSequence", "StackID"),
    "time point": ("FrameContentSequence", "TemporalPositionIndex"),
    "acquisition": ("FrameContentSequence", "FrameAcquisitionNumber"),
    "trigger time": ("CardiacSynchronizationSequence", "NominalCardiacTriggerDelayTime"),
}


def slices_of(path: str, file: BinaryIO, header: Header) -> list[Slice]:
    """A file's pictures, at least one, without decoding any."""
    if (header.holds_several() or header.is_enhanced()) and not header.is_slide():
        file.seek(0)
        return _frames(path, pydicom.dcmread(file, force=True, stop_before_pixels=True))
    place = Plane.of(
        *map(header.numbers, ("ImagePositionPatient", "ImageOrientationPatient", "SliceThickness"))
    )
    strength = header.decoded("DiffusionBValue")
    traits = {"b": "" if strength is None else _plain(str(strength))}
    traits |= {name: _plain(header.text(keyword)) for name, keyword in _TRAITS.items()}
    return [Slice(path, 0, place, next(iter(header.numbers("InstanceNumber")), 0), traits)]


def _frames(path: str, tags: Dataset) -> list[Slice]:
    if (tiles := mosaic.of(tags)) is not None:
        return [Slice(path, index, tiles.plane(index), index, {}) for index in range(tiles.count)]

    def traits(frame: int) -> dict[str, str]:
        return {
            name: _plain(text(frame_group(tags, group, frame), keyword))
            for name, (group, keyword) in _FRAME_TRAITS.items()
        }

    count = frame_count(tags)
    frames = [
        Slice(path, n, plane(tags, n), n, traits(n)) for n in range(count if count <= MAX_FRAMES else 1)
    ]
    # Frames that each face another way, as in a rotating projection, are for scrolling through.
    if len({each.plane and each.plane.cosines for each in frames[:4]}) == 4 and not _parallel(frames[:2]):
        return [each._replace(plane=None) for each in frames]
    return frames


def _parallel(pair: list[Slice]) -> bool:
    first, second = (each.plane for each in pair)
    return bool(first and second and first.is_parallel_to(second))


def _plain(value: str) -> str:
    """One spelling for each value, so that 10 and 10.0 are the same echo time."""
    try:
        return f"{float(value):g}" if value else ""
    except ValueError:
        return value.replace("\\", "/")
