"""A report as a Structured Report: the reader's sections, then the models' groups after TID 1500."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from pydicom import Dataset, uid

from core.export.dicom.values import code, decimals, item, line, paragraphs, person_name
from core.export.formats.study import Code, Setting, by_study, local_code, plain, sop_reference
from core.export.report.document import MODELS, NO_CONCLUSION, Document, Number, Part
from core.inference.opinion import DISCLAIMER
from core.io.formats import EXPORT_MARK

_DEVICE = "2.25.241935016735528416279438160725331904571"
_COMMENT = ("121106", "DCM", "Comment")
_SECTIONS = {
    "Indication": (("18785-6", "LN", "Indications for Procedure"), _COMMENT),
    "Conclusion": (("55110-1", "LN", "Conclusions"), ("121077", "DCM", "Conclusion")),
    "Findings": (("59776-5", "LN", "Findings"), ("121071", "DCM", "Finding")),
    "Impression": (("19005-8", "LN", "Impressions"), ("121073", "DCM", "Impression")),
    "Recommendation": (("18783-1", "LN", "Recommendations"), ("121075", "DCM", "Recommendation")),
    "Addendum": (("55107-7", "LN", "Addendum"), _COMMENT),
}
_UNITS = {
    "mm": ("mm", "millimeter"),
    "mm²": ("mm2", "square millimeter"),
    "µm": ("um", "micrometer"),
    "µm²": ("um2", "square micrometer"),
    "ml": ("mL", "milliliter"),
    "/mm²": ("/mm2", "per square millimeter"),
    "px": ("{pixels}", "pixels"),
    "px²": ("{pixels}", "pixels"),
    "%": ("%", "percent"),
    "": ("1", "no units"),
}


def structured_report(setting: Setting, shown: Sequence[Dataset], evidence: Sequence[Dataset]) -> Dataset:
    """The object. `shown` has the image that stands for each part, and `evidence` all that were judged."""
    document = setting.document
    tags = setting.begin(uid.ComprehensiveSRStorage, "SR", 3, "sr")
    groups = [
        _group(setting, f"{index} {number}", title, numbers, remarks, image)
        for index, (part, image) in enumerate(zip(document.parts, shown, strict=True))
        for number, (title, numbers, remarks) in enumerate(_groups(document, part))
    ]
    context = "HAS OBS CONTEXT"
    content = [
        _coded(
            "HAS CONCEPT MOD",
            ("121049", "DCM", "Language of Content Item and Descendants"),
            ("en-US", "RFC5646", "English (United States)"),
        ),
        _coded(context, ("121005", "DCM", "Observer Type"), ("121007", "DCM", "Device")),
        _item(context, "UIDREF", ("121012", "DCM", "Device Observer UID"), UID=_DEVICE),
        _text(("121013", "DCM", "Device Observer Name"), EXPORT_MARK, context),
        _coded(
            "HAS CONCEPT MOD",
            ("121058", "DCM", "Procedure reported"),
            ("363679005", "SCT", "Imaging procedure"),
        ),
        _text(_COMMENT, f"{document.status}. {DISCLAIMER}"),
        *_readers_sections(document),
        *[_text(_COMMENT, f"{MODELS} for all images together: {document.overall}")] * bool(document.overall),
        _container(("126010", "DCM", "Imaging Measurements"), groups),
    ]
    tags.update(_container(("126000", "DCM", "Imaging Measurement Report"), content, "1500", None))
    tags.ReferencedPerformedProcedureStepSequence, tags.PerformedProcedureCodeSequence = [], []
    tags.CurrentRequestedProcedureEvidenceSequence = by_study([*shown, *evidence])
    tags.update(_verification(document))
    if earlier := setting.earlier(tags.SOPClassUID, "sr"):
        tags.PredecessorDocumentsSequence = by_study(earlier)
    return tags


def _verification(document: Document) -> Dataset:
    if (signature := document.signature) is None:
        return item(CompletionFlag="COMPLETE", PreliminaryFlag="PRELIMINARY", VerificationFlag="UNVERIFIED")
    observers = [
        item(
            VerifyingObserverName=person_name(name),
            VerifyingObserverIdentificationCodeSequence=[],
            VerifyingOrganization=line(document.institution, 64) or "Not stated",
            VerificationDateTime=f"{datetime.fromisoformat(time):%Y%m%d%H%M%S%z}"
            if time
            else "19000101000000",
        )
        for name, time in [(signature.name, signature.time), *((x.author, x.time) for x in document.addenda)]
    ]
    return item(
        CompletionFlag="COMPLETE",
        PreliminaryFlag="FINAL",
        VerificationFlag="VERIFIED",
        VerifyingObserverSequence=observers,
    )


def _readers_sections(document: Document) -> Iterator[Dataset]:
    """Each names its author, so that it does not inherit the device as its observer."""
    writer = document.signature.name if document.signature else "Unsigned draft"
    if document.unread:
        yield _text(_COMMENT, NO_CONCLUSION)
    if indication := document.header().get("Indication"):
        heading, name = _SECTIONS["Indication"]
        yield _container(heading, [_text(name, indication)])
    for each in document.conclusions:
        yield _section("Conclusion", each.reader, each.diagnosis, each.text, each.byline)
    for title, text in document.sections():
        yield _section(title, writer, text)
    for addendum, (title, text) in zip(document.addenda, document.addendum_sections(), strict=True):
        yield _section("Addendum", addendum.author, text, title)
    for part in document.parts:
        if part.marks:
            yield _section("The reader's marks", writer, "\n".join(part.mark_lines()))


def _section(title: str, author: str, text: str, *remarks: str) -> Dataset:
    heading, name = _SECTIONS.get(title, (local_code(title), _COMMENT))
    context = "HAS OBS CONTEXT"
    content = [
        _coded(context, ("121005", "DCM", "Observer Type"), ("121006", "DCM", "Person")),
        _item(
            context, "PNAME", ("121008", "DCM", "Person Observer Name"), PersonName=person_name(author) or "?"
        ),
        _text(name, text),
        *(_text(_COMMENT, each) for each in remarks if each),
    ]
    return _container(heading, content)


def _groups(document: Document, part: Part) -> Iterator[tuple[str, list[Number], list[str]]]:
    for answer in part.answers:
        said = [
            f"{MODELS}. {answer.said}",
            part.summary,
            *answer.lines,
            *part.lines,
            *part.notices,
            *answer.notes,
        ]
        yield answer.title, answer.numbers, [*said, document.meaning, DISCLAIMER]
    for table in part.tables:
        yield table.title, [], [f"{row.name}: {row.value}" for row in table.rows]
    for group in part.measured:
        yield group.title, group.numbers, group.lines


def _group(
    setting: Setting, role: str, title: str, numbers: list[Number], remarks: list[str], image: Dataset
) -> Dataset:
    context, document = "HAS OBS CONTEXT", setting.document
    content = [
        _text(("112039", "DCM", "Tracking Identifier"), title, context),
        _item(context, "UIDREF", ("112040", "DCM", "Tracking Unique Identifier"), UID=setting.uid(role)),
        _text(("111001", "DCM", "Algorithm Name"), EXPORT_MARK, "HAS CONCEPT MOD"),
        _text(("111003", "DCM", "Algorithm Version"), document.made_by, "HAS CONCEPT MOD"),
        *map(_number, numbers),
        _item(
            "CONTAINS", "IMAGE", ("260753009", "SCT", "Source"), ReferencedSOPSequence=[sop_reference(image)]
        ),
        *(_text(_COMMENT, each) for each in remarks if each),
    ]
    return _container(("125007", "DCM", "Measurement Group"), content, "1501")


def _number(number: Number) -> Dataset:
    unit, meaning = _UNITS.get(number.unit) or (
        f"{{{plain(number.unit).replace(' ', '_')[:14]}}}",
        plain(number.unit),
    )
    value = item(
        NumericValue=decimals([round(number.value, 6)]),
        MeasurementUnitsCodeSequence=code(unit, "UCUM", meaning),
    )
    return _item("CONTAINS", "NUM", local_code(number.name), MeasuredValueSequence=[value])


def _item(relation: str | None, kind: str, name: Code, **values: object) -> Dataset:
    return item(RelationshipType=relation, ValueType=kind, ConceptNameCodeSequence=code(*name), **values)


def _text(name: Code, text: str, relation: str = "CONTAINS") -> Dataset:
    return _item(relation, "TEXT", name, TextValue=paragraphs(plain(text)) or "-")


def _coded(relation: str, name: Code, value: Code) -> Dataset:
    return _item(relation, "CODE", name, ConceptCodeSequence=code(*value))


def _container(
    name: Code, content: list[Dataset], template: str = "", relation: str | None = "CONTAINS"
) -> Dataset:
    templates = [item(MappingResource="DCMR", TemplateIdentifier=template)] if template else None
    return _item(
        relation,
        "CONTAINER",
        name,
        ContinuityOfContent="SEPARATE",
        ContentTemplateSequence=templates,
        ContentSequence=content,
    )
