"""Opinions and measurements as CSV files that are safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from core.annotations.measurements import Group
from core.inference.opinion import DISCLAIMER, Opinion
from core.io import formats
from core.support.errors import UsageError
from core.support.files import replacing
from core.tasks import all_tasks
from core.tasks.declaration import Task

_ENCODING = "utf-8-sig"  # the byte order mark makes spreadsheets read names in any script
_COLUMNS = ("path", "frame", "task", "status", "reason", "label", "finding", "score", "subtype")
_LATER_COLUMNS = ("severity", "flagged", "thresholds")
_SERIES_COLUMNS = ("series", "images", "volume_ml", "slices", "fields")


class AddRow(Protocol):
    """Adds an opinion to a table. `extra` has what a series' result adds to it, as in `Result.records`."""

    def __call__(
        self, source: str, frame: int | None, opinion: Opinion | None, extra: Mapping[str, Any] = ...
    ) -> None:
        """None stands for an opinion that is missing or may not be seen."""


@contextmanager
def opinion_table(
    path: Path, task: Task | None, all_models: bool, overwrite: bool, per_series: bool = False
) -> Iterator[AddRow]:
    """Yield a function that adds a row. The file appears, whole, when the block ends.

    It replaces a file only with `overwrite`, and never an image. `per_series` adds the series' own columns.
    """
    check_replaceable(path, overwrite)
    tasks = [task] if task else all_tasks()
    shares = [f"p_{label}" for each in tasks for label in each.labels]
    if all_models:
        shares += [
            f"{member.name}:p_{label}" for each in tasks for member in each.members for label in each.labels
        ]
    columns = [*_COLUMNS, *dict.fromkeys(shares), "notes", *_LATER_COLUMNS, *_SERIES_COLUMNS * per_series]
    with (
        replacing(path) as temporary,
        temporary.open("w", encoding=_ENCODING, errors="backslashreplace", newline="") as file,
    ):
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()

        def add(
            source: str, frame: int | None, opinion: Opinion | None, extra: Mapping[str, Any] = {}
        ) -> None:
            if opinion is None:
                writer.writerow({"path": _inert(source), "frame": frame, "status": "not scored, or hidden"})
                return
            row = {**extra, **opinion.record(source, frame)}
            row |= {"score": opinion.headline_score, "notes": " ".join([*(row["notes"] or ()), DISCLAIMER])}
            row |= _shares(opinion)
            writer.writerow({name: _inert(_flat(cell)) for name, cell in row.items()})

        yield add


def measurement_table(subjects: Iterable[tuple[str, Sequence[Opinion], Sequence[Group]]]) -> bytes:
    """Each named subject's opinions and measurements, a value to a row."""
    rows: list[Sequence[object]] = [("image", "group", "name", "value", "unit")]
    for name, opinions, groups in subjects:
        for opinion in opinions:
            task = opinion.task.name if opinion.task else "opinion"
            facts = {"status": opinion.status, "reason": opinion.reason}
            facts["finding"] = opinion.headline if opinion.finding else None
            values = (facts | _shares(opinion)).items()
            rows += [(name, task, what, value, "") for what, value in values if value is not None]
        rows += [(name, g.name, each.name, each.value, each.unit) for g in groups for each in g.measurements]
        rows.append((name, "notes", "disclaimer", DISCLAIMER, ""))
    return spreadsheet(rows)


def spreadsheet(rows: Iterable[Iterable[object]]) -> bytes:
    """The content of a CSV file in which every text stays text."""
    csv.writer(text := io.StringIO()).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode(_ENCODING, "backslashreplace")


def _shares(opinion: Opinion) -> dict[str, float]:
    by_prefix = {"": opinion.probabilities} | {
        f"{each.member.name}:": each.probabilities for each in opinion.members
    }
    return {
        f"{prefix}p_{label}": share
        for prefix, shares in by_prefix.items()
        for label, share in (shares or {}).items()
    }


def check_replaceable(path: Path, overwrite: bool) -> None:
    """Refuse to put a table in the place of an image, or without `overwrite` of anything."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        start = file.read(formats.HEADER_BYTES)
    if formats.format_of(start) is not None:
        raise UsageError(f"{path} is an image or an archive, and will not be replaced by a table")
    if start and not overwrite:
        raise UsageError(f"{path} exists; choose another name, or --overwrite")


def _flat(value: object) -> object:
    if isinstance(value, dict):
        return "; ".join(f"{name}: {each}" for name, each in value.items())
    return "; ".join(map(str, value)) if isinstance(value, list) else value


def _inert(cell: object) -> object:
    """A leading apostrophe stops a spreadsheet from running a text as a formula."""
    if isinstance(cell, str) and (
        cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    ):
        return f"'{cell}"
    return cell
