"""The images to learn from: a folder for each label, a labels table, or the readings recorded here."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from core.io import find_images
from core.io.series import Source
from core.storage.readings import ReadingStore
from core.support.errors import DatasetError
from core.tasks.declaration import Task
from core.training.dataset import SPLITS, TABLE
from core.training.labels import read_table

READINGS = "readings"
MOST_IMAGES, MOST_LABELS, LEAST_PER_LABEL = 10_000, 20, 5
_PATIENT_COLUMNS = ("patient", "patient id", "patient_id", "patientid", "group", "case")
_NAMED = 10


class LabelledImage(NamedTuple):
    """One labelled image. A `held_out` one is only scored. `keys` are those it must still have, if any."""

    source: Source
    label: str
    patient: str = ""
    held_out: bool = False
    keys: tuple[str, ...] = ()


def find_lessons(data: str, like: Task) -> list[LabelledImage]:
    """The lessons that a path, or the word `readings`, stands for."""
    path = Path(data)
    if data == READINGS and not path.exists():
        lessons = list(_recorded(like))
    elif path.is_dir():
        tables = [each for each in path.iterdir() if each.name.lower() == TABLE]
        lessons = list(_listed(tables[0]) if tables else _sorted_into_folders(path))
    elif path.is_file():
        lessons = list(_listed(path))
    else:
        raise DatasetError(f"{data} does not exist")
    if len(lessons) > MOST_IMAGES:
        raise DatasetError(f"that is {len(lessons):,} images, and the limit is {MOST_IMAGES:,}")
    lessons = [each._replace(label=" ".join(each.label.lower().split())) for each in lessons]
    check_counts(lessons)
    return sorted(dict.fromkeys(lessons))


def check_counts(lessons: Iterable[LabelledImage], labels: Iterable[str] = ()) -> None:
    """Stop unless there are enough labels, and enough images of each to learn from."""
    counts = Counter(dict.fromkeys(labels, 0))
    for each in lessons:
        counts[each.label] += not each.held_out
    if not 2 <= len(counts) <= MOST_LABELS:
        found = f"found {len(counts)}" + f" ({naming(counts)})" * bool(counts)
        raise DatasetError(f"learning needs from 2 to {MOST_LABELS} labels, each with its images; {found}")
    if few := [f"{label!r} has {count}" for label, count in counts.items() if count < LEAST_PER_LABEL]:
        raise DatasetError(
            f"too few images: each label needs {LEAST_PER_LABEL} different ones, and {naming(few)}"
        )


def naming(items: Iterable[str]) -> str:
    """The first few of some names."""
    names = list(items)
    return "; ".join(names[:_NAMED]) + f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)


def _sorted_into_folders(folder: Path) -> Iterator[LabelledImage]:
    """A folder below a label's is a patient's."""
    for file in find_images([str(folder)]):
        if len(parts := Path(os.path.relpath(file, folder)).parts) == 1:
            raise DatasetError(f"{file} has no label; move it into a label's folder, or give a labels table")
        yield LabelledImage(Source(file), parts[0], parts[1].casefold() if len(parts) > 2 else "")


def _listed(table: Path) -> Iterator[LabelledImage]:
    for line, row in read_table(table):
        if not row.get("file") or not row.get("label"):
            raise DatasetError(f"{table}, line {line}: the file or the label is empty")
        if (split := row.get("split", "").lower()) not in ("", "training", "validation", *SPLITS):
            raise DatasetError(
                f"{table}, line {line}: the split is {split!r}, not one of {', '.join(SPLITS)}"
            )
        patient = next(filter(None, map(row.get, _PATIENT_COLUMNS)), "")
        file = table.parent / row["file"].replace("\\", "/")
        yield LabelledImage(
            Source(str(file)), row["label"], patient.casefold(), split in ("test", "external")
        )


def _recorded(like: Task) -> Iterator[LabelledImage]:
    """Each image's latest reading for the task, by whichever reader."""
    for entry in ReadingStore().entries():
        if readings := [each for each in entry.readings if each.task == like.name]:
            yield LabelledImage(
                entry.source, readings[-1].diagnosis, entry.group.casefold(), keys=tuple(entry.keys)
            )
