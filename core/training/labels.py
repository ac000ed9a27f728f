"""Read a labels table, as a program writes it or a spreadsheet saves it."""

import csv
import io
import re
import zipfile
from pathlib import Path

import charset_normalizer

from core.support.errors import DatasetError

_CELL = r"""(?=(?:.*[,;\t|])?[ "]*{}[ "]*(?:[,;\t|]|$))"""
_HEADER = re.compile(f"^{_CELL.format('file')}{_CELL.format('label')}.*", re.IGNORECASE | re.MULTILINE)


def read_table(path: Path) -> list[tuple[int, dict[str, str]]]:
    """Each row's line number and its cells by lower-case column name, without blank rows."""
    if zipfile.is_zipfile(path):
        raise DatasetError(f"{path} is a workbook or an archive; save the table as CSV")
    text = io.StringIO(str(charset_normalizer.from_path(path).best() or ""), newline=None).read()
    header = _HEADER.search(text)
    if header is None:
        raise DatasetError(f"{path} has no header row with the columns 'file' and 'label'")
    separator = max(",;\t|", key=header[0].count)
    reader = csv.reader(io.StringIO(text[header.start() :]), delimiter=separator, skipinitialspace=True)
    names = [name.strip().lower() for name in next(reader)]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise DatasetError(f"{path} has two columns named {repeated[0]!r}")
    skipped = text.count("\n", 0, header.start())
    rows = ((skipped + reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return [
        (line, dict(zip(names, cells, strict=False)))
        for line, cells in rows
        if any(cells) and [cell.lower() for cell in cells] != names
    ]
