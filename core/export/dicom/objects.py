"""A report as a Secondary Capture, a Segmentation and a Structured Report in the source's study."""

import io
import zlib
from typing import Any

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from core.export.dicom.content import Content, Section
from core.export.dicom.source import text
from core.io.dicom.bare import declare_anonymous
from core.support.release import release

_MAKER = "Consilium"
_DEVICE = "2.25.241935016735528416279438160725331904571"
_UNITS = {
    "mm": Code("mm", "UCUM", "millimeter"),
    "mm²": Code("mm2", "UCUM", "square millimeter"),
    "px": Code("{pixels}", "UCUM", "pixels"),
    "px²": Code("{pixels}", "UCUM", "pixels"),
    "%": Code("%", "UCUM", "percent"),
    "": Code("1", "UCUM", "no units"),
}
_DUMMY_TIMES = {"ContentDate": "19000101", "ContentTime": "000000"}


def dicom_files(content: Content) -> dict[str, bytes]:
    """The content of each file, by its suffix."""
    capture = _capture(content)
    source = content.source or capture
    objects = {
        ".sc.dcm": capture,
        ".seg.dcm": _segmentation(content, source),
        ".sr.dcm": _structured(content, source),
    }
    files = {}
    for suffix, tags in objects.items():
        tags.update(content.study)
        tags.SeriesDescription = "Consilium second opinion (research use)"
        if content.anonymous:
            _forget_times(tags)
            declare_anonymous(tags)
        tags.save_as(buffer := io.BytesIO(), enforce_file_format=True)
        files[suffix] = buffer.getvalue()
    return files


def _instance(series: int) -> dict[str, Any]:
    names = {"series_instance_uid": hd.UID(), "sop_instance_uid": hd.UID(), "manufacturer": _MAKER}
    return names | {
        "series_number": 9000 + series,
        "instance_number": 1,
        "specific_character_set": "ISO_IR 192",
    }


def _capture(content: Content) -> Dataset:
    right, down = content.directions or ("L", "F")
    capture = hd.sc.SCImage(
        content.picture,
        "RGB",
        8,
        "PATIENT",
        content.study.StudyInstanceUID,
        patient_orientation=(right[0], down[0]),
        **_instance(1),
    )
    capture.update(content.study)
    capture.Laterality, capture.ImageComments = "", content.caption
    if content.directions is None:
        capture.PatientOrientation = []
    if content.spacing:
        capture.NominalScannedPixelSpacing = [f"{step:.9g}" for step in content.spacing]
    return capture


def _segmentation(content: Content, source: Dataset) -> Dataset:
    segment = hd.seg.SegmentDescription(
        1,
        content.legend,
        codes.SCT.Tissue,
        codes.SCT.Tissue,
        "SEMIAUTOMATIC" if content.corrected else "AUTOMATIC",
        hd.AlgorithmIdentificationSequence(_MAKER, codes.DCM.ArtificialIntelligence, content.version),
    )
    segmentation = hd.seg.Segmentation(
        [source],
        content.mask,
        "BINARY",
        [segment],
        manufacturer_model_name=_MAKER,
        software_versions=release(),
        device_serial_number="none",
        content_description="Research use; not a diagnosis",
        content_label="CONSILIUM",
        omit_empty_frames=False,
        **_instance(2),
    )
    if "FrameOfReferenceUID" not in source:
        segmentation.PatientOrientation = source.get("PatientOrientation") or []
    return segmentation


def _structured(content: Content, source: Dataset) -> Dataset:
    def group(section: Section) -> Any:
        measured = hd.sr.MeasurementsAndQualitativeEvaluations(
            hd.sr.TrackingIdentifier(hd.UID(), text(section.title, 200)),
            algorithm_id=hd.sr.AlgorithmIdentification(_MAKER, content.version),
            measurements=[
                hd.sr.Measurement(_code(name), round(value, 6), _UNITS[unit])
                for name, value, unit in section.numbers
            ],
            source_images=[hd.sr.SourceImageForMeasurementGroup(source.SOPClassUID, source.SOPInstanceUID)],
        )
        for remark in section.remarks:
            measured[0].ContentSequence.append(
                hd.sr.TextContentItem(codes.DCM.Comment, text(remark, 30_000), "CONTAINS")
            )
        return measured

    device = hd.sr.ObserverContext(
        codes.DCM.Device, hd.sr.DeviceObserverIdentifyingAttributes(_DEVICE, _MAKER)
    )
    report = hd.sr.MeasurementReport(
        hd.sr.ObservationContext(observer_device_context=device),
        codes.SCT.ImagingProcedure,
        list(map(group, content.sections)),
    )
    return hd.sr.ComprehensiveSR([source], report, is_complete=True, **_instance(3))


def _code(meaning: str) -> Code:
    """A local code; no standard one stands for these models' scores."""
    return Code(f"{zlib.crc32(meaning.encode()):08X}", "99CONSILIUM", text(meaning, 64))


def _forget_times(tags: Dataset) -> None:
    """Dates and times that must be present get a dummy value, and the rest go."""

    def forget(holder: Dataset, element: Any) -> None:
        if element.keyword in _DUMMY_TIMES:
            element.value = _DUMMY_TIMES[element.keyword]
        elif element.VR in ("DA", "DT", "TM") and element.value:
            del holder[element.tag]

    tags.walk(forget)
