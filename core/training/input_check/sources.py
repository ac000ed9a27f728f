"""The labelled pictures that the input check learns from: every task's own, and those to refuse."""

import zlib
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from core.io import Image, read_frames
from core.support.errors import DatasetError
from core.training.dataset import TABLE
from core.training.input_check.drawings import drawing
from core.training.labels import read_table

KIND_OF_FOLDER = {
    **dict.fromkeys(("chest-tb", "chest-covid", "chest"), "chest-tb"),
    **dict.fromkeys(("brain-tumor", "brain-volumes", "brain-stacks"), "brain-tumor"),
    **dict.fromkeys(("skin-lesion", "skin"), "skin-lesion"),
    **dict.fromkeys(("endometrium", "colon-grade", "nuclei"), "endometrium"),
    **dict.fromkeys(("not-ours", "wrong-images"), None),
}
"""A kind is named by its home task. In the folders without one, each label is a kind to refuse."""

_TISSUE = "other-tissue"
"""Tissue of any organ is a histology field: naming the organ is the user's part."""
_SLICES = (0.3, 0.8)
"""The stretch of a volume in which a slice is sure to hold brain."""
_HELD_OUT = 4
_DRAWING, _DRAWINGS = "drawing", 160


@dataclass(frozen=True)
class Item:
    """One picture. `depth` is its place in a volume, from 0 to 1."""

    path: Path
    kind: str
    folder: str
    source: str
    label: str
    split: str
    depth: float = 0

    @property
    def seed(self) -> int:
        """A number that stays the same wherever the folder lies."""
        return zlib.crc32(f"{self.folder}/{self.path.name}/{self.depth:.3f}".encode())

    def image(self) -> Image:
        """The picture, through the product's own reader."""
        if self.kind == _DRAWING:
            return Image.of(drawing(np.random.default_rng(self.seed)))
        frames = read_frames(str(self.path))
        return frames.read(int(self.depth * frames.count))


def read_items(data: Path) -> list[Item]:
    """Every picture of the folders in `data`. A source without both splits gives a quarter to `val`."""
    if missing := [name for name in KIND_OF_FOLDER if not (data / name / TABLE).is_file()]:
        raise DatasetError(f"the input check needs these folders in {data}: {', '.join(missing)}")
    items = [
        Item(Path(str(number)), _DRAWING, _DRAWING, _DRAWING, _DRAWING, "train")
        for number in range(_DRAWINGS)
    ]
    for folder, kind in KIND_OF_FOLDER.items():
        rows = [row for _, row in read_table(data / folder / TABLE)]
        splits = {(row["source"], row["split"]) for row in rows}
        for row in rows:
            label, source, split = row["label"], row["source"], row["split"]
            if split in ("train", "val") and not {(source, "train"), (source, "val")} <= splits:
                split = "train" if zlib.crc32(row["group"].encode()) % _HELD_OUT else "val"
            own = kind or ("endometrium" if label == _TISSUE else label)
            item = Item(data / folder / row["file"], own, folder, source, label, split)
            depths = np.random.default_rng(item.seed).uniform(*_SLICES, 3 if folder == "brain-volumes" else 1)
            items += [replace(item, depth=each) for each in depths] if ".nii" in row["file"] else [item]
    return items


def spread(items: list[Item], most: int) -> list[Item]:
    """At most so many, with a fair share for every source, in their first order."""
    counts = Counter((each.folder, each.source) for each in items)

    def priority(item: Item) -> float:
        return float(np.random.default_rng(item.seed).exponential() * counts[item.folder, item.source] ** 0.7)

    chosen = set(sorted(items, key=priority)[:most])
    return [each for each in items if each in chosen]


def by_kind(items: list[Item], split: str, most: int) -> list[Item]:
    """At most so many of each kind, from one split."""
    kinds = dict.fromkeys(each.kind for each in items)
    return [
        item
        for kind in kinds
        for item in spread([each for each in items if (each.kind, each.split) == (kind, split)], most)
    ]
