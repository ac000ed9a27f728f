"""The lab's controller: it keeps the open image's experiment in step with the user's chain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import cv2
from psygnal import Signal

from core.inference.pipeline import Inference
from core.processing.methods import contrast, geometry
from core.processing.steps import Parameter
from core.rendering.catalogue import views_of
from core.session.lab import pairs
from core.session.lab.chain import Chain
from core.session.lab.predictions import Prediction, predict, sweep
from core.session.lab.readout import Readout, read_out
from core.session.lab.runner import ChainRunner, Stage
from core.session.open_image import Drawn, OpenImage
from core.session.viewport import Viewport, announcing
from core.support.errors import describe
from core.support.jobs import Latest, Priority, Stamp, Workers
from core.support.types import Array
from core.tasks.declaration import Task

BEFORE, AFTER = "lab-before", "lab-after"
THUMBNAIL = 176

_PREVIEW_SIDE, _LEAST_PREVIEW = 768, 160
_PREVIEW_MILLISECONDS = 25
"""While a slider moves, previews shrink until their steps take no longer than this."""
_SWEEP_POINTS, _DARK = 9, 20
_ALIKE = 2
"""Thumbnails that differ by fewer grey levels than this, on average, look the same."""


@dataclass(eq=False)
class Trial:
    """The results for one image. `shown` may be a preview; `stages` are always exact.

    `asked` is what the predictions are for, so that the models do not run twice on one input.
    `compared` has an exact runner and a preview for each view that has been compared.
    """

    opened: OpenImage
    exact: ChainRunner
    preview: ChainRunner
    stamp: Stamp = field(default_factory=Stamp)
    stages: list[Stage] = field(default_factory=list)
    thumbnails: dict[Stage, Array] = field(default_factory=dict)
    shown: Stage | None = None
    problem: str | None = None
    readout: Readout | None = None
    asked: tuple[Chain, Task, str | None] | None = None
    predictions: list[Prediction] | str | None = None
    swept: dict[float, list[Prediction]] = field(default_factory=dict)
    reference: Array | None = None
    dice: dict[str, float] = field(default_factory=dict)
    compared: dict[str, tuple[ChainRunner, ChainRunner]] = field(default_factory=dict)

    def distinct_stages(self) -> list[str]:
        """The ids of the stages that look different from the one before."""
        pictures = [(stage.id, contrast.rgb(picture)) for stage, picture in self.thumbnails.items()]
        return [
            name
            for (name, picture), (_, before) in zip(pictures, [("", None), *pictures], strict=False)
            if before is None or before.shape != picture.shape or cv2.absdiff(before, picture).mean() > _ALIKE
        ]


class Lab:
    """It runs on the session's thread, and does nothing until it is activated.

    Attributes
    ----------
    selected
        The id of the stage that is shown.
    swept
        The link and the parameter that a sweep would run through.
    """

    stages_changed = Signal()
    readout_changed = Signal()
    predictions_changed = Signal()

    def __init__(self, viewport: Viewport, workers: Workers) -> None:
        self.viewport, self._workers, self._active = viewport, workers, False
        self.chain = Chain.of("ceed-canny")
        self.selected = "clahe"  # the first step that changes the picture plainly
        self.swept = self._main_parameter()
        self.trial: Trial | None = None
        self._compared: list[str] = []
        self._drawing, self._reading, self._predicting = (
            Latest(workers, each) for each in (Priority.VIEW, Priority.RESULT, Priority.OTHER_MEMBER)
        )
        self._sweeping, self._state = Stamp(), object()
        viewport.events.connect_state(self._follow)

    @property
    def task(self) -> Task | None:
        """Whose members the experiment asks; none while reading blind."""
        opened = self.viewport.image
        if opened is None or opened.blinded:
            return None
        return self.chain.task or next(iter(opened.asked), None)

    def activate(self, active: bool) -> None:
        """Begin to follow the open image, or let it go."""
        self._active = active
        self._follow()

    def _follow(self) -> None:
        """Start afresh if the image, its tasks or what may be shown of it has changed."""
        opened = self.viewport.image if self._active else None
        state = opened and (opened, opened.loaded, opened.blinded, opened.asked)
        if state == self._state:
            return
        self._state = state
        self._forget_sweep()
        if self.trial is not None and self.trial.opened is not opened:
            self.trial.stamp.cancel()
            self.trial.opened.experiments.clear()
            self.trial = None
        if opened and opened.loaded and self.trial is None:
            self.trial = Trial(opened, *_runners(opened.loaded.inference))
        self.run()
        self.stages_changed.emit()

    def choose(self, chain: Chain, selected: str | None = None, compared: Sequence[str] = ()) -> None:
        """Take up a chain, and show one of its stages or else its result. `compared` views follow it."""
        known = selected in chain.stages
        self.chain, self.selected = chain, selected if selected and known else chain.links[-1].id
        self._compared, self.swept = list(compared), self._main_parameter()
        self._forget_sweep()
        self.run()
        self.stages_changed.emit()

    def adjust(self, link: str, parameter: Parameter, value: float) -> bool:
        """Set a parameter and draw a quick preview. Gives whether anything changed, and `run` is due."""
        if (chain := self.chain.with_value(link, parameter.name, value)) == self.chain:
            return False
        self.chain, self.selected = chain, chain.showing(link, self.selected)
        self.swept = (link, parameter)
        self._forget_sweep()
        self.run(preview=True)
        return True

    def compare(self, views: Sequence[str]) -> list[str]:
        """Make some views follow the sliders, and give the keys under which panes find them."""
        live = [view for view in views if Chain.of(view).parameters and not Chain.of(view).from_model]
        if live:  # the numbers beside the panes are for the chosen stage, so that must be one of the views
            self.choose(self.chain if self.chain.view in live else Chain.of(live[-1]))
        self._compared = live
        self.run()
        return [f"lab-{view}" if view in live else view for view in views]

    def run(self, preview: bool = False) -> None:
        """Bring the results up to date with the chain. A `preview` is quick and inexact."""
        if (trial := self.trial) is None:
            return
        chain = self.chain
        if trial.asked != self._question():
            trial.asked = trial.predictions = None
            self._predicting.cancel()
            self.predictions_changed.emit()
        if chain.from_model and trial.opened.blinded:
            self._drawing.cancel()
            self._fail(
                trial, "these steps use a trained network, so they are hidden until you record a reading"
            )
            return
        work = partial(_run, trial, chain, self.selected, self._compared, preview)
        failed = partial(self._fail, trial)
        self._drawing.submit(
            trial.stamp, work, partial(self._show, trial, chain), lambda error: failed(describe(error))
        )

    def aim_sweep(self, link: str, parameter: Parameter) -> None:
        """Choose the parameter to sweep."""
        self.swept = (link, parameter)
        self._forget_sweep()
        self.predictions_changed.emit()

    def sweep(self) -> None:
        """Ask the members at values across the chosen parameter's range."""
        if self.swept is None:
            return
        if (shown := self.chain.showing(self.swept[0], self.selected)) != self.selected:
            self.selected = shown
            self.run()
        self._forget_sweep()
        if (trial := self.trial) is None or (task := self.task) is None:
            return
        for value, chain in sweep(self.chain, *self.swept, _SWEEP_POINTS):
            work = partial(predict, ChainRunner(trial.exact.inference), chain, task, shown)
            keep = announcing(self.predictions_changed, partial(trial.swept.__setitem__, value))
            self._workers.submit(self._sweeping, Priority.OTHER_MEMBER, work, keep, lambda _: None)

    def _forget_sweep(self) -> None:
        self._sweeping.cancel()
        if self.trial is not None:
            self._sweeping, self.trial.swept = Stamp(self.trial.stamp), {}

    def _main_parameter(self) -> tuple[str, Parameter] | None:
        """The shown step's first parameter; or else that of the nearest step before it that has any."""
        order = [link.id for link in self.chain.links]
        shown = order.index(self.selected.partition("/")[0])
        offered = [(link.id, each) for link, each in self.chain.parameters]
        return min(offered, key=lambda each: (shown - order.index(each[0])) % len(order), default=None)

    def _question(self) -> tuple[Chain, Task, str | None] | None:
        """A member's own chain always ends in its input, whichever stage is shown."""
        stage = None if self.chain.member else self.selected
        return (self.chain, task, stage) if (task := self.task) else None

    def load_reference(self, path: str, failed: Callable[[Exception], None]) -> None:
        """Score the image's outlines against a mask file."""
        if (trial := self.trial) is None:
            return
        inference, offered = trial.exact.inference, trial.opened.steps()

        def score() -> tuple[Array, dict[str, float]]:
            reference = pairs.read_reference(path, inference.image.shape)
            return reference, pairs.score_outlines(inference, offered, reference)

        def keep(outcome: tuple[Array, dict[str, float]]) -> None:
            trial.reference, trial.dice = outcome

        done = announcing(self.readout_changed, keep)
        self._workers.submit(trial.stamp, Priority.RESULT, score, done, failed)

    def _fail(self, trial: Trial, problem: str) -> None:
        self._reading.cancel()
        self._forget_sweep()
        trial.problem, trial.shown, trial.readout, trial.dice = problem, None, None, {}
        if self.chain.from_model and trial.opened.blinded:
            trial.stages = []
        for key in (BEFORE, AFTER, *trial.opened.experiments):
            trial.opened.views[key] = problem
            trial.opened.experiments[key] = replace(self.chain.links[0].step, title="Lab")
        self.viewport.events.view_drawn.emit()
        self.stages_changed.emit()

    def _show(self, trial: Trial, chain: Chain, outcome: _Outcome) -> None:
        trial.shown, trial.problem = outcome.shown, None
        for key, (title, drawn) in outcome.views.items():
            trial.opened.views[key] = drawn
            if key not in trial.opened.experiments or trial.opened.experiments[key].title != title:
                trial.opened.experiments[key] = replace(drawn.layer.step, title=title)
        self.viewport.events.view_drawn.emit()
        keep = announcing(self.readout_changed, partial(setattr, trial, "readout"))
        self._reading.submit(trial.stamp, partial(read_out, outcome.shown), keep)
        if not outcome.thumbnails:
            return
        trial.stages, trial.thumbnails = list(outcome.thumbnails), outcome.thumbnails
        self.stages_changed.emit()
        current = chain is self.chain and outcome.shown.id == self.selected
        if (task := self.task) is not None and current and trial.asked is None:
            trial.asked = self._question()
            keep = announcing(self.predictions_changed, partial(setattr, trial, "predictions"))
            work = partial(predict, ChainRunner(trial.exact.inference), chain, task, self.selected)
            self._predicting.submit(trial.stamp, work, keep, lambda error: keep(describe(error)))


