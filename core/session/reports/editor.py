"""The report of the open study, as it is written, previewed and signed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace as renewed
from functools import partial
from pathlib import Path
from typing import NamedTuple, get_args

from msgspec.structs import replace
from psygnal import Signal

from core.analysis import Result
from core.export.bundle import Exporter
from core.export.deidentify import BurntInIdentityError, Deidentifier
from core.export.formats.pdf import pages
from core.export.report import Analysed, Report
from core.export.report.document import Document
from core.session.controller import Session
from core.session.exports import Ask
from core.session.reading.worklist import Worklist
from core.session.reports.reports import BLINDED, Reports
from core.storage.reports import Addendum, Letterhead, Section, Words
from core.storage.studies import Study
from core.support.errors import ConsiliumError, StoreError, UsageError, describe, sentence
from core.support.jobs import Latest, Priority, Stamp

SECTIONS: tuple[Section, ...] = get_args(Section.__value__)
_SCREEN_PPI, _PRINTER_PPI = 130, 300


class _Loaded(NamedTuple):
    report: Report
    document: Document
    phrases: dict[Section, list[str]]
    letterhead: Letterhead


class ReportEditor:
    """While it is open it follows the open study, so that a report never stands beside another's images.

    Attributes
    ----------
    document
        What the report says now, without identity if that is hidden. None while there is none to show.
    pages
        The preview, as PNG files.
    problem
        Why there is no report, or why the last command failed.
    """

    changed = Signal()
    previewed = Signal()

    def __init__(self, session: Session, worklist: Worklist, reports: Reports) -> None:
        self._session, self._worklist, self._reports = session, worklist, reports
        self._loading, self._drawing = (Latest(session.workers, Priority.RESULT) for _ in range(2))
        self._stamp = Stamp()
        self._report: Report | None = None
        self._about: object = None
        self._result: Result | None = None
        self._is_open = self.busy = False
        self.study: Study | None = None
        self.document: Document | None = None
        self.pages: list[bytes] = []
        self.phrases: dict[Section, list[str]] = {each: [] for each in SECTIONS}
        self.letterhead, self.problem = Letterhead(), ""
        for signal in (
            session.events.opened,
            session.privacy.changed,
            worklist.updated,
            session.series_analysis.changed,
        ):
            signal.connect(self._follow)
        for signal in (
            session.recorder.changed,
            session.events.marked,
            session.task_chosen,
            session.recorder.organ_named,
        ):
            signal.connect(self.reload)

    @property
    def reader(self) -> str:
        """The name under which a report is signed."""
        return self._session.recorder.reader

    @property
    def title(self) -> str:
        """Whose report it is."""
        study = self.study
        return (
            self._session.privacy.mask(
                "  ".join(filter(None, (study.name, study.number, study.date))), "Identity hidden"
            )
            if study
            else ""
        )

    @property
    def writable(self) -> bool:
        """Whether words can be typed: not while identity is hidden, because they may name the patient."""
        return self.document is not None and not self.document.anonymous and not self.busy

    def open(self) -> None:
        """Start to follow the open study."""
        self._is_open = True
        self.reload()

    def close(self) -> None:
        """Stop, and let go of the study's pixels."""
        self._is_open = False
        self._clear(None)

    def reload(self) -> None:
        """Make the report afresh from the results and from what is stored."""
        if not self._is_open:
            return
        if (about := self._circumstances()) != self._about:
            self._clear(about)
        self._result = self._on_screen()
        study, hidden = self._open_study(), self._session.privacy.hide_identity
        if study is None or self._worklist.hides(study):
            self._fail(UsageError(BLINDED if study else "Open a study first."))
            return
        self.study, reports, store = study, self._reports, self._reports.store
        analyse = reports.analysis(study, self._stamp)

        def load() -> _Loaded:
            with suppress(StoreError):  # a full disk must not hide a report
                self._session.recorder.flush()
            # The preview shows no more than the images beside it do, so burnt-in text asks nothing yet.
            report = Report(analyse(), store, Deidentifier(accept=True) if hidden else None)
            phrases = {each: store.phrases(each) for each in SECTIONS}
            return _Loaded(report, report.illustrated, phrases, store.letterhead())

        self._worklist.note_shown(study)
        self._loading.submit(self._stamp, load, self._loaded, self._fail)

    def write(self, words: Words) -> None:
        """Take the reader's words as they now stand."""
        if self.writable and self.document and self._report and self.document.signature is None:
            self.problem = ""
            self._reports.keep_draft(self._report.keys, words)
            self._show(replace(self.document, words=words))

    def sign(self) -> None:
        """Sign what the preview shows, unless the readings or the marks have changed since it was made."""
        shown, report, study, name = self.document, self._report, self.study, self.reader
        if not (self.writable and shown and report and study) or shown.signature:
            return

        def sign() -> tuple[Document, list[str]]:
            self._session.recorder.flush()
            if _gist(self._fresh(report, None).document) != _gist(shown):
                raise UsageError("the report has just changed; look it over, and sign again")
            return report.sign(shown, name), [k.whole for each in report.subjects for k in each.analysed.keys]

        def signed(outcome: tuple[Document, list[str]]) -> Document:
            self._reports.note_signed(study, outcome[1])
            return outcome[0]

        self._commit(sign, signed)

    def add(self, text: str, done: Callable[[], object]) -> None:
        """File an addendum under the signed report."""
        shown, report = self.document, self._report

        def added(document: Document) -> Document:
            done()
            return document

        if self.writable and shown and report and shown.signature:
            self._commit(partial(report.add, shown, Addendum(self.reader, text.strip())), added)

    def keep_phrase(self, section: Section, text: str) -> None:
        """Offer some words for every later report."""
        self._change(partial(self._reports.store.keep_phrase, section, text.strip()))

    def forget_phrase(self, section: Section, text: str) -> None:
        """Stop offering a phrase."""
        self._change(partial(self._reports.store.forget_phrase, section, text))

    def set_letterhead(self, letterhead: Letterhead) -> None:
        """Change the head of every report that is not yet signed."""
        self._change(partial(self._reports.store.set_letterhead, letterhead))

    def for_printer(self, ask: Ask, done: Callable[[list[bytes]], None]) -> None:
        """Make each page as a PNG file that is fine enough to print."""
        if (cleared := self._cleared(ask)) is not None:
            # Paper is still wanted if the editor closes or moves on meanwhile.
            self._session.workers.submit(
                Stamp(),
                Priority.RESULT,
                lambda: pages(cleared().illustrated, _PRINTER_PPI),
                done,
                self._session.notices.failed,
            )

    def for_archive(self, ask: Ask) -> Callable[[Path], Sequence[Path]] | None:
        """A job that writes the report's DICOM objects into a folder: all of them, or it fails."""
        if (cleared := self._cleared(ask)) is None:
            return None

        def write(folder: Path) -> list[Path]:
            written = Exporter(folder, ["dicom", "dicom_pdf"]).write(cleared(), "report")
            if written.failures:
                raise ConsiliumError(written.failures[0])
            return written.paths

        return write

    def _cleared(self, ask: Ask) -> Callable[[], Report] | None:
        """A job that gives the report as it may leave, once any question of burnt-in identity is settled."""
        if (report := self._report) is None:
            return None
        deidentifier = self._session.exports.deidentifier()
        while deidentifier:
            try:
                Report([each.analysed for each in report.subjects], None, deidentifier)
                break
            except BurntInIdentityError as question:
                if not ask(deidentifier, question):
                    return None
            except ConsiliumError as error:
                self._fail(error)
                return None

        def make() -> Report:
            self._session.recorder.flush()
            return self._fresh(report, deidentifier)

        return make

    def _fresh(self, report: Report, deidentifier: Deidentifier | None) -> Report:
        """The same results with what is stored now."""
        subjects: list[Analysed] = [renewed(each.analysed) for each in report.subjects]
        return Report(subjects, self._reports.store, deidentifier)

    def _open_study(self) -> Study | None:
        image = self._session.current
        return self._worklist.study_of(image.series) if image else None

    def _circumstances(self) -> object:
        """What must not change while a report stays on the screen."""
        study = self._open_study()
        sources = study and ([each.sources for each in study.series], self._worklist.hides(study))
        return sources, self._session.privacy.hide_identity

    def _on_screen(self) -> Result | None:
        """The result of the open series or slide, which a new region or a corrected outline replaces."""
        result = self._session.current.overall if self._session.current else None
        return result if result and result.complete else None

    def _follow(self) -> None:
        if self._is_open and (
            self._circumstances() != self._about or self._on_screen() not in (None, self._result)
        ):
            self.reload()

    def _clear(self, about: object) -> None:
        self._stamp.cancel()
        self._stamp, self._about = Stamp(self._session.exports.stamp), about
        self.study = self.document = self._report = self._result = None
        self.pages, self.problem, self.busy = [], "", False
        self.changed.emit()
        self.previewed.emit()

    def _loaded(self, loaded: _Loaded) -> None:
        shown, document = self.document, loaded.document
        self._report, self.phrases, self.letterhead = loaded.report, loaded.phrases, loaded.letterhead
        if not (document.signature or document.anonymous):
            typed = shown.words if shown else self._reports.unsaved(loaded.report.keys)
            document = replace(document, words=typed or document.words)
        self._show(document)

    def _show(self, document: Document) -> None:
        def drawn(made: list[bytes]) -> None:
            self.pages = made
            self.previewed.emit()

        self.document = document
        self._drawing.submit(self._stamp, partial(pages, document, _SCREEN_PPI), drawn, self._fail)
        self.changed.emit()

    def _commit[T](self, work: Callable[[], T], stored: Callable[[T], Document]) -> None:
        """Its outcome counts even if another study has been opened meanwhile."""
        stamp = self._stamp

        def done(outcome: T) -> None:
            document = stored(outcome)
            if not stamp.cancelled:
                self._loading.cancel()
                self.busy = False
                self._show(document)

        def failed(error: Exception) -> None:
            if stamp.cancelled:
                self._session.notices.say(f"A report was not filed: {describe(error)}.")
            else:
                self.busy = False
                self.reload()
                self._fail(error)

        self.busy, self.problem = True, ""
        self._session.workers.submit(Stamp(), Priority.STORE, work, done, failed)
        self.changed.emit()

    def _change(self, work: Callable[[], None]) -> None:
        self._session.workers.submit(Stamp(), Priority.STORE, work, lambda _: self.reload(), self._fail)

    def _fail(self, error: Exception) -> None:
        self.problem = sentence(describe(error))
        self.changed.emit()


def _gist(document: Document) -> Document:
    """All but the pictures, which follow from the rest, and the time of making."""
    return replace(document, made="", parts=[replace(each, pictures=[]) for each in document.parts])
