"""Opinions as a CSV file that is safe to open in a spreadsheet."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from core.errors import UsageError
from core.files import replacing
from core.images import formats
from core.models.opinion import DISCLAIMER, Opinion
from core.tasks import all_tasks
from core.tasks.declaration import Task

_COLUMNS = ("path", "frame", "task", "status", "reason", "label", "finding", "score", "subtype")


@contextmanager
def opinion_table(
    path: Path, task: Task | None, all_models: bool
) -> Iterator[Callable[[str, int | None, Opinion], None]]:
    """Yield a function that adds a row. The file appears, whole, when the block ends."""
    if path.is_dir() or (path.is_file() and _holds_image(path)):
        raise UsageError(f"{path} is an image or a folder, and will not be replaced by a table")
    tasks = [task] if task else all_tasks()
    shares = [f"p_{label}" for each in tasks for label in each.labels]
    if all_models:
        shares += [
            f"{member.name}:p_{label}" for each in tasks for member in each.members for label in each.labels
        ]
    # The byte order mark makes spreadsheets read names in any script.
    with (
        replacing(path) as temporary,
        temporary.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.DictWriter(file, [*_COLUMNS, *dict.fromkeys(shares), "notes"], extrasaction="ignore")
        writer.writeheader()

        def add(source: str, frame: int | None, opinion: Opinion) -> None:
            row = opinion.record(source, frame)
            row |= {"score": opinion.headline_score, "notes": " ".join([*(row["notes"] or ()), DISCLAIMER])}
            by_prefix = {f"{each.member.name}:": each.probabilities for each in opinion.members}
            for prefix, probabilities in {"": opinion.probabilities, **by_prefix}.items():
                row |= {f"{prefix}p_{label}": share for label, share in (probabilities or {}).items()}
            writer.writerow(
                {name: _inert(cell) if isinstance(cell, str) else cell for name, cell in row.items()}
            )

        yield add


def _holds_image(path: Path) -> bool:
    with path.open("rb") as file:
        return formats.format_of(file.read(formats.HEADER_BYTES)) is not None


def _inert(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the text as a formula."""
    return (
        f"'{text}"
        if text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
        else text
    )
