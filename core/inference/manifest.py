"""`model.json`: what training decided about a task, beside the files that it wrote."""

import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from core.support.errors import ModelError
from core.support.files import replacing, write_files
from core.support.types import Array

FILE = "model.json"


def softmax(logits: Array) -> Array:
    """Logits to shares that sum to 1, along the last axis."""
    weights = np.exp(logits - logits.max(-1, keepdims=True), dtype=np.float64)
    shares: Array = weights / weights.sum(-1, keepdims=True)
    return shares


@dataclass(frozen=True)
class Calibration:
    """Turns a member's logits into probabilities for equally common classes."""

    scale: float
    bias: list[float]

    def apply(self, logits: Array) -> Array:
        """The probabilities. Logits beyond the task's labels are ignored."""
        return softmax(logits[..., : len(self.bias)] * self.scale + self.bias)


@dataclass
class Manifest:
    """A task's files and settings.

    Attributes
    ----------
    parts
        For each network or array, its files relative to the models folder, with their SHA-256.
        The first is the part itself and any other holds weights that it shares.
    thresholds
        For each alarm, the probability from which it rings.
    confident_from
        The confidence below which an opinion is uncertain.
    training
        The seed, the image counts and the starting points, for the card.
    """

    parts: dict[str, dict[str, str]] = field(default_factory=dict)
    calibrations: dict[str, Calibration] = field(default_factory=dict)
    ensemble: list[str] = field(default_factory=list)
    thresholds: dict[str, float] = field(default_factory=dict)
    confident_from: float = 0
    training: dict[str, Any] = field(default_factory=dict)

    @property
    def version(self) -> str:
        """A short name that changes with any weight or setting."""
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()[:12]

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        """Load the manifest of a task's folder."""
        try:
            manifest = cls(**(saved := json.loads((folder / FILE).read_bytes())))
            manifest.calibrations = {name: Calibration(**c) for name, c in saved["calibrations"].items()}
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise ModelError(f"the model file {folder.name}/{FILE} is missing or damaged") from error
        return manifest

    def add_arrays(self, folder: Path, name: str, arrays: Mapping[str, Array]) -> None:
        """Save some arrays in a task's folder, and list them as a part."""
        np.savez_compressed(buffer := io.BytesIO(), allow_pickle=False, **arrays)
        self.parts[name] = write_files(folder.parent, {f"{folder.name}/{name}.npz": buffer.getvalue()})

    def write(self, folder: Path) -> None:
        """Save the manifest in a task's folder."""
        with replacing(folder / FILE) as temporary:
            temporary.write_text(json.dumps(asdict(self), indent=1) + "\n", "utf-8")
