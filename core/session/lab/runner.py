"""Turn an edited chain into a step graph for `Stages` to run. A change reruns only what follows it."""

import time
from dataclasses import dataclass, replace

import cv2
import numpy as np

from core.inference.pipeline import Inference
from core.processing.methods import contrast, geometry, run_lengths
from core.processing.steps import Picture, Step
from core.processing.steps.step import Form
from core.rendering.layers import Layer, flatten, layer_of
from core.session.lab.chain import Chain, Link
from core.support.errors import ConsiliumError
from core.support.types import Array

_PLACED_SIDE = 1024


@dataclass(frozen=True, eq=False)
class Stage:
    """A step's result, with the box of the image that it covers. `before` is the stage that it read.

    `id` is its link's; a stage inside a step has the step's id, a slash and its own name.
    """

    id: str
    step: Step
    result: Array
    box: Array
    milliseconds: float
    before: Stage | None
    node: Step
    """The step of the graph that gave the result: `step` with its link's inputs and values."""

    @property
    def link(self) -> str:
        """The id of its link."""
        return self.id.partition("/")[0]

    @property
    def visible(self) -> bool:
        """Whether it is a picture of some sort."""
        return self.step.form != "numbers"

    @property
    def grey(self) -> Array:
        """The result as grey levels."""
        return conform(self.result, "grey")

    def layer(self, shape: tuple[int, int]) -> Layer:
        """To draw on the screen over an image of some shape, at no more than its own resolution."""
        if isinstance(self.step.look, Picture) and np.array_equal(self.box, geometry.WHOLE):
            return layer_of(self.step, self.result, self.box, self.result.shape[:2])
        return layer_of(self.step, self.result, self.box, geometry.fitted_shape(shape, _PLACED_SIDE))

    def picture(self, original: Array) -> Array:
        """As one 8-bit picture on the grid of `original`, unless it does not line up with the image."""
        return flatten(layer_of(self.step, self.result, self.box, original.shape[:2]), original)

    def pixel_at(self, point: Array) -> tuple[int, int]:
        """The row and column of the result that lie nearest to an (x, y) fraction of the image."""
        inside = geometry.within(np.tile(point[::-1], 2), self.box)[:2] * self.result.shape[:2]
        row, column = inside.clip(0, np.subtract(self.result.shape[:2], 1)).astype(int).tolist()
        return row, column


def conform(values: Array, form: Form) -> Array:
    """Any result in the form that a step expects, so that steps can follow each other in any order."""
    if form == "numbers" or (form == "mask" and values.dtype == bool):
        return values
    if form == "share":
        return values if values.dtype.kind == "f" else conform(values, "grey") / np.float32(255)
    if values.dtype != np.uint8:
        values = cv2.convertScaleAbs(values.astype(np.float32), alpha=255)
    if form == "picture":
        return values
    grey = contrast.grey(values)
    if form == "levels" and not grey.min():
        return run_lengths.quantise(grey, 8)
    return grey > 127 if form == "mask" else grey


class ChainRunner:
    """One thread at a time may use it. With `side`, it is a preview: no picture is longer than that."""

    def __init__(
        self, inference: Inference, side: int | None = None, exact: ChainRunner | None = None
    ) -> None:
        self.inference, self.side, self._exact = inference, side, exact
        self._stages = inference.experiment()
        self._kept: dict[str, tuple[object, Stage]] = {}
        self.milliseconds = 0.0
        """The time that all its steps have taken."""

    def limit(self, side: int) -> None:
        """Give a preview another size."""
        if side != self.side:
            self.side, self._kept, self._stages = side, {}, self.inference.experiment()

    def run(self, chain: Chain, until: str | None = None, inside: bool = True) -> list[Stage]:
        """The stages in order, up to the one with this id. `inside` adds those that steps pass through."""
        stages: dict[str, Stage] = {}
        for link in chain.links:
            inputs = [stages[name] for name in link.inputs]
            for step in link.step.inside if link.on else ():
                if inside or until == f"{link.id}/{step.name}":
                    inner = Link(f"{link.id}/{step.name}", step, link.inputs, ())
                    stages[inner.id] = self._stage(inner, inputs, stages)
            stages[link.id] = self._stage(link, inputs, stages)
            if until in stages:
                break
        return list(stages.values())

    def _stage(self, link: Link, inputs: list[Stage], earlier: dict[str, Stage]) -> Stage:
        signature = (link, *inputs)
        known, stage = self._kept.get(link.id, (None, None))
        if stage is None or known != signature:
            if stage is not None and (stage.before is None or stage.node is not stage.before.node):
                self._stages.forget(stage.node)
            self._kept[link.id] = (signature, stage := self._compute(link, inputs, earlier))
        return stage

    def _node(self, link: Link, inputs: list[Stage]) -> Step:
        """The link as a step that takes whatever its inputs give, and in a preview shrinks its result."""
        step, real, side = link.step, self.inference, self.side
        settings = self._settings(link, inputs[0] if inputs else None)

        def function(*given: Array) -> Array:
            if step.function is None:
                result = real.stages[step]
            else:
                arrays = (conform(each, wanted.form) for each, wanted in zip(given, step.inputs, strict=True))
                try:
                    result = step.function(*arrays, **settings)
                except (ValueError, IndexError, cv2.error) as error:
                    raise ConsiliumError(f"{step.title} cannot use what the steps before it give") from error
            shrinks = side and step.form != "numbers" and max(result.shape[:2]) > side
            return geometry.fit(result, side) if side and shrinks else result

        return Step(link.id, step.title, step.explanation, function, tuple(each.node for each in inputs))

    def _compute(self, link: Link, inputs: list[Stage], earlier: dict[str, Stage]) -> Stage:
        step, real, before = link.step, self.inference.stages, inputs[0] if inputs else None
        if before is not None and not link.on:
            return Stage(link.id, before.step, before.result, before.box, 0, before, before.node)
        node, start = self._node(link, inputs), time.perf_counter()
        result = self._stages[node]
        took = 1000 * (time.perf_counter() - start)
        self.milliseconds += took * bool(inputs)
        box = before.box if before else geometry.WHOLE
        if step.box is not None:
            box = next((each.result for each in earlier.values() if each.step is step.box), real[step.box])
        if before and step.form != "numbers" and not getattr(before.step.look, "aligned", True):
            step = replace(step, look=before.step.look)
        return Stage(link.id, step, result, box, took, before, node)

    def _settings(self, link: Link, before: Stage | None) -> dict[str, float]:
        """In a preview, lengths shrink with the picture."""
        settings = link.settings
        if self._exact is None or before is None or before.id not in self._exact._kept:
            return settings
        shrink = min(1, len(before.result) / len(self._exact._kept[before.id][1].result))
        for each in link.step.parameters:
            if each.unit == "pixels":
                settings[each.name] = each.nearest(settings[each.name] * shrink)
        return settings
