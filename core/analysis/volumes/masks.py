"""Read a mask that another program made, and lay it on a volume's grid."""

from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from core.io import archives, formats
from core.io.anatomy import Plane
from core.io.limits import check_volume
from core.io.series import list_series
from core.io.volume import Volume, read_volume
from core.support.errors import ConsiliumError, UnreadableImageError
from core.support.types import Array

if TYPE_CHECKING:
    from pydicom import Dataset

_MOST_LABELS = 32
_LEAST_INSIDE = 0.5
"""A mask of which less than this lands on the volume was drawn on another."""


def read_mask(path: str, volume: Volume) -> Array:
    """Every segment of a DICOM Segmentation or a label volume, placed by its position in the patient.

    Raises
    ------
    UnreadableImageError
        If the file is no mask, or belongs to another volume.
    """
    with archives.open_file(formats.header_of(path) or path) as file:
        name = formats.format_of(file.read(formats.HEADER_BYTES))
    if name in formats.VOLUMES:
        return _from_labels(read_volume(list_series([path])[0]), volume)
    if name != "DICOM":
        raise UnreadableImageError(f"a mask is a DICOM Segmentation or a {', '.join(formats.VOLUMES)} file")
    try:
        return _from_segmentation(path, volume)
    except ConsiliumError, OSError:
        raise
    except Exception as error:  # pydicom has no error of its own for a missing or malformed element
        raise UnreadableImageError(f"the Segmentation is damaged or has no positions ({error})") from error


def _from_labels(labels: Volume, volume: Volume) -> Array:
    from scipy import ndimage  # kept off the path to the first picture

    if labels.voxels.ndim != 3 or len(np.unique(labels.voxels[:, ::2, ::2])) > _MOST_LABELS:
        raise UnreadableImageError(
            f"this is an image and no mask: it has over {_MOST_LABELS} different values"
        )
    inside, mask = (labels.voxels > 0).view(np.uint8), np.zeros(volume.shape, bool)
    whole_mm3 = int(inside.sum()) * float(np.prod(labels.spacing_mm))
    # By index where the grids are one, as no affine can place unevenly spaced slices.
    if labels.shape == volume.shape and np.allclose(labels.affine, volume.affine, atol=0.01):
        return _checked(inside.view(bool), volume, whole_mm3)
    to_labels = np.linalg.inv(labels.affine)
    steps = to_labels[:3, :3] @ volume.affine[:3, :3]
    for index, position in enumerate(volume.positions):
        start = (to_labels @ (*position, 1))[:3]
        size = (1, *volume.shape[1:])
        mask[index] = ndimage.affine_transform(inside, steps, start, size, order=0, mode="grid-constant")[0]
    return _checked(mask, volume, whole_mm3)


def _from_segmentation(path: str, volume: Volume) -> Array:
    import pydicom
    from pydicom.pixels import iter_pixels

    with archives.open_file(path) as file:
        tags = pydicom.dcmread(file)
    if tags.get("Modality") != "SEG":
        raise UnreadableImageError("this DICOM file is no Segmentation")
    frames = volume.acquisition.frame_of_reference_uid, tags.get("FrameOfReferenceUID")
    if all(frames) and frames[0] != frames[1]:
        raise UnreadableImageError(
            "the Segmentation was made on another study: its frame of reference differs"
        )
    check_volume(int(tags.NumberOfFrames), tags.Rows, tags.Columns, 1)
    least = tags.get("MaximumFractionalValue", 0) // 2
    mask, whole_mm3 = np.zeros(volume.shape, bool), 0.0
    for own, pixels in zip(tags.PerFrameFunctionalGroupsSequence, iter_pixels(tags), strict=True):
        inside, measures = (pixels > least).view(np.uint8), _group(tags, own, "PixelMeasuresSequence")
        plane = Plane(
            tuple(map(float, _group(tags, own, "PlanePositionSequence").ImagePositionPatient)),
            tuple(map(float, _group(tags, own, "PlaneOrientationSequence").ImageOrientationPatient)),
        )
        if abs(volume.normal @ plane.normal) < 0.999:
            raise UnreadableImageError("the Segmentation was drawn in another plane than this series'")
        spacing_mm = np.array(measures.PixelSpacing, float)
        depth_mm = float(measures.get("SpacingBetweenSlices") or measures.get("SliceThickness") or 0)
        distances = abs((volume.positions - plane.position) @ volume.normal)
        # A frame on one of the series' slices is that slice's alone, however thick it says that it is.
        exact = distances.min() < 0.1 and depth_mm < 1.9 * volume.spacing_mm[0]
        to_frame = np.reshape(plane.cosines, (2, 3)) / spacing_mm[::-1, None]
        for index in np.flatnonzero(distances <= (0.1 if exact else depth_mm / 2)):
            axes = (volume.affine[:3, 2], volume.affine[:3, 1], volume.positions[index] - plane.position)
            flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
            placed = cv2.warpAffine(
                inside, to_frame @ np.column_stack(axes), volume.shape[:0:-1], flags=flags
            )
            mask[index] |= placed.view(bool)
        whole_mm3 += int(inside.sum()) * spacing_mm.prod() * min(depth_mm or np.inf, volume.spacing_mm[0])
    return _checked(mask, volume, whole_mm3 / max(len(tags.SegmentSequence), 1))  # segments may overlap


def _group(tags: Dataset, own: Dataset, keyword: str) -> Any:
    return (own.get(keyword) or tags.SharedFunctionalGroupsSequence[0][keyword])[0]


def _checked(mask: Array, volume: Volume, whole_mm3: float) -> Array:
    if not whole_mm3:
        raise UnreadableImageError("the mask is empty")
    if np.count_nonzero(mask) * np.prod(volume.spacing_mm) < _LEAST_INSIDE * whole_mm3:
        raise UnreadableImageError("most of the mask lies outside this volume, so it was made on another")
    return mask
