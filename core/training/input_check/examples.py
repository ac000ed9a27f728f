"""Variants of each picture, and what the input check would measure on them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import msgspec
import numpy as np
from numpy.random import Generator

from core.inference.input_check.framing import lung_layout
from core.inference.input_check.model import FOREIGN
from core.inference.pipeline import Inference
from core.inference.store import ModelStore
from core.io import Image
from core.processing.methods import contrast, geometry, regions
from core.support.files import replacing
from core.support.types import Array
from core.tasks import task_named
from core.tasks.recipe import Variation
from core.training.augment import vary
from core.training.input_check.sources import Item
from core.training.progress import each

_SIDE = 320
_GREY = Variation(rotation=10, zoom=(0.75, 1.25), aspect=1.3, softest=0.35)
_COLOUR = replace(_GREY, rotation=180, zoom=(0.8, 1.6), colour=0.9, black_surround=False)
_FILM = replace(_GREY, rotation=6, zoom=(0.75, 1), aspect=1.1, shift=0.02, haze=0.6)
_CHUNK = 250
FILM = "chest-tb"


class Example(NamedTuple):
    """`variant` is `plain`, `varied`, `grey`, `hidden`, or a film's fault. Only a film has a `layout`."""

    item: Item
    variant: str
    description: Array
    layout: Array


def measured(
    items: Sequence[Item], varied: bool, store: ModelStore, checkpoints: Path, seed: int
) -> list[Example]:
    """The examples of some pictures. Each picture's are kept in `checkpoints`, and not measured again."""
    path = checkpoints / "input-check" / f"examples-{seed}-{'varied' if varied else 'plain'}.msgpack"
    form = dict[int, list[tuple[str, bytes, list[float]]]]
    kept = msgspec.msgpack.decode(path.read_bytes(), type=form) if path.exists() else {}

    def measure(item: Item) -> list[tuple[str, bytes, list[float]]]:
        rng, rows = np.random.default_rng([seed, item.seed]), []
        for variant, image in _variants(item, store, rng) if varied else [("plain", item.image())]:
            inference = Inference(image, store)
            description = inference.input_check.described(image.is_colour and item.kind != FILM)
            layout = lung_layout(_lung_scores(inference)).tolist() if item.kind == FILM else []
            rows.append((variant, description.astype(np.float16).tobytes(), layout))
        return rows

    new = [item for item in items if item.seed not in kept]
    for start in range(0, len(new), _CHUNK):
        chunk = new[start : start + _CHUNK]
        kept |= zip((item.seed for item in chunk), each("input check", measure, chunk), strict=True)
        with replacing(path) as temporary:
            temporary.write_bytes(msgspec.msgpack.encode(kept))
    return [
        Example(item, variant, np.frombuffer(description, np.float16).astype(np.float32), np.array(layout))
        for item in items
        for variant, description, layout in kept[item.seed]
    ]


def partial_film(film: Array, lungs: Array, rng: Generator, halved: bool) -> Array:
    """One half of a film; or the film with a quarter to a half of the lungs' extent cut off on one side."""
    box, side = geometry.WHOLE.astype(float), int(rng.integers(4))
    extent = geometry.mask_box(lungs, margin=0)
    lost = rng.uniform(0.25, 0.5) * (extent[2 + side % 2] - extent[side % 2])
    box[side] = 0.5 if halved else extent[side] + (lost if side < 2 else -lost)
    return np.ascontiguousarray(geometry.cut(film, box))


def lungs_of(film: Array, store: ModelStore) -> Array:
    """The outline of a film's lungs."""
    return regions.largest(_lung_scores(Inference(Image.of(film), store)) > 0, 2)


def _lung_scores(inference: Inference) -> Array:
    scores = task_named(FILM).kind.scores
    assert scores is not None
    return inference.stages[scores]


def _variants(item: Item, store: ModelStore, rng: Generator) -> Iterator[tuple[str, Image]]:
    image = item.image()
    picture = geometry.fit(image.display, _SIDE)
    foreign = item.kind in FOREIGN
    if foreign or rng.random() < 0.6:
        yield "plain", image
    if item.kind == FILM:
        yield from ((name, Image.of(each)) for name, each in _of_film(contrast.grey(picture), store, rng))
        return
    for _ in range(8 if item.folder == "wrong-images" else 2 if foreign or item.source == "isic2017" else 1):
        variant = vary(picture, None, _COLOUR if picture.ndim == 3 else _GREY, rng)[0]
        if item.kind == "brain-tumor" and rng.random() < 0.3:  # volumes are stored every way round
            variant = np.rot90(variant, int(rng.integers(1, 4))).copy()
        if item.kind == "skin-lesion" and rng.random() < 0.2:
            variant = _through_a_lens(variant, rng)
        yield "varied", Image.of(variant)
    if picture.ndim == 3 and rng.random() < (0.4 if foreign else 0.08):
        yield "grey", Image.of(contrast.grey(picture))


def _of_film(film: Array, store: ModelStore, rng: Generator) -> Iterator[tuple[str, Array]]:
    lungs = lungs_of(film, store)
    if rng.random() < 0.5:
        yield "hidden", whited_out(film, lungs, rng)
    if rng.random() < 0.15:
        film = whited_out(film, lungs, rng)
    if rng.random() < 0.3:  # collimated close to the lungs, which is no fault
        tight = geometry.mask_box(lungs, margin=rng.uniform(0.02, 0.08))
        yield (
            "varied",
            np.ascontiguousarray(
                geometry.cut(film, np.r_[np.minimum(tight[:2], 0.15), np.maximum(tight[2:], 0.8)])
            ),
        )
    else:
        yield "varied", vary(film, None, _FILM, rng)[0]
    if (choice := rng.random()) < 0.08:
        yield "negative", 255 - film
    elif choice < 0.22:
        yield "turned", np.rot90(film, int(rng.integers(1, 4))).copy()
    if rng.random() < 0.6:
        yield "half", partial_film(film, lungs, rng, halved=True)
    yield "cut", partial_film(film, lungs, rng, halved=False)


def whited_out(film: Array, lungs: Array, rng: Generator) -> Array:
    """One lung hidden from below, as by fluid, collapse or its removal."""
    hidden = cv2.dilate(lungs.astype(np.float32), np.ones((9, 9)))
    rows, columns = hidden.shape
    hidden[:, slice(columns // 2) if rng.random() < 0.5 else slice(columns // 2, None)] = 0
    hidden[: int(rng.uniform(0, 0.4) * rows)] = 0
    cover = geometry.resize(cv2.GaussianBlur(hidden, (0, 0), 4), *film.shape)
    lifted: Array = (film + 0.92 * cover * (np.quantile(film, 0.8) - film).clip(0)).astype(np.uint8)
    return lifted


def _through_a_lens(photo: Array, rng: Generator) -> Array:
    """The dark corners of a dermatoscope's round field."""
    rows, columns = photo.shape[:2]
    radius = int(rng.uniform(0.5, 0.65) * max(rows, columns))
    field = cv2.circle(np.zeros((rows, columns), np.float32), (columns // 2, rows // 2), radius, (1,), -1)
    seen: Array = (photo * cv2.GaussianBlur(field, (0, 0), rng.uniform(1, 8))[..., None]).astype(np.uint8)
    return seen
