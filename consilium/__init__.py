"""Consilium's steps and opinions for notebooks. `docs/python.md` has examples.

A `source` is a file's path or an array of grey or RGB pixels. Settings are a step's parameters
by name; one that is unknown or out of range raises `UsageError`, which gives the allowed ones.
"""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any

from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import Image, read_image
from core.rendering.catalogue import parse_settings, task_for_view, view_names
from core.session.lab.chain import OPERATIONS, Chain
from core.session.lab.runner import ChainRunner, Stage
from core.support.errors import ConsiliumError, UsageError
from core.support.types import Array
from core.tasks import task_named

__all__ = ["ConsiliumError", "UsageError", "apply", "opinions", "read", "stages", "steps", "view", "views"]

type Source = str | os.PathLike[str] | Array
_store = cache(ModelStore)


def read(source: Source) -> Array:
    """An image as first shown, in 8 bits."""
    return _image(source).display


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


def opinions(source: Source, task: str | None = None, all_models: bool = False) -> list[dict[str, Any]]:
    """The records that `consilium analyze --json` prints."""
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    found = Inference(_image(source), _store()).opinions(task_named(task) if task else None, all_models)
    return [each.record(path, None) for each in found]


def _image(source: Source) -> Image:
    if isinstance(source, str | os.PathLike):
        return read_image(source)
    if not source.size or not (source.ndim == 2 or source.shape[2:] == (3,)):
        raise UsageError(f"pixels are (rows, columns) or (rows, columns, 3), not {source.shape}")
    return Image.of(source)


def _set(chain: Chain, settings: Mapping[str, float]) -> Chain:
    assignments = [f"{name}={value}" for name, value in settings.items()]
    return chain.with_settings(parse_settings([each for _, each in chain.parameters], assignments))


def _run(
    source: Source, name: str, task: str | None, settings: Mapping[str, float]
) -> tuple[Array, list[Stage]]:
    inference = Inference(_image(source), _store())
    chain = _set(Chain.of(name, task_for_view(inference, name, task_named(task) if task else None)), settings)
    return inference.image.display, ChainRunner(inference).run(chain)
