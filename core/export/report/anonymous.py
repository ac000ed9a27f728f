"""Take the patient out of a report. Every format is written from the result, so none can leak alone."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace
from PIL import Image as Pillow

from core.export.deidentify import Box, BurntIn, blanked
from core.export.report.document import Conclusion, Document, Outline, Part, Picture
from core.processing.methods import codecs
from core.storage.reports import Addendum, Letterhead, Words
from core.support.types import Array

_PIXELS = {
    BurntIn.NONE: "Identity hidden",
    BurntIn.BLANKED: "Identity hidden, and blanked in the pictures",
    BurntIn.UNKNOWN: "Identity hidden. Text burnt into the pixels stays.",
    BurntIn.ACCEPTED: "Identity hidden in the text. It still shows in the pictures.",
}
_MARGIN = 0.006
"""Shrinking, filtering and compressing a picture spread its text by a few pixels."""


def without_identity(document: Document, boxes: Mapping[int, Sequence[Box]], burnt_in: BurntIn) -> Document:
    """A copy without names, ids, places, times and typed words. Readers' names and diagnoses stay.

    `boxes` has what to blank in each part. A part that it lacks has not been cleared, and loses its pictures.
    """
    typed = (
        document.words != Words()
        or bool(document.notes or document.addenda)
        or any(each.text or each.action for each in document.conclusions)
    )
    numbers = {part.name: f"Image {number}" for number, part in enumerate(document.parts, 1)}

    def conclusion(each: Conclusion) -> Conclusion:
        place = numbers.get(each.place, "One image") if each.place else ""
        return replace(each, place=place, text="", action="", time="")

    return Document(
        letterhead=Letterhead(),
        filed_at="",
        facts={"Patient": _PIXELS[burnt_in]},
        words=Words(),
        conclusions=list(map(conclusion, document.conclusions)),
        notes=[],
        parts=[_part(each, index + 1, boxes.get(index)) for index, each in enumerate(document.parts)],
        overall=document.overall,
        meaning=document.meaning,
        release=document.release,
        versions=document.versions,
        made="",
        signature=document.signature and replace(document.signature, time="", id=""),
        addenda=[Addendum(each.author, "(Left out.)", "") for each in document.addenda],
        anonymous=True,
        withheld=typed,
    )


def blanked_mask(mask: Array, boxes: Sequence[Box]) -> Array:
    """A mask of (pictures, rows, columns) without what lies in the boxes, since an outline can trace text."""
    return np.stack([blanked(each, boxes) for each in mask]) if boxes else mask


def _part(part: Part, number: int, boxes: Sequence[Box] | None) -> Part:
    outline = part.outline
    if outline and boxes:
        outline = Outline.of(blanked_mask(outline.mask(), boxes), outline.legend, outline.corrected)
    # Where the boxes lie in a crop is not known, so it is left out.
    kept = [] if boxes is None else [each for each in part.pictures if each.whole or not boxes]
    return replace(
        part,
        subject="",
        name=f"Image {number}",
        marks=[replace(each, text="") for each in part.marks],
        pictures=[_blanked(each, boxes) if boxes else each for each in kept],
        outline=outline,
        references=[],
    )


def _blanked(picture: Picture, boxes: Sequence[Box]) -> Picture:
    wider = [(t - _MARGIN, left - _MARGIN, b + _MARGIN, r + _MARGIN) for t, left, b, r in boxes]
    with Pillow.open(io.BytesIO(picture.content)) as stored:
        return replace(picture, content=codecs.jpeg(blanked(np.asarray(stored), wider), 85))
