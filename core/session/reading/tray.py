"""The open study's series, slides and fields, as thumbnails."""

from psygnal import Signal

from core.session.controller import Session
from core.session.reading.navigator import Navigator
from core.session.reading.rows import Place
from core.session.reading.status import brief, entries_of
from core.session.reading.thumbnails import Tile
from core.session.reading.worklist import Worklist


class Tray:
    """It is empty for a study of one series. Blinding and hidden identity have been applied to its tiles."""

    changed = Signal()

    def __init__(self, session: Session, worklist: Worklist, navigator: Navigator) -> None:
        self._session, self._worklist, self._navigator = session, worklist, navigator
        for signal in (worklist.updated, navigator.moved, session.events.opened, session.events.recorded):
            signal.connect(self.changed.emit)

    @property
    def title(self) -> str:
        """What the tiles are."""
        study = self._navigator.study
        return f"This {'case' if study.case else 'study'}: {len(study.items)} parts" if study else ""

    @property
    def tiles(self) -> list[Tile]:
        """A tile for each part, in order. A tick marks those that the reader has read on their own."""
        name, recorder, mask = self._worklist.open, self._session.recorder, self._session.privacy.mask
        if name is None or (scored := self._worklist.scored(name)) is None or len(scored.study.items) < 2:
            return []
        hidden, current, tiles = self._worklist.hides(scored.study), self._navigator.item, []
        differing = dict(self._worklist.disputes(scored.study))
        if scored.results and not hidden:
            self._worklist.note_shown(scored.study)
        for number, item in enumerate(scored.study.items, 1):
            result = None if hidden else scored.results.get(item.id)
            readings = (each for entry in entries_of(item, recorder.entries) for each in entry.standing)
            read = any(each.by == recorder.me and not each.joint for each in readings)
            disputed = number - 1 in differing
            about = (mask(item.series.description or item.series.name), brief(result) if result else "")
            tiles.append(
                Tile(
                    item.middle,
                    (f"{number}{' ≠' if disputed else ' ✓' * read}",),
                    ". ".join(filter(None, (*about, "Readers differ" * disputed))),
                    current is not None and item.id == current.id,
                    result.severity if result else None,
                    disputed,
                )
            )
        return tiles

    def open(self, number: int) -> None:
        """Open a part."""
        if self._worklist.open is not None:
            self._navigator.go_to(Place(self._worklist.open, number))
