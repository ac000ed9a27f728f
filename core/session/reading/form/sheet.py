"""The reading form as it is shown. Blinding and hidden identity are applied here, for every part of it."""

from itertools import count
from typing import NamedTuple

from core.analysis import Result
from core.session.controller import Session
from core.session.privacy import Privacy
from core.session.reading.form.context import Context
from core.session.reading.form.recording import Form, free_text
from core.session.reading.rows import age_in_words, name_of
from core.session.reading.status import State, agrees, opinion_on
from core.session.reading.worklist import Worklist
from core.storage.agreement import differ
from core.storage.records import NORMAL, Note, Reading, final, in_words, installed_task, when, worded
from core.storage.studies import Study
from core.tasks.declaration import Task
from core.tasks.rules import Independent

_SIGNED = "The report is signed, and no change here alters it. To correct it, add an addendum (Ctrl+R)."


class Choice(NamedTuple):
    """A code that can be recorded. `number` counts the findings of all tasks from 0, for their keys."""

    task: Task | None
    code: str
    words: str
    number: int | None


class Remark(NamedTuple):
    """How a colleague's reading or the models' result compares with the reader's."""

    text: str
    differs: bool


class Question(NamedTuple):
    """One task: its codes, those that the reader chose, their own words, and what others say."""

    task: Task | None
    choices: list[Choice]
    chosen: frozenset[str]
    text: str
    remarks: list[Remark]
    history: list[str]


class Sheet(NamedTuple):
    """All that the form shows.

    Attributes
    ----------
    disputes
        Where readers differ, anywhere in the study.
    scope
        The words for reading the study as a whole, if it has more than one picture.
    action
        What is to happen next; None until there is a reading for it to go with.
    notes
        Each earlier note's heading and text, with the note itself if the reader may correct it.
    finish
        What `Form.finish` would do.
    typing
        Whether free text can be seen and entered, which it cannot while identity is hidden.
    """

    patient: str = ""
    message: str = ""
    asked: str = ""
    disputes: tuple[str, ...] = ()
    scope: str = ""
    questions: tuple[Question, ...] = ()
    action: str | None = None
    notes: tuple[tuple[str, str, Note | None], ...] = ()
    note: str = ""
    typing: bool = False
    finish: str = ""
    whole: bool = True
    reader: str = ""
    blind: bool = False


def sheet(session: Session, worklist: Worklist, form: Form) -> Sheet:
    """The form for the open picture."""
    context, image, privacy = form.context, session.current, session.privacy
    if context is None or context.image.tasks is None or context.image.record is None:
        study = worklist.study(worklist.open)
        message = "Open an image to record your reading of it." * (image is None)
        patient = patient_line(study, privacy) if study else ""
        return Sheet(patient, message, reader=session.recorder.reader, blind=session.recorder.blind)
    image, study, me = context.image, context.scored.study, session.recorder.me
    hidden = worklist.hides(study) if context.joint else image.blinded
    own = [each for task in context.tasks if (each := form.own(context, task))]
    notes = [
        (f"{privacy.mask(when(each.time))}  {each.by}", each.text, each if each.by == me else None)
        for each in context.image.record.notes
        if (image.note is None or each.id != image.note.id) and (each.by == me or not image.blinded)
    ]
    signed = worklist.status(study.id)[0] is State.SIGNED
    asked, numbers = study.case.question if study.case else "", count()
    return Sheet(
        patient_line(study, privacy),
        " ".join(filter(None, (_SIGNED * signed, _message(context, hidden, privacy)))),
        asked if study.case and study.case.anonymous else privacy.mask(asked),
        _disputes(worklist, study, privacy),
        ("Whole case" if study.case else "Whole study") * (study.pictures > 1),
        tuple(
            _question(session, form, context, task, _choices(task, numbers), hidden) for task in context.tasks
        ),
        next((each.action for each in own if each.action), "") if own and not privacy.hide_identity else None,
        () if privacy.hide_identity else tuple(notes),
        privacy.mask(image.note.text if image.note else ""),
        not privacy.hide_identity,
        "Next" if len(own) == len(context.tasks) else "Nothing else; next" if own else "Normal; next",
        context.whole,
        session.recorder.reader,
        session.recorder.blind,
    )


