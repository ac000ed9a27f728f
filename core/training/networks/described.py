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
from core.training.dataset import Sample
from core.training.examples import Copy, copier, copies_of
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

    def varied(self, samples: Sequence[Sample]) -> list[tuple[Sample, Copy]]:
        """Each varied copy that the recipe asks for, as the trunk describes it."""
        self._prepare(samples[0])

        def describe(sample: Sample) -> list[tuple[Sample, Copy]]:
            number = int(sample.fingerprint[:8], 16)
            paths = [self._path(sample, str(copy)) for copy in range(copies_of(sample, self._network.recipe))]
            if missing := [(copy, path) for copy, path in enumerate(paths) if not path.exists()]:
                vary = copier(self._network, sample, self._stages_of(sample))
                for copy, path in missing:
                    picture, regions = vary(np.random.default_rng([self._seed, number, copy]))
                    masks, names = np.array(list(regions.values())), np.array(list(regions))
                    self._save(path, picture, regions=masks, names=names)
            return [(sample, _stored(_load(path))) for path in paths]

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


def _stored(copy: dict[str, Array]) -> Copy:
    return lambda _: (copy["features"], dict(zip(copy["names"].tolist(), copy["regions"], strict=True)))


def _load(path: Path) -> dict[str, Array]:
    with np.load(path, allow_pickle=False) as file:
        return dict(file)
