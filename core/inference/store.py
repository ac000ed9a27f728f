"""Find, verify and load model files."""

import json
from pathlib import Path
from typing import Any

import numpy as np

import resources
from core.inference.manifest import FILE, Manifest
from core.inference.runtime import Session
from core.support.errors import ModelError
from core.support.files import sha256
from core.support.once import Once
from core.support.types import Array
from core.tasks import all_tasks, learned

SHIPPED = resources.FOLDER / "models"
CARD, PAGE = "card.json", "card.md"


class ModelStore:
    """The models, loaded on first use. Threads may share a store.

    A task that has a subfolder in `folder` is read from there; the others are shipped or learned.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._drafts: dict[str, Manifest] = {}
        self._once = Once()

    def draft(self, task: str) -> Manifest:
        """Start an empty manifest that training fills in, and serve the task from it."""
        return self._drafts.setdefault(task, Manifest())

    def root(self, task: str) -> Path:
        """The models folder that holds a task's subfolder."""
        if self._folder is not None and (task in self._drafts or (self._folder / task / FILE).exists()):
            return self._folder
        shipped = any(each.name == task for each in all_tasks()) or (SHIPPED / task / FILE).exists()
        return SHIPPED if shipped else learned.folder()

    def forget(self, task: str) -> None:
        """Read a task's files afresh, after it has been learned again."""
        for key in (task, (task, CARD), *self.root(task).glob(f"{task}/*")):
            self._once.drop(key)

    def manifest(self, task: str) -> Manifest:
        """A task's manifest."""
        return self._drafts.get(task) or self._once.get(task, lambda: Manifest.read(self.root(task) / task))

    def network(self, task: str, name: str) -> Session:
        """A network, shared with every task that lists the same files."""
        path, hashes = self._verified(task, name)
        return self._once.get(hashes, lambda: Session(path, self.root(task)))

    def arrays(self, task: str, name: str) -> dict[str, Array]:
        """A set of fitted arrays."""
        path, hashes = self._verified(task, name)

        def load() -> dict[str, Array]:
            with np.load(path, allow_pickle=False) as file:
                return {key: v.astype(np.float32) if v.dtype == np.float16 else v for key, v in file.items()}

        return self._once.get(hashes, load)

    def files(self, task: str, name: str) -> dict[str, bytes]:
        """The content of a part's files, by their paths in the models folder."""
        self._verified(task, name)
        return {file: (self.root(task) / file).read_bytes() for file in self.manifest(task).parts[name]}

    def card(self, task: str) -> dict[str, Any] | None:
        """A task's measured figures, unless there are none for exactly these models."""

        def load() -> dict[str, Any] | None:
            try:
                card: dict[str, Any] = json.loads((self.root(task) / task / CARD).read_bytes())
                return card if card.get("version") == self.manifest(task).version else None
            except OSError, ValueError, ModelError:
                return None

        return self._once.get((task, CARD), load)

    def _verified(self, task: str, name: str) -> tuple[Path, tuple[str, ...]]:
        if not (files := self.manifest(task).parts.get(name)):
            raise ModelError(f"{task}/{FILE} lists no model named {name}")
        for file, expected in files.items():
            if self._hash(self.root(task) / file) != expected:
                cure = "install Consilium" if self.root(task) == SHIPPED else "make or import the task"
                raise ModelError(f"the model file {file} is missing or damaged; {cure} again")
        return self.root(task) / next(iter(files)), tuple(files.values())

    def _hash(self, path: Path) -> str | None:
        return self._once.get(path, lambda: sha256(path) if path.is_file() else None)
