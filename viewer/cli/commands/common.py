"""What the commands share: their models, their task and the walk over their files."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeVar

import cv2
from tqdm import tqdm

from core.inference.manifest import FILE
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import Image, find_images, read_frames, read_image
from core.support.errors import UsageError, describe
from core.support.jobs import in_order
from core.tasks import task_named
from core.tasks.declaration import Task

R = TypeVar("R")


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

    def attempt(picture: Picture, read: Callable[[], Image]) -> tuple[Picture, R | None, str | None]:
        try:
            return picture, work(picture, Inference(read(), store)), None
        except Exception as error:
            return picture, None, describe(error)

    def first(path: str) -> tuple[tuple[Picture, R | None, str | None], int]:
        try:
            frames = read_frames(path)
        except Exception as error:
            return (Picture(path, None), None, describe(error)), 1
        return attempt(Picture(path, 1 if frames.count > 1 else None), partial(frames.read, 0)), frames.count

    def later(path: str, index: int) -> tuple[Picture, R | None, str | None]:
        return attempt(Picture(path, index + 1), partial(read_image, path, index))

    if len(files) > 1:
        cv2.setNumThreads(1)  # the files already fill the cores
    with tqdm(total=len(files), unit="image", delay=1, mininterval=0.5, leave=False) as bar:
        for opening, count in in_order(first, files):
            bar.total = (bar.total or 0) + count - 1
            for outcome in chain([opening], in_order(partial(later, opening[0].path), range(1, count))):
                if sys.stdout.isatty():
                    bar.clear()
                yield outcome
                bar.update()


def printable(text: str) -> str:
    """Text with control characters spelled out, so that a file's name cannot drive the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
