"""A report as a Secondary Capture, a Segmentation and a Structured Report in the source's study."""

import io
import zlib
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from core.errors import sentence
from core.export.dicom_source import read_source, text
from core.export.pictures import captioned
from core.export.report import Report
from core.images.bare_dicom import declare_anonymous
from core.measurements import corrected_stages, outline_sizes
from core.models import wording
from core.models.opinion import DISCLAIMER, Opinion
from core.release import release
from core.views.catalogue import views_of
from core.views.layers import draw, flatten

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


def dicom_files(report: Report, salt: str) -> dict[str, bytes]:
    """The content of each file, by its suffix."""
    study, source = read_source(report, salt)
    capture = _capture(report, study)
    source = source or capture
    objects = {
        ".sc.dcm": capture,
        ".seg.dcm": _segmentation(report, source),
        ".sr.dcm": _structured(report, source),
    }
    files = {}
    for suffix, tags in objects.items():
        tags.update(study)
        tags.SeriesDescription = "Consilium second opinion (research use)"
        if report.anonymous:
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


def _said(opinion: Opinion) -> str:
    if opinion.task is None or opinion.finding is None:
        return f"Refused, no opinion. {sentence(opinion.reason or '')}"
    return f"{opinion.task.title}: {opinion.headline} ({opinion.headline_score:.2f})"


def _capture(report: Report, study: Dataset) -> Dataset:
    picture = report.image.display
    for task in report.tasks[:1]:
        view = views_of(task)["segmentation"]
        picture = flatten(draw(view, corrected_stages(report.examination, view, report.corrections)), picture)
    lines = [
        *map(_said, report.opinions),
        *filter(None, (task.assumption for task in report.tasks)),
        DISCLAIMER,
    ]
    right, down = report.image.directions or ("L", "F")
    capture = hd.sc.SCImage(
        captioned(picture, *lines),
        "RGB",
        8,
        "PATIENT",
        study.StudyInstanceUID,
        patient_orientation=(right[0], down[0]),
        **_instance(1),
    )
    capture.update(study)
    capture.Laterality, capture.ImageComments = "", " ".join(lines)
    if report.image.directions is None:
        capture.PatientOrientation = []
    if report.scale.unit == "mm":
        capture.NominalScannedPixelSpacing = [f"{step:.9g}" for step in report.scale.spacing]
    return capture


def _segmentation(report: Report, source: Dataset) -> Dataset:
    mask = report.mask()
    look = report.tasks[0].kind.mask.look if report.tasks else None
    segment = hd.seg.SegmentDescription(
        1,
        getattr(look, "legend", "Not assessed: the image was refused"),
        codes.SCT.Tissue,
        codes.SCT.Tissue,
        "SEMIAUTOMATIC" if report.corrections else "AUTOMATIC",
        hd.AlgorithmIdentificationSequence(_MAKER, codes.DCM.ArtificialIntelligence, _version(report)),
    )
    segmentation = hd.seg.Segmentation(
        [source],
        np.zeros(report.image.shape, bool) if mask is None else mask,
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


def _structured(report: Report, source: Dataset) -> Dataset:
    store = report.examination.store

    def group(title: str, numbers: list[tuple[str, float, str]], remarks: list[str]) -> Any:
        content = hd.sr.MeasurementsAndQualitativeEvaluations(
            hd.sr.TrackingIdentifier(hd.UID(), text(title, 200)),
            algorithm_id=hd.sr.AlgorithmIdentification(_MAKER, _version(report)),
            measurements=[
                hd.sr.Measurement(_code(name), round(value, 6), _UNITS[unit]) for name, value, unit in numbers
            ],
            source_images=[hd.sr.SourceImageForMeasurementGroup(source.SOPClassUID, source.SOPInstanceUID)],
        )
        for remark in remarks:
            content[0].ContentSequence.append(
                hd.sr.TextContentItem(codes.DCM.Comment, text(remark, 30_000), "CONTAINS")
            )
        return content

    groups = []
    for opinion in report.opinions:
        task = opinion.task if opinion.finding else None
        scores = {"Ensemble": opinion.probabilities} | {
            each.member.title: each.probabilities for each in opinion.members
        }
        numbers = [
            (f"{who}: {label}", share, "")
            for who, shares in scores.items()
            for label, share in (shares or {}).items()
        ]
        notes = (
            [
                *[sentence(opinion.reason or "")] * bool(opinion.reason),
                *wording.footnotes(store, task),
                wording.NOT_A_RISK,
            ]
            if task
            else []
        )
        groups.append(group(task.title if task else "Refused", numbers, [_said(opinion), *notes, DISCLAIMER]))
    for task in report.tasks[:1]:
        sizes = outline_sizes(report.examination, task, report.scale, report.corrections)
        numbers = [(each.title, each.value, each.unit) for each in sizes.measurements]
        groups.append(group(sizes.title, numbers, list(filter(None, [sizes.note]))))
    if (
        own := report.readings()
        + report.notes()
        + [f"{mark.shape} {words}" for mark, words in report.marks()]
    ):
        groups.append(group("The reader's opinion", [], own))
    device = hd.sr.ObserverContext(
        codes.DCM.Device, hd.sr.DeviceObserverIdentifyingAttributes(_DEVICE, _MAKER)
    )
    content = hd.sr.MeasurementReport(
        hd.sr.ObservationContext(observer_device_context=device), codes.SCT.ImagingProcedure, groups
    )
    return hd.sr.ComprehensiveSR([source], content, is_complete=True, **_instance(3))


def _code(meaning: str) -> Code:
    """A local code; no standard one stands for these models' scores."""
    return Code(f"{zlib.crc32(meaning.encode()):08X}", "99CONSILIUM", text(meaning, 64))


def _version(report: Report) -> str:
    return text(" ".join([release(), *report.versions().values()]), 64)


def _forget_times(tags: Dataset) -> None:
    """Dates and times that must be present get a dummy value, and the rest go."""

    def forget(holder: Dataset, element: Any) -> None:
        if element.keyword in _DUMMY_TIMES:
            element.value = _DUMMY_TIMES[element.keyword]
        elif element.VR in ("DA", "DT", "TM") and element.value:
            del holder[element.tag]

    tags.walk(forget)