def patient_line(study: Study, privacy: Privacy) -> str:
    """Who and what a study is, in two lines."""
    case = study.case.name if study.case and study.case.name != study.name else ""
    accession = study.accession if study.accession != study.number else ""
    about = (
        study.number,
        age_in_words(study.age),
        study.patient.sex,
        study.date,
        study.site,
        case,
        accession,
    )
    return f"{name_of(study, privacy)}\n{privacy.mask('  ·  '.join(filter(None, about)))}".strip()


def reading_words(reading: Reading, privacy: Privacy) -> str:
    """A reading for people. Free text can name the patient, so it is hidden with their identity."""
    task = installed_task(reading.task)
    if not (privacy.hide_identity and free_text(task, reading)):
        return worded(task, reading)
    codes = reading.findings or [reading.diagnosis] * bool(reading.text)
    return ", ".join(in_words(task, each) for each in codes) or "Free text, hidden"


def _choices(task: Task | None, numbers: count[int]) -> list[Choice]:
    codes = [each.name for each in task.findings] if task else [NORMAL]
    if task and isinstance(task.rule, Independent):
        codes = [codes[0], *task.labels]
    return [
        Choice(task, code, in_words(task, code), None if code == NORMAL else next(numbers)) for code in codes
    ]


def _question(
    session: Session, form: Form, context: Context, task: Task | None, choices: list[Choice], hidden: bool
) -> Question:
    name, me, privacy, own = (
        task.name if task else "",
        session.recorder.me,
        session.privacy,
        form.own(context, task),
    )
    readings = [
        each for each in form.readings(context) if each.task == name and (each.by == me or not hidden)
    ]
    remarks = [
        Remark(f"{each.by}{' differs' * differs}: {reading_words(each, privacy)}", differs)
        for each in final(readings).values()
        if each.by != me
        for differs in [own is not None and differ(task, own, each)]
    ]
    result = context.scored.result if context.joint else Result(tuple(context.image.opinions.values()))
    if context.image.image and context.image.image.slide and (scored := context.image.overall):
        result = scored  # the overview itself is refused
    if own and not hidden and (opinion := opinion_on(name, result)):
        agreed = agrees(own, opinion)
        verb = {True: "agree", False: "differ", None: "cannot be compared with this"}[agreed]
        if agreed and own.findings and set(own.findings) != set(opinion.flagged):
            verb = "agree in part"
        remarks.append(Remark(f"The models {verb}. {opinion.headline}", agreed is False))
    history = [
        f"{privacy.mask(when(each.time))}  {each.by}{', blind' * each.blind}"
        f"{', withdrawn' * each.withdrawn}: {reading_words(each, privacy)}".strip()
        for each in readings
    ]
    chosen = frozenset(own.findings or [own.diagnosis] if own else [])
    remarks.sort(key=lambda each: not each.differs)
    return Question(task, choices, chosen, privacy.mask(free_text(task, own)), remarks, history)


def _disputes(worklist: Worklist, study: Study, privacy: Privacy) -> tuple[str, ...]:
    lines = []
    for number, pair in worklist.disputes(study):
        whole = study.pictures == 1 or all(each.joint for each in pair)
        place = "" if whole else f" on part {number + 1}"
        views = "; ".join(f"{each.by}: {reading_words(each, privacy)}" for each in pair)
        lines.append(f"≠ Readers differ{place}. {views}")
    return tuple(dict.fromkeys(lines))


def _message(context: Context, hidden: bool, privacy: Privacy) -> str:
    if context.image.question and not context.image.declined:
        return "For coded diagnoses, name the organ on the Opinion page first."
    if hidden:
        return "The models and other readers are hidden until you have answered every question."
    return privacy.mask("", "Free text and notes are hidden along with identity.")
