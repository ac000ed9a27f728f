"""The lab's controller: it keeps the open case's experiment in step with the user's chain."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from core.processing.methods import contrast, geometry
from core.processing.steps import Parameter
from core.session.controller import Session
from core.session.lab import pairs
from core.session.lab.chain import Chain
from core.session.lab.predictions import Prediction, predict, sweep
from core.session.lab.readout import Readout, read_out
from core.session.lab.runner import ChainRunner, Stage
from core.session.open_image import Drawn, OpenImage
from core.support.errors import describe
from core.support.jobs import Latest, Priority, Stamp
from core.support.types import Array
from core.tasks.declaration import Task

BEFORE, AFTER = "lab-before", "lab-after"
THUMBNAIL = 176
Change = Literal["stages", "preview", "readout", "predictions"]

_PREVIEW_SIDE, _LEAST_PREVIEW = 768, 160
_PREVIEW_MILLISECONDS = 25
"""While a slider moves, previews shrink until their steps take no longer than this."""
_SWEEP_POINTS, _DARK = 9, 20


@dataclass(eq=False)
class Trial:
    """The results for one image. `shown` may be a preview; `stages` are always exact.

    `asked` is what the predictions are for, so that looking at another stage does not run the models again.
    """

    case: OpenImage
    exact: ChainRunner
    preview: ChainRunner
    stamp: Stamp = field(default_factory=Stamp)
    stages: list[Stage] = field(default_factory=list)
    thumbnails: dict[Stage, Array] = field(default_factory=dict)
    shown: Stage | None = None
    problem: str | None = None
    readout: Readout | None = None
    asked: tuple[Chain, Task] | None = None
    predictions: list[Prediction] | str | None = None
    swept: dict[float, list[Prediction]] = field(default_factory=dict)
    reference: Array | None = None
    dice: dict[str, float] = field(default_factory=dict)


class Lab:
    """It runs on the session's thread, and does nothing until it is `active`."""

    def __init__(self, session: Session) -> None:
        self.session, self.active = session, False
        self.chain = Chain.of("ceed-canny")
        self.selected = "clahe"  # the first step that changes the picture plainly
        self.trial: Trial | None = None
        self.changed: Callable[[Change], None] = lambda change: None
        self._drawing, self._reading, self._predicting = (
            Latest(session.workers, each) for each in (Priority.VIEW, Priority.RESULT, Priority.OTHER_MEMBER)
        )
        self._sweeping, self._state = Stamp(), object()

    @property
    def task(self) -> Task | None:
        """Whose members the experiment asks; none while reading blind."""
        case = self.session.current
        if case is None or case.blinded:
            return None
        return self.chain.task or next(iter(case.asked), None)

    def follow(self) -> None:
        """Start afresh if the image, its tasks or what may be shown of it has changed."""
        case = self.session.current if self.active else None
        state = case and (case, case.loaded, case.blinded, case.asked)
        if state == self._state:
            return
        self._state = state
        self.forget_sweep()
        if self.trial is not None and self.trial.case is not case:
            self.trial.stamp.cancel()
            self.trial.case.experiments.clear()
            self.trial = None
        if case and case.loaded and self.trial is None:
            exact = ChainRunner(case.loaded.inference)
            self.trial = Trial(case, exact, ChainRunner(exact.inference, _PREVIEW_SIDE, exact))
        self.use(self.chain, self.selected)
        self.changed("stages")

    def use(self, chain: Chain, selected: str | None = None, preview: bool = False) -> None:
        """Run a chain and show one of its stages, or else its result. A `preview` is quick and inexact."""
        link = (selected or "").partition("/")[0]
        known = any(each.id == link and (each.on or link == selected) for each in chain.links)
        self.chain, self.selected = chain, selected if selected and known else chain.links[-1].id
        if (trial := self.trial) is None:
            return
        if trial.asked != (chain, self.task):
            trial.asked = trial.predictions = None
            self._predicting.cancel()
            self.changed("predictions")
        if chain.from_model and trial.case.blinded:
            self._drawing.cancel()
            self._fail(
                trial, "these steps use a trained network, so they are hidden until you record a reading"
            )
            return
        work = partial(_run, trial, chain, self.selected, preview)
        failed = partial(self._fail, trial)
        self._drawing.submit(
            trial.stamp, work, partial(self._show, trial, chain), lambda error: failed(describe(error))
        )

    def sweep(self, link: str, parameter: Parameter) -> None:
        """Ask the members at values across one parameter's range."""
        self.forget_sweep()
        if (trial := self.trial) is None or (task := self.task) is None:
            return
        for value, chain in sweep(self.chain, link, parameter, _SWEEP_POINTS):
            work = partial(predict, ChainRunner(trial.exact.inference), chain, task)
            keep = self._keeper("predictions", partial(trial.swept.__setitem__, value))
            self.session.workers.submit(self._sweeping, Priority.OTHER_MEMBER, work, keep, lambda _: None)

    def forget_sweep(self) -> None:
        """Stop any sweep and clear its results."""
        self._sweeping.cancel()
        if self.trial is not None:
            self._sweeping, self.trial.swept = Stamp(self.trial.stamp), {}

    def load_reference(self, path: str, failed: Callable[[Exception], None]) -> None:
        """Score the image's outlines against a mask file."""
        if (trial := self.trial) is None:
            return
        inference, offered = trial.exact.inference, trial.case.steps()

        def score() -> tuple[Array, dict[str, float]]:
            reference = pairs.read_reference(path, inference.image.shape)
            return reference, pairs.score_outlines(inference, offered, reference)

        def keep(outcome: tuple[Array, dict[str, float]]) -> None:
            trial.reference, trial.dice = outcome

        self.session.workers.submit(
            trial.stamp, Priority.RESULT, score, self._keeper("readout", keep), failed
        )

    def _keeper(self, change: Change, keep: Callable[[Any], None]) -> Callable[[Any], None]:
        def receive(outcome: Any) -> None:
            keep(outcome)
            self.changed(change)

        return receive

    def _fail(self, trial: Trial, problem: str) -> None:
        self._reading.cancel()
        self.forget_sweep()
        trial.problem, trial.shown, trial.readout, trial.dice = problem, None, None, {}
        if self.chain.from_model and trial.case.blinded:
            trial.stages = []
        for key in (BEFORE, AFTER):
            trial.case.views[key] = problem
            trial.case.experiments[key] = replace(self.chain.links[0].step, title="Lab")
        self.session.events.view_drawn.emit()
        self.changed("stages")

    def _show(self, trial: Trial, chain: Chain, outcome: _Outcome) -> None:
        trial.shown, trial.problem = outcome.shown, None
        for key, (title, drawn) in outcome.views.items():
            trial.case.views[key] = drawn
            if key not in trial.case.experiments or trial.case.experiments[key].title != title:
                trial.case.experiments[key] = replace(drawn.layer.step, title=title)
        self.session.events.view_drawn.emit()
        keep = self._keeper("readout", partial(setattr, trial, "readout"))
        self._reading.submit(trial.stamp, partial(read_out, outcome.shown), keep)
        if not outcome.thumbnails:
            self.changed("preview")
            return
        trial.stages, trial.thumbnails = list(outcome.thumbnails), outcome.thumbnails
        self.changed("stages")
        if (task := self.task) is not None and chain is self.chain and trial.asked is None:
            trial.asked = (chain, task)
            keep = self._keeper("predictions", partial(setattr, trial, "predictions"))
            work = partial(predict, ChainRunner(trial.exact.inference), chain, task)
            self._predicting.submit(trial.stamp, work, keep, lambda error: keep(describe(error)))


@dataclass(frozen=True)
class _Outcome:
    shown: Stage
    views: dict[str, tuple[str, Drawn]]
    thumbnails: dict[Stage, Array]


def _run(trial: Trial, chain: Chain, selected: str, preview: bool) -> _Outcome:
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
