"""A lesson as one file: a ZIP archive of its pages, and of its pictures without the patients' identity."""

import hashlib
import os
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from core.export.deidentify import Deidentifier
from core.io import archives, read_image
from core.io.formats import is_lesson
from core.io.series import Source
from core.session.lab import presets
from core.session.lab.chain import Chain
from core.session.lab.controller import AFTER, BEFORE, followed
from core.support.errors import ConsiliumError, UsageError
from core.support.files import replacing

FORMAT = 1
MOST_PAGES, LONGEST_TITLE, LONGEST_CAPTION = 500, 120, 600
_INDEX, _MOST_INDEX_BYTES = "lesson.json", 16 << 20


@dataclass(frozen=True)
class Page:
    """One screen of a lesson.

    Attributes
    ----------
    source
        Its picture. A page without one uses whichever is open.
    stage
        The id of the chain's stage that is shown.
    views, blend
        What the panes show, and how the first lies within the second.
    """

    source: Source | None
    chain: Chain
    stage: str
    title: str
    caption: str
    views: tuple[str, ...] = (BEFORE, AFTER)
    blend: str = ""


class _Version(Struct):
    format: int


class _SavedPage(Struct):
    picture: str
    preset: msgspec.Raw
    stage: str
    title: Annotated[str, Meta(max_length=LONGEST_TITLE)]
    caption: Annotated[str, Meta(max_length=LONGEST_CAPTION)]
    views: Annotated[tuple[str, ...], Meta(min_length=1, max_length=6)]
    blend: str


class _Index(_Version):
    pages: Annotated[list[_SavedPage], Meta(min_length=1, max_length=MOST_PAGES)]


def write_lesson(path: Path, pages: Sequence[Page], deidentifier: Deidentifier) -> dict[Source, Source]:
    """Write a lesson file, and give the place in it of each page's picture."""
    names: dict[Source, str] = {}
    saved = []
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:

        def add(name: str, content: bytes) -> None:
            if name not in archive.namelist():  # a bare ZipInfo has no date
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)

        for page in pages:
            assert page.source is not None
            if page.source not in names:
                suffix, content = _anonymous(page.source, deidentifier)
                names[page.source] = f"lesson-picture-{hashlib.sha256(content).hexdigest()[:12]}{suffix}"
                add(names[page.source], content)
            preset = msgspec.Raw(presets.encode(page.chain))
            words = (page.stage, page.title, page.caption, page.views, page.blend)
            saved.append(_SavedPage(names[page.source], preset, *words))
        add(_INDEX, msgspec.json.encode(_Index(FORMAT, saved)))
    return {source: Source(os.path.join(path.absolute(), name)) for source, name in names.items()}


def read_lesson(path: str) -> list[Page]:
    """The pages of a lesson file. Their pictures stay in it."""
    path = os.path.abspath(path)
    try:
        held = {os.path.basename(each): each for each in archives.members(path)}
        with archives.open_file(held[_INDEX]) as file:
            text = file.read(_MOST_INDEX_BYTES)
        if msgspec.json.decode(text, type=_Version).format > FORMAT:
            raise UsageError("it is from a newer release of Consilium")
        return [_page(each, held) for each in msgspec.json.decode(text, type=_Index).pages]
    except ConsiliumError as error:
        raise UsageError(f"the lesson cannot be opened: {error}") from error
    except (msgspec.DecodeError, ValueError, KeyError, StopIteration) as error:
        raise UsageError("the file is damaged, or is not a lesson") from error


def _page(saved: _SavedPage, held: dict[str, str]) -> Page:
    for view in followed(saved.views):
        Chain.of(view)  # refuses a view that does not exist
    chain = presets.decode(bytes(saved.preset))
    words = (saved.stage, saved.title, saved.caption, saved.views, saved.blend)
    return Page(Source(held[saved.picture]), chain, *words)


def _anonymous(source: Source, deidentifier: Deidentifier) -> tuple[str, bytes]:
    """A picture from a lesson stays as it is, and so keeps its name when the lesson is saved again."""
    if not is_lesson(os.path.dirname(source.path)) or os.path.exists(source.path):
        return deidentifier.copy(source, read_image(*source))
    with archives.open_file(source.path) as file:
        return Path(source.path).suffix, file.read()
