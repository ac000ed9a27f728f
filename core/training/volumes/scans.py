"""Labelled volumes and slices, and their framing for training."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from core.analysis.volumes.sequences import sequence_in
from core.io.series import list_series
from core.io.volume import Volume, read_volume
from core.support.errors import DatasetError, UnreadableImageError
from core.support.types import Array
from core.training.dataset import SPLITS, TABLE
from core.training.labels import read_table

FOLDERS = ("brain-volumes", "brain-stacks")
CONDITIONS = {
    "tumor": "tumour",
    "glioma-patient": "tumour",
    "normal": "healthy",
    "multiple-sclerosis": "other disease",
}
FOLDS = 4


@dataclass(frozen=True)
class Scan:
    """One row of a table of volumes."""

    path: Path
    condition: str
    group: str
    source: str
    split: str
    sequence: str
    mask_path: Path | None

    def volume(self) -> Volume:
        """The volume, through the product's own reader."""
        return _read(self.path)

    def mask(self, volume: Volume) -> Array:
        """The whole tumour, whatever its parts are numbered, on the volume's grid."""
        if self.mask_path is None:
            return np.zeros(volume.voxels.shape, bool)
        mask = _read(self.mask_path)
        if mask.voxels.shape != volume.voxels.shape or not np.allclose(mask.affine, volume.affine, atol=0.05):
            raise DatasetError(f"{self.mask_path} is not on the grid of {self.path.name}")
        return np.asarray(mask.voxels > 0)


def read_scans(data: Path) -> list[Scan]:
    """The volumes of the `FOLDERS` in `data`. A file's name ends in its sequence, as in `a-flair.nii.gz`."""
    tables = [table for name in FOLDERS if (table := data / name / TABLE).is_file()]
    if not tables:
        raise DatasetError(f"{data} has no folder named {' or '.join(FOLDERS)} with a {TABLE}")
    scans: list[Scan] = []
    splits: dict[str, str] = {}
    for table in tables:
        for line, row in read_table(table):
            try:
                scans.append(scan := _scan(table.parent, row))
                if splits.setdefault(scan.group, scan.split) != scan.split:
                    raise ValueError(f"group {scan.group!r} is in both {splits[scan.group]} and {scan.split}")
            except ValueError as error:
                raise DatasetError(f"{table}, line {line}: {error}") from error
    return scans


def folds(scans: Sequence[Scan]) -> dict[str, int]:
    """The fold that leaves each patient out. Each source's patients are dealt in turn.

    The `val` split will not do, since it has nobody with multiple sclerosis.
    """
    dealt: Counter[str] = Counter()
    found = {}
    for source, group in sorted({(scan.source, scan.group) for scan in scans}):
        found[group] = dealt[source] % FOLDS
        dealt[source] += 1
    return found


def _scan(folder: Path, row: dict[str, str]) -> Scan:
    label, split, mask = row.get("label", "").lower(), row.get("split", "").lower(), row.get("mask")
    if label not in CONDITIONS:
        raise ValueError(f"the label is {label!r}, not one of {', '.join(CONDITIONS)}")
    if split not in SPLITS:
        raise ValueError(f"the split is {split!r}, not one of {', '.join(SPLITS)}")
    if CONDITIONS[label] == "tumour" and not mask:
        raise ValueError("a volume with a tumour needs a mask")
    for name in filter(None, (row["file"], mask)):
        if not (folder / name).is_file():
            raise ValueError(f"{name!r} does not exist")
    return Scan(
        folder / row["file"],
        CONDITIONS[label],
        (row.get("group") or row["file"]).casefold(),
        (row.get("source") or "unnamed").casefold(),
        split,
        sequence_in(Path(row["file"]).name) or "unnamed",
        folder / mask if mask else None,
    )


def _read(path: Path) -> Volume:
    try:
        return read_volume(list_series([str(path)])[0])
    except UnreadableImageError as error:
        raise DatasetError(f"{path}: {error}") from error
