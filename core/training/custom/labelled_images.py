"""The images to learn from: a folder for each label, a table, recorded readings or labelled regions."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from core.analysis.slides import fields_inside
from core.annotations import geojson
from core.annotations.markup import AREAS, Mark
from core.annotations.rulers import Scale
from core.io import find_images, read_image
from core.io.series import Source
from core.storage.keys import Key
from core.storage.readings import ReadingStore
from core.support.errors import DatasetError
from core.tasks import learned, task_named
from core.tasks.declaration import Task
from core.training.labels import read_table

READINGS, REGIONS = "readings", "regions"
MOST_IMAGES, MOST_LABELS, LEAST_PER_LABEL = 10_000, 20, 5
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
_TAUGHT, _HELD_OUT = ("", "train", "training", "val", "validation"), ("test", "external")
_MOST_PER_REGION = 40
"""Further fields of one region add little, and would outweigh the small regions."""
_NAMED = 10


class LabelledImage(NamedTuple):
    """One labelled image, or with a `box` one field of a slide.

    A `held_out` one is only scored. `keys` are those that it must still have, if any.
    """

    source: Source
    label: str
    patient: str = ""
    held_out: bool = False
    keys: tuple[str, ...] = ()
    box: tuple[float, ...] = ()

    def __str__(self) -> str:
        place = f" ({self.box[1]:.1%} across, {self.box[0]:.1%} down)" if self.box else ""
        return self.source.path + place


def read_labelled(data: str, task: Task, columns: Mapping[str, str] | None = None) -> list[LabelledImage]:
    """The images that a path, or the word `readings` or `regions`, stands for, with labels in lower case.

    `columns` gives the heading of a table's `file`, `label` or `patient` column where it is unclear.
    """
    path = Path(data)
    if path.is_dir():
        table = table_in(path)
        found = _listed(table, columns) if table else _in_folders(path, task)
    elif path.is_file():
        found = _listed(path, columns)
    elif data in (READINGS, REGIONS):
        found = _recorded(task) if data == READINGS else _drawn(task)
    else:
        raise DatasetError(f"{data} does not exist")
    return sorted({each._replace(label=learned.plain_label(each.label)) for each in found})


def table_in(folder: Path) -> Path | None:
    """A folder's labels table: the one named so, or the only one that lies among loose images."""
    files = sorted(each for each in folder.iterdir() if each.is_file() and each.name[0] not in ".~")
    tables = [each for each in files if each.suffix.lower() in TABLE_SUFFIXES]
    if named := [each for each in tables if each.stem.lower() == "labels"]:
        return named[0]
    sorted_already = sum(each.is_dir() for each in folder.iterdir()) > 1
    return tables[0] if len(tables) == 1 and not sorted_already else None


def check_counts(images: Iterable[LabelledImage], labels: Iterable[str] = ()) -> None:
    """Stop unless there are enough labels, and enough images of each to learn from, and not too many."""
    counts, total = Counter(dict.fromkeys(labels, 0)), 0
    for each in images:
        counts[each.label] += not each.held_out
        total += 1
    if total > MOST_IMAGES:
        raise DatasetError(f"that is {total:,} images, and the limit is {MOST_IMAGES:,}")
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


def _in_folders(folder: Path, task: Task) -> Iterator[LabelledImage]:
    """A folder below a label's is a patient's. So is that of a slide whose regions are labelled."""
    for file in find_images([str(folder)]):
        *above, _ = Path(os.path.relpath(file, folder)).parts
        annotations = geojson.beside(file)
        image = read_image(file) if annotations else None
        if annotations and image and image.slide:
            marks = geojson.read_regions(annotations, image)
            yield from _of_regions(Source(file), marks, task, above[-1].casefold() if above else "")
        elif above:
            yield LabelledImage(Source(file), above[0], above[1].casefold() if len(above) > 1 else "")
        else:
            raise DatasetError(f"{file} has no label; move it into a label's folder, or give a labels table")


def _listed(table: Path, columns: Mapping[str, str] | None) -> Iterator[LabelledImage]:
    @cache
    def by_name() -> dict[str, list[str]]:
        files = defaultdict(list)
        for file in find_images([str(table.parent)]):
            for name in {Path(file).name, Path(file).stem}:
                files[name.casefold()].append(file)
        return files

    for line, row in read_table(table, columns):
        if not row["file"] or not row["label"]:
            raise DatasetError(f"{table}, line {line}: the file or the label is empty")
        if (split := row.get("split", "").lower()) not in _TAUGHT + _HELD_OUT:
            raise DatasetError(f"{table}, line {line}: the split is {split!r}, not train, val or test")
        file = str(table.parent / (name := row["file"].replace("\\", "/")))
        # Departments list bare names, often without the suffix, of files that lie in some subfolder.
        if not os.path.exists(file) and (found := by_name().get(name.casefold())):
            if len(found) > 1:
                raise DatasetError(f"{table}, line {line}: {name} could be any of {naming(found)}")
            (file,) = found
        yield LabelledImage(Source(file), row["label"], row["patient"].casefold(), split in _HELD_OUT)


def _recorded(task: Task) -> Iterator[LabelledImage]:
    """Each image's latest reading for the task, by whichever reader."""
    for entry in ReadingStore().entries():
        if readings := [each for each in entry.standing if each.task == task.name]:
            latest = readings[-1]
            # A specimen's or a stack's diagnosis need not show in this one picture, unless it is normal.
            if not latest.joint or latest.diagnosis == "normal":
                label = "|".join(latest.findings) or latest.diagnosis
                yield LabelledImage(entry.source, label, entry.patient, keys=tuple(entry.keys))


def _drawn(task: Task) -> Iterator[LabelledImage]:
    """The regions that have been drawn on slides here, and given a label."""
    store = ReadingStore()
    for entry in store.entries():
        record = store.read(Key(entry.keys[0], ""))
        yield from _of_regions(
            entry.source, record.marks, task, entry.patient, record.millimetres, entry.keys
        )


def _of_regions(
    source: Source,
    marks: Iterable[Mark],
    task: Task,
    patient: str,
    millimetres: float | None = None,
    keys: Iterable[str] = (),
) -> Iterator[LabelledImage]:
    regions = [mark for mark in marks if mark.shape in AREAS and mark.text]
    if not regions or (overview := read_image(*source)).slide is None:
        return
    if (field := task_named(task.kind.home).kind.field) is None:
        raise DatasetError(f"{source.path} is a slide, and {task.name} does not read histology")
    if (scale := Scale.of(overview, millimetres)).unit != "mm":
        raise DatasetError(f"{source.path} has no scale, so its regions cannot be cut into fields")
    for region in regions:
        boxes = fields_inside(overview, region, field, scale.spacing)
        for box in boxes[:: max(1, -(-len(boxes) // _MOST_PER_REGION))]:
            yield LabelledImage(source, region.text, patient, keys=tuple(keys), box=tuple(box.tolist()))
