"""Score the volume network on the test patients, through the product's own analysis, and write its card."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from core.analysis.volumes.outline import outline
from core.analysis.volumes.sequences import TESTED, rank
from core.inference.store import CARD, PAGE, ModelStore
from core.inference.volume import MODEL, PART, Limits
from core.support.errors import DatasetError
from core.support.files import write_files
from core.training.evaluation.metrics import Measures
from core.training.evaluation.table import Table
from core.training.progress import each
from core.training.volumes.scans import Scan, read_scans
from core.training.volumes.selection import Outcome

type Scored = tuple[Scan, Outcome]

_ABOUT = """\
# Brain MR volume

The network outlines a whole tumour, oedema included, in one MR volume of any common sequence, with or without skull. It is for research and teaching. It is not a medical device.

- **Model:** {model}. Its borders are redrawn together with the slice segmenter of `brain-tumor`. Version {version}.
- **Trained on:** {counts}. The counts are volumes, or single pictures for the kinds that end in "slice".
- **Limits:** a region is outlined once the network is sure of {limits.outlined_ml:g} ml of it, and is a confident tumour from {limits.confident_ml:g} ml. Both were chosen on the held-out patients and the training patients without a tumour.
- **Data and terms:** BraTS 2018 (Menze et al. 2015; Bakas et al. 2017, 2018), whose organisers ask for registration and citation; the TCGA lower-grade gliomas of Buda et al. 2019 (CC BY-NC-SA 4.0); IBSR (Rohlfing 2012); the Ljubljana multiple sclerosis sets (Lesjak et al. 2016, 2018; CC BY); and the slices named on the `brain-tumor` card. Citations and terms are as others report them, and no copy was compared with its official archive. The weights carry those terms.

## Known limits

- Every volume with a tumour is a glioma. Meningiomas and pituitary tumours were seen only as single slices, and metastases hardly at all. None of these has been tested as a volume.
- Stroke, bleeding, abscess and postoperative change were not tested, and may be outlined as tumours.
- Every healthy volume is T1 without skull. No healthy FLAIR or T2 volume was tested.
- Only {tested} are tested. Test patients come from the same collections as the training patients, so other hospitals will do worse.
- The `lgg` volumes have nominal spacing, so their errors in per cent hold but their millilitres do not.
"""  # noqa: E501


def evaluate(data: Path, store: ModelStore, out: Path, checkpoints: Path) -> Path:
    """Write the card, and return its page."""
    scans, manifest = read_scans(data), store.manifest(MODEL)
    if not (unseen := [scan for scan in scans if scan.split in ("test", "external")]):
        raise DatasetError(f"{data} has no volumes in the test split")
    test, limits = each("test volumes", partial(_score, store), unseen), Limits.of(manifest)
    held = manifest.training["held out"]
    by_fold: dict[bool, list[Scored]] = {True: [], False: []}
    for scan in scans:
        if (name := scan.path.name) in held:
            fold, *sizes = held[name].split()
            by_fold[fold == "0"].append((scan, Outcome(name, *map(float, sizes))))
    tables = [
        *_tables("Test patients", "Scored once, on each file's own grid.", test, limits),
        *_tables(
            "Held-out patients",
            "A quarter of the `train` and `val` patients were kept from the fit, and scored on the network's "
            "own grid, without the slice segmenter, which has seen most of them. "
            "These volumes set the limits, so their false alarms are flattering.",
            by_fold[True],
            limits,
        ),
        *_tables(
            "Cross-validation",
            "Each other quarter was left out in turn and scored in the same way, at the shipped limits. "
            f"Those networks took only {manifest.training['checking steps']:,} steps, so they do less well.",
            by_fold[False],
            limits,
        ),
    ]
    by_sequence = _grouped((row for row in test if row[1].true_ml), lambda scan: scan.sequence)
    card = {
        "version": manifest.version,
        "sequences": {
            name: {"volumes": len(rows), "found": _found(rows), "error": round(_error(rows), 3)}
            for name, rows in by_sequence.items()
        },
        "tables": {table.title: table.rows for table in tables},
    }
    about = _ABOUT.format(
        model=f"a U-Net that sees five slices, started from {manifest.training['models'][PART]}",
        version=manifest.version,
        counts="; ".join(f"{name} {count:,}" for name, count in manifest.training["images"].items()),
        limits=limits,
        tested=f"{', '.join(TESTED[:-1])} and {TESTED[-1]}",
    )
    page = "\n".join([about, *(table.markdown() for table in tables)])
    write_files(out, {CARD: json.dumps(card).encode() + b"\n", PAGE: page.encode()})
    return out / PAGE


def _score(store: ModelStore, scan: Scan) -> Scored:
    volume = scan.volume()
    found, truth = outline(volume, store), scan.mask(volume)
    mask, voxel_ml = found.findings.mask.unpacked(), float(np.prod(volume.spacing_mm)) / 1000
    sizes = (int(part.sum()) * voxel_ml for part in (mask, truth, mask & truth))
    return scan, Outcome(scan.path.name, max(found.evidence_ml), *sizes)


def _grouped(rows: Iterable[Scored], name: Callable[[Scan], str]) -> dict[str, list[Scored]]:
    groups = defaultdict(list)
    for row in sorted(rows, key=lambda row: (rank(row[0].sequence), row[0].source)):
        groups[name(row[0])].append(row)
    return groups


def _found(rows: Sequence[Scored]) -> int:
    return sum(outcome.shared_ml > 0 for _, outcome in rows)


def _error(rows: Sequence[Scored]) -> float:
    return float(np.median([abs(outcome.found_ml / outcome.true_ml - 1) for _, outcome in rows]))


def _tables(title: str, note: str, rows: Sequence[Scored], limits: Limits) -> list[Table]:
    def counts(group: Sequence[Scored]) -> dict[str, object]:
        return {"People": len({scan.group for scan, _ in group}), "Volumes": len(group)}

    def confident(group: Sequence[Scored]) -> int:
        return sum(each.found_ml > 0 and each.evidence_ml >= limits.confident_ml for _, each in group)

    def with_tumour(group: Sequence[Scored]) -> dict[str, object]:
        dice = np.array([outcome.dice for _, outcome in group])
        return counts(group) | {
            "Mean Dice": Measures([scan.group for scan, _ in group]).mean(dice),
            "Median Dice": float(np.median(dice)),
            "Median volume error": f"{_error(group):.0%}",
            "Found": _found(group),
            "Confident": confident(group),
        }

    def without(group: Sequence[Scored]) -> dict[str, object]:
        outlined = sum(outcome.found_ml > 0 for _, outcome in group)
        return counts(group) | {
            "Uncertain": outlined - confident(group),
            "Confident tumour": confident(group),
        }

    tumours = _grouped(
        (row for row in rows if row[1].true_ml), lambda scan: f"{scan.sequence}, {scan.source}"
    )
    others = _grouped(
        (row for row in rows if not row[1].true_ml), lambda scan: f"{scan.sequence}, {scan.source}"
    )
    return [
        Table(
            f"{title}, with a tumour",
            f"{note} A tumour is found if the outline overlaps it. Brackets hold 95% intervals.",
            {name: with_tumour(group) for name, group in tumours.items()},
        ),
        Table(
            f"{title}, without a tumour",
            "The people of `ibsr18` are healthy, and those of `ms-ljubljana` have multiple sclerosis.",
            {name: without(group) for name, group in others.items()},
        ),
    ]
