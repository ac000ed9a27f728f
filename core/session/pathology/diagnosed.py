"""The pictures that have a diagnosis here: the user's readings and regions, and their atlas folders."""

import os
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from core.analysis.similar import Index, appearance
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import Image, read_image
from core.storage.keys import Key
from core.storage.results import ResultStore, digest, file_digest
from core.support.errors import ConsiliumError, StoreError
from core.support.files import write_files
from core.support.jobs import in_order
from core.support.paths import home
from core.support.release import release
from core.support.types import Array
from core.tasks import all_tasks, learned_tasks
from core.tasks.declaration import Task
from core.training.custom.features import part_of
from core.training.custom.labelled_images import READINGS, REGIONS, LabelledImage, read_labelled


class Diagnosed(NamedTuple):
    """A picture with its diagnosis in words, and the name of its atlas if it is in one."""

    image: LabelledImage
    diagnosis: str
    atlas: str


class _Described(msgspec.Struct, array_like=True):
    key: str
    names: list[str]
    appearance: bytes


def atlases() -> dict[str, list[str]]:
    """The atlas folders of each kind of image, by the kind's home task."""
    if not _path().is_file():
        return {}
    try:
        return msgspec.json.decode(_path().read_bytes(), type=dict[str, list[str]])
    except msgspec.DecodeError as error:
        raise StoreError(f"{_path()} is damaged; delete it, and add the atlas folders again") from error


def set_atlases(task: Task, folders: Collection[str]) -> None:
    """Replace the atlas folders of a task's kind of image."""
    content = atlases() | {task.kind.home: sorted({os.path.abspath(each) for each in folders})}
    home().mkdir(0o700, parents=True, exist_ok=True)
    write_files(home(), {_path().name: msgspec.json.format(msgspec.json.encode(content))})


def patient_names(image: Image, *others: str) -> list[str]:
    """Digests of all that ties a picture to its patient, of which the first is its own pixels."""
    about = image.acquisition
    names = (Key.of(image).pixels, about.patient_id, about.patient_name, *others)
    return [digest(name.casefold()) for name in names if name]


class DiagnosedPictures:
    """Every diagnosed picture of one kind that can be read, ready to search.

    `advanced` is told the count so far and the total, and may raise to cancel. `problems` has a line for
    each folder that could not be used, and `unread` counts the files.
    """

    def __init__(self, task: Task, store: ModelStore, advanced: Callable[[int, int], None]) -> None:
        self._task, self._store, self._results = task, store, ResultStore()
        self.problems: list[str] = []
        listed, self.pictures, vectors, patients = list(self._listed()), list[Diagnosed](), [], []
        for done, (each, found) in enumerate(zip(listed, in_order(self._described, listed), strict=True), 1):
            advanced(done, len(listed))
            if found is not None and (not each.image.keys or found.key in each.image.keys):
                self.pictures.append(each)
                vectors.append(np.frombuffer(found.appearance, np.float16))
                patients.append(found.names + [digest(each.image.patient)] * bool(each.image.patient))
        self.unread = len(listed) - len(self.pictures)
        self._index = Index(np.array(vectors), patients) if vectors else None
        self._folders = np.array(
            ["" if each.atlas else _folder(each.image.source.path) for each in self.pictures]
        )
        self._nameless = np.array([len(names) == 1 for names in patients], bool)

    @cached_property
    def agreement(self) -> float | None:
        """How often the nearest five of these pictures share their diagnosis."""
        return self._index.agreement([each.diagnosis for each in self.pictures]) if self._index else None

    def nearest(self, inference: Inference, path: str, patient: list[str]) -> list[Diagnosed]:
        """The closest pictures of other patients. `patient` is as `patient_names` gives it.

        Two pictures of one folder may be of one patient unless both are named, so they are kept apart.
        """
        if self._index is None:
            return []
        barred = (self._folders == _folder(path)) & (self._nameless | (len(patient) == 1))
        found = self._index.nearest(appearance(inference, self._task.kind), patient, barred)
        return [self.pictures[index] for index in found]

    def _listed(self) -> Iterator[Diagnosed]:
        home_task = self._task
        tasks = [each for each in (*all_tasks(), *learned_tasks()) if each.kind.home == home_task.name]
        sources = [(READINGS, each, "") for each in tasks] + [(REGIONS, home_task, "")] * bool(
            home_task.kind.field
        )
        sources += [(each, home_task, Path(each).name) for each in atlases().get(home_task.name, [])]
        seen = set()
        for data, task, atlas in sources:
            try:
                images = read_labelled(data, task)
            except (ConsiliumError, OSError) as error:
                self.problems.append(str(error))
                continue
            for each in images:
                if (each.source, each.box) not in seen:
                    seen.add((each.source, each.box))
                    yield Diagnosed(
                        each, "; ".join(task.labels.get(w, w) for w in each.label.split("|")), atlas
                    )

    def _described(self, picture: Diagnosed) -> _Described | None:
        labelled, recipe = picture.image, digest("similar", release(), self._task.name)
        subject = digest(file_digest(labelled.source), labelled.box)
        if (stored := self._results.get(subject, recipe)) is None:
            try:
                whole = read_image(*labelled.source)
            except ConsiliumError:
                return None
            inference = Inference(image := part_of(whole, labelled, self._task), self._store)
            if image.slide or inference.input_check.unfit(self._task.kind):
                return None
            vector: Array = appearance(inference, self._task.kind).astype(np.float16)
            stored = msgspec.msgpack.encode(
                _Described(Key.of(whole).whole, patient_names(whole), vector.tobytes())
            )
            self._results.put(subject, recipe, stored)
        return msgspec.msgpack.decode(stored, type=_Described)


def _folder(path: str) -> str:
    return os.path.dirname(os.path.abspath(path))


def _path() -> Path:
    return home() / "atlases.json"
