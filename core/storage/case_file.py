"""A case as one file for a colleague: a ZIP archive of its images and of what was recorded about them."""

import hashlib
import json
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from core.annotations.markup import Mark
from core.io import Image, archives, read_image
from core.io.series import Source
from core.storage import format1
from core.storage.keys import Key
from core.storage.merging import Count, MarkState, State
from core.storage.readings import Entry, Located, ReadingStore
from core.storage.records import Case, Note, Reader, Reading, installed_task, new_id
from core.support.errors import ConsiliumError, StoreError, UsageError
from core.support.files import replacing

SUFFIX = ".consilium"
FORMAT = 2
_INDEX = "case.json"
_FORMAT_1_ORIGIN = "0" * 32
"""Format 1 did not say where a reader worked, so its readers are never taken for this computer's."""

type Copier = Callable[[Source, Image], tuple[str, bytes]]
"""Gives the suffix and the content of a one-frame file without the patient's identity."""


class _Version(Struct):
    format: int


class _Member(Struct):
    """An image in the archive, or with `key` a slide that travels apart, under the name `file`."""

    file: str
    frame: Count
    state: State
    key: Key | None = None


class _Index(Struct):
    format: int
    images: list[_Member]


class _Mark1(Struct):
    shape: str
    points: list[tuple[float, float]]
    text: str
    radius: float
    reader: str


class _Member1(Struct):
    file: str
    frame: Count
    id: str
    readings: list[Reading]
    notes: list[Note]
    marks: list[_Mark1]
    millimetres: float | None
    outline: bytes | None
    group: str


class _Index1(Struct):
    images: list[_Member1]


class Received(NamedTuple):
    """What a case file held, in the sender's order, and the names of its slides that are not at hand.

    Where the user has the original of an image, that stands in for the copy.
    """

    images: list[Located]
    missing: list[str]


def is_case_file(path: str) -> bool:
    """Whether a file's name says that it holds a case."""
    return path.lower().endswith(SUFFIX)


def holder(path: str) -> str:
    """The case file that an image lies in, or else its folder."""
    parents = PurePath(os.path.abspath(path)).parents
    return str(next((each for each in parents if is_case_file(each.name)), parents[0]))


def export_case(
    path: Path,
    sources: Sequence[Source],
    store: ReadingStore,
    copy: Copier | None = None,
    organ: str = "",
    question: str = "",
) -> Path:
    """Write a case file.

    Parameters
    ----------
    sources
        The images, in the order in which the colleague gets them. Whole slides go by reference.
    copy
        If given, the file has these copies of the images, and no file names, times or free text
        but the question.
    organ, question
        The task that was named for the images, and what the colleague is asked.
    """
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        images, members = zip(*_write_images(archive, sources, copy), strict=True)
        states = store.send(images)
        case = next((each.case for each in states if each.case), None)
        if case is None and (organ or question):
            case = Case("Shared case", changed="")
        for position, (member, state) in enumerate(zip(members, states, strict=True)):
            state = replace(state, case=state.case or case, position=position)
            member.state = state = state.anonymous() if copy else state
            if state.case:
                state.case = replace(
                    state.case,
                    name=state.case.name or f"Shared case {state.case.id[:4]}",
                    organ=organ or state.case.organ,
                    question=question or state.case.question,
                )
        _write(archive, _INDEX, msgspec.json.encode(_Index(FORMAT, list(members))))
    return path


def import_case(path: str, store: ReadingStore) -> Received:
    """Merge a case file's records into the store: all of them, or none if the file is damaged."""
    try:
        with archives.open_file(os.path.join(path, _INDEX)) as file:
            text = file.read()
        if (version := msgspec.json.decode(text, type=_Version).format) > FORMAT:
            raise StoreError("the case file is from a newer release of Consilium; update this one to use it")
        members = _from_format_1(text) if version == 1 else msgspec.json.decode(text, type=_Index).images
        # Each file has a numbered folder or name, which survives however a ZIP reader mends the rest.
        held = {PurePath(each).relative_to(path).parts[0]: each for each in archives.members(path)}
        images = [_find(member, path, held, version) for member in members]
        for member, (key, source) in zip(members, images, strict=True):
            member.state.check()
            original = store.pixels_of(member.state.id) if version == 1 else None
            if original and original not in (each.pixels for each in (key, *format1.keys(source))):
                member.state.id = new_id()  # format 1's copies keep their pixels, so this is another image
    except StoreError:
        raise
    except Exception as error:
        raise StoreError(f"the case file is damaged, so its readings were not added ({error})") from error
    store.receive(images, [member.state for member in members])
    entries, received = store.entries_of(key for key, _ in images), Received([], [])
    for member, (key, source) in zip(members, images, strict=True):
        if (found := _original(entries[key.whole]) or (None if member.key else (key, source))) is None:
            received.missing.append(member.file)
        elif found not in received.images:
            received.images.append(found)
    return received


