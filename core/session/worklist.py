"""Where each item of the worklist stands, and the list's order, filter and cases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from core.analysis.survey import confirmed_runs, series_summary
from core.inference.opinion import Opinion, printed
from core.io.series import Series, Source
from core.session.controller import Session
from core.storage.keys import Key
from core.storage.records import final, in_words
from core.support.errors import UsageError


@dataclass(frozen=True, slots=True)
class ItemState:
    """`opinions` is empty while they are unknown or hidden, so that no order or filter can betray them."""

    words: str
    opinions: tuple[Opinion, ...] = ()
    uncertain: bool = False
    read: bool = False
    disagrees: bool = False
    group: str = ""

    @property
    def gravest(self) -> Opinion | None:
        """The most serious opinion."""
        return max((each for each in self.opinions if each.finding), key=gravity, default=None)

    @property
    def serious(self) -> bool:
        """Whether any finding is a serious one."""
        return any(each.finding and each.finding.serious for each in self.opinions)

    @property
    def refused(self) -> bool:
        """Whether nothing could be judged."""
        return bool(self.opinions) and self.gravest is None

    @property
    def score(self) -> float:
        """The highest probability of a serious finding; -1 if there is none to show."""
        return max(map(_alarm, self.opinions), default=-1)


def gravity(opinion: Opinion) -> tuple[bool, int, float]:
    """Orders findings: serious ones by their task's first alarm, the others as the task lists them."""
    task, finding = opinion.task, opinion.finding
    assert task is not None and finding is not None
    leads = bool(task.alarms) and finding.labels[0] in task.alarms[0].labels
    return finding.serious, len(task.findings) if leads else task.findings.index(finding), _alarm(opinion)


def _alarm(opinion: Opinion) -> float:
    if opinion.task is None or opinion.finding is None:
        return -1
    return (
        opinion.score([label for each in opinion.task.findings if each.serious for label in each.labels]) or 0
    )


def item_state(session: Session, series: Series) -> ItemState:
    """What the list says of one series."""
    recorder = session.recorder
    scored = [each for source in series.sources if (each := session.batch_scoring.results.get(source))]
    entries = [
        (each, entry) for each in scored if each.key and (entry := recorder.entries.get(each.key.whole))
    ]
    group = next((entry.group for _, entry in entries if entry.group), "")
    own = [
        (
            opinion,
            final(entry.readings).get(
                (recorder.me, opinion.task.name if opinion.finding and opinion.task else "")
            ),
        )
        for each, entry in entries
        for opinion in each.opinions
    ]
    read = bool(own) and (all if len(scored) == 1 else any)(reading for _, reading in own)
    opinions = tuple(opinion for each in scored for opinion in each.opinions)
    judged = [each for each in opinions if each.finding]
    if len(scored) < len(series.sources):
        return ItemState("", read=read, group=group)
    if not judged:
        return ItemState("Unreadable" if opinions[0].failed else "Refused", opinions, read=read, group=group)
    if (task := judged[0].task) and session.must_confirm(task, series.sources[0].path):
        return ItemState("Open it to answer a question", read=read, group=group)
    if recorder.blind and not read:
        return ItemState("Hidden until you read it", group=group)
    disagrees = any(
        reading and each.finding and reading.diagnosis != each.finding.name for each, reading in own
    )
    uncertain = any(each.status == "uncertain" for each in judged)
    if len(scored) == 1:
        words = "\n".join(map(_line, judged))
    elif task and task.kind.stacked:
        slices = {
            index: each.opinions[0]
            for index, each in enumerate(scored)
            if each.opinions[0].task is task and each.opinions[0].finding
        }
        words = series_summary(task, slices)
        uncertain = not confirmed_runs(slices) and any(
            each.finding and each.finding.serious for each in judged
        )
    else:
        words = together([ItemState("", each.opinions) for each in scored])
    return ItemState(words, opinions, uncertain, read, disagrees, group)


def _line(opinion: Opinion) -> str:
    assert opinion.finding is not None
    words = in_words(opinion.task, opinion.finding.name)
    return f"{printed(opinion.headline_score)}  {'Uncertain: ' * (opinion.status == 'uncertain')}{words}"


