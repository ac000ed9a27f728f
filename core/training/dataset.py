"""A task's labelled images: a folder with `labels.csv`, checked before any work starts."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from core.io import Image, read_image
from core.processing.methods import contrast
from core.support.errors import DatasetError, UnreadableImageError
from core.support.types import Array
from core.tasks import task_named, tasks_for
from core.tasks.declaration import Task
from core.tasks.rules import Independent
from core.training.labels import read_table

TABLE, BOXES = "labels.csv", "boxes.csv"
NORMAL = "normal"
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
        return np.asarray(corners / np.tile(shape[:2], 2))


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

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that a network can learn from the sample, wherever its files lie."""
        digest = hashlib.sha256(f"{self.label} {self.source} {self.subtype} {self.boxes}".encode())
        for path in filter(None, (self.path, self.mask_path)):
            digest.update(path.read_bytes())
        return digest.hexdigest()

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
        """Each sample's label as its index, or for independent findings a row that says which it has."""
        if self.task.decision is Independent:
            return np.array([[label in sample.labels for label in self.task.labels] for sample in samples])
        return np.array(self.task.columns(tuple(self.named(sample)[0] for sample in samples)))

    def named(self, sample: Sample) -> list[str]:
        """A sample's labels that mean something to this task. It may come from a neighbour."""
        known = {*self.task.labels, NORMAL} if self.task.decision is Independent else self.task.labels
        return [label for label in sample.labels if label in known]

    def judging(self, samples: Sequence[Sample]) -> list[int]:
        """The indices of those samples, of any data set of the kind, that can judge this task.

        Independent findings are judged only at sources that were read for them. Other tasks are judged at
        their own sources, and on the normal images of the data set that they call outside.
        """
        if self.task.decision is Independent:
            read = {s.source for s in self.samples if set(s.labels) & set(self.task.labels)}
            return [index for index, sample in enumerate(samples) if sample.source in read]
        outside = self.neighbour(self.task.outside)
        own, others = ({s.source for s in each.samples} if each else set() for each in (self, outside))
        return [
            index
            for index, s in enumerate(samples)
            if self.named(s) and (s.source in own or (s.source in others and s.label == NORMAL))
        ]

    def require(self, *splits: str) -> None:
        """Stop unless each of these splits has every label."""
        for split in splits:
            if missing := set(self.task.labels) - {each for s in self.split(split) for each in s.labels}:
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

    def of_kind(self, split: str) -> list[Sample]:
        """One split of this data set and of its neighbours of the same kind.

        A source that is in several is taken from the one that has most of it, so that no image counts twice.
        """
        sets = (
            self if task is self.task else self.neighbour(task.name) for task in tasks_for(self.task.kind)
        )
        by_source: dict[str, list[Sample]] = {}
        for samples in (each.split(split) for each in sets if each):
            for source in sorted({sample.source for sample in samples}):
                own = [sample for sample in samples if sample.source == source]
                by_source[source] = max(by_source.get(source, []), own, key=len)
        return [sample for samples in by_source.values() for sample in samples]


def read_dataset(task: Task, folder: Path) -> Dataset:
    """Read the table in `folder`, or in its subfolder that is named after the task.

    A folder `TASK-more` beside it adds its own table.
    """
    folder = (folder if (folder / TABLE).is_file() else folder / task.name).absolute()
    if not (folder / TABLE).is_file():
        raise DatasetError(f"there is no {TABLE} in {folder.parent} or {folder}")
    more = folder.parent / f"{task.name}-more"
    samples: dict[Path, Sample] = {}
    splits: dict[str, str] = {}
    for each in (folder, more) if (more / TABLE).is_file() else (folder,):
        boxes = _boxes(each / BOXES)
        for line, row in read_table(each / TABLE):
            try:
                sample = _sample(task, each, row)
                sample = replace(sample, boxes=tuple(boxes.get(sample.path.name, ())))
                if samples.setdefault(sample.path, sample) != sample:
                    raise ValueError(f"{row['file']} is listed twice, differently")
                if splits.setdefault(sample.group, sample.split) != sample.split:
                    raise ValueError(
                        f"group {sample.group!r} is in both {splits[sample.group]} and {sample.split}"
                    )
            except ValueError as error:
                raise DatasetError(f"{each / TABLE}, line {line}: {error}") from error
    return Dataset(task, folder, tuple(sorted(samples.values(), key=lambda sample: sample.path)))


def _boxes(path: Path) -> dict[str, list[Box]]:
    boxes: dict[str, list[Box]] = {}
    for line, row in read_table(path) if path.is_file() else ():
        try:
            box = Box(row["label"].lower(), *(float(row[column]) for column in Box._fields[1:]))
        except (KeyError, ValueError) as error:
            raise DatasetError(f"{path}, line {line}: left, top, width and height must be numbers") from error
        boxes.setdefault(PureWindowsPath(row["file"]).name, []).append(box)
    return boxes


def _sample(task: Task, folder: Path, row: dict[str, str]) -> Sample:
    def choice(column: str, allowed: tuple[str, ...]) -> str:
        if (value := row.get(column, "").lower()) not in allowed:
            raise ValueError(
                f"the {column} is {row.get(column, '')!r}, not one of {', '.join(filter(None, allowed))}"
            )
        return value

    def findings() -> str:
        """Any words are allowed, because a table may hold findings that the task does not report."""
        if not all(words := [word.strip() for word in row.get("label", "").lower().split("|")]):
            raise ValueError("the label is empty; write 'normal', or findings joined by '|'")
        return "|".join(words)

    def file(column: str) -> Path:
        if not (path := folder / row.get(column, "").replace("\\", "/")).is_file():
            raise ValueError(f"the {column} {row.get(column, '')!r} does not exist")
        return path

    return Sample(
        file("file"),
        findings() if task.decision is Independent else choice("label", tuple(task.labels)),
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
