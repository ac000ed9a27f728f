"""What the commands share: their models, their task and the walk over their files."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import cv2

from core.errors import UsageError, describe
from core.images import find_images, read_image
from core.models.examination import Examination
from core.models.manifest import FILE
from core.models.store import ModelStore
from core.tasks import task_named
from core.tasks.declaration import Task
from core.worker import in_order

R = TypeVar("R")

_BAR_FROM_FILES = 4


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


def examine_all(
    files: Sequence[str], store: ModelStore, work: Callable[[str, Examination], R]
) -> Iterator[tuple[str, R | None, str | None]]:
    """Yield each file with its result, or with the reason that there is none. No failure stops the batch."""

    def attempt(path: str) -> tuple[str, R | None, str | None]:
        try:
            return path, work(path, Examination(read_image(path), store)), None
        except Exception as error:
            return path, None, describe(error)

    if len(files) < _BAR_FROM_FILES:
        yield from in_order(attempt, files)
        return
    from tqdm import tqdm

    cv2.setNumThreads(1)  # the files already fill the cores
    with tqdm(total=len(files), unit="image", delay=1, mininterval=0.5, leave=False) as bar:
        for outcome in in_order(attempt, files):
            if sys.stdout.isatty():
                bar.clear()
            yield outcome
            bar.update()


def printable(text: str) -> str:
    """Text with control characters spelled out, so that a file's name cannot drive the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
