"""Training on a frozen trunk, whose description of each picture is computed once and kept on disk."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from torch import nn

from core.inference.runtime import Session
from core.processing.steps import Stages
from core.support.files import replacing, write_files
from core.support.types import Array
from core.tasks.declaration import Network
from core.training import examples
from core.training.dataset import Sample
from core.training.networks.export import export
from core.training.progress import each

_TRUNK = "trunk.onnx"


class Descriptions:
    """What the trunk, exported as it will ship, makes of samples and of their varied copies."""

    def __init__(
        self,
        network: Network,
        trunk: nn.Module,
        stages_of: Callable[[Sample], Stages],
        checkpoints: Path,
        seed: int,
    ) -> None:
        self._network, self._trunk, self._stages_of, self._seed = network, trunk, stages_of, seed
        recipe, steps = network.recipe, [step.title for step in network.input.chain()]
        identity = repr((recipe.architecture, recipe.variation, steps, seed)).encode()
        self._folder = checkpoints / f"described.{hashlib.sha256(identity).hexdigest()[:10]}"

    def plain(self, samples: Sequence[Sample]) -> list[Array]:
        """The feature maps of some samples as they are."""
        self._prepare(samples[0])

        def describe(sample: Sample) -> Array:
            if not (path := self._path(sample, "plain")).exists():
                self._save(path, self._stages_of(sample)[self._network.input])
            return _load(path)["features"]

        return each("describing", describe, samples)

    def varied(self, samples: Sequence[Sample]) -> list[tuple[Sample, dict[str, Array]]]:
        """Each varied copy that the recipe asks for: its `features`, and its `regions` with their names."""
        self._prepare(samples[0])

        def describe(sample: Sample) -> list[tuple[Sample, dict[str, Array]]]:
            number = int(sample.fingerprint[:8], 16)
            wanted = examples.copies_of(sample, self._network.recipe)
            paths = [self._path(sample, str(copy)) for copy in range(wanted)]
            missing = [(copy, path) for copy, path in enumerate(paths) if not path.exists()]
            stages = self._stages_of(sample) if missing else Stages({})
            for copy, path in missing:
                rng = np.random.default_rng([self._seed, number, copy])
                picture, regions = examples.varied_with_regions(self._network, sample, stages, rng)
                self._save(
                    path, picture, regions=np.array(list(regions.values())), names=np.array(list(regions))
                )
            return [(sample, _load(path)) for path in paths]

        return [copy for copies in each("describing", describe, samples) for copy in copies]

    def _prepare(self, sample: Sample) -> None:
        if not (self._folder / _TRUNK).exists():
            onnx, shared = export(
                self._trunk, [self._stages_of(sample)[self._network.input]], 1, integer=True
            )
            write_files(self._folder, {**shared, _TRUNK: onnx})

    @cached_property
    def _session(self) -> Session:
        return Session(self._folder / _TRUNK, self._folder)

    def _path(self, sample: Sample, copy: str) -> Path:
        return self._folder / f"{sample.fingerprint[:20]}.{copy}.npz"

    def _save(self, path: Path, picture: Array, **more: Array) -> None:
        features = self._session.run(picture)["features"].astype(np.float16)
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.savez(file, allow_pickle=False, features=features, **more)


def _load(path: Path) -> dict[str, Array]:
    with np.load(path, allow_pickle=False) as file:
        return dict(file)