@dataclass(frozen=True)
class _Outcome:
    shown: Stage
    views: dict[str, tuple[str, Drawn]]
    thumbnails: dict[Stage, Array]


def followed(keys: Sequence[str]) -> list[str]:
    """The views, among those of some panes, that follow the sliders."""
    return [key.removeprefix("lab-") for key in keys if key.startswith("lab-") and key not in (BEFORE, AFTER)]


def _runners(inference: Inference) -> tuple[ChainRunner, ChainRunner]:
    return (exact := ChainRunner(inference)), ChainRunner(inference, _PREVIEW_SIDE, exact)


def _compare(trial: Trial, chain: Chain, view: str, preview: bool) -> tuple[str, Drawn]:
    """A view with the chain's value for every parameter that they share."""
    inference, own = trial.exact.inference, Chain.of(view)
    values = {(link.step.name, each): link.settings[each.name] for link, each in chain.parameters}
    for link, each in own.parameters:
        own = own.with_value(link.id, each.name, values.get((link.step.name, each), each.default))
    if view not in trial.compared:
        trial.compared[view] = _runners(inference)
    exact, quick = trial.compared[view]
    quick.limit(trial.preview.side or _PREVIEW_SIDE)
    stage = (quick if preview else exact).run(chain if view == chain.view else own, inside=False)[-1]
    return f"Lab: {views_of(own.task)[view].title}", Drawn.of(stage.layer(inference.image.shape))


