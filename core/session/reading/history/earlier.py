"""The open patient's earlier studies. Two studies are taken for one patient's only on good evidence."""

from collections.abc import Container
from contextlib import suppress
from datetime import date
from functools import partial
from typing import NamedTuple

from psygnal import Signal

from core.session.controller import Session
from core.session.reading.form.sheet import reading_words
from core.session.reading.navigator import Navigator
from core.session.reading.status import Entries, readings_of, state_of
from core.session.reading.worklist import Worklist
from core.storage.records import NORMAL, final
from core.storage.results import digest
from core.storage.studies import Item, Study, folded, name_parts
from core.support.errors import StoreError
from core.support.jobs import Latest, Priority


class Earlier(NamedTuple):
    """An earlier study as it is shown: its series that is most like the open one, and its readings."""

    study: Study
    item: Item
    date: str
    about: str
    reading: str
    hidden: bool
    beside: bool


class Doubt(NamedTuple):
    """A study that may be this patient's, and why that is not certain."""

    study: Study
    reason: str


class _Found(NamedTuple):
    same: list[Study]
    doubts: list[Doubt]
    entries: Entries


def doubt_between(one: Study, other: Study) -> str | None:
    """Why two studies that share an id or a name may not be one patient's; None if they are."""
    ours, theirs = one.patient, other.patient
    fields = {
        "id": (folded(ours.id.strip()), folded(theirs.id.strip())),
        "name": (name_parts(ours.name), name_parts(theirs.name)),
        "birth date": (ours.birth_date, theirs.birth_date),
    }
    if one.subject and other.subject and fields["birth date"] == ("", ""):
        del fields["birth date"]  # the user gave both photos to this person
    if ours.issuer or theirs.issuer:
        fields["id's issuer"] = (folded(ours.issuer), folded(theirs.issuer))
    if {ours.sex, theirs.sex} == {"F", "M"}:
        fields["sex"] = (ours.sex, theirs.sex)
    reasons = [
        f"the {name} {'differs' if all(pair) else 'is missing'}"
        for name, pair in fields.items()
        if not all(pair) or pair[0] != pair[1]
    ]
    return ", and ".join(reasons) or None


