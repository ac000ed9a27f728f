"""An outline as a binary Segmentation (PS3.3 A.51), with a frame for each picture."""

from collections.abc import Sequence

import numpy as np
from pydicom import Dataset, uid
from pydicom.tag import Tag

from core.export.dicom.values import code, decimals, item, line
from core.export.formats.study import Setting, by_series, local_code, plain, replaced, sop_reference
from core.export.report.document import Outline
from core.io.formats import EXPORT_MARK

_ANATOMY = ("91723000", "SCT", "Anatomical Structure")
_ABNORMAL = ("49755003", "SCT", "Morphologically Abnormal Structure")
_STRUCTURES = {
    "lung fields": (_ANATOMY, ("39607008", "SCT", "Lung")),
    "nuclei": (_ANATOMY, ("84640000", "SCT", "Nucleus")),
    "tumour": (_ABNORMAL, ("108369006", "SCT", "Neoplasm")),
    "lesion": (_ABNORMAL, ("52988006", "SCT", "Lesion")),
}
"""The category and the type of each thing that is outlined, by its legend. Others get a local code."""


def segmentation(
    setting: Setting,
    role: str,
    outline: Outline,
    sources: Sequence[Dataset],
    planes: Sequence[Dataset],
    spacing_mm: tuple[float, float] | None,
) -> Dataset:
    """The object, with a frame for each picture of the outline.

    Parameters
    ----------
    sources
        For each picture the object that it is derived from, or none at all.
    planes
        For each picture its place in a frame of reference, or none at all. One of the two is needed.
    """
    mask = outline.mask()
    tags = setting.begin(uid.SegmentationStorage, "SEG", 2, role)
    tags.update(
        item(
            ImageType=["DERIVED", "PRIMARY"],
            ContentLabel="CONSILIUM",
            ContentDescription="Research use; not a diagnosis",
            ContentCreatorName="",
            SegmentationType="BINARY",
            SegmentsOverlap="NO",
            SegmentSequence=[_segment(setting, outline)],
            SamplesPerPixel=1,
            PhotometricInterpretation="MONOCHROME2",
            NumberOfFrames=len(mask),
            Rows=mask.shape[1],
            Columns=mask.shape[2],
            BitsAllocated=1,
            BitsStored=1,
            HighBit=0,
            PixelRepresentation=0,
            LossyImageCompression="00",
            ReferencedSeriesSequence=by_series(sources, "ReferencedInstanceSequence") or None,
            ReferencedImageSequence=replaced(setting.earlier(uid.SegmentationStorage, role)),
        )
    )
    bits = np.packbits(mask, bitorder="little").tobytes()
    tags.add_new("PixelData", "OB", bits + b"\0" * (len(bits) % 2))

    shared, frames = Dataset(), [Dataset() for _ in mask]
    dimensions = [("ReferencedSegmentNumber", "SegmentIdentificationSequence")]
    if planes and spacing_mm:
        first = planes[0]
        tags.FrameOfReferenceUID, tags.PositionReferenceIndicator = first.FrameOfReferenceUID, ""
        dimensions.append(("ImagePositionPatient", "PlanePositionSequence"))
        shared.PlaneOrientationSequence = [item(ImageOrientationPatient=first.ImageOrientationPatient)]
        shared.PixelMeasuresSequence = [
            item(PixelSpacing=decimals(spacing_mm), SliceThickness=first.SliceThickness)
        ]
        for frame, plane in zip(frames, planes, strict=True):
            frame.PlanePositionSequence = [item(ImagePositionPatient=plane.ImagePositionPatient)]
    else:
        tags.PatientOrientation = []
        if spacing_mm:
            shared.PixelMeasuresSequence = [item(PixelSpacing=decimals(spacing_mm))]
    for number, frame in enumerate(frames, 1):
        frame.SegmentIdentificationSequence = [item(ReferencedSegmentNumber=1)]
        frame.FrameContentSequence = [item(DimensionIndexValues=[1, number][: len(dimensions)])]
    for frame, source in zip(frames, sources, strict=False):
        frame.DerivationImageSequence = [_derivation(source)]
    tags.SharedFunctionalGroupsSequence, tags.PerFrameFunctionalGroupsSequence = [shared], frames

    organisation = setting.uid(f"dimensions of {role}")
    tags.DimensionOrganizationSequence = [item(DimensionOrganizationUID=organisation)]
    tags.DimensionIndexSequence = [
        item(
            DimensionOrganizationUID=organisation,
            DimensionIndexPointer=Tag(attribute),
            FunctionalGroupPointer=Tag(group),
        )
        for attribute, group in dimensions
    ]
    return tags


def _segment(setting: Setting, outline: Outline) -> Dataset:
    category, kind = _STRUCTURES.get(outline.legend) or (local_code(outline.legend),) * 2
    algorithm = item(
        AlgorithmFamilyCodeSequence=code("123110", "DCM", "Artificial Intelligence"),
        AlgorithmName=EXPORT_MARK,
        AlgorithmVersion=line(" ".join([setting.document.release, *setting.document.versions.values()]), 64),
    )
    return item(
        SegmentNumber=1,
        SegmentLabel=line(plain(outline.legend), 64),
        SegmentedPropertyCategoryCodeSequence=code(*category),
        SegmentedPropertyTypeCodeSequence=code(*kind),
        SegmentAlgorithmType="SEMIAUTOMATIC" if outline.corrected else "AUTOMATIC",
        SegmentAlgorithmName=EXPORT_MARK,
        SegmentationAlgorithmIdentificationSequence=[algorithm],
    )


def _derivation(source: Dataset) -> Dataset:
    image = sop_reference(source)
    image.PurposeOfReferenceCodeSequence = code(
        "121322", "DCM", "Source image for image processing operation"
    )
    image.SpatialLocationsPreserved = "YES"
    return item(DerivationCodeSequence=code("113076", "DCM", "Segmentation"), SourceImageSequence=[image])