def _run(trial: Trial, chain: Chain, selected: str, compared: Sequence[str], preview: bool) -> _Outcome:
    image, spent = trial.exact.inference.image, trial.preview.milliseconds
    stages = trial.preview.run(chain, selected, inside=False) if preview else trial.exact.run(chain)
    shown = next(stage for stage in stages if stage.id == selected)
    before = shown.before
    while before is not None and not before.visible:
        before = before.before
    views = {
        key: (f"Lab, {when}: {stage.step.title}", Drawn.of(stage.layer(image.shape)))
        for key, when, stage in ((BEFORE, "before", before or shown), (AFTER, "after", shown))
    }
    views |= {f"lab-{view}": _compare(trial, chain, view, preview) for view in compared}
    if preview:
        if trial.preview.milliseconds - spent > _PREVIEW_MILLISECONDS:
            trial.preview.limit(max(_LEAST_PREVIEW, round(0.7 * (trial.preview.side or 0))))
        return _Outcome(shown, views, {})
    trial.preview.limit(_PREVIEW_SIDE)
    small = geometry.fit(trial.preview.run(Chain.of("original"))[0].result, THUMBNAIL)
    kept = trial.thumbnails
    thumbnails = {
        each: kept[each] if each in kept else _thumbnail(each, small) for each in stages if each.visible
    }
    return _Outcome(shown, views, thumbnails)


def _thumbnail(stage: Stage, original: Array) -> Array:
    """Thin lines fade as they shrink, so a picture that holds nothing bright is lifted."""
    picture = geometry.fit(stage.picture(original), THUMBNAIL)
    return contrast.map_levels(picture, 3, 0) if picture.mean() < _DARK else picture
