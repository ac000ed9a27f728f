"""The three-plane viewer without its widgets."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from psygnal import Signal

from core.analysis import Group, Result
from core.analysis.volumes.findings import VolumeFindings
from core.analysis.volumes.lesions import Lesion
from core.analysis.volumes.studies import change, same_study, sequences_beside
from core.io.series import Series
from core.processing.planes import Orientation
from core.rendering.sections import Sections, Slab
from core.session.controller import Session
from core.session.reading.navigator import Navigator
from core.session.volume.editing import MaskEditor
from core.session.volume.jobs import VolumeJobs
from core.session.volume.open_volume import OpenVolume
from core.support.jobs import Priority, Stamp
from core.support.types import Array

MOST_SEQUENCES = 6
"""Side by side. Each is held in memory, up to the limit of one volume."""


class VolumeViewer:
    """Follows the open series. One point in the patient ties every pane together.

    Attributes
    ----------
    main, others, prior
        The open series, the rest of its study, and the session's prior, as far as they are volumes.
    point
        The crosshair, in the open study's millimetres.
    linked
        Whether the prior moves with the crosshair. While it does not, either side moves alone.
    """

    changed = Signal(description="The volumes, their outlines or their figures have changed.")
    moved = Signal(description="The crosshair or the pictures have changed.")

    def __init__(self, session: Session, navigator: Navigator) -> None:
        self._session, self._navigator = session, navigator
        self.privacy, self._jobs = session.privacy, VolumeJobs(session)
        self.main: OpenVolume | None = None
        self.prior: OpenVolume | None = None
        self.others: list[OpenVolume] = []
        self.point, self.slab = np.zeros(3), Slab()
        self.shown, self.side_by_side, self.linked = False, False, True
        self._index: int | None = None
        self._aligned, self._searched, self._analysing = False, False, Stamp()
        self._asked: tuple[object, ...] = ()
        self._study: Result | None = None
        self._jobs.changed.connect(self._follow)
        for viewport in (session.main, session.prior):
            viewport.events.connect_state(self._follow)
        for signal in (session.events.opinion_given, navigator.listed):
            signal.connect(self._follow)

    def show(self, shown: bool, side_by_side: bool | None = None) -> None:
        """Open or close the viewer. Volumes are read only once they are to be seen."""
        self.shown, self.side_by_side = shown, self.side_by_side if side_by_side is None else side_by_side
        self._follow()

    @property
    def blinded(self) -> bool:
        """Whether the open series' outline is withheld until the reader has recorded a reading."""
        return (image := self._session.current) is None or image.blinded

    def editor_of(self, opened: OpenVolume | None) -> MaskEditor | None:
        """A volume's outline, if it is ready and may be seen."""
        hidden = self.blinded if opened is self.main else self._session.recorder.blind
        return None if opened is None or hidden else opened.editor

    @property
    def findings(self) -> VolumeFindings | None:
        """The open series' measurements, if they may be seen."""
        return self.main.findings if self.main and self.editor_of(self.main) else None

    @property
    def lesions(self) -> tuple[Lesion, ...]:
        """The open series' lesions, the largest first."""
        return self.findings.lesions if self.findings else ()

    @property
    def study(self) -> Result | None:
        """The models' one result for the study's volumes, if it has several and they may be seen."""
        return (
            None
            if self._session.recorder.blind or not (self._study and self._study.answered)
            else self._study
        )

    @property
    def another_patient(self) -> bool:
        """Whether the prior's file names someone else."""
        return bool(self.main and self.prior and self.main.series.patient != self.prior.series.patient)

    @property
    def change(self) -> str | None:
        """How the outline differs from the prior's. Two patients are never compared."""
        if self.findings and self.prior and self.editor_of(self.prior) and not self.another_patient:
            return change(self.prior.findings, self.findings) if self.prior.findings else None
        return None

    def move(self, opened: OpenVolume, point: Array) -> None:
        """Put the crosshair on a point of a volume."""
        if opened.sections is None:
            return
        shift = opened.sections.clamped(point) - (self.point + opened.offset_mm)
        if self.prior is not None and not self.linked:
            self.prior.offset_mm = self.prior.offset_mm + (shift if opened is self.prior else -shift)
        if self.linked or opened is not self.prior:
            self.point = self.point + shift
        self.moved.emit()

    def scroll(self, opened: OpenVolume, orientation: Orientation, steps: int) -> None:
        """Move through a volume's planes."""
        if opened.sections is not None:
            self.move(opened, opened.sections.stepped(orientation, self.point + opened.offset_mm, steps))

    def open_slice(self) -> None:
        """Open the slice under the crosshair, so that the other views and panels follow."""
        if self.main and (sections := self.main.sections):
            self._navigator.show_picture(sections.cut(sections.acquired, self.point).level)

    def go_to_lesion(self, number: int | None = None) -> int | None:
        """Go to a lesion; without a number, to the largest, or from one to the next. Returns its number."""
        if not (self.lesions and self.main and (sections := self.main.sections)):
            return None
        if number is None:
            here = [each.centre == sections.voxel(self.point) for each in self.lesions]
            number = (here.index(True) + 1) % len(here) if any(here) else 0
        self.move(self.main, sections.point(self.lesions[number].centre))
        self.open_slice()
        return number

    def paint(
        self, orientation: Orientation, start: Array, end: Array, radius_mm: float, erase: bool
    ) -> None:
        """Brush along a line in one of the open series' planes. `edit` ends the stroke."""
        if (editor := self.editor_of(self.main)) and self.main and self.main.sections:
            editor.paint(self.main.sections.cut(orientation, self.point), start, end, radius_mm, erase)
            self.moved.emit()

    def edit(self, act: Callable[[MaskEditor], None] = lambda _: None) -> None:
        """Change the outline, and store it as one step."""
        if (editor := self.editor_of(self.main)) and self.main:
            act(editor)
            self._jobs.commit(self.main)

    def step(self, by: int) -> None:
        """Undo, for -1, or redo, for 1."""
        if (editor := self.editor_of(self.main)) and self.main and editor.can_step(by):
            editor.step(by)
            self._jobs.save(self.main)

    def open_mask(self, path: str) -> None:
        """Show a mask file in place of the outline."""
        if self.main and self.editor_of(self.main):
            self._jobs.open_mask(self.main, path)

    def _follow(self) -> None:
        self._follow_series()
        image, main = self._session.current, self.main
        if image is not None and main is not None:
            self._follow_result(main, image.unblinded.overall)
            if main.sections is not None and image.index != self._index:
                self._follow_slice(main.sections, image.index)
            if self.shown or main.modelled:
                self._jobs.read(main)
            if self.shown:
                self._follow_others(main)
        self.changed.emit()

    def _follow_slice(self, sections: Sections, index: int) -> None:
        start = sections.centre if self._index is None else self.point
        steps = index - sections.cut(sections.acquired, start).level
        self._index, self.point = index, sections.stepped(sections.acquired, start, steps) if steps else start

    def _follow_series(self) -> None:
        image, prior = self._session.current, self._session.prior.image
        series = image.series if image and image.series.is_volume else None
        before = [each for each in (self.main, *self.others, self.prior) if each is not None]
        if series is not (self.main and self.main.series):
            known = next(
                (each for each in self.others if series and each.series.sources == series.sources), None
            )
            self.others = [each for each in (self.main, *self.others) if known and each and each is not known]
            if known and series:
                known.series = series
            self.main, self._index = known or (OpenVolume(series) if series else None), None
            self._aligned &= known is not None
            self._searched = known is not None
        if series is not None and self.shown:
            if series.study_uid and (study := self._navigator.study):
                self._add_others(study.series)
            elif not self._searched and self.main and not series.study_uid:
                self._searched, find = True, partial(sequences_beside, series)
                self._session.workers.submit(
                    self.main.stamp, Priority.LISTING, find, self._found, lambda _: None
                )
        earlier = prior.series if series and prior and prior.series.is_volume else None
        if earlier is None or (series and earlier.sources == series.sources):
            self.prior = None
        elif self.prior is None or self.prior.series is not earlier:
            self.prior, self._aligned = OpenVolume(earlier), False
        for each in before:
            if each not in (self.main, *self.others, self.prior):
                each.stamp.cancel()

    def _add_others(self, candidates: Sequence[Series]) -> None:
        if (main := self.main) is not None:
            known = {each.series.sources[0] for each in (main, *self.others)}
            new = (each for each in candidates if each.is_volume and each.sources[0] not in known)
            self.others += [OpenVolume(each) for each in new if same_study(main.series, each)]

    def _found(self, candidates: Sequence[Series]) -> None:
        self._add_others(candidates)
        self._follow()

    def _follow_result(self, main: OpenVolume, result: Result | None) -> None:
        """Take the series' result, and give the other panels the reader's outline in place of the model's."""
        if result is None or not result.complete:
            return
        if main.result is None or result.opinions is not main.result.opinions:
            self._jobs.take(main, result)
        elif main.modelled and main.findings and result.details is not main.findings:
            self._session.series_analysis.amend(main.findings)

    def _follow_others(self, main: OpenVolume) -> None:
        for each in (*self.others[: (MOST_SEQUENCES - 1) * self.side_by_side], *filter(None, [self.prior])):
            self._jobs.read(each)
        if not self._aligned and main.sections and self.prior and self.prior.sections:
            frames = {each.series.acquisition.frame_of_reference_uid for each in (main, self.prior)}
            shared = len(frames) == 1 and "" not in frames
            self._aligned = True
            self.prior.offset_mm = (self.prior.sections.centre - main.sections.centre) * (not shared)
        asked = (main.modelled is not None, self._session.task, self.prior, frozenset([main, *self.others]))
        if asked != self._asked and not self._session.recorder.blind:
            self._asked, self._study = asked, None
            self._analysing.cancel()
            self._analysing = Stamp()
            if main.modelled and self.others:
                self._analyze([main, *self.others])
            if main.modelled and self.prior:
                self._analyze([self.prior])

    def _analyze(self, volumes: list[OpenVolume]) -> None:
        def keep(result: Result) -> None:
            parts = list(result.parts.values()) if len(volumes) > 1 else [result]
            self._study = result if len(volumes) > 1 else self._study
            for opened, part in zip(volumes, parts, strict=True):
                if part.answered and not self._session.recorder.blind:
                    self._session.recorder.note_shown(opened.series, None)
                if opened is not self.main:
                    self._jobs.take(opened, part)

        series: tuple[Series, ...] = tuple(each.series for each in volumes)
        work = partial(self._session.analyzer.analyze, Group(series) if len(series) > 1 else series[0])
        self._session.workers.submit(
            self._analysing, Priority.SERIES, work, keep, self._session.notices.failed
        )
