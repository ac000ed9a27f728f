"""Makes the report of a study from what the screen shows of it."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from core.analysis import Picture, Result
from core.analysis.volumes.findings import VolumeFindings
from core.io.series import Series
from core.session.analyzer import Analyzer
from core.session.controller import Session
from core.session.exports import Ask, Batch
from core.session.reading.worklist import Worklist
from core.storage.reports import ReportStore, Words
from core.storage.studies import Study
from core.support.errors import UsageError
from core.support.jobs import Priority, Stamp

if TYPE_CHECKING:  # pydicom and Typst are kept off the path to the first picture
    from core.export.report import Analysed

BLINDED = "You are reading blind. Record your reading first."
_LONGEST_STEM = 60


class Reports:
    """The session's view of the store of reports.

    Attributes
    ----------
    signed
        The `Key.whole` of every picture under a signed report.
    formats
        Those that an export writes.
    """

    def __init__(self, session: Session, worklist: Worklist) -> None:
        self._session, self._worklist = session, worklist
        self.store, self.signed = ReportStore(), set[str]()
        self._typed: dict[tuple[str, ...], Words] = {}
        self.formats = ["pdf"]
        worklist.signed = lambda: self.signed
        session.workers.submit(Stamp(), Priority.STORE, self.store.signed, self._know, session.notices.failed)

    @property
    def anonymous(self) -> bool:
        """Whether an export would leave identity out."""
        return self._session.privacy.hide_identity

    def analysis(self, study: Study, stamp: Stamp) -> Callable[[], list[Analysed]]:
        """A job that gives the results of a study's series. That of the open one is the one on screen."""
        session, image = self._session, self._session.current
        jobs = []
        for series in study.series:
            decoded, shown = {}, None
            if image is not None and image.loaded and image.series.sources == series.sources:
                decoded = {image.index: image.loaded.inference}
                shown = image.overall if image.overall and image.overall.complete else None
                if shown and isinstance(shown.details, VolumeFindings) and shown.details.corrected:
                    shown = None  # the report sets the stored correction beside the model's own outline
            jobs.append((series, decoded, shown))

        def run() -> list[Analysed]:
            from core.export.report import Analysed

            found = []
            for series, decoded, shown in jobs:
                alone = decoded.get(0) if len(series.sources) == 1 else None
                subject = Picture(series.sources[0], alone) if alone and not alone.image.slide else series
                result = shown or _analyze(session.analyzer, subject, stamp)
                found.append(Analysed(series, result, session.store, session.recorder.reading_store, decoded))
            return found

        return run

    def export(self, studies: Sequence[Study], folder: Path, ask: Ask) -> Batch:
        """Write a report for each study. The user is told of those that blind reading leaves out."""
        from core.export.bundle import Exporter
        from core.export.report import Report

        exporter, stamp = Exporter(folder, self.formats), Stamp(self._session.exports.stamp)

        def write(analyse: Callable[[], list[Analysed]], stem: str, batch: Batch) -> None:
            report = Report(analyse(), self.store, batch.deidentifier)
            written = exporter.write(report, f"report-{batch.done + 1:03}" if report.anonymous else stem)
            batch.paths += written.paths
            batch.failures += written.failures

        visible = [each for each in studies if not self._worklist.hides(each)]
        for study in visible:
            self._worklist.note_shown(study)
        jobs = [partial(write, self.analysis(each, stamp), _stem(each)) for each in visible]
        batch = self._session.exports.run_each(jobs, ask, stamp)
        if hidden := len(studies) - len(visible):
            batch.failures.append(
                f"blind reading hides {hidden} of the {len(studies)} reports until you have read them"
            )
        return batch

    def keep_draft(self, subjects: Sequence[str], words: Words) -> None:
        """Store the reader's words in the background. Of keystrokes that wait, only the last is written."""
        self._typed[key := tuple(subjects)] = words

        def write() -> None:
            if self._typed[key] is words:
                self.store.save_draft(subjects, words)

        self._session.recorder.save(write)

    def unsaved(self, subjects: Sequence[str]) -> Words | None:
        """Words that may not be on disk yet."""
        return self._typed.get(tuple(subjects)) if self._session.recorder.unsaved else None

    def note_signed(self, study: Study, keys: Collection[str]) -> None:
        """Show a study as signed."""
        self.signed.update(keys)
        self._worklist.check([study.id])

    def _know(self, keys: set[str]) -> None:
        if keys:
            self.signed |= keys
            self._worklist.check_all()


def _analyze(analyzer: Analyzer, subject: Picture | Series, stamp: Stamp) -> Result:
    def check(_: Result) -> None:
        if stamp.cancelled:
            raise UsageError("the report is no longer wanted")

    return analyzer.analyze(subject, check)


def _stem(study: Study) -> str:
    """A name that says whose report it is, and that every file system takes."""
    words = " ".join(filter(None, (study.name[:_LONGEST_STEM], study.number[:20], study.date)))
    return re.sub(r'[\x00-\x1f\\/:*?"<>|\ud800-\udfff]', "_", words).strip(". ") or "report"
