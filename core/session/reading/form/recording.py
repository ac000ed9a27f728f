"""What the reader can record about the open study, each by one key or one click."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace
from psygnal import Signal

from core.analysis import Result
from core.io.series import Source
from core.session.controller import Session
from core.session.reading.form.context import Context, Target, is_known, target_of
from core.session.reading.navigator import Navigator
from core.session.reading.rows import Place, name_of
from core.session.reading.scoring import Scoring
from core.session.reading.status import State, entries_of, opinion_on, readings_of
from core.session.reading.worklist import Worklist
from core.session.recorder import Placed
from core.storage.records import (
    NORMAL,
    Note,
    Reading,
    final,
    from_words,
    in_words,
    installed_task,
    is_coded,
    now,
    standing,
)
from core.support.errors import ConsiliumError
from core.tasks.declaration import Task
from core.tasks.rules import Independent

_MOST_UNDONE = 1000


class Form:
    """Every action takes effect at once and is kept. A correction is a further reading, never a change.

    Attributes
    ----------
    whole
        Whether readings are of the whole study, or of the open picture alone.
    """

    changed = Signal()
    left_picture = Signal(description="What is typed from now on would be about another picture.")

    def __init__(self, session: Session, worklist: Worklist, navigator: Navigator, scoring: Scoring) -> None:
        self._session, self._recorder, self._worklist = session, session.recorder, worklist
        self._navigator, self._scoring = navigator, scoring
        self._waiting: deque[tuple[Context, Callable[[Context], None]]] = deque()
        self._recorded: deque[int] = deque(maxlen=_MOST_UNDONE)
        self._draft: Callable[[], None] | None = None
        self._whole: bool | None = None
        session.events.opened.connect(self.commit)
        session.events.opened.connect(self.left_picture.emit)
        navigator.moved.connect(self._forget_scope)
        for signal in (session.events.opinion_given, worklist.updated):
            signal.connect(self.changed.emit)
        session.events.connect_state(self.changed.emit)

    @property
    def whole(self) -> bool:
        """A case whose fields have been read one by one goes on so, unless the reader says otherwise."""
        if self._whole is not None or (study := self._navigator.study) is None:
            return self._whole is not False
        readings = standing(readings_of(study, self._recorder.entries))
        by_field = study.case is not None and study.pictures == len(study.items) > 1
        return not (by_field and readings) or any(each.joint for each in readings)

    @whole.setter
    def whole(self, whole: bool) -> None:
        self.commit()
        self._whole = whole
        self.changed.emit()

    @property
    def context(self) -> Context | None:
        """What a reading would be about; None until the picture is on screen and listed."""
        image, item, name = self._session.current, self._navigator.item, self._worklist.open
        scored = None if name is None else self._worklist.scored(name)
        if image is None or image.loaded is None or item is None or scored is None:
            return None
        # A slide's own opinion may be minutes away, and its codes need not wait for that.
        named = self._session.task or self._worklist.organ(item)
        slide = named is not None and image.loaded.inference.image.slide is not None
        return Context(scored, item, image, self.whole, (named,) if named and slide else image.asked)

    @property
    def unseen(self) -> int:
        """How many pictures `finish` would call normal though they have not been on screen."""
        if (context := self.context) is None or not context.whole:
            return 0
        done = all(self.own(context, task) for task in context.tasks)
        return 0 if done else self._navigator.unseen

    def readings(self, context: Context) -> list[Reading]:
        """Every reader's readings of the study as a whole, or of the open picture alone."""
        if context.joint:
            return [each for each in readings_of(context.scored.study, self._recorder.entries) if each.joint]
        entry, alone = self._recorder.entry(context.image.source), context.scored.study.pictures == 1
        return [each for each in (entry.readings if entry else ()) if alone or not each.joint]

    def own(self, context: Context, task: Task | None) -> Reading | None:
        """The reader's latest reading for a task."""
        return final(self.readings(context)).get((self._recorder.me, task.name if task else ""))

    def choose(self, task: Task | None, code: str, untick: bool = True) -> None:
        """Record a code. An independent finding is ticked, or with `untick` unticked if it was."""
        self.commit()
        self._act(self.context, partial(self._choose, task, code, untick))

    def finish(self) -> None:
        """Record "normal" for every task that has no answer yet, and go on to what is unread."""
        self.commit()
        context = self.context
        if context is None or not any(
            each.image is context.image for each, act in self._waiting if act == self._finish
        ):
            self._act(context, self._finish)

    def draft(self, task: Task | None, text: str) -> None:
        """Hold free text for a task until `commit`, or until another picture is opened."""
        self._draft = partial(self._act, self.context, partial(self._write, task, " ".join(text.split())))

    def draft_action(self, action: str) -> None:
        """Hold what is to happen next, in the same way."""
        self._draft = partial(self._act, self.context, partial(self._set_action, " ".join(action.split())))

    def commit(self) -> None:
        """Record what has been typed."""
        draft, self._draft = self._draft, None
        if draft is not None:
            draft()

    def withdraw(self) -> None:
        """Take back the reader's latest step on the open study, or else go back to the one before."""
        self.commit()
        for name in (self._worklist.open, *reversed(self._recorded)):
            if (study := self._worklist.study(name)) is None:
                continue
            readings = standing(readings_of(study, self._recorder.entries))
            if own := [each for each in readings if each.by == self._recorder.me]:
                self._recorder.withdraw(study.located, {each.id for each in own if each.time == own[-1].time})
                if name != self._worklist.open:
                    self._navigator.go_to(Place(study.id))
                return self._session.notices.hint(f"Withdrawn for {name_of(study, self._session.privacy)}.")
        return self._session.notices.hint("There is no reading of yours to withdraw.")

    def write_note(self, text: str) -> None:
        """Keep the open picture's note as it now stands."""
        if (image := self._session.current) is not None:
            self._recorder.write_note(image, text)
            self.changed.emit()

    def correct_note(self, note: Note | None) -> None:
        """Go on with one of the reader's earlier notes. Emptying it deletes it."""
        if (image := self._session.current) is not None:
            image.note = note
            self.changed.emit()

    def read_as(self, reader: str, blind: bool) -> None:
        """Name the reader, unless the name is empty, and turn blind reading on or off."""
        self.commit()
        self._session.read_as(" ".join(reader.split()) or self._recorder.reader, blind)

    def _choose(self, task: Task | None, code: str, untick: bool, context: Context) -> None:
        earlier, findings = self.own(context, task), tuple[str, ...]()
        if task and isinstance(task.rule, Independent) and code in task.labels:
            ticked = set(earlier.findings if earlier else ())
            if code in ticked and not untick:
                return None
            ticked ^= {code}
            findings, code = tuple(each for each in task.labels if each in ticked), task.findings[1].name
            if not findings:
                own = [each for each in self.readings(context) if each.by == self._recorder.me]
                ids = {each.id for each in own if each.task == task.name}
                return self._recorder.withdraw([(each.key, each.source) for each in context.targets], ids)
        elif earlier and earlier.diagnosis == code:
            return None
        return self._record(context, task, code, findings=findings, text=free_text(task, earlier))

    def _write(self, task: Task | None, text: str, context: Context) -> None:
        earlier = self.own(context, task)
        if text == free_text(task, earlier):
            return
        if earlier and _has_code(task, earlier):
            self._record(context, task, earlier.diagnosis, findings=earlier.findings, text=text)
        elif text:
            self._record(context, task, from_words(task, text))
        elif earlier:
            self._recorder.withdraw([(each.key, each.source) for each in context.targets], {earlier.id})

    def _set_action(self, action: str, context: Context) -> None:
        own = [each for task in context.tasks if (each := self.own(context, task))]
        carrier = min(own, key=lambda each: (not each.action, each.diagnosis == NORMAL), default=None)
        if carrier is not None and carrier.action != action:
            fields = {"findings": carrier.findings, "text": carrier.text, "action": action}
            self._record(context, installed_task(carrier.task), carrier.diagnosis, **fields)

    def _finish(self, context: Context) -> None:
        """Where some pictures have an answer already, "normal" is said of each of the others alone."""
        placed: dict[Source, list[Reading]] = {}
        time = now("microseconds")
        for task in dict.fromkeys(task for each in context.targets for task in each.tasks) or [None]:
            asked = [each for each in context.targets if task is None or task in each.tasks]
            due = [each for each in asked if not self._has_answer(context, each, task)]
            joint = context.joint and due == asked
            shared = self._reading(context, None, task, NORMAL, time) if joint else None
            for target in due:
                reading = shared or self._reading(context, target, task, NORMAL, time)
                placed.setdefault(target.source, []).append(reading)
        if placed:
            self._store(context, placed)
            name = name_of(context.scored.study, self._session.privacy)
            readings = standing(self.readings(context))
            found = any(each.by == self._recorder.me and each.diagnosis != NORMAL for each in readings)
            what = "No other finding" if found else "Normal"
            self._session.notices.hint(f"{what} recorded for {name}. U withdraws it.")
        if self._session.current is context.image:
            study, last = (
                context.scored.study,
                context.image.source == context.scored.study.series[-1].sources[-1],
            )
            if context.whole or last or study.pictures == 1:
                self._navigator.next_unread()
            else:
                self._navigator.step(1)

    def _has_answer(self, context: Context, target: Target, task: Task | None) -> bool:
        entries = entries_of(target.item, self._recorder.entries) if context.whole else []
        return any(
            each.by == self._recorder.me and (task is None or each.task == task.name)
            for entry in filter(None, [*entries, self._recorder.entry(target.source)])
            for each in entry.standing
        )

    def _record(self, context: Context, task: Task | None, code: str, **fields: object) -> None:
        targets = [each for each in context.targets if task in each.tasks] or context.targets
        earlier, alone = self.own(context, task), None if context.joint else targets[0]
        reading = self._reading(context, alone, task, code, now("microseconds"))
        reading = replace(reading, **{"action": earlier.action if earlier else ""} | fields)
        self._store(context, {each.source: [reading] for each in targets})
        words = ", ".join(in_words(task, each) for each in reading.findings or [code])
        name = name_of(context.scored.study, self._session.privacy)
        self._session.notices.hint(
            f"Recorded for {name}: {words if _has_code(task, reading) else 'your words'}."
            + " The signed report stays as it was."
            * (self._worklist.status(context.scored.study.id)[0] is State.SIGNED)
        )

    def _reading(
        self, context: Context, alone: Target | None, task: Task | None, code: str, time: str
    ) -> Reading:
        """A reading of one target, or with None of all, beside what the models say of the same."""
        joint = alone is None or (context.whole and len(alone.item.series.sources) > 1)
        name, blind = task.name if task else "", context.image.blinded and not context.image.seen
        reading = Reading(self._recorder.reader, name, code, blind=blind, time=time, joint=joint)
        opinion = opinion_on(name, alone.result if alone else context.scored.result)
        if opinion is None or opinion.finding is None:
            return reading
        if (leading := opinion.leading) is not None:
            reading = replace(reading, score=leading.value, threshold=leading.threshold)
        with suppress(ConsiliumError):
            reading = replace(reading, model_version=self._session.store.manifest(name).version)
        return replace(reading, ensemble=opinion.finding.name, ensemble_status=opinion.status)

    def _store(self, context: Context, readings: dict[Source, list[Reading]]) -> None:
        placed = []
        for item, source, key, tasks, _ in (each for each in context.targets if each.source in readings):
            known = {"tasks": tuple(task.name for task in tasks)} if item.known.tasks is None else {}
            self._worklist.catalogue.learn(item.id, keys=[(source, key)], **known)
            placed.append(Placed(item.series, key, source, readings[source]))
        self._worklist.scored.cache_clear()
        self._recorded.append(context.scored.study.id)
        self._recorder.record(placed)

    def _act(self, context: Context | None, act: Callable[[Context], None]) -> None:
        """Actions take effect in order, each as soon as its pictures' keys, tasks and entries are known."""
        if context is None:
            self._session.notices.hint("Nothing was recorded: no image is on screen.")
            return
        self._waiting.append((context, act))
        if len(self._waiting) == 1:
            self._prepare()

    def _prepare(self) -> None:
        def fetch(glances: Sequence[Result | None]) -> None:
            context.targets = list(
                filter(None, map(partial(target_of, context), pictures, glances, strict=True))
            )
            located = [(each.key, each.source) for each in context.targets]
            if all(self._recorder.entry(source) for _, source in located):
                run()
            else:
                self._recorder.fetch(located, run)

        def run() -> None:
            try:
                if context.targets:
                    act(context)
            finally:
                self._waiting.popleft()
                if self._waiting:
                    self._prepare()

        context, act = self._waiting[0]
        items = context.scored.study.items
        pictures = (
            [(each, each.middle) for each in items]
            if context.whole
            else [(context.item, context.image.source)]
        )
        if all(is_known(context, *each) for each in pictures):
            fetch([None] * len(pictures))
        else:
            self._scoring.glance(pictures, fetch)

    def _forget_scope(self) -> None:
        self._whole = None
        self.changed.emit()


def free_text(task: Task | None, reading: Reading | None) -> str:
    """A reading's own words, whether they stand beside a code or alone."""
    return "" if reading is None else reading.text if _has_code(task, reading) else reading.diagnosis


def _has_code(task: Task | None, reading: Reading) -> bool:
    return reading.diagnosis == NORMAL or is_coded(task, reading)
