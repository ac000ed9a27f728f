"""Score the detector through the product's own counting, and write its card."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from core.analysis.nuclei import count_nuclei
from core.inference.nuclei import MODEL
from core.inference.opinion import DISCLAIMER
from core.inference.store import CARD, PAGE, ModelStore
from core.io import Image
from core.support.errors import DatasetError
from core.support.files import write_files
from core.training.evaluation.metrics import Measures
from core.training.evaluation.table import Table
from core.training.nuclei.dataset import read_fields
from core.training.nuclei.fields import Field, negatives
from core.training.nuclei.matching import Tally, tally
from core.training.progress import each

_NEGATIVES, _UNSEEN_SEED = 12, 1000
_HEAD = """# Nuclei

{disclaimer}

A U-Net on the first three stages of ResNet-18 marks each nucleus's pixels and points them to its centre, at
{um_per_pixel} µm a pixel. It learned from {nuclei:,} outlined nuclei in {fields} H&E fields, for {steps:,}
steps of {batch} crops, with synthetic glass, pen marks and blur as negatives, and at the end with thinned
copies of its fields. Its three thresholds were chosen on the validation fields.

"""
_TAIL = """
## Limits

- It knows H&E only. It has not been tested on immunohistochemistry, cytology or frozen sections.
- Below about 10x, nuclei are not resolved, and few or none are found, of which some are wrong.
  That is so in many of the endometrium task's fields.
- It counts every nucleus alike, whether epithelial, stromal or inflammatory.
- An outline has 24 vertices around one centre, so a deep cleft or a horseshoe is filled in.
- A loose cell on bare glass may be taken for dust, so sparse tissue is undercounted.
- A nucleus that the picture's edge cuts is counted, and measured as far as it shows.
- The negatives are synthetic, and made in the same way as those that it learned from.

## Data and terms

It learned from MoNuSeg (Kumar et al., IEEE TMI 2017 and 2020; CC BY-NC-SA 4.0), CPM-15 and CPM-17 (Vu et
al. 2019) and the Emory glioblastoma fields (Zhang et al., ISBI 2017). TNBC (Naylor et al., IEEE TMI 2019)
is from another hospital, and its outlines may merge touching nuclei. The citations are second-hand, the
other sets' terms are unverified, and the copies were not compared with their official archives. The weights
are for research and teaching, and not for commercial use.
"""


def evaluate(data: Path, store: ModelStore, out: Path, checkpoints: Path) -> Path:
    """Write the card, and give its page."""
    sets = {
        f"{source} ({split})": fields
        for split in ("test", "external")
        for source, fields in read_fields(data, split).items()
    }
    if not sets:
        raise DatasetError("the table has no fields whose split is test or external")
    found = {name: _figures(fields, store) for name, fields in sets.items()}
    empty = negatives(next(iter(sets.values())), _NEGATIVES, _UNSEEN_SEED)
    false = {
        name: {"fields": len(fields), "nuclei found": sum(own.found for own in _tallies(fields, store, True))}
        for name, fields in empty.items()
        if not any(field.instances.any() for field in fields)
    }
    method = (
        "A found nucleus is right if it overlaps an outlined one by more than half of their union. "
        "F1 is the mean over fields, with its 95% interval; precision and recall pool the nuclei. "
        "The last column is the mean F1 when the scale is withheld."
    )
    tables = (
        Table("Outlined fields", method, found),
        Table("Fields without nuclei", "Each has 512 x 512 pixels of 0.25 µm.", false),
    )
    manifest = store.manifest(MODEL)
    page = (
        _HEAD.format(disclaimer=DISCLAIMER, **manifest.training)
        + "\n".join(t.markdown() for t in tables)
        + _TAIL
    )
    numbers = msgspec.json.encode({"version": manifest.version, "outlined": found, "empty": false})
    write_files(out, {CARD: numbers + b"\n", PAGE: page.encode()})
    return out / PAGE


def _tallies(fields: Sequence[Field], store: ModelStore, scaled: bool) -> list[Tally]:
    def one(field: Field) -> Tally:
        counted = count_nuclei(Image.of(field.picture), store, field.um_per_pixel if scaled else None)
        return tally(counted.nuclei, field.instances)

    return each("Counting", one, fields)


def _figures(fields: Sequence[Field], store: ModelStore) -> dict[str, object]:
    tallies = _tallies(fields, store, True)
    pooled = Tally(*np.sum(tallies, 0).tolist())
    return {
        "fields": len(fields),
        "nuclei": pooled.outlined,
        "F1": Measures(list(map(str, range(len(fields))))).mean(np.array([own.f1 for own in tallies])),
        "pooled F1": pooled.f1,
        "precision": pooled.matched / max(pooled.found, 1),
        "recall": pooled.matched / max(pooled.outlined, 1),
        "F1 without the scale": float(np.mean([own.f1 for own in _tallies(fields, store, False)])),
    }
