"""What a report says. The PDF, the text and the DICOM objects are all written from this one record.

A signed report is stored in this form, so a field may be added, with a default, but never changed.
"""

import zlib
from collections.abc import Iterator
from typing import ClassVar

import msgspec
import numpy as np
from msgspec import Struct

from core.inference.opinion import DISCLAIMER
from core.storage.records import when
from core.storage.reports import Addendum, Letterhead, Signed, Words
from core.support.errors import sentence
from core.support.types import Array

MODELS = "The models' results"
NO_CONCLUSION = "No reader has recorded a conclusion."


class Picture(Struct, frozen=True):
    """A key image as a JPEG file, with square pixels. It is `whole` if it spans the source's frame."""

    title: str
    content: bytes
    whole: bool = True


class Row(Struct, frozen=True):
    """A line of a table, whose bar has the length `share`."""

    name: str
    share: float
    value: str
    aside: str = ""


class Table(Struct, frozen=True):
    """Scores or counts under a heading."""

    title: str
    rows: list[Row]


class Number(Struct, frozen=True):
    """A value for the Structured Report."""

    name: str
    value: float
    unit: str = ""


class Answer(Struct, frozen=True):
    """The models' answer to one task.

    `tone` is `serious`, `calm` or empty. `proviso` is the part of its lines and notes that always shows.
    """

    title: str
    headline: str
    score: str = ""
    tone: str = ""
    lines: list[str] = []
    tables: list[Table] = []
    notes: list[str] = []
    numbers: list[Number] = []
    proviso: str = ""

    @property
    def said(self) -> str:
        """The answer in one line."""
        return " ".join(map(sentence, filter(None, (f"{self.title}: {self.headline}", self.score))))


class Measured(Struct, frozen=True):
    """Measurements that belong together, for people in `lines` and for programs in `numbers`."""

    title: str
    lines: list[str]
    numbers: list[Number]


class Drawn(Struct, frozen=True):
    """A reader's mark, with its numbers or with the words that were typed, and its picture in a series."""

    shape: str
    numbers: str
    text: str
    picture: int | None = None


class Reference(Struct, frozen=True, array_like=True):
    """A DICOM image, and one of its frames if it has several."""

    KEYWORDS: ClassVar = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")

    study: str
    series: str
    sop_class: str
    instance: str
    frame: int | None = None


class Outline(Struct, frozen=True):
    """A mask of (pictures, rows, columns). `legend` says what it outlines."""

    legend: str
    corrected: bool
    shape: tuple[int, int, int]
    packed: bytes

    @classmethod
    def of(cls, mask: Array, legend: str, corrected: bool) -> Outline:
        """Pack a mask."""
        pictures, rows, columns = mask.shape
        packed = zlib.compress(np.packbits(mask).tobytes(), 1)
        return cls(legend, corrected, (pictures, rows, columns), packed)

    def only(self, picture: int) -> Outline:
        """The outline in one picture of a series."""
        return (
            self if self.shape[0] == 1 else self.of(self.mask()[picture][None], self.legend, self.corrected)
        )

    def mask(self) -> Array:
        """The mask again."""
        bits = np.unpackbits(np.frombuffer(zlib.decompress(self.packed), np.uint8), count=np.prod(self.shape))
        return bits.reshape(self.shape).view(bool)


class Part(Struct, frozen=True):
    """What is said of one subject: a picture, a series or a slide.

    Attributes
    ----------
    subject, key_picture
        The subject's key, and the index of the picture that stands for it.
    name, about
        The file's or the series' name, and facts about it that identify nobody.
    calibration_mm
        The width of a pixel, if the reader has set it.
    references
        The DICOM image of each picture, or none at all.
    """

    subject: str
    key_picture: int
    name: str
    about: str
    notices: list[str]
    summary: str
    answers: list[Answer]
    lines: list[str]
    tables: list[Table]
    measured: list[Measured]
    marks: list[Drawn]
    outline: Outline | None
    calibration_mm: float | None
    references: list[Reference]
    pictures: list[Picture] = []

    def mark_lines(self) -> list[str]:
        """The marks, numbered as in the first picture."""
        return [
            f"{number}. {each.shape.capitalize()}{f' in image {each.picture}' * bool(each.picture)}"
            + f": {each.numbers or each.text}" * bool(each.numbers or each.text)
            for number, each in enumerate(self.marks, 1)
        ]


class Conclusion(Struct, frozen=True):
    """A reader's final readings of a `place`, or of everything. `first` is their first, if that differed."""

    reader: str
    place: str
    diagnosis: str
    text: str
    action: str
    blind: bool
    time: str
    first: str
    harmless: bool
    joint: bool

    def everywhere(self) -> Conclusion:
        """The same conclusion, for the whole report."""
        return msgspec.structs.replace(self, place="")

    @property
    def byline(self) -> str:
        """Whose conclusion it is, and how it came about."""
        place = "all of the study's or case's images together" if self.joint else self.place
        details = ", ".join(filter(None, (place, when(self.time), "blind" * self.blind)))
        action = self.action and f"Action: {self.action}."
        reader = f"Read by {self.reader}{f' ({details})' * bool(details)}."
        return " ".join(filter(None, (reader, self.first, action)))


