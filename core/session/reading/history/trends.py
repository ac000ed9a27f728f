"""A patient's readings, scores and measurements over time."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from core.annotations.markup import STROKES, Corrections
from core.annotations.measurements import outline_sizes
from core.annotations.rulers import Scale, caption
from core.inference.opinion import Opinion, printed
from core.inference.pipeline import Inference
from core.io import read_image
from core.session.controller import Session
from core.session.reading.form.sheet import patient_line, reading_words
from core.session.reading.history.earlier import History
from core.session.reading.navigator import Navigator
from core.session.reading.scoring import Scoring
from core.session.reading.status import brief, readings_of
from core.session.reading.worklist import Worklist
from core.storage.keys import Key
from core.storage.records import NORMAL, final
from core.storage.studies import Item, Study
from core.support.errors import ConsiliumError, UsageError
from core.support.jobs import Priority

_MOST_DATES = 8


class Trend(NamedTuple):
    """A table with a column for each date, oldest first. A cell is empty where there is nothing to show."""

    patient: str
    dates: list[str]
    rows: dict[str, list[str]]


class _Column(NamedTuple):
    study: Study
    item: Item
    date: str
    reading: str
    hidden: bool


class Trends:
    """Works the table out when it is asked for, since that opens every earlier file."""

    def __init__(
        self, session: Session, worklist: Worklist, navigator: Navigator, history: History, scoring: Scoring
    ) -> None:
        self._session, self._worklist, self._navigator = session, worklist, navigator
        self._history, self._scoring = history, scoring

    def ask(self, done: Callable[[Trend], object]) -> None:
        """Work out the open patient's table. While the open study is blinded, no model's figure is in it."""
        session, study, item = self._session, self._navigator.study, self._navigator.item
        if study is None or item is None or not (earlier := self._history.earlier[: _MOST_DATES - 1]):
            session.notices.failed(UsageError("no earlier study of this patient is known"))
            return
        recorder, privacy, hidden = session.recorder, session.privacy, self._worklist.hides(study)
        latest = final(readings_of(study, recorder.entries)).values()
        seen = [each for each in latest if each.by == recorder.me or not hidden]
        words = "; ".join(reading_words(each, privacy) for each in seen if each.diagnosis != NORMAL)
        columns = [
            _Column(each.study, each.item, each.date, each.reading, hidden or each.hidden)
            for each in sorted(earlier, key=lambda each: each.study.moment)
        ]
        today = privacy.mask(study.date) or "This study"
        columns.append(_Column(study, item, today, words or ("Normal" if seen else "Not read"), hidden))

        def work() -> Trend:
            cells = [{"Reading": each.reading} | dict(self._cells(each)) for each in columns]
            names = dict.fromkeys(name for each in reversed(cells) for name in each)
            rows = {name: [each.get(name, "") for each in cells] for name in names}
            return Trend(patient_line(study, privacy), [each.date for each in columns], rows)

        def show(trend: Trend) -> None:
            for each in columns:
                if not each.hidden:
                    self._worklist.note_shown(each.study)
            done(trend)

        session.workers.submit(session.main.stamp, Priority.RESULT, work, show, session.notices.failed)

    def _cells(self, column: _Column) -> Iterator[tuple[str, str]]:
        item, recorder = column.item, self._session.recorder
        try:
            image = read_image(*item.middle)
        except ConsiliumError:
            yield "Models' finding", "The file is not at hand"
            return
        record = recorder.reading_store.read(Key.of(image), item.middle)
        scale, numbers = Scale.of(image, record.millimetres), Counter[str]()
        if not column.hidden:
            result = self._scoring.analyze(item, item.series)[0]
            yield "Models' finding", brief(result)
            answers = [each for each in result.opinions if each.answered]
            yield from (cell for each in answers for cell in _scores(each))
            for name, value in (result.details.record() if result.details else {}).items():
                if isinstance(value, float):
                    yield name.replace("_ml", " (ml)").replace("_", " ").capitalize(), f"{value:.3g}"
            if len(item.series.sources) == 1 and answers and answers[0].task and image.slide is None:
                strokes = Corrections(
                    tuple(each for each in record.marks if each.shape in STROKES), record.outline
                )
                with suppress(ConsiliumError):
                    sizes = outline_sizes(
                        Inference(image, self._session.store), answers[0].task, scale, strokes
                    )
                    yield from (
                        (f"{sizes.title}: {each.title.lower()}", each.text) for each in sizes.measurements
                    )
        for mark, by in record.marks.items():
            if mark.shape not in (*STROKES, "text", "arrow") and (by == recorder.me or not column.hidden):
                numbers[mark.shape] += 1
                yield (
                    f"Drawn {mark.shape} {numbers[mark.shape]}",
                    caption(mark, image, scale).partition("\n")[0],
                )


def _scores(opinion: Opinion) -> Iterator[tuple[str, str]]:
    """The score of each thing that must not be missed, which keeps its row whatever the answer was."""
    for alarm in opinion.task.alarms if opinion.task else ():
        if alarm.name in opinion.thresholds and (score := opinion.score(alarm.labels)) is not None:
            yield f"Score: {alarm.name}", printed(score)
