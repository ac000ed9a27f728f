"""`consilium train input-check`."""

from pathlib import Path
from typing import NamedTuple

from core.inference.input_check import NAME
from core.inference.manifest import Manifest
from core.inference.store import ModelStore
from core.training.input_check.examples import FILM, Example, measured
from core.training.input_check.fitting import fit_framing, fit_kinds, fit_limits
from core.training.input_check.sources import Item, by_kind, read_items, spread

_MOST_TRAIN, _MOST_VALIDATION, _MOST_VALIDATION_FILMS = 800, 400, 200
_SCARCE_FOLDERS = ("not-ours", "skin")
"""Their validation pictures are varied like the training ones, for the final fit."""


class Examples(NamedTuple):
    """Training and validation examples, and all that the final fit uses."""

    train: list[Example]
    validation: list[Example]
    final: list[Example]


def examples_of(items: list[Item], store: ModelStore, checkpoints: Path, seed: int) -> Examples:
    """Measure a fair sample of the training and validation pictures."""
    held_out = by_kind(items, "val", _MOST_VALIDATION)
    varied = spread([each for each in held_out if each.kind == FILM], _MOST_VALIDATION_FILMS)
    varied += [each for each in held_out if each.folder in _SCARCE_FOLDERS]
    train = measured(by_kind(items, "train", _MOST_TRAIN), True, store, checkpoints, seed)
    validation = measured(held_out, False, store, checkpoints, seed)
    variants = [each for each in measured(varied, True, store, checkpoints, seed) if each.variant != "plain"]
    return Examples(train, validation, train + validation + variants)


def train(data: Path, out: Path, checkpoints: Path, seed: int) -> Path:
    """Set the limits on validation pictures, then fit on both splits. Returns the model's folder."""
    examples = examples_of(read_items(data), ModelStore(out), checkpoints, seed)
    limits = fit_limits(examples.train, examples.validation, seed)
    manifest, folder = Manifest(training={"seed": seed, "examples": len(examples.final)}), out / NAME
    manifest.add_arrays(folder, "kinds", fit_kinds(examples.final, limits, seed))
    manifest.add_arrays(folder, "framing", fit_framing(examples.final, seed))
    manifest.write(folder)
    return folder