class History:
    """Follows the open study. What is in doubt is asked about, and shown only after a yes."""

    changed = Signal()

    def __init__(self, session: Session, worklist: Worklist, navigator: Navigator) -> None:
        self._session, self._worklist, self._navigator = session, worklist, navigator
        self._finding, self._found = Latest(session.workers, Priority.STORE), _Found([], [], {})
        self._beside: Item | None = None
        navigator.moved.connect(self._move)
        worklist.relisted.connect(self._find)
        session.recorder.stored.connect(self._find)
        session.events.recorded.connect(self.changed.emit)
        session.prior.events.opened.connect(self.changed.emit)

    @property
    def earlier(self) -> list[Earlier]:
        """The patient's earlier studies: those of the same kind and body site first, then the latest."""
        if (study := self._navigator.study) is None:
            return []
        shown = [self._earlier(study, each) for each in self._found.same]
        return sorted(shown, key=lambda each: _kind(each.study) != _kind(study))

    @property
    def question(self) -> str:
        """What to ask about the first study in doubt; empty if there is none."""
        if not (doubts := self._found.doubts):
            return ""
        if self._session.privacy.hide_identity:
            return "An earlier study may be this patient's. Show identity to decide."
        (study, reason), more = doubts[0], f" ({len(doubts) - 1} more to decide.)" * (len(doubts) > 1)
        patient = study.patient
        who = (patient.name, patient.id, patient.issuer, patient.birth_date and f"born {patient.birth_date}")
        what = " ".join(filter(None, (study.modality, study.date)))
        return f"Is this the same patient? {', '.join(filter(None, (*who, what)))}: {reason}.{more}"

    @property
    def may_decide(self) -> bool:
        """Whether there is a question, and the user can see enough to answer it."""
        return bool(self._found.doubts) and not self._session.privacy.hide_identity

    def decide(self, same_patient: bool) -> None:
        """Answer the question, for good."""
        if self.may_decide and (study := self._navigator.study):
            self._session.recorder.link(_pair(study, self._found.doubts.pop(0).study), same_patient)

    def disown(self, earlier: Earlier) -> None:
        """Say that an earlier study is not this patient's after all."""
        if study := self._navigator.study:
            self.compare(None)
            self._session.recorder.link(_pair(study, earlier.study), False)

    def compare(self, earlier: Earlier | None) -> None:
        """Set an earlier study beside the open one, or with None take it away."""
        self._session.prior.vouched = earlier.item.series if earlier else None
        if earlier is not None:
            series = earlier.item.series
            self._session.recorder.fetch(earlier.study.located)
            self._session.prior.open(series, self._session.opening_index(series))
        elif self._is_beside():
            self._session.prior.open(None)
        self._beside = earlier.item if earlier else None

    def compare_next(self) -> None:
        """Set the nearest earlier study beside the open one; then each next one; then none."""
        if not (earlier := self.earlier):
            self._session.notices.hint("No earlier study of this patient is known.")
            return
        place = next((number for number, each in enumerate(earlier, 1) if each.beside), 0)
        self.compare(earlier[place] if place < len(earlier) else None)

    def _is_beside(self) -> bool:
        prior = self._session.prior.image
        return prior is not None and self._beside is not None and prior.series is self._beside.series

    def _move(self) -> None:
        self.compare(None)  # one patient's film must not stay beside the next patient's
        self._found = _Found([], [], {})
        self.changed.emit()
        self._find()

    def _find(self) -> None:
        def keep(found: _Found) -> None:
            self._found = found
            self.changed.emit()

        self._finding.cancel()
        if (study := self._navigator.study) is not None and (study.patient.name or study.patient.id):
            self._finding.submit(self._worklist.stamp, partial(self._search, study), keep)
        elif self._found.same or self._found.doubts:
            keep(_Found([], [], {}))

    def _search(self, study: Study) -> _Found:
        store, same, doubts = self._session.recorder.reading_store, [], []
        pictures: Container[str] = {key.whole for key, _ in study.located}
        for other in self._worklist.catalogue.namesakes(study.patient):
            later = bool(study.moment) and other.moment > study.moment
            if other.id == study.id or later or any(key.whole in pictures for key, _ in other.located):
                continue
            reason, answer = doubt_between(study, other), None
            with suppress(StoreError):  # the recorder says what is wrong with the store
                answer = store.same_patient(_pair(study, other))
            if answer or (answer is None and reason is None):
                same.append(other)
            elif answer is None and reason:
                doubts.append(Doubt(other, reason))
        with suppress(StoreError):
            return _Found(same, doubts, store.entries_of(key for each in same for key, _ in each.located))
        return _Found(same, doubts, {})

    def _earlier(self, study: Study, other: Study) -> Earlier:
        recorder, privacy, entries = self._session.recorder, self._session.privacy, self._found.entries
        prior, hidden = (
            self._session.prior.image,
            recorder.blind and not state_of(other, entries, recorder.me, ())[1],
        )
        readings = [
            each
            for each in final(readings_of(other, entries)).values()
            if each.by == recorder.me or not hidden
        ]
        findings = dict.fromkeys(
            reading_words(each, privacy) for each in readings if each.diagnosis != NORMAL
        )
        words = "; ".join(findings) or ("Normal" if readings else "Not read by you" if hidden else "Not read")
        item = max(other.items, key=partial(_likeness, self._navigator.item or study.items[0]))
        return Earlier(
            other,
            item,
            privacy.mask(other.date or "No date", _interval(other.date, study.date)),
            " ".join(filter(None, (other.modality, privacy.mask(other.site)))),
            words,
            hidden,
            prior is not None and prior.source in item.series.sources,
        )


def _pair(one: Study, other: Study) -> str:
    """A name for two studies, which changes if either is given to another person."""
    return digest(*sorted(digest(each.items[0].filing, each.patient) for each in (one, other)))


def _kind(study: Study) -> tuple[str, str]:
    return "DX" if study.modality == "CR" else study.modality, folded(study.site)


def _likeness(item: Item, other: Item) -> tuple[bool, ...]:
    ours, theirs = item.series.acquisition, other.series.acquisition
    same_tasks = item.known.tasks == other.known.tasks
    return ours.view_position == theirs.view_position, same_tasks, ours.series == theirs.series


def _interval(earlier: str, later: str) -> str:
    with suppress(ValueError):
        days = (date.fromisoformat(later) - date.fromisoformat(earlier)).days
        return (
            f"{round(days / 30.4)} months before"
            if days > 60
            else f"{days} days before"
            if days > 1
            else "Just before"
        )
    return "Earlier"
