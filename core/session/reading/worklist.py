"""The list of studies: which of them show, in what order, and where each stands."""

from collections import ChainMap
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import batched

import numpy as np
from psygnal import Signal

from core.analysis import Result
from core.inference.opinion import Opinion
from core.io.series import Series, Source
from core.session.analyzer import Analyzer
from core.session.privacy import Privacy
from core.session.reading.query import FILTERS, PER_SEVERITY, RANKS, STATUS, Query, flagged
from core.session.reading.status import (
    Entries,
    Flag,
    Scored,
    State,
    disputes,
    entries_of,
    flags_of,
    has_answered,
    state_of,
)
from core.session.recorder import Recorder
from core.storage.catalogue import COLUMNS, Catalogue
from core.storage.records import Reading, in_words, installed_task, new_id
from core.storage.results import decode_opinions
from core.storage.studies import Item, Study
from core.support.errors import StoreError
from core.support.jobs import Priority, Stamp, Workers
from core.support.types import Array
from core.tasks.declaration import Task

_CHECKED_AT_ONCE = 200
_KEPT_STUDIES = 300


class Worklist:
    """Studies stay in the catalogue. In memory there are 14 bytes for each, and the few that are in sight.

    Blinding is applied before any order or filter, so neither can betray a hidden result.

    Attributes
    ----------
    ids
        The studies that the query lets through, in its order.
    selection, open
        The ids of the highlighted studies, and of the one on screen.
    findings
        The findings that the models have named so far, in words.
    models, failed_models
        The digest under which results are current, and the one that a failure gets, for this run only.
    """

    relisted = Signal(description="Studies have been added, removed or filed anew.")
    arranged = Signal(description="`ids` has changed.")
    updated = Signal(description="What the rows say may have changed.")

    def __init__(
        self, catalogue: Catalogue, workers: Workers, recorder: Recorder, analyzer: Analyzer, privacy: Privacy
    ) -> None:
        self.catalogue, self._workers, self._recorder = catalogue, workers, recorder
        self._analyzer, self._privacy = analyzer, privacy
        self.query, self.ids = Query(), np.empty(0, np.int32)
        self.selection: Sequence[int] = ()
        self.open: int | None = None
        self.findings: list[str] = []
        self.signed: Callable[[], Container[str]] = frozenset
        self.models, self.failed_models = "", new_id()
        self._status, self._listed = np.zeros(0, STATUS), self.ids
        self._order, self._matching = lru_cache(2)(catalogue.order), lru_cache(1)(catalogue.matching)
        self.scored = lru_cache(_KEPT_STUDIES)(self._load_one)
        self._reader, self._blind, self._sweeping = recorder.reader, recorder.blind, False
        self.stamp = Stamp()
        recorder.stored.connect(self._stored)
        recorder.reader_changed.connect(self._follow_reader)
        recorder.organ_named.connect(self.check_all)
        privacy.changed.connect(self._hide_or_show_identity)

    @property
    def total(self) -> int:
        """How many studies are listed, whatever the query."""
        return len(self._listed)

    @property
    def unread(self) -> int:
        """How many of the studies that show are not yet read in full."""
        return int((self._status["state"][self.ids] < State.READ).sum())

    @property
    def offered_findings(self) -> list[str]:
        """The findings to filter by. Even their names would tell a blind reader what the list holds."""
        present = int(np.bitwise_or.reduce(self._visible(self._listed)["findings"]))
        return [
            name
            for place, name in enumerate(self.findings)
            if present >> place & 1 or name == self.query.only
        ]

    def count(self, flag: Flag) -> int:
        """How many listed studies have a flag."""
        return int(flagged(flag)(self._status[self._listed]).sum())

    def ask(self, **changes: str | bool) -> None:
        """Change some fields of the query."""
        self.query = replace(self.query, **changes)  # type: ignore[arg-type]
        self._arrange()

    def study(self, name: int | None) -> Study | None:
        """The study with an id, unless it has gone."""
        return scored.study if name is not None and (scored := self.scored(name)) else None

    def study_of(self, series: Series) -> Study | None:
        """The study that holds a series."""
        studies = map(self.study, self.catalogue.holding([series.sources[0].path]))
        return next((each for each in studies if each and series.sources[0] in _sources(each)), None)

    def selected(self) -> list[Study]:
        """The highlighted studies, or else the open one."""
        return self.catalogue.studies(self.selection or filter(None, [self.open]))

    def status(self, name: int) -> tuple[State, Flag]:
        """A study's state, and those of its flags that may be seen."""
        row = self._visible(np.array([name]))[0]
        return State(int(row["state"])), Flag(int(row["flags"]))

    def overview(self) -> tuple[Array, Array]:
        """The state of each study that shows, and whether its result is hidden."""
        status = self._status[self.ids]
        return status["state"], ~flagged(Flag.ANSWERED)(status) & self._recorder.blind

    def hides(self, study: Study) -> bool:
        """Whether the models and other readers are hidden for a study."""
        return self._recorder.blind and Flag.ANSWERED not in self.status(study.id)[1]

    def disputes(self, study: Study) -> Iterator[tuple[int, tuple[Reading, Reading]]]:
        """Where readers differ in the open study, by the number of the series, as far as that may be seen."""
        recorder, hidden = self._recorder, self.hides(study)
        for number, item in enumerate(study.items):
            if not hidden or has_answered(item, recorder.entries, recorder.me):
                yield from ((number, pair) for pair in disputes(item, recorder.entries))

    def note_shown(self, study: Study) -> None:
        """Remember that the reader has had a study's result, so that no later reading counts as blind."""
        for item in study.items:
            self._recorder.note_shown(item.series, item.key)

    def next_where(self, wanted: Callable[[Array], Array], everywhere: bool = False) -> Array:
        """The ids that pass a test of their status: from the one after the open study, round to it.

        With `everywhere`, those that the query hides follow.
        """
        place = np.flatnonzero(self.ids == self.open)
        ids = np.roll(self.ids, -int(place[0]) - 1) if len(place) else self.ids
        ids = np.concatenate([ids, self._listed]) if everywhere else ids
        passed: Array = ids[wanted(self._status[ids])]
        return passed

    def organ(self, item: Item) -> Task | None:
        """The task that has been named for a series' tissue."""
        case = item.known.case
        return installed_task(case.organ if case else "") or self._recorder.organ(item.middle, item.key)

    def load(self, ids: Iterable[int]) -> Iterator[Scored]:
        """Studies with their current results. Any thread may call it."""
        for some in batched(ids, _CHECKED_AT_ONCE, strict=False):
            for study in self.catalogue.studies(some):
                results = {item.id: own for item in study.items if (own := self._result(item))}
                yield Scored.of(study, results)

    def remove(self, ids: Iterable[int]) -> None:
        """Take studies off the list. Their files and their readings stay."""
        self.catalogue.set_listed(ids, False)
        self.selection = ()
        self.relist()

    def clear(self, history_too: bool) -> None:
        """Empty the list and stop watching its folders; with `history_too`, forget every study."""
        self.catalogue.clear(history_too)
        self.relist()

    def relist(self, touched: Sequence[int] = ()) -> None:
        """Follow a change to the catalogue's studies."""
        self._order.cache_clear()
        self._matching.cache_clear()
        self.scored.cache_clear()
        self._listed = self._order("id")
        self._make_room([*touched, *self._listed[-1:]])
        self._status["flags"][list(touched)] &= ~np.uint8(Flag.CHECKED)
        self._arrange()
        self.relisted.emit()
        self._sweep()

    def start(self) -> None:
        """Read the list, and take only the results of today's models and task as current."""

        def read() -> str:
            self.catalogue.folders()  # opens the file off the window's thread
            return self._analyzer.request().models()

        def begin(models: str) -> None:
            if models != self.models:
                self.models = models
                self._status[:] = 0
                self.relist()

        self._workers.submit(self.stamp, Priority.LISTING, read, begin)

    def check_all(self) -> None:
        """Ask the store afresh about every study."""
        self._status["flags"] &= ~np.uint8(Flag.CHECKED)
        self.scored.cache_clear()
        self._sweep()

    def check(self, ids: Sequence[int], done: Callable[[], None] = lambda: None) -> None:
        """Ask the store about some studies, once every earlier change has been written to it."""

        def keep(outcome: tuple[list[Scored], Entries, list[int]]) -> None:
            studies, stored, refiled = outcome
            self._make_room([*ids, *refiled])
            self._status[list(ids)] = (0, Flag.CHECKED | Flag.SCORED, 0, 0)  # for those that have gone
            for each in studies:
                self._status[each.study.id] = self._status_of(each, ChainMap(self._recorder.entries, stored))  # type: ignore[arg-type]
            self.scored.cache_clear()
            self.relist() if refiled else self._arrange()
            done()

        if (models := self.models) and not self.stamp.cancelled:
            again = partial(self.check, ids, done)
            self._workers.submit(
                self.stamp,
                Priority.STORE,
                partial(self._read, ids),
                lambda outcome: keep(outcome) if models == self.models else again(),
            )
        else:
            done()

    def _sweep(self) -> None:
        def carry_on() -> None:
            self._sweeping = False
            self._sweep()

        if self.models and not self._sweeping and not self.stamp.cancelled:
            due = self.next_where(lambda status: ~flagged(Flag.CHECKED)(status), everywhere=True)
            if len(due):
                self._sweeping = True
                self.check(list(dict.fromkeys(due[:_CHECKED_AT_ONCE].tolist())), carry_on)

    def _read(self, ids: Sequence[int]) -> tuple[list[Scored], Entries, list[int]]:
        """Also files each series under the case and the person that the store has for it."""
        studies, refiled = list(self.load(ids)), list[int]()
        with suppress(StoreError):  # the recorder says what is wrong with the store
            entries = self._recorder.reading_store.entries_of(
                key for each in studies for key, _ in each.study.located
            )
            for item in (item for each in studies for item in each.study.items):
                own, known = entries_of(item, entries), item.known
                case, position = next(((each.case, each.position) for each in own if each.case), (None, 0))
                subject = next((each.subject for each in own if each.subject), None)
                if (case, position, subject) != (known.case, known.position, known.subject):
                    refiled += self.catalogue.learn(item.id, case=case, position=position, subject=subject)
            if refiled:
                studies, found, more = self._read(list(dict.fromkeys([*ids, *refiled])))
                return studies, found, refiled + more
            return studies, entries, []
        return studies, {}, refiled

    def _result(self, item: Item) -> Result | None:
        answers = item.known.answers
        if (answer := answers.get(self.models) or answers.get(self.models + self.failed_models)) is None:
            return None
        opinions = decode_opinions(answer.opinions)
        if answer.organ or any(each.question for each in opinions):
            organ = self.organ(item)
            if answer.organ != (organ.name if organ else ""):
                return None
        return Result(opinions, count=len(item.series.sources))

    def _load_one(self, name: int) -> Scored | None:
        return next(self.load([name]), None)

    def _status_of(self, scored: Scored, entries: Entries) -> tuple[int, int, float, int]:
        me, opinions = self._recorder.me, scored.result.opinions if scored.result else ()
        state, answered = state_of(scored.study, entries, me, self.signed())
        severity, rank, score = max((each.urgency for each in opinions), default=(0, 0, 0))
        names = [name for each in opinions for name in _findings(each)]
        self.findings += [name for name in dict.fromkeys(names) if name not in self.findings]
        bits = sum({1 << place for place in map(self.findings.index, names) if place < 64})
        flags = flags_of(scored, entries, me) | Flag.ANSWERED * answered
        return state, flags, severity * PER_SEVERITY + rank + 0.99 * score, bits

    def _make_room(self, ids: Sequence[int]) -> None:
        if (size := max(ids, default=0) + 1) > len(self._status):
            self._status = np.concatenate([self._status, np.zeros(size - len(self._status), STATUS)])

    def _visible(self, ids: Array) -> Array:
        self._make_room([int(ids.max(initial=0))])
        status: Array = self._status[ids]
        if self._recorder.blind:
            hidden = ~flagged(Flag.ANSWERED)(status)
            status["urgency"][hidden] = status["findings"][hidden] = 0
            disputed = flagged(Flag.OPEN_DISPUTE)(status)
            status["flags"][hidden] &= int(Flag.CHECKED | Flag.SCORED | Flag.REFUSED)
            status["flags"][disputed] |= int(Flag.READERS_DIFFER)
        return status

    def _arrange(self) -> None:
        query = self.query
        ids = self._order(query.order) if query.order in COLUMNS else self._listed
        if query.text.strip() or query.since or query.until:
            ids = ids[np.isin(ids, self._matching(query.text, query.since, query.until), kind="table")]
        if query.only in FILTERS:
            ids = ids[FILTERS[query.only](self._visible(ids))]
        elif query.only in self.findings:
            ids = ids[self._visible(ids)["findings"] >> np.uint64(self.findings.index(query.only)) & 1 != 0]
        if query.order in RANKS:
            ids = ids[np.argsort(RANKS[query.order](self._visible(ids)), kind="stable")]
        ids = ids[::-1] if query.descending else ids
        if not np.array_equal(ids, self.ids):
            self.ids = ids
            self.arranged.emit()
        self.updated.emit()

    def _stored(self, sources: list[Source] | None) -> None:
        if sources is None:
            self.check_all()
        elif self.models and (ids := self.catalogue.holding({source.path for source in sources})):
            self.check(ids)

    def _follow_reader(self) -> None:
        recorder = self._recorder
        if (recorder.reader, recorder.blind) != (self._reader, self._blind):
            if recorder.reader != self._reader:
                self._status[:] = 0
            self._reader, self._blind = recorder.reader, recorder.blind
            self._arrange()
            self._sweep()

    def _hide_or_show_identity(self) -> None:
        self.ask(text="", since="", until="")  # the query itself names the patient


def _sources(study: Study) -> Iterator[Source]:
    return (series.sources[0] for series in study.series)


def _findings(opinion: Opinion) -> list[str]:
    if opinion.finding is None or not opinion.answered:
        return []
    return [in_words(opinion.task, name) for name in opinion.flagged or [opinion.finding.name]]