class Signature(Struct, frozen=True):
    """Who signed a report and when, and the report's id."""

    name: str
    time: str
    id: str


class Document(Struct, frozen=True):
    """A whole report.

    Attributes
    ----------
    filed_at
        The institution that the file names.
    facts
        What the files and the case say for the header, by label.
    overall
        What the models say of all the parts together, if there are several.
    withheld
        Whether typed words were left out with the patient's identity.
    """

    letterhead: Letterhead
    filed_at: str
    facts: dict[str, str]
    words: Words
    conclusions: list[Conclusion]
    notes: list[str]
    parts: list[Part]
    overall: str
    meaning: str
    release: str
    versions: dict[str, str]
    made: str
    signature: Signature | None = None
    addenda: list[Addendum] = []
    anonymous: bool = False
    withheld: bool = False

    @classmethod
    def of_signed(cls, signed: Signed) -> Document:
        """A report as it was signed, followed by its addenda."""
        document = msgspec.msgpack.decode(signed.document, type=cls)
        return msgspec.structs.replace(document, addenda=signed.addenda)

    def encode(self) -> bytes:
        """The form in which a signed report is stored."""
        return msgspec.msgpack.encode(self)

    @property
    def institution(self) -> str:
        """The one that is set, or else the file's."""
        return self.letterhead.institution or self.filed_at

    def header(self) -> dict[str, str]:
        """The facts that are known, by label. The reader's referrer and indication overrule the file's."""
        typed = {"Referrer": self.words.referrer.strip(), "Indication": self.words.indication.strip()}
        facts = {label: typed.get(label) or value for label, value in self.facts.items()}
        facts["Patient"] = facts["Patient"] or "Not named in the file"
        return {label: value for label, value in facts.items() if value}

    @property
    def status(self) -> str:
        """Whether anyone answers for the report."""
        if self.signature is None:
            return "Draft: not signed, unverified"
        signed = f"Signed by {self.signature.name}" + f", {when(self.signature.time)}" * (not self.anonymous)
        count = len(self.addenda)
        return signed + ("" if not count else "; 1 addendum" if count == 1 else f"; {count} addenda")

    @property
    def made_by(self) -> str:
        """The release and the versions of the models."""
        return "; ".join([f"Consilium {self.release}", *map(" ".join, self.versions.items())])

    def sections(self) -> list[tuple[str, str]]:
        """The reader's own words, each under its heading."""
        words = self.words
        own = {"Findings": words.findings, "Impression": words.impression}
        own["Recommendation"] = words.recommendation
        own["Notes"] = "\n".join(self.notes)
        own["Left out"] = "Typed words could name the patient, so this copy has none." * self.withheld
        return [(title, text.strip()) for title, text in own.items() if text.strip()]

    def addendum_sections(self) -> list[tuple[str, str]]:
        """The addenda, each under its author and time."""
        return [
            (", ".join(filter(None, (f"Addendum by {each.author}", when(each.time)))), each.text)
            for each in self.addenda
        ]

    @property
    def unread(self) -> bool:
        """Whether no reader has concluded anything."""
        return not (self.conclusions or self.words.impression.strip() or self.withheld)

    def text(self) -> str:
        """The report as plain text, to paste into another system."""
        return (
            "\n\n".join(filter(None, ("\n".join(filter(None, each)) for each in self._paragraphs()))) + "\n"
        )

    def _paragraphs(self) -> Iterator[list[str]]:
        yield [self.institution, self.letterhead.address]
        yield [self.status, *(f"{label}: {value}" for label, value in self.header().items())]
        yield [NO_CONCLUSION * self.unread]
        for each in self.conclusions:
            yield [f"Conclusion: {each.diagnosis}", each.text, each.byline]
        for title, text in self.sections() + self.addendum_sections():
            yield [f"{title}:", text]
        yield [f"{MODELS} for all images together: {self.overall}" * bool(self.overall)]
        for part in self.parts:
            yield [f"{MODELS} for {part.name} ({part.about}):", *part.notices, part.summary]
            for answer in part.answers:
                yield [answer.said, *answer.lines, *answer.notes]
            yield part.lines
            for table in part.tables:
                yield [f"{table.title}:", *(f"{row.name}: {row.value}" for row in table.rows)]
            yield [line for group in part.measured for line in group.lines]
            yield ["The reader's marks:" * bool(part.marks), *part.mark_lines()]
        yield [self.meaning, DISCLAIMER, self.made_by]
