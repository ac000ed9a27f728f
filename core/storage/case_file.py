"""A case as one file for a colleague: a ZIP archive of its images and of what was recorded about them."""

import base64
import json
import os
import zipfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from core.annotations.markup import Mark, decode_mask
from core.io import Image, archives, formats, read_frames, read_image
from core.io.series import Source
from core.processing.methods.codecs import png
from core.storage.keys import Key
from core.storage.readings import ReadingStore
from core.storage.records import Note, Reading, Record, new_id
from core.support.errors import StoreError, UsageError
from core.support.files import replacing

SUFFIX = ".consilium"
FORMAT = 1
_INDEX = "case.json"


def is_case_file(path: str) -> bool:
    """Whether a file's name says that it holds a case."""
    return path.lower().endswith(SUFFIX)


def export_case(path: Path, sources: Sequence[Source], reading_store: ReadingStore, anonymous: bool) -> Path:
    """Write the file. An `anonymous` one has no identity, file names, times, notes or text marks."""
    images, written, salt = [], dict[object, str](), new_id()
    title = new_id()[:4]
    with (
        replacing(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, True, 1) as archive,
    ):

        def write(name: str, content: bytes) -> None:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)

        for number, source in enumerate(sources, 1):
            image = read_image(*source)
            if image.slide is not None:
                raise UsageError("a whole slide is too large for a case file")
            key = Key.of(image)
            reading_store.seen(key, source)  # gives the image the id by which it is known when it comes back
            record = reading_store.read(key)
            if anonymous:
                suffix, content = _without_identity(source, image, salt)
                write(name := f"image-{number}{suffix}", content)
            elif (name := written.get(source.path, "")) == "":
                name = written[source.path] = f"{number}/{os.path.basename(source.path)}"
                with archives.open_file(source.path) as file:
                    write(name, file.read())
            if anonymous:
                record = replace(record.anonymous(), group=record.group and f"Shared case {title}")
            place = {"file": name, "frame": 0 if anonymous else source.frame}
            images.append(place | _fields(record))
        write(_INDEX, json.dumps({"format": FORMAT, "images": images}).encode())
    return path


def import_case(path: str, reading_store: ReadingStore) -> None:
    """Add a case file's records to the store. Nothing that is stored is changed."""
    try:
        with archives.open_file(os.path.join(path, _INDEX)) as file:
            index = json.load(file)
        if index["format"] > FORMAT:
            raise StoreError("the case file is from a newer release of Consilium; update this one to use it")
        records = [
            (Source(os.path.join(path, *each["file"].split("/")), each["frame"]), _record(each))
            for each in index["images"]
        ]
        if not {source.path for source, _ in records} <= set(archives.members(path)):
            raise ValueError("it names an image that it does not hold")
        keys = [Key.of(read_image(*source)) for source, _ in records]
    except StoreError:
        raise
    except Exception as error:
        raise StoreError(f"the case file is damaged, so its readings were not added ({error})") from error
    for key, (source, record) in zip(keys, records, strict=True):
        reading_store.add(key, source, record)


def _without_identity(source: Source, image: Image, salt: str) -> tuple[str, bytes]:
    with archives.open_file(source.path) as file:
        is_dicom = formats.format_of(file.read(formats.HEADER_BYTES)) == "DICOM"
    if not is_dicom or read_frames(source.path).count > 1:
        return ".png", png(image.display)
    from core.io.dicom.bare import bare_copy

    return ".dcm", bare_copy(source.path, salt)


def _fields(record: Record) -> dict[str, Any]:
    return {
        "id": record.id,
        "readings": list(map(asdict, record.readings)),
        "notes": list(map(asdict, record.notes)),
        "marks": [mark.fields() | {"reader": reader} for mark, reader in record.marks.items()],
        "millimetres": record.millimetres,
        "outline": record.outline and base64.b64encode(record.outline).decode(),
        "group": record.group,
    }


def _record(fields: dict[str, Any]) -> Record:
    def texts(item: dict[str, Any]) -> dict[str, Any]:
        return {name: bool(value) if name == "blind" else str(value) for name, value in item.items()}

    outline = fields["outline"] and base64.b64decode(fields["outline"])
    if outline:
        decode_mask(outline)
    return Record(
        str(fields["id"]),
        [Reading(**texts(each)) for each in fields["readings"]],
        [Note(**texts(each)) for each in fields["notes"]],
        {Mark.from_fields(each): str(each["reader"]) for each in fields["marks"]},
        abs(float(fields["millimetres"] or 0)) or None,
        outline or None,
        str(fields["group"]),
    )
