"""Opinions and measurements as CSV files that are safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from core.annotations.measurements import Group
from core.inference.opinion import DISCLAIMER, Opinion
from core.io import formats
from core.support.errors import UsageError
from core.support.files import replacing
from core.tasks import all_tasks
from core.tasks.declaration import Task

_ENCODING = "utf-8-sig"  # the byte order mark makes spreadsheets read names in any script
_COLUMNS = ("path", "frame", "task", "status", "reason", "label", "finding", "score", "subtype")


@contextmanager
def opinion_table(
    path: Path, task: Task | None, all_models: bool, overwrite: bool
) -> Iterator[Callable[[str, int | None, Opinion | None], None]]:
    """Yield a function that adds a row. The file appears, whole, when the block ends.

    It replaces an earlier table of opinions, another file only with `overwrite`, and never an image.
    """
    if path.is_file():
        _check_replaceable(path, overwrite)
    tasks = [task] if task else all_tasks()
    shares = [f"p_{label}" for each in tasks for label in each.labels]
    if all_models:
        shares += [
            f"{member.name}:p_{label}" for each in tasks for member in each.members for label in each.labels
        ]
    with (
        replacing(path) as temporary,
        temporary.open("w", encoding=_ENCODING, errors="backslashreplace", newline="") as file,
    ):
        writer = csv.DictWriter(file, [*_COLUMNS, *dict.fromkeys(shares), "notes"], extrasaction="ignore")
        writer.writeheader()

        def add(source: str, frame: int | None, opinion: Opinion | None) -> None:
            if opinion is None:
                writer.writerow({"path": _inert(source), "frame": frame, "status": "not scored, or hidden"})
                return
            row = opinion.record(source, frame)
            row |= {"score": opinion.headline_score, "notes": " ".join([*(row["notes"] or ()), DISCLAIMER])}
            row |= _shares(opinion)
            writer.writerow({name: _inert(cell) for name, cell in row.items()})

        yield add


def measurement_table(name: str, opinions: Sequence[Opinion], groups: Sequence[Group]) -> bytes:
    """One image's opinions and measurements, a value to a row."""
    rows: list[tuple[object, ...]] = []
    for opinion in opinions:
        task = opinion.task.name if opinion.task else "opinion"
        facts = {
            "status": opinion.status,
            "reason": opinion.reason,
            "finding": opinion.finding and opinion.headline,
        }
        rows += [
            (task, what, value, "") for what, value in (facts | _shares(opinion)).items() if value is not None
        ]
    rows += [
        (group.name, each.name, each.value, each.unit) for group in groups for each in group.measurements
    ]
    writer = csv.writer(text := io.StringIO())
    writer.writerow(("image", "group", "name", "value", "unit"))
    writer.writerows(map(_inert, (name, *row)) for row in (*rows, ("notes", "disclaimer", DISCLAIMER, "")))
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


def _check_replaceable(path: Path, overwrite: bool) -> None:
    with path.open("rb") as file:
        start = file.read(formats.HEADER_BYTES)
    if formats.format_of(start) is not None:
        raise UsageError(f"{path} is an image or an archive, and will not be replaced by a table")
    if start and not overwrite and not start.startswith(",".join(_COLUMNS).encode(_ENCODING)):
        raise UsageError(f"{path} is not an earlier table of opinions; choose another name, or --overwrite")


def _inert(cell: object) -> object:
    """A leading apostrophe stops a spreadsheet from running a text as a formula."""
    if isinstance(cell, str) and (
        cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    ):
        return f"'{cell}"
    return cell
