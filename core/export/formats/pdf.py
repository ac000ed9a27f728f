"""A report as pages."""

import msgspec

from core.export.pages import as_svg, page_pictures, typeset
from core.export.report.document import MODELS, NO_CONCLUSION, Document, Part
from core.storage.records import when


def pdf(document: Document) -> bytes:
    """The content of a PDF file. The same document always gives the same bytes."""
    return typeset("report", _data(document))


def pages(document: Document, pixels_per_inch: float) -> list[bytes]:
    """Each page as a PNG file, for the screen and the printer."""
    return page_pictures("report", _data(document), pixels_per_inch)


def _data(document: Document) -> dict[str, object]:
    head, facts = document.letterhead, document.header()
    return {
        "institution": document.institution,
        "address": head.address,
        "logo": as_svg(head.logo) if head.logo else None,
        "status": document.status,
        "signed": document.signature is not None,
        "facts": list(facts.items()),
        "patient": " · ".join(filter(None, map(facts.get, ("Patient", "Patient ID", "Accession number")))),
        "unread": NO_CONCLUSION if document.unread else None,
        "conclusions": [(each.diagnosis, each.text, each.byline) for each in document.conclusions],
        "sections": document.sections(),
        "addenda": document.addendum_sections(),
        "models": MODELS,
        "overall": document.overall,
        "parts": list(map(_part, document.parts)),
        "meaning": document.meaning,
        "made_by": " · ".join(filter(None, (document.made_by, when(document.made)))),
    }


def _part(part: Part) -> dict[str, object]:
    return {
        "name": part.name,
        "about": part.about,
        "notices": part.notices,
        "summary": part.summary,
        "answers": msgspec.to_builtins(part.answers),
        "lines": part.lines,
        "tables": msgspec.to_builtins(part.tables),
        "pictures": [(each.title, as_svg(each.content)) for each in part.pictures],
        "measurements": [line for group in part.measured for line in group.lines],
        "marks": part.mark_lines(),
    }