def _original(entry: Entry) -> Located | None:
    """The user's own file of an image that has come back, if it is still where it was."""
    if os.path.isfile(entry.source.path):
        with suppress(ConsiliumError):
            if (key := Key.of(read_image(*entry.source))).whole in entry.keys:
                return key, entry.source
    return None


def _write_images(
    archive: zipfile.ZipFile, sources: Sequence[Source], copy: Copier | None
) -> Iterator[tuple[Located, _Member]]:
    if not sources:
        raise UsageError("there are no images to put into the case file")
    written: dict[str, str] = {}
    for number, source in enumerate(sources, 1):
        image = read_image(*source)
        key, member = Key.of(image), _Member(_portable(source.path), source.frame, State(""))
        if image.slide is not None:
            member.key, member.file = key, f"slide {number}" if copy else member.file
        elif copy is not None:
            suffix, content = copy(source, image)
            member.file, member.frame = f"image-{number}{suffix}", 0
            _write(archive, member.file, content)
        else:
            if source.path not in written:
                written[source.path] = f"{number}/{member.file}"
                with archives.open_file(source.path) as file:
                    if (
                        len(content := file.read(archives.MAX_UNPACKED_BYTES + 1))
                        > archives.MAX_UNPACKED_BYTES
                    ):
                        limit = archives.MAX_UNPACKED_BYTES >> 20
                        raise UsageError(f"a file is too large for a case file: the limit is {limit} MiB")
                _write(archive, written[source.path], content)
            member.file = written[source.path]
        yield (key, source), member


def _write(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)  # a bare ZipInfo has no date


def _portable(path: str) -> str:
    """A file's name as every system can hold it, and as no listing takes for hidden or for an index."""
    name = re.sub(r'[\x00-\x1f\\/:*?"<>|\ud800-\udfff]', "_", os.path.basename(path))
    return re.sub(r"(?i)^(?=\.|__MACOSX|DICOMDIR)", "image-", name)


def _find(member: _Member, path: str, held: dict[str, str], version: int) -> Located:
    if member.key is not None:
        return member.key, Source(os.path.join(os.path.dirname(path), _portable(member.file)), member.frame)
    if (found := held.get(member.file.partition("/")[0])) is None:
        raise ValueError("it names an image that it does not hold")
    source = format1.source(found, member.frame) if version == 1 else Source(found, member.frame)
    return Key.of(read_image(*source)), source


def _from_format_1(text: bytes) -> list[_Member]:
    # Python's own parser, because format 1 wrote undecodable file names as lone surrogates.
    fields = json.loads(text)
    for each in fields["images"]:
        each["file"] = each["file"].partition("/")[0]
    images = msgspec.convert(fields, _Index1).images
    first_of_case = {each.group: each.id for each in reversed(images)}
    # Format 1 took a reading for a task that asks about the organ only once the sender had said yes.
    tasks = {installed_task(reading.task) for each in images for reading in each.readings}
    organs = [task.name for task in tasks if task and task.confirmation]
    members, organ = [], organs[0] if len(organs) == 1 else ""
    for position, each in enumerate(images):
        marks = [
            MarkState.drawn(Mark.from_fields(msgspec.structs.asdict(mark)), Reader(mark.reader))
            for mark in each.marks
        ]
        state = State(each.id, each.readings, each.notes, marks, abs(each.millimetres or 0) or None)
        state.outline, state.position = each.outline or None, position
        if each.group:
            name = hashlib.sha256(first_of_case[each.group].encode()).hexdigest()[:32]
            state.case = Case(each.group, organ=organ, anonymous=True, changed="", id=name)
        members.append(_Member(each.file, each.frame, state.with_origin("", _FORMAT_1_ORIGIN)))
    return members
