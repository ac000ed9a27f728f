"""Read a labels table, as a program writes it, a spreadsheet saves it or a department heads it."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import charset_normalizer

from core.support.errors import DatasetError

type _Rows = list[tuple[int, list[str]]]

HEADINGS = {
    "file": (
        *("file", "file name", "file path", "path", "image", "image name", "image file", "image path"),
        *("picture", "photo"),
    ),
    "label": ("label", "labels", "grade", "diagnosis", "class", "category", "finding"),
    "patient": (
        *("patient", "patient id", "patient number", "patient no", "mrn", "hospital number", "subject"),
        *(
            "subject id",
            "group",
            "case",
            "case id",
            "case number",
            "case no",
            "accession",
            "accession number",
        ),
    ),
}
"""What each role's column may be called. Case, spaces and punctuation do not count."""

_MOST_BYTES, _MOST_ROWS, _MOST_COLUMNS = 64 * 1024**2, 500_000, 200
_HEADER_WITHIN = 100
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""What spreadsheets write. A few accents are too little evidence to choose among other code pages."""
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"


class UnclearColumnError(DatasetError):
    """No one column plainly has a `role`, so the user must pick it from `headings`."""

    def __init__(self, path: Path, role: str, headings: Sequence[str], rivals: Sequence[str] = ()) -> None:
        self.role, self.headings = role, tuple(filter(None, headings))
        found = f"{' and '.join(map(repr, rivals))} could each be" if rivals else "no column is plainly"
        super().__init__(
            f"in {path}, {found} the {role}; head that column {role!r}. "
            f"The headings are: {', '.join(self.headings[:20]) or 'none'}"
        )


def read_table(
    path: Path, chosen: Mapping[str, str] | None = None, needs: Sequence[str] = ("file", "label")
) -> list[tuple[int, dict[str, str]]]:
    """Each row's line number and its cells, without blank rows.

    Cells are keyed by their lower-case heading, and also by their role in `HEADINGS`.

    Parameters
    ----------
    path
        Delimited text, or an .xlsx workbook, whose first sheet with such columns is read.
    chosen
        The heading of any role's column, where the user has picked it.
    needs
        The roles that must have a column.
    """
    needed = list(dict.fromkeys([*needs, *(chosen or ())]))
    rows, columns = _with_columns(path, chosen or {}, needed)
    headings = rows[0][1] if rows else []
    names = [" ".join(each.lower().split()) for each in headings]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise DatasetError(f"{path} has two columns named {repeated[0]!r}")
    for role in needed:
        found = columns[role]
        if not found or (len(found) > 1 and role != "patient" and names[found[0]] != role):
            raise UnclearColumnError(path, role, headings, [headings[index] for index in found])

    def named(cells: list[str]) -> dict[str, str]:
        cells = cells + [""] * (len(names) - len(cells))
        row = dict(zip(names, cells, strict=False))
        for role, found in columns.items():
            # A row without a patient's number may still have a case's.
            row[role] = next(
                filter(None, (cells[i] for i in (found if role == "patient" else found[:1]))), ""
            )
        return row

    return [(line, named(cells)) for line, cells in rows[1:] if [each.lower() for each in cells] != names]


def read_headings(path: Path) -> tuple[list[str], dict[str, str]]:
    """A table's headings, and for each role that has just one likely column, that column's."""
    rows, columns = _with_columns(path, {}, ("file", "label"))
    headings = rows[0][1] if rows else []
    likely = {role: headings[found[0]] for role, found in columns.items() if len(found) == 1}
    return list(filter(None, headings)), likely


def _with_columns(
    path: Path, chosen: Mapping[str, str], needed: Sequence[str]
) -> tuple[_Rows, dict[str, list[int]]]:
    """The rows from the header on, and the columns that could have each role, the likeliest first."""
    wanted = {**HEADINGS, **{role: (heading,) for role, heading in chosen.items()}}
    keys = {role: [_plain(each) for each in headings] for role, headings in wanted.items()}
    rows = _from_header(path, [set(keys[role]) for role in needed])
    present = [_plain(each) for each in rows[0][1]] if rows else []
    return rows, {
        role: [index for key in own for index, name in enumerate(present) if name == key]
        for role, own in keys.items()
    }


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def _from_header(path: Path, wanted: Sequence[set[str]]) -> _Rows:
    """The rows from the one that looks most like a header: it has the most roles, then the most cells."""

    def likeness(cells: list[str]) -> tuple[int, int]:
        present = set(map(_plain, cells))
        roles = sum(bool(present & keys) for keys in wanted)
        return roles, 0 if roles == len(wanted) else sum(map(bool, cells))

    best, likest = [], (0, 0)
    for table in _tables(path):
        for start, (_, cells) in enumerate(table[:_HEADER_WITHIN]):
            if (own := likeness(cells)) > likest:
                best, likest = table[start:], own
        if likest[0] == len(wanted):
            break
    return best


def _tables(path: Path) -> Iterator[_Rows]:
    """Each sheet of a workbook, or a text as each separator splits it."""
    if path.stat().st_size > _MOST_BYTES:
        raise DatasetError(f"{path} is too large for a table: the limit is {_MOST_BYTES >> 20} MiB")
    if zipfile.is_zipfile(path):
        yield from _sheets(path)
        return
    content = path.read_bytes()
    if content.startswith(_OLD_WORKBOOK):
        raise DatasetError(
            f"{path} is an old or a locked workbook; save it as .xlsx or CSV, with no password"
        )
    text = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS).best()
    # Any bytes are Windows-1252, but Chinese or Russian read so gives runs of accents that no word has.
    if text is None or (text.encoding == "cp1252" and re.search(rb"[\x80-\xff]{3}", content)):
        raise DatasetError(
            f"{path} is not UTF-8, UTF-16 or Windows-1252 text; save it as 'CSV UTF-8' or .xlsx"
        )
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(str(text), newline=None), delimiter=separator, skipinitialspace=True)
        try:
            yield _filled([(reader.line_num, row) for row in reader])
        except csv.Error as error:
            raise DatasetError(f"{path}, line {reader.line_num}: {error}") from error


def _sheets(path: Path) -> list[_Rows]:
    import openpyxl  # only workbooks need it

    try:
        # It warns of styles and validation rules that it drops, and only values are read here.
        with zipfile.ZipFile(path) as archive, warnings.catch_warnings(action="ignore", category=UserWarning):
            if sum(each.file_size for each in archive.infolist()) > _MOST_BYTES:
                raise DatasetError(f"{path} is too large: the limit is {_MOST_BYTES >> 20} MiB unpacked")
            book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
            sheets = []
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs write a wrong size, which would hide rows
                rows = enumerate(islice(sheet.iter_rows(values_only=True), _MOST_ROWS), 1)
                sheets.append(_filled([(line, list(map(_text, row[:_MOST_COLUMNS]))) for line, row in rows]))
            return sheets
    except DatasetError:
        raise
    except Exception as error:
        raise DatasetError(
            f"{path} is not an .xlsx workbook, or is damaged; save it as .xlsx or CSV"
        ) from error


def _text(value: object) -> str:
    return (
        "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value)
    )


def _filled(rows: _Rows) -> _Rows:
    """Cells without the invisible characters that copying brings, in rows that have any."""
    cleaned = (
        (
            line,
            [
                unicodedata.normalize("NFC", re.sub("[\u200b\ufeff\x00\x1a]", "", cell)).strip()
                for cell in cells
            ],
        )
        for line, cells in rows
    )
    return [(line, cells) for line, cells in cleaned if any(cells)]
