"""The key picture, with its outline and the report's gist, as a Secondary Capture (PS3.3 A.8.1)."""

import textwrap
from collections.abc import Iterator, Sequence

from pydicom import Dataset, uid

from core.annotations.rulers import Scale
from core.export.deidentify import Box, blanked
from core.export.dicom.pixels import pixel_tags, scale_tags
from core.export.dicom.values import decimals, item, paragraphs
from core.export.formats.study import Setting, image_uids, plain, replaced, sop_reference
from core.export.pictures import captioned
from core.export.report.document import MODELS, NO_CONCLUSION, Document, Part
from core.inference.opinion import DISCLAIMER
from core.io import Image
from core.processing.methods import geometry
from core.processing.steps import Outline, Step
from core.rendering.layers import flatten, layer_of

_LONGEST_LINE, _LONGEST_COMMENTS = 220, 10_240
_OUTLINE = Step("outline", "Outline", "", lambda: geometry.WHOLE, look=Outline("outline"))


def capture(setting: Setting, role: str, part: Part, image: Image, blank: Sequence[Box]) -> Dataset:
    """The object. It keeps the source's grid, so that lengths and outlines hold on it too."""
    picture, lines = blanked(image.display, blank), list(filter(None, _gist(setting.document, part)))
    if part.outline is not None:
        mask = part.outline.mask()
        shown = mask[part.key_picture if len(mask) > 1 else 0]
        picture = flatten(layer_of(_OUTLINE, shown, geometry.WHOLE, image.shape), picture)
    short = (textwrap.shorten(each, _LONGEST_LINE, placeholder=" … (see the report)") for each in lines)
    tags = setting.begin(uid.SecondaryCaptureImageStorage, "OT", 1, role)
    tags.update(pixel_tags(captioned(picture, *short, pixel_aspect=image.pixel_aspect), "RGB"))
    tags.update(_scale(image, part.calibration_mm))
    sources = part.references[part.key_picture : part.key_picture + 1]
    tags.update(
        item(
            ImageType=["DERIVED", "SECONDARY"],
            ConversionType="WSD",
            Laterality="",
            PatientOrientation=list(image.directions or ()),
            ImageComments=paragraphs(plain("\n".join(lines)))[:_LONGEST_COMMENTS],
            SourceImageSequence=[sop_reference(image_uids(each)) for each in sources] or None,
            ReferencedImageSequence=replaced(setting.earlier(tags.SOPClassUID, role)),
        )
    )
    return tags


def _scale(image: Image, calibration_mm: float | None) -> Dataset:
    scale = Scale.of(image, calibration_mm)
    tags = scale_tags(scale.spacing if scale.unit == "mm" else None, False, image.pixel_aspect)
    if scale.unit == "mm" and image.spacing_at_detector and not calibration_mm:
        tags.ImagerPixelSpacing = decimals(scale.spacing)  # equal values say "not corrected" (PS3.3 10.7.1.1)
    return tags


def _gist(document: Document, part: Part) -> Iterator[str]:
    yield f"{document.status}." + f" {NO_CONCLUSION}" * document.unread
    for each in document.conclusions:
        place = " (not of every image; see the report)" * bool(each.place and each.place != part.name)
        yield f"Conclusion by {each.reader}{place}: {each.diagnosis}. {each.text}".strip()
    for title, text in document.sections():
        if title in ("Impression", "Recommendation"):
            yield f"{title}: {text}"
    yield from (f"{title}: {text}" for title, text in document.addendum_sections())
    yield f"{MODELS}:"
    for answer in part.answers:
        yield from (answer.said, answer.proviso)
    yield DISCLAIMER
