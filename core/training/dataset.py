"""A task's labelled images: a folder with `labels.csv`, checked before any work starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from core.io import Image, read_image
from core.processing.methods import contrast
from core.support.errors import DatasetError, UnreadableImageError
from core.support.types import Array
from core.tasks import task_named
from core.tasks.declaration import Task
from core.training.labels import read_table

TABLE = "labels.csv"
SPLITS = ("train", "val", "test", "external")


class Box(NamedTuple):
    """Where a reader saw a finding, in the image's pixels."""

    finding: str
    left: float
    top: float
    width: float
    height: float

    def fractions(self, shape: tuple[int, ...]) -> Array:
        """The box as `core.processing.methods.geometry` takes it."""
        corners = np.array([self.top, self.left, self.top + self.height, self.left + self.width])
        return corners / np.tile(shape[:2], 2)


@dataclass(frozen=True)
class Sample:
    """One row of a labels table."""

    path: Path
    label: str
    group: str
    source: str
    split: str
    mask_path: Path | None
    subtype: str
    boxes: tuple[Box, ...] = ()

    @property
    def labels(self) -> list[str]:
        """The label, or each of several independent findings."""
        return self.label.split("|")

    def image(self) -> Image:
        """The image, through the product's own reader."""
        return _read(self.path)

    def mask(self) -> Array | None:
        """The reference mask, if there is one."""
        return None if self.mask_path is None else contrast.grey(_read(self.mask_path).values) > 0


@dataclass(frozen=True)
class Dataset:
    """The samples of one task."""

    task: Task
    folder: Path
    samples: tuple[Sample, ...]

    def split(self, name: str) -> list[Sample]:
        """The samples of one split."""
        return [sample for sample in self.samples if sample.split == name]

    def labels(self, samples: Sequence[Sample]) -> Array:
        """Each sample's label, as its index."""
        return np.array(self.task.columns(tuple(sample.label for sample in samples)))

    def require(self, *splits: str) -> None:
        """Stop unless each of these splits has every label."""
        for split in splits:
            if missing := set(self.task.labels) - {sample.label for sample in self.split(split)}:
                names = ", ".join(sorted(missing))
                raise DatasetError(
                    f"the {split} split of {self.folder / TABLE} has no image labelled {names}"
                )

    def neighbour(self, name: str | None) -> Dataset | None:
        """Another task's data set, if its folder lies beside this one."""
        if name is None or not (self.folder.parent / name / TABLE).is_file():
            return None
        return read_dataset(task_named(name), self.folder.parent / name)

    def with_borrowed(self, split: str) -> list[Sample]:
        """One split, with the samples that the task borrows from the same split of a neighbour."""
        name, label = self.task.borrowed or (None, None)
        lender = self.neighbour(name)
        return self.split(split) + [s for s in (lender.split(split) if lender else []) if s.label == label]


def read_dataset(task: Task, folder: Path) -> Dataset:
    """Read the table in `folder`, or in its subfolder that is named after the task."""
    folder = (folder if (folder / TABLE).is_file() else folder / task.name).absolute()
    if not (folder / TABLE).is_file():
        raise DatasetError(f"there is no {TABLE} in {folder.parent} or {folder}")
    samples: dict[Path, Sample] = {}
    splits: dict[str, str] = {}
    for line, row in read_table(folder / TABLE):
        try:
            sample = _sample(task, folder, row)
            if samples.setdefault(sample.path, sample) != sample:
                raise ValueError(f"{row['file']} is listed twice, differently")
            if splits.setdefault(sample.group, sample.split) != sample.split:
                raise ValueError(
                    f"group {sample.group!r} is in both {splits[sample.group]} and {sample.split}"
                )
        except ValueError as error:
            raise DatasetError(f"{folder / TABLE}, line {line}: {error}") from error
    return Dataset(task, folder, tuple(sorted(samples.values(), key=lambda sample: sample.path)))


def _sample(task: Task, folder: Path, row: dict[str, str]) -> Sample:
    def choice(column: str, allowed: tuple[str, ...]) -> str:
        if (value := row.get(column, "").lower()) not in allowed:
            raise ValueError(
                f"the {column} is {row.get(column, '')!r}, not one of {', '.join(filter(None, allowed))}"
            )
        return value

    def file(column: str) -> Path:
        if not (path := folder / row.get(column, "").replace("\\", "/")).is_file():
            raise ValueError(f"the {column} {row.get(column, '')!r} does not exist")
        return path

    return Sample(
        file("file"),
        choice("label", tuple(task.labels)),
        (row.get("group") or row["file"]).casefold(),
        (row.get("source") or "unnamed").casefold(),
        choice("split", SPLITS),
        file("mask") if row.get("mask") else None,
        choice("subtype", ("", *task.subtypes)) if task.subtypes else "",
    )


def _read(path: Path) -> Image:
    try:
        return read_image(path)
    except UnreadableImageError as error:
        raise DatasetError(f"{path}: {error}") from error
