"""The pictures of a report."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from core.annotations.markup import AREAS, Corrections, Mark
from core.annotations.measurements import corrected_stages
from core.export.pictures import true_to_shape
from core.export.report.additions import KeyImage
from core.export.report.document import Picture
from core.inference.opinion import Opinion, by_urgency
from core.inference.pipeline import Inference
from core.io import Image
from core.processing.methods import codecs, contrast, geometry
from core.processing.steps import Outline, Step
from core.processing.steps.common import CEED_CANNY, CLAHE
from core.rendering.catalogue import views_of
from core.rendering.layers import Layer, draw, flatten
from core.support.types import Array
from core.tasks.rules import Severity

_SIDE, _ROW, _INK = 720, 4, (240, 228, 66)
_ARROW_HEAD = 20


def views(inference: Inference, opinions: Sequence[Opinion], corrections: Corrections) -> list[KeyImage]:
    """What follows the original: the outline and the heat map of each finding, in a row of at least four."""
    image, steps = inference.image, list(_steps(opinions))
    small = geometry.fit(image.display, _SIDE)

    def view(step: Step) -> KeyImage:
        outlined = isinstance(step.look, Outline)
        layer = draw(step, corrected_stages(inference, step, corrections if outlined else None), _SIDE)
        pixels = flatten(Layer(step, geometry.resize(layer.pixels, *small.shape[:2])), small)
        title = f"Outline: {step.look.legend}" if isinstance(step.look, Outline) else step.title
        return KeyImage(title + ", corrected" * (outlined and bool(corrections)), pixels, image.pixel_aspect)

    return list(map(view, [*(CLAHE, CEED_CANNY)[: max(_ROW - 1 - len(steps), 0)], *steps]))


def marked(title: str, image: Image, marks: Sequence[tuple[int, Mark]]) -> KeyImage:
    """A picture with the reader's marks and their numbers. Typed words go in the list, not here."""
    picture = contrast.rgb(true_to_shape(image.display, image.pixel_aspect, _SIDE)).copy()
    size = np.array(picture.shape[1::-1])
    for number, mark in marks:
        line = (mark.outline() * size).astype(np.int32)
        corner = np.maximum(np.minimum(line[0] + 10, size - (20 * len(str(number)) + 4, 6)), (0, 26)).tolist()
        for ink, extra in (((0, 0, 0), 3), (_INK, 0)):  # the dark rim shows on bone and on bare glass
            _draw(picture, mark, line, ink, 3 + extra)
            cv2.putText(
                picture, str(number), corner, cv2.FONT_HERSHEY_SIMPLEX, 1, ink, 2 + extra, cv2.LINE_AA
            )
    return KeyImage(title, picture)


def encoded(image: KeyImage) -> Picture:
    """A key image in the form in which a report keeps it."""
    pixels = true_to_shape(image.pixels, image.pixel_aspect, _SIDE)
    return Picture(image.title, codecs.jpeg(pixels, 85), image.whole)


def _steps(opinions: Sequence[Opinion]) -> Iterator[Step]:
    answered = [(each, views_of(each.task)) for each in by_urgency(opinions) if each.answered]
    yield from (own["segmentation"] for _, own in answered[:1])
    for opinion, own in answered:
        if opinion.flagged:
            yield from (own[f"heatmap-{label}"] for label in opinion.flagged)
        elif opinion.severity > Severity.HARMLESS or len(answered) == 1:
            yield own["heatmap"]


def _draw(picture: Array, mark: Mark, line: Array, ink: tuple[int, int, int], width: int) -> None:
    if mark.shape == "arrow":
        head = _ARROW_HEAD / max(float(np.hypot(*(line[1] - line[0]))), _ARROW_HEAD)
        cv2.arrowedLine(picture, line[0].tolist(), line[1].tolist(), ink, width, cv2.LINE_AA, tipLength=head)
    elif mark.shape == "text":
        cv2.circle(picture, line[0].tolist(), 3, ink, width, cv2.LINE_AA)
    else:
        parts = [line[:2], line[2:]] if mark.shape == "ratio" else [line]
        cv2.polylines(picture, parts, mark.shape in AREAS, ink, width, cv2.LINE_AA)
