"""What the commands share: their models, their task and the walk over their files."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
from tqdm import tqdm

from core.analysis.batches import each_picture
from core.inference.manifest import FILE
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import Image, find_images
from core.io.series import Source
from core.support.errors import UsageError, describe
from core.tasks import task_named
from core.tasks.declaration import Task


def chosen_task(options: Namespace) -> Task | None:
    """The task that the user named, if any."""
    return None if options.task is None else task_named(options.task)


def chosen_store(options: Namespace) -> ModelStore:
    """The shipped models, overlaid with those of `--models`."""
    if options.models and not any(options.models.glob(f"*/{FILE}")):
        raise UsageError(
            f"{options.models} holds no models; give the folder that `consilium train --out` wrote"
        )
    return ModelStore(options.models)


def chosen_files(options: Namespace) -> list[str]:
    """The files that the paths stand for."""
    if not (files := list(find_images(options.paths))):
        raise UsageError(f"there are no images in {', '.join(options.paths)}")
    return files


def output_names(paths: Sequence[str]) -> dict[str, str]:
    """What to call each file's results: its whole name, below the subfolders of a folder that was named."""
    names: dict[str, str] = {}
    for path in paths:
        for file in find_images([path]):
            name = os.path.relpath(file, path if os.path.isdir(path) else os.path.dirname(path) or ".")
            # An archive may lie in the output folder, where its name could not be a folder's too.
            name = re.sub(rf"(?i)(\.zip|\.consilium)(?={re.escape(os.sep)})", r"\1.files", name)
            names.setdefault(file, name)
    return names


class Picture(NamedTuple):
    """One picture of a file. `number` counts from 1, and is None if the file has only one."""

    path: str
    number: int | None

    def __str__(self) -> str:
        return self.path if self.number is None else f"{self.path}, frame {self.number}"


def examine_all[R](
    files: Sequence[str], store: ModelStore, work: Callable[[Picture, Inference], R]
) -> Iterator[tuple[Picture, R | None, str | None]]:
    """Yield each picture with its result, or with the reason that there is none. No failure stops it."""

    def attempt(source: Source, number: int | None, image: Image) -> tuple[R | None, str | None]:
        return work(Picture(source.path, number), Inference(image, store)), None

    found = each_picture(files, attempt, lambda error: (None, describe(error)))
    for path, number, outcome in with_progress(found, len(files), lambda each: each[1] in (None, 1)):
        yield Picture(path, number), *outcome


def with_progress[T](items: Iterable[T], files: int, covered: Callable[[T], int]) -> Iterator[T]:
    """The items, under a progress bar on standard error. `covered` says how many files one accounts for."""
    if files > 1:
        cv2.setNumThreads(1)  # the files already fill the cores
    with tqdm(total=files, unit="file", delay=1, mininterval=0.5, miniters=0, leave=False) as bar:
        for item in items:
            if sys.stdout.isatty():
                bar.clear()
            yield item
            bar.update(covered(item))
