"""`model.json`: what training decided about a task, beside the files that it wrote."""

import hashlib
import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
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


class Calibration(msgspec.Struct, frozen=True, omit_defaults=True):
    """Turns a member's logits into probabilities for equally common classes.

    With `independent`, each label is weighed against its own absence and not against the others.
    """

    scale: float
    bias: list[float]
    independent: bool = False

    def apply(self, logits: Array) -> Array:
        """The probabilities. Logits beyond the task's labels are ignored."""
        calibrated = logits[..., : len(self.bias)] * self.scale + self.bias
        return 0.5 + 0.5 * np.tanh(calibrated / 2) if self.independent else softmax(calibrated)


class Manifest(msgspec.Struct):
    """A task's files and settings.

    Attributes
    ----------
    parts
        For each network or array, its files relative to the models folder, with their SHA-256.
        The first is the part itself and any other holds weights that it shares.
    thresholds
        For each alarm, the probability from which it rings; and for each finding, the share from which
        it remains possible.
    confident_from
        The confidence below which an opinion is uncertain.
    training
        The seed, the image counts, the starting points and the held-out figures, for the card.
    """

    parts: dict[str, dict[str, str]] = {}
    calibrations: dict[str, Calibration] = {}
    ensemble: list[str] = []
    thresholds: dict[str, float] = {}
    confident_from: int | float = 0  # a whole number must be read back as one, or the version would change
    training: dict[str, Any] = {}

    @property
    def version(self) -> str:
        """A short name that changes with any weight or setting."""
        return hashlib.sha256(json.dumps(self._plain(), sort_keys=True).encode()).hexdigest()[:12]

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        """Load the manifest of a task's folder."""
        try:
            return msgspec.json.decode((folder / FILE).read_bytes(), type=cls)
        except (OSError, ValueError) as error:
            raise ModelError(f"the model file {folder.name}/{FILE} is missing or damaged") from error

    def add_arrays(self, folder: Path, name: str, arrays: Mapping[str, Array]) -> None:
        """Save some arrays in a task's folder, and list them as a part."""
        np.savez_compressed(buffer := io.BytesIO(), allow_pickle=False, **arrays)
        self.parts[name] = write_files(folder.parent, {f"{folder.name}/{name}.npz": buffer.getvalue()})

    def write(self, folder: Path) -> None:
        """Save the manifest in a task's folder."""
        with replacing(folder / FILE) as temporary:
            temporary.write_text(json.dumps(self._plain(), indent=1, allow_nan=False) + "\n", "utf-8")

    def _plain(self) -> Any:
        return msgspec.to_builtins(self, enc_hook=lambda number: number.item())
