"""The worklist as lines of text: a line for each study, which opens into its series and their images."""

import os
from typing import NamedTuple

import numpy as np
from psygnal import Signal

from core.session.privacy import Privacy
from core.session.reading.status import Flag, Scored, State, brief
from core.session.reading.worklist import Worklist
from core.storage.studies import Study
from core.tasks.rules import Severity

READERS_DIFFER = "Readers differ"
HEADINGS = {
    "name": "Name",
    "number": "Id",
    "age": "Age",
    "sex": "Sex",
    "moment": "Date",
    "modality": "Modality",
    "finding": "Models' finding",
    "state": "State",
}
"""Each column's name in a query, and for people."""


class Place(NamedTuple):
    """A study by its id; or a series of it by number; or a picture of that by index."""

    study: int
    series: int | None = None
    picture: int | None = None


class Row(NamedTuple):
    """What a line shows. Blinding and hidden identity have been applied.

    Attributes
    ----------
    cells
        A text for each of `HEADINGS`.
    opened
        Whether the lines beneath it show; None if it has none.
    dispute
        Who disagrees with whom, if anybody does.
    """

    cells: tuple[str, ...]
    severity: Severity | None = None
    depth: int = 0
    opened: bool | None = None
    state: State | None = None
    dispute: str = ""
    tip: str = ""


class Rows:
    """Works out only the lines that are asked for."""

    rearranged = Signal(description="The number or the order of the lines has changed.")

    def __init__(self, worklist: Worklist, privacy: Privacy) -> None:
        self.worklist, self._privacy = worklist, privacy
        self._opened: set[Place] = set()
        self._beneath: dict[int, list[Place]] = {}
        self._starts = np.zeros(1, np.int64)
        worklist.arranged.connect(self._lay_out)
        worklist.updated.connect(self._follow_opened)

    def __len__(self) -> int:
        return int(self._starts[-1])

    def place(self, line: int) -> Place:
        """What a line stands for."""
        number = int(np.searchsorted(self._starts, line, "right")) - 1
        study, below = int(self.worklist.ids[number]), line - int(self._starts[number])
        return self._beneath[study][below - 1] if below else Place(study)

    def lines(self, studies: list[int]) -> list[int]:
        """The lines of those of some studies that show, from the top."""
        lines: list[int] = self._starts[:-1][np.isin(self.worklist.ids, studies)].tolist()
        return lines

    def studies(self, first: int, last: int) -> list[int]:
        """The ids of the studies that a run of lines touches."""
        start, stop = np.searchsorted(self._starts, [first, last], "right")
        ids: list[int] = self.worklist.ids[start - 1 : stop].tolist()
        return ids

    def toggle(self, line: int) -> None:
        """Show the lines beneath one, or fold them away."""
        self._opened ^= {self.place(line)}
        self._lay_out()

    def __getitem__(self, line: int) -> Row:
        """A line's content. A result that it gives away counts as seen by the reader."""
        place, blank = self.place(line), ("",) * len(HEADINGS)
        if (scored := self.worklist.scored(place.study)) is None:
            return Row(blank)
        opened = place in self._opened
        if place.series is None:
            return self._study(scored, opened if scored.study.pictures > 1 else None)
        if place.series >= len(scored.study.items):
            return Row(blank)
        series, mask = scored.study.series[place.series], self._privacy.mask
        if place.picture is not None:
            name = mask(os.path.basename(series.sources[min(place.picture, len(series.sources) - 1)].path))
            return Row((f"Image {place.picture + 1}", name, *blank[2:]), depth=2)
        count, (finding, severity) = len(series.sources), self._finding(scored, place.series)
        name = mask(series.description or series.name, f"Series {place.series + 1}")
        cells = (name, f"{count} images" * (count > 1), "", "", "", series.acquisition.modality, finding, "")
        return Row(cells, severity, 1, opened if count > 1 else None, tip=mask(series.sources[0].path))

    def _study(self, scored: Scored, opened: bool | None) -> Row:
        study, mask = scored.study, self._privacy.mask
        (state, flags), (finding, severity) = self.worklist.status(study.id), self._finding(scored, None)
        identity = (study.number, age_in_words(study.age), study.patient.sex, study.date)
        cells = (name_of(study, self._privacy), *map(mask, identity), study.modality, finding, state.words)
        dispute = "Models differ" * (Flag.MODELS_DIFFER in flags)
        dispute = READERS_DIFFER if Flag.READERS_DIFFER in flags else dispute
        about = (study.acquisition.study_description, study.site, study.items[0].series.sources[0].path)
        whole = scored.result.summary if scored.result and severity else finding
        tip = "\n".join(filter(None, (whole, dispute, *map(mask, about))))
        return Row(cells, severity, 0, opened, state, dispute, tip)

    def _finding(self, scored: Scored, series: int | None) -> tuple[str, Severity | None]:
        result = scored.result if series is None else scored.results.get(scored.study.items[series].id)
        if result is None:
            return "", None
        if result.answered:
            if self.worklist.hides(scored.study):
                return "Hidden until you read it", None
            self.worklist.note_shown(scored.study)
        return brief(result), result.severity

    def _unfolded(self) -> dict[int, list[Place]]:
        beneath: dict[int, list[Place]] = {}
        for study in filter(
            None, (self.worklist.study(each.study) for each in self._opened if each.series is None)
        ):
            beneath[study.id] = lines = []
            for number, series in enumerate(study.series):
                lines.append(place := Place(study.id, number))
                if place in self._opened:
                    lines += (Place(study.id, number, index) for index in range(len(series.sources)))
        return beneath

    def _follow_opened(self) -> None:
        if self._unfolded() != self._beneath:
            self._lay_out()

    def _lay_out(self) -> None:
        self._beneath, ids = self._unfolded(), self.worklist.ids
        heights = np.ones(len(ids), np.int64)
        for study, lines in self._beneath.items():
            heights[ids == study] += len(lines)
        self._starts = np.concatenate([[0], np.cumsum(heights)])
        self.rearranged.emit()


def name_of(study: Study, privacy: Privacy) -> str:
    """What a study is called on screen."""
    return privacy.mask(study.name, f"Study {study.id}")


def age_in_words(years: float | None) -> str:
    """An age in years, or an infant's in months."""
    if years is None:
        return ""
    return f"{int(years)} y" if years >= 2 else f"{int(12 * years)} mo"
