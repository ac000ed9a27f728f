"""Consilium's steps and opinions for notebooks. `docs/python.md` has examples.

A `source` is a file's path, an array of grey or RGB pixels, or a Pillow image. Settings are a step's
parameters by name; one that is unknown or out of range raises `UsageError`, which gives the allowed ones.
"""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any, Literal

from numpy.typing import ArrayLike

from core.analysis import Request, analyze
from core.analysis.batches import Line, per_image, per_series
from core.analysis.nuclei import NucleiCount, count_nuclei, region_of
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import Image, find_images, read_frames
from core.io.arrays import from_pixels
from core.rendering.catalogue import parse_settings, task_for_view, view_names
from core.session.lab.chain import OPERATIONS, Chain
from core.session.lab.runner import ChainRunner, Stage
from core.support.errors import ConsiliumError, UsageError
from core.support.types import Array
from core.tasks import task_named

__all__ = [
    "ConsiliumError",
    "UsageError",
    "apply",
    "nuclei",
    "opinions",
    "read",
    "stages",
    "steps",
    "view",
    "views",
]

type Source = str | os.PathLike[str] | ArrayLike
_store = cache(ModelStore)


def read(source: Source, frame: int | None = None) -> Array:
    """An image as first shown, in 8 bits. A file that has several needs a `frame`, counted from 1."""
    return _image(source, frame).display


def views() -> list[str]:
    """The names that `view` and `stages` take."""
    return view_names()


def view(source: Source, name: str, task: str | None = None, **settings: float) -> Array:
    """A view, with the pixels that `consilium render` writes."""
    original, found = _run(source, name, task, settings)
    return found[-1].picture(original)


def stages(source: Source, name: str, task: str | None = None, **settings: float) -> dict[str, Array]:
    """Every result on the way to a view, at its own size and of its own type."""
    return {stage.id: stage.result for stage in _run(source, name, task, settings)[1] if stage.visible}


def steps() -> dict[str, str]:
    """The names that `apply` takes, each with what the step does."""
    return {name: step.explanation for name, step in OPERATIONS.items()}


def apply(source: Source, step: str, **settings: float) -> Array:
    """One step on its own."""
    if step not in OPERATIONS:
        raise UsageError(f"there is no step {step!r}; choose from {', '.join(OPERATIONS)}")
    chain, _ = Chain.of("original").with_step(step, "original")
    return (
        ChainRunner(Inference(_image(source), _store())).run(_set(chain, settings), inside=False)[-1].result
    )


def opinions(
    source: Source,
    task: str | None = None,
    all_models: bool = False,
    per: Literal["image", "series"] = "image",
) -> list[dict[str, Any]]:
    """The records that `consilium analyze --json` prints, for a file, a folder or some pixels.

    Raises
    ------
    ConsiliumError
        If `source` is one file, and it cannot be read. In a folder, such a file gives a record that says so.
    """
    if per not in ("image", "series"):
        raise UsageError(f"per is 'image' or 'series', not {per!r}")
    request = Request(_store(), task_named(task) if task else None, all_models=all_models)
    if not isinstance(source, str | os.PathLike):
        result = analyze(from_pixels(source), request)
        return list(result.records("")) if per == "series" else Line("", None, result).records()
    path = os.fspath(source)
    if not (files := list(find_images([path]))):
        raise UsageError(f"there are no images in {path}")
    lines = list((per_series if per == "series" else per_image)(files, request))
    if (
        files == [path]
        and len(lines) == 1
        and (only := lines[0].result.opinions[0]).status == "error"
        and not only.task
    ):
        raise ConsiliumError(only.reason)
    return [record for line in lines for record in line.records()]


def nuclei(
    source: Source, um_per_pixel: float | None = None, region: tuple[int, int, int, int] | None = None
) -> NucleiCount:
    """The nuclei of a field or a slide, or of a box of it (top, left, bottom, right, in pixels).

    The result's `record()` is what `consilium nuclei --json` prints. Its `measures` have a value for each
    nucleus, and `nuclei.outlines()` gives their (x, y) vertices.
    """
    image = _image(source)
    return count_nuclei(image, _store(), um_per_pixel, region and region_of(image, region))


def _image(source: Source, frame: int | None = None) -> Image:
    if not isinstance(source, str | os.PathLike):
        return from_pixels(source)
    frames = read_frames(os.fspath(source))
    if frame is None and frames.count > 1:
        raise UsageError(f"the file has {frames.count} frames; name one, as in read(source, frame=1)")
    if frame is not None and not 1 <= frame <= frames.count:
        raise UsageError(f"frame must be from 1 to {frames.count}, not {frame}")
    return frames.read((frame or 1) - 1)


def _set(chain: Chain, settings: Mapping[str, float]) -> Chain:
    assignments = [f"{name}={value}" for name, value in settings.items()]
    return chain.with_settings(parse_settings([each for _, each in chain.parameters], assignments))


def _run(
    source: Source, name: str, task: str | None, settings: Mapping[str, float]
) -> tuple[Array, list[Stage]]:
    inference = Inference(_image(source), _store())
    chain = _set(Chain.of(name, task_for_view(inference, name, task_named(task) if task else None)), settings)
    return inference.image.display, ChainRunner(inference).run(chain)
