"""Leave the patient out of an export, after the basic profile of DICOM PS3.15 annex E.

Nothing is stripped from a file. A copy is built anew from the decoded pixels and a short list of
numbers and codes, so whatever hides in private tags, overlays or a compressed stream never leaves.
"""

import re
import secrets
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum

import imagecodecs
import numpy as np
from pydicom import Dataset, uid
from pydicom.multival import MultiValue

from core.export.dicom.pixels import image_tags, plane_tags
from core.export.dicom.source_tags import PATIENT_AND_STUDY, SourceTags
from core.export.dicom.values import code, decimals, encode, item, raw, tidy, with_file_meta
from core.io import Image
from core.io.dicom.tags import numbers
from core.io.series import STACKED_MODALITIES, Source
from core.support.errors import UsageError
from core.support.types import Array

type Box = tuple[float, float, float, float]
"""Top, left, bottom and right, in fractions of the picture."""

_REQUIRED_TIMES = {"ContentDate": "19000101", "ContentTime": "000000"}


class BurntIn(IntEnum):
    """What is known of text in the pixels. Of several pictures, the greatest holds for all."""

    NONE, BLANKED, UNKNOWN, ACCEPTED = range(4)


class BurntInIdentityError(UsageError):
    """A file says that its pixels show who the patient is, and the user has not said what to do."""

    def __init__(self, source: SourceTags, image: Image) -> None:
        super().__init__(
            "the file says that the patient's identity is burnt into its pixels; "
            "blank that text, or accept that it stays"
        )
        self.source, self.image = source, image


class Deidentifier:
    """One run of anonymous exports. Within it, pictures of one study or series stay together.

    Parameters
    ----------
    blank
        Rectangles to black out in every picture, in pixels: left, top, width and height.
    accept
        Whether identity that is burnt into the pixels may leave.
    """

    def __init__(self, blank: Sequence[tuple[int, int, int, int]] = (), accept: bool = False) -> None:
        self._blank, self._accept, self._salt = blank, accept, secrets.token_hex(16)
        self._decided: dict[object, Sequence[Box]] = {}

    def decide(self, question: BurntInIdentityError, boxes: Sequence[Box]) -> None:
        """Answer for a picture and the rest of its stack: blank some boxes, or with none accept it."""
        self._decided[_stack(question.source, question.image)] = boxes

    def clearance(self, source: SourceTags, image: Image) -> tuple[BurntIn, Sequence[Box]]:
        """Whether a picture may leave, and what must be blanked in it first.

        Raises
        ------
        BurntInIdentityError
            If the user has yet to decide.
        """
        rows, columns = image.shape
        if any(left >= columns or top >= rows for left, top, _, _ in self._blank):
            raise UsageError(f"a rectangle to blank lies outside the image of {columns} x {rows} pixels")
        given = [(y / rows, x / columns, (y + h) / rows, (x + w) / columns) for x, y, w, h in self._blank]
        decided = self._decided.get(_stack(source, image))
        if boxes := decided or given:
            return BurntIn.BLANKED, boxes
        if not source.burnt_in:
            return BurntIn.NONE if tidy(source.tags, "BurnedInAnnotation") == "NO" else BurntIn.UNKNOWN, ()
        if decided is None and not self._accept:
            raise BurntInIdentityError(source, image)
        return BurntIn.ACCEPTED, ()

    def uid(self, original: str) -> str:
        """A new UID, which is the same for the same original within this run."""
        return uid.generate_uid(
            entropy_srcs=[self._salt, original.encode(errors="backslashreplace").decode()]
        )

    def study(self, source: SourceTags) -> Dataset:
        """The patient and study attributes of an anonymous object."""
        known = raw(source.tags, "StudyInstanceUID") or f"study of {source.path}"
        return item(**dict.fromkeys(PATIENT_AND_STUDY, ""), StudyInstanceUID=self.uid(known))

    def copy(self, source: Source, image: Image) -> tuple[str, bytes]:
        """The suffix and content of a file that holds one picture with its depth, scale and geometry."""
        origin = SourceTags.read(source)
        burnt_in, boxes = self.clearance(origin, image)
        if boxes:
            dark = image.values.max() if image.inverted else image.values.min()
            image = replace(image, values=blanked(image.values, boxes, dark), samples=None)
        if origin.format != "DICOM" and _is_bare(image):
            if image.values.dtype == np.float32:
                return ".tif", bytes(imagecodecs.tiff_encode(image.values))
            return ".png", bytes(imagecodecs.png_encode(image.values, level=1))
        tags = image_tags(image)
        tags.update(self.study(origin))
        tags.update(origin.lossy())
        tags.update(origin.present("BodyPartExamined", "ViewPosition", "RecognizableVisualFeatures"))
        series = raw(origin.tags, "SeriesInstanceUID") or source.path
        instance = raw(origin.tags, "SOPInstanceUID")
        tags.SeriesInstanceUID = self.uid(f"series {series}")
        tags.SOPInstanceUID = self.uid(f"{source.path} {instance} {source.frame}")
        tags.Modality = tidy(origin.tags, "Modality") or "OT"
        tags.SeriesNumber, tags.InstanceNumber, tags.Manufacturer = None, None, ""
        side = tidy(origin.tags, "Laterality") or tidy(origin.tags, "ImageLaterality")
        if side in ("L", "R") or "BodyPartExamined" not in tags:  # an unpaired part may not have it
            tags.Laterality = side if side in ("L", "R") else ""
        if image.plane:
            tags.update(plane_tags(image.plane))
            tags.FrameOfReferenceUID = self.uid(raw(origin.tags, "FrameOfReferenceUID") or f"frame {series}")
            tags.PositionReferenceIndicator = ""
        else:
            tags.PatientOrientation = list(image.directions or ())
        tags.update(_class_tags(origin, tags))
        declare(tags, burnt_in)
        return ".dcm", encode(with_file_meta(tags))