def together(members: Sequence[ItemState]) -> str:
    """A case's most serious confident finding, since an average would dilute one malignant field."""
    if waiting := sum(not each.opinions for each in members):
        return f"Waiting for {waiting} of {len(members)} images"
    sure = [opinion for each in members for opinion in each.opinions if opinion.status == "ok"]
    doubted = sum(any(opinion.status != "ok" for opinion in each.opinions) for each in members)
    if not sure:
        return "No confident finding: review every image"
    worst = max(sure, key=gravity)
    assert worst.finding is not None
    count = sum(opinion.finding is worst.finding for opinion in sure)
    words = f"{in_words(worst.task, worst.finding.name)} in {count} of {len(members)}"
    return words + f"\n{doubted} uncertain or refused: review" * bool(doubted)


Test = Callable[[ItemState], object]

ORDERS: dict[str, Callable[[ItemState], object] | None] = {
    "As listed": None,
    "By finding": lambda each: (not each.serious, each.gravest is None, _finding_words(each.gravest)),
    "By score": lambda each: -each.score,
    "Uncertain first": lambda each: not each.uncertain,
    "Refused first": lambda each: not each.refused,
    "Disagreements first": lambda each: not each.disagrees,
}
FILTERS: dict[str, Test | None] = {
    "All": None,
    "Serious findings": lambda each: each.serious,
    "Score of 0.5 or more": lambda each: each.score >= 0.5,
    "Uncertain": lambda each: each.uncertain,
    "Refused or unreadable": lambda each: each.refused,
    "We disagree": lambda each: each.disagrees,
    "Not read yet": lambda each: not each.read,
}


def _finding_words(opinion: Opinion | None) -> str:
    return in_words(opinion.task, opinion.finding.name) if opinion and opinion.finding else ""


class Row(NamedTuple):
    """A series by its number; or the heading of its study, or of the case that begins with it."""

    number: int
    heading: bool = False
    is_case: bool = False


class Arrangement(NamedTuple):
    """The rows in order, each case's summary by its row's number, and the findings to filter by."""

    rows: list[Row]
    cases: dict[int, str]
    findings: list[str]


def grouped_images(session: Session, chosen: Sequence[Series], joining: bool) -> list[tuple[Key, Source]]:
    """The images to put into one case, or to take out of theirs."""
    if len(chosen) < 1 + joining:
        raise UsageError("select the images in the list first, with Ctrl + click or Shift + click")
    if joining and len({series.patient for series in chosen}) > 1:
        raise UsageError("these images belong to different patients, so they cannot be one case")
    scored = [(session.batch_scoring.results.get(each.sources[0]), each.sources[0]) for each in chosen]
    images = [(each.key, source) for each, source in scored if each and each.key]
    if len(images) < len(chosen):
        raise UsageError("some of these images are unreadable, or are not scored yet")
    return images


def arrange(series: Sequence[Series], item_states: Sequence[ItemState], order: str, only: str) -> Arrangement:
    """Sort, and filter by a key of `FILTERS` or a finding's words. A case stands by its first image."""

    def findings(each: ItemState) -> set[str]:
        return set(map(_finding_words, each.opinions)) - {""}

    test, rank = FILTERS.get(only, lambda each: only in findings(each)), ORDERS[order]
    numbers = [number for number, each in enumerate(item_states) if test is None or test(each)]
    if rank is not None:
        numbers.sort(key=lambda number: rank(item_states[number]))  # type: ignore[arg-type, return-value]

    def case_of(number: int) -> object:
        return (series[number].patient, name) if (name := item_states[number].group) else number

    whole: dict[object, list[int]] = {}
    shown: dict[object, list[int]] = {}
    for cases, among in ((whole, range(len(series))), (shown, numbers)):
        for number in among:
            cases.setdefault(case_of(number), []).append(number)
    rows, summaries = list[Row](), {}
    study: object = ("", "", b"")
    for case, members in shown.items():
        each = series[members[0]]
        if item_states[members[0]].group:
            rows.append(Row(members[0], True, True))
            summaries[members[0]] = together([item_states[number] for number in whole[case]])
            study = None
        elif study != (study := (each.patient, each.study, each.study_uid)):
            rows.append(Row(members[0], True))
        rows += map(Row, members)
    return Arrangement(rows, summaries, sorted({words for each in item_states for words in findings(each)}))
