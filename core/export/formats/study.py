"""What all of a report's DICOM objects share: patient, study, equipment, UIDs and character set."""

import zlib
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime

from pydicom import DataElement, Dataset, charset, uid
from pydicom.multival import MultiValue
from pydicom.valuerep import CUSTOMIZABLE_CHARSET_VR

from core.export.dicom.values import code, item, line, with_file_meta
from core.export.report.document import Document, Reference
from core.io.formats import EXPORT_MARK
from core.storage.records import now

type Code = tuple[str, str, str]
"""A value, its scheme and its meaning."""

_PLAIN = str.maketrans({"²": "2", "³": "3", "µ": "u", "·": "-", "°": " degrees", "…": "...", "\u2013": "-"})


@dataclass(frozen=True)
class Setting:
    """The study that a report's objects join.

    Attributes
    ----------
    character_set
        The source's. It is kept wherever it can hold the text, because archives compare names by bytes.
    superseded
        Earlier results that these replace.
    seed
        What the UIDs come from: the signature's id, or else a random one.
    """

    document: Document
    study: Dataset
    character_set: Sequence[str]
    superseded: Sequence[Dataset]
    seed: str

    def uid(self, role: str, addenda: int | None = None) -> str:
        """A signed report keeps its UIDs until it gains an addendum, so an archive never files it twice."""
        revision = len(self.document.addenda) if addenda is None else addenda
        return uid.generate_uid(entropy_srcs=[self.seed, f"{role} {revision}"])

    def named(self, sop_class: str, role: str, addenda: int | None = None) -> Dataset:
        """The four UIDs of one of the report's objects."""
        return item(
            StudyInstanceUID=self.study.StudyInstanceUID,
            SeriesInstanceUID=self.uid(f"series of {role}", addenda),
            SOPClassUID=sop_class,
            SOPInstanceUID=self.uid(role, addenda),
        )

    def earlier(self, sop_class: str, role: str) -> list[Dataset]:
        """What an object replaces: the superseded of its class, and itself before the last addendum."""
        found = [each for each in self.superseded if each.SOPClassUID == sop_class]
        if (addenda := self.document.addenda) and not self.document.anonymous:
            found.append(self.named(sop_class, role, len(addenda) - 1))
        return found

    def begin(self, sop_class: str, modality: str, number: int, role: str) -> Dataset:
        """A new object, in a series of its own."""
        document = self.document
        times = [each.time for each in (document.signature, *document.addenda) if each and each.time]
        time = datetime.fromisoformat(times[-1] if times else document.made or now())
        state = "signed" if document.signature else "unverified"
        tags = item(
            Modality=modality,
            SeriesNumber=9000 + number,
            SeriesDescription=f"{EXPORT_MARK} report ({state}, research use)"
            + "; replaces earlier" * bool(self.earlier(sop_class, role)),
            InstanceNumber=1,
            ContentDate=f"{time:%Y%m%d}",
            ContentTime=f"{time:%H%M%S}",
            Manufacturer=EXPORT_MARK,
            ManufacturerModelName=EXPORT_MARK,
            DeviceSerialNumber="none",
            SoftwareVersions=document.release,
            InstitutionName=line(document.institution, 64) or None,
        )
        tags.update(deepcopy(self.study))  # a name keeps the bytes of its first encoding, in any object
        tags.update(self.named(sop_class, role))
        return tags

    def finish(self, tags: Dataset) -> Dataset:
        """The object with its character set and file meta information."""
        letters = _letters(tags.iterall()) - _letters(self.study)
        encodings = [charset.python_encoding.get(name) for name in self.character_set]
        if len(encodings) == 1 and encodings[0] and encodings[0] != "shift_jis":
            letters = {each for each in letters if not each.encode(encodings[0], "ignore")}
        keep = any(self.character_set) and all(encodings) and not letters
        damaged = "\ufffd" in _letters(self.study)
        tags.SpecificCharacterSet = list(self.character_set) if keep and not damaged else "ISO_IR 192"
        return with_file_meta(tags)


def plain(text: str) -> str:
    """Text without our own typography, which few character sets hold."""
    return text.translate(_PLAIN)


def local_code(meaning: str) -> Code:
    """A code of our own, for what no standard one stands for."""
    return f"{zlib.crc32(meaning.encode()):08X}", "99CONSILIUM", plain(meaning)


def character_set(tags: Dataset) -> list[str]:
    """The terms of a file's Specific Character Set."""
    value = tags.get("SpecificCharacterSet") or []
    return list(map(str, value)) if isinstance(value, MultiValue | list) else [str(value)]


def image_uids(reference: Reference) -> Dataset:
    """A source image's four UIDs, with the number of its frame."""
    uids = reference.study, reference.series, reference.sop_class, reference.instance
    return item(**dict(zip(Reference.KEYWORDS, uids, strict=True)), ReferencedFrameNumber=reference.frame)


def replaced(earlier: Iterable[Dataset]) -> list[Dataset] | None:
    """Items that point at the objects which a new one replaces."""
    items = list(map(sop_reference, earlier))
    for each in items:
        each.PurposeOfReferenceCodeSequence = code("121360", "DCM", "Replaced report")
    return items or None


def sop_reference(tags: Dataset) -> Dataset:
    """An item that points at an object, and at one of its frames if `tags` names one."""
    return item(
        ReferencedSOPClassUID=tags.SOPClassUID,
        ReferencedSOPInstanceUID=tags.SOPInstanceUID,
        ReferencedFrameNumber=tags.get("ReferencedFrameNumber"),
    )


def by_series(objects: Iterable[Dataset], keyword: str) -> list[Dataset]:
    """Items for each series, with each of its objects once under `keyword`."""
    series: dict[str, dict[str, Dataset]] = {}
    for each in objects:
        whole = item(ReferencedSOPClassUID=each.SOPClassUID, ReferencedSOPInstanceUID=each.SOPInstanceUID)
        series.setdefault(each.SeriesInstanceUID, {})[each.SOPInstanceUID] = whole
    return [item(SeriesInstanceUID=name, **{keyword: list(own.values())}) for name, own in series.items()]


def by_study(objects: Sequence[Dataset]) -> list[Dataset]:
    """The Hierarchical SOP Instance Reference macro (PS3.3 C.17.2.1)."""
    return [
        item(
            StudyInstanceUID=study,
            ReferencedSeriesSequence=by_series(
                (each for each in objects if each.StudyInstanceUID == study), "ReferencedSOPSequence"
            ),
        )
        for study in dict.fromkeys(each.StudyInstanceUID for each in objects)
    ]


def _letters(elements: Iterable[DataElement]) -> set[str]:
    """The characters beyond ASCII in some attributes."""
    texts = (str(each.value) for each in elements if each.VR in CUSTOMIZABLE_CHARSET_VR)
    return {char for text in texts for char in text if not char.isascii()}