def blanked(picture: Array, boxes: Sequence[Box], fill: object = 0) -> Array:
    """A copy in which every pixel that a box touches has one value."""
    picture, size = picture.copy(), np.array(picture.shape[:2])
    for box in boxes:
        top, left = np.floor(np.multiply(box[:2], size).round(6)).clip(0).astype(int)
        bottom, right = np.ceil(np.multiply(box[2:], size).round(6)).clip(0).astype(int)
        picture[top:bottom, left:right] = fill
    return picture


def declare(tags: Dataset, burnt_in: BurntIn) -> None:
    """Take the dates and times out of an object, and state in it only as much as has been done."""
    for keyword, dummy in _REQUIRED_TIMES.items():
        if keyword in tags:
            setattr(tags, keyword, dummy)
    tags.pop("TimezoneOffsetFromUTC", None)
    tags.PatientIdentityRemoved = "NO" if burnt_in is BurntIn.ACCEPTED else "YES"
    tags.LongitudinalTemporalInformationModified = "REMOVED"
    tags.DeidentificationMethod = {
        BurntIn.NONE: "Attributes removed; the source reports no burnt-in text",
        BurntIn.BLANKED: "Attributes removed; the user blanked burnt-in text",
        BurntIn.UNKNOWN: "Attributes removed; pixels not checked for burnt-in text",
        BurntIn.ACCEPTED: "Attributes removed; identity remains burnt into the pixels",
    }[burnt_in]
    methods = code("113100", "DCM", "Basic Application Confidentiality Profile")
    if burnt_in is BurntIn.BLANKED:
        methods += code("113101", "DCM", "Clean Pixel Data Option")
    tags.DeidentificationMethodCodeSequence = methods
    shows = "PixelData" in tags and tags.Modality != "SEG" and burnt_in is not BurntIn.UNKNOWN
    if shows or "EncapsulatedDocument" in tags:
        tags.BurnedInAnnotation = "YES" if burnt_in is BurntIn.ACCEPTED else "NO"


def _stack(source: SourceTags, image: Image) -> object:
    """A scanner writes its text in the same place on each slice, but two films may differ."""
    series = raw(source.tags, "SeriesInstanceUID")
    return series if series and image.acquisition.modality in STACKED_MODALITIES else source.path, image.shape


def _is_bare(image: Image) -> bool:
    """Whether the samples alone, in a PNG or TIFF file, read back as the image."""
    return (
        image.values.dtype in (np.uint8, np.uint16, np.float32)
        and (image.spacing_mm, image.pixel_aspect, image.directions, image.inverted) == (None, 1, None, False)
        and image.contrasts[0] == Image.of(image.values).contrasts[0]
    )


def _class_tags(origin: SourceTags, tags: Dataset) -> Dataset:
    """An MR or CT slice stays one if it has what its class requires. The rest is Secondary Capture."""

    def codes(keyword: str) -> list[str]:
        value = origin.tags.get(keyword) or []
        values = list(value) if isinstance(value, MultiValue | list) else [value]
        return values if all(re.fullmatch("[A-Z]{2,4}", str(each)) for each in values) else []

    def number(keyword: str) -> list[str]:
        return decimals(numbers(origin.tags, keyword)[:1])

    kind = raw(origin.tags, "SOPClassUID")
    is_slice = "ImagePositionPatient" in tags and "PixelSpacing" in tags and tags.BitsAllocated == 16
    if is_slice and kind == uid.MRImageStorage and codes("ScanningSequence") and codes("SequenceVariant"):
        return item(
            SOPClassUID=kind,
            Modality="MR",
            ImageType=["DERIVED", "SECONDARY", "OTHER"],
            ScanningSequence=codes("ScanningSequence"),
            SequenceVariant=codes("SequenceVariant"),
            RepetitionTime=number("RepetitionTime"),
            EchoTime=number("EchoTime"),
            InversionTime=number("InversionTime") if "IR" in codes("ScanningSequence") else None,
            **dict.fromkeys(("ScanOptions", "MRAcquisitionType", "EchoTrainLength", "PatientPosition"), ""),
        )
    if is_slice and kind == uid.CTImageStorage and "ModalityLUTSequence" not in tags:
        return item(
            SOPClassUID=kind,
            Modality="CT",
            ImageType=["DERIVED", "SECONDARY", "AXIAL"],
            RescaleSlope=tags.get("RescaleSlope", 1),
            RescaleIntercept=tags.get("RescaleIntercept", 0),
            RescaleType="HU",
            **dict.fromkeys(("KVP", "AcquisitionNumber", "PatientPosition"), ""),
        )
    return item(
        SOPClassUID=uid.SecondaryCaptureImageStorage,
        ConversionType="WSD",
        ImageType=["DERIVED", "SECONDARY"],
        PatientOrientation=tags.get("PatientOrientation", []),
    )
