"""The list as it is exported, and readers' agreement. What blinding hides on screen is left out of both."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from core.session.controller import Session
from core.session.reading.status import Scored, State, readings_of
from core.session.reading.worklist import Worklist
from core.storage.agreement import Agreement, agreements
from core.storage.readings import Entry
from core.support.jobs import Priority


class Tables:
    """Each export covers the studies that the list shows at that moment, in its order."""

    def __init__(self, session: Session, worklist: Worklist) -> None:
        self._session, self._worklist = session, worklist

    def export_opinions(self, path: Path) -> None:
        """Write the models' opinions, a row for each series and task."""
        privacy, task, studies = self._session.privacy, self._session.task, self._studies()
        anonymous = privacy.hide_identity

        def write() -> list[Path]:
            from core.export.tables import opinion_table  # kept off the path to the first picture

            with opinion_table(path, task, all_models=False, overwrite=True, per_series=True) as add:
                for scored, _, hidden in studies:
                    for item in scored.study.items:
                        sources, result = item.series.sources, None if hidden else scored.results.get(item.id)
                        name = f"Study {scored.study.id}" if anonymous else sources[0].path
                        frame = item.series.frame_number(0) if len(sources) == 1 else None
                        for opinion in result.opinions if result else [None]:
                            if anonymous and opinion and opinion.failed:
                                opinion = replace(
                                    opinion, reason="the file cannot be read"
                                )  # it may give the path
                            add(name, frame, opinion, {"images": len(sources)})
            return [path]

        self._session.exports.run(write)

    def export_register(self, path: Path) -> None:
        """Write the screening register."""
        recorder, privacy, studies = self._session.recorder, self._session.privacy, self._studies()
        me, anonymous = recorder.me, privacy.hide_identity

        def write() -> list[Path]:
            from core.export.register import Screened, write_register

            def screened(scored: Scored, state: State, hidden: bool) -> Screened:
                study, opinions = scored.study, scored.result.opinions if scored.result else ()
                entries = recorder.reading_store.entries_of(key for key, _ in study.located)
                readings = [each for each in readings_of(study, entries) if each.by == me or not hidden]
                name, signed = privacy.mask(study.series[0].name), state is State.SIGNED
                return Screened(
                    study.acquisition, name, readings, None if hidden else opinions, signed, study.subject
                )

            return [write_register(path, (screened(*each) for each in studies), anonymous)]

        self._session.exports.run(write)

    def agreement(self, done: Callable[[list[Agreement]], None]) -> None:
        """Count how readers agree with the models and with each other, over everything stored."""
        recorder = self._session.recorder
        me, blind = recorder.me, recorder.blind

        def answered(entry: Entry) -> Entry:
            tasks = {each.task for each in entry.standing if each.by == me}
            return replace(entry, readings=[each for each in entry.readings if each.task in tasks])

        def work() -> list[Agreement]:
            entries = recorder.reading_store.entries(claim=False)
            return agreements(map(answered, entries) if blind else entries)

        self._session.workers.submit(
            self._worklist.stamp, Priority.STORE, work, done, self._session.notices.failed
        )

    def _studies(self) -> Iterator[tuple[Scored, State, bool]]:
        """The listed studies, for a worker to go through. A result that is exported counts as seen."""
        worklist, recorder = self._worklist, self._session.recorder
        ids, reader = worklist.ids.tolist(), recorder.reader
        states, hidden = worklist.overview()

        def load() -> Iterator[tuple[Scored, State, bool]]:
            places = {name: place for place, name in enumerate(ids)}
            shown = []
            for scored in worklist.load(ids):
                place = places[scored.study.id]
                if not hidden[place]:
                    shown += [
                        (each.series, each.key) for each in scored.study.items if each.id in scored.results
                    ]
                yield scored, State(int(states[place])), bool(hidden[place])
            recorder.store_shown(reader, shown)

        return load()
