"""The models' opinions as a report gives them."""

from collections.abc import Iterator

from core.analysis import Result
from core.analysis.volumes.findings import VolumeFindings
from core.export.report.document import Answer, Number, Row, Table
from core.inference import wording
from core.inference.opinion import Opinion, by_urgency, printed
from core.inference.store import ModelStore
from core.support.errors import sentence
from core.tasks.declaration import Task
from core.tasks.rules import Independent, Severity

_TONES = {Severity.SERIOUS: "serious", Severity.POSSIBLY_SERIOUS: "serious", Severity.HARMLESS: "calm"}


def answers(result: Result, store: ModelStore) -> list[Answer]:
    """Each opinion, the most urgent first."""
    return [_answer(each, store, result) for each in by_urgency(result.opinions)]


def _answer(opinion: Opinion, store: ModelStore, result: Result) -> Answer:
    task, lines = opinion.task, [sentence(opinion.reason)] if opinion.reason else []
    if task is None or opinion.finding is None:
        title = "Failed" if opinion.status == "error" else "Refused"
        return Answer(
            task.title if task and result.answered else title,
            opinion.headline,
            lines=lines,
            proviso=" ".join(lines),
        )
    # The scores of a series or a slide are those of its leading picture, and would be taken for the whole.
    single = result.count == 1
    return Answer(
        task.title,
        opinion.headline,
        _score(opinion) if single else "",
        _TONES.get(opinion.severity, ""),
        lines + [f"Type most like: {opinion.subtype}."] * bool(opinion.subtype),
        [table for table in _tables(opinion, task, store) if table.rows] if single else [],
        _footnotes(opinion, task, store, result),
        list(_numbers(opinion, task)) if single else [],
        task.assumption or "",
    )


def _footnotes(opinion: Opinion, task: Task, store: ModelStore, result: Result) -> list[str]:
    if isinstance(result.details, VolumeFindings):  # the task's card is of the model for single slices
        return [*opinion.notices, f"Not assessed: {task.not_assessed}"]
    return wording.footnotes(store, task)


def _score(opinion: Opinion) -> str:
    """The leading score. Where the likeliest of several answers leads, also every alarm that is reached."""
    if (leading := opinion.leading) is None or opinion.task is None:
        return ""
    scores = {leading.name: (leading.value, leading.threshold)}
    for alarm in opinion.task.alarms if leading.threshold is None else ():
        if (value := opinion.score(alarm.labels) or 0) >= opinion.thresholds[alarm.name]:
            scores[alarm.name] = value, opinion.thresholds[alarm.name]
    return ". ".join(
        f"Score for {name}: {printed(value)}" + ("" if line is None else f", flagged from {line:.3g}")
        for name, (value, line) in scores.items()
    )


def _tables(opinion: Opinion, task: Task, store: ModelStore) -> Iterator[Table]:
    shares = opinion.probabilities or {}
    if isinstance(task.rule, Independent):
        rows = [
            Row(
                task.labels[label] + ": flagged" * (label in opinion.flagged),
                share,
                printed(share),
                f"{opinion.thresholds[label]:.3g}",
            )
            for label, share in shares.items()
        ]
        yield Table("Each finding's score, and its threshold", rows)
    elif len(shares) > 2:
        yield Table("The ensemble", [Row(task.labels[each], p, printed(p)) for each, p in shares.items()])
    if len(opinion.members) > 1:
        yield Table("Each model, and its balanced accuracy", list(_members(opinion, task, store, True)))
        yield Table("For comparison, not counted", list(_members(opinion, task, store, False)))


def _members(opinion: Opinion, task: Task, store: ModelStore, counted: bool) -> Iterator[Row]:
    for each in (each for each in opinion.members if each.in_ensemble == counted):
        if each.probabilities is None:
            yield Row(f"{each.member.title} failed", 0, "")
            continue
        score = task.rule.leading(opinion.thresholds, each.probabilities)
        varies = isinstance(task.rule, Independent) or len(task.findings) > 2
        accuracy = wording.accuracy(store, task, each.member)
        name = each.member.title + f": {score.name}" * varies
        yield Row(name, score.value, printed(score.value), f"{accuracy:.0%}" if accuracy else "")


def _numbers(opinion: Opinion, task: Task) -> Iterator[Number]:
    scores = {"Ensemble": opinion.probabilities} | {e.member.title: e.probabilities for e in opinion.members}
    for who, shares in scores.items():
        yield from (Number(f"{who}: {label}", share) for label, share in (shares or {}).items())
    for alarm in task.alarms:
        if alarm.name in opinion.thresholds:
            yield Number(f"Threshold: {alarm.name}", opinion.thresholds[alarm.name])
