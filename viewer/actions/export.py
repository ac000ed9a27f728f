"""The commands that export and delete cases. The work is done on the session's threads."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QCheckBox, QDialog, QDialogButtonBox, QFileDialog

from core.analysis import Picture, Request, analyze
from core.export.bundle import FORMATS, Exporter
from core.export.deidentify import Deidentifier
from core.export.report import Analysed, Report
from core.export.tables import opinion_table
from core.io.series import Series, Source
from core.session.open_image import OpenImage
from core.session.worklist import item_state
from core.storage import case_file
from core.storage.keys import Key
from core.support.jobs import Priority, Stamp
from viewer.dialogs.common import ask_for_file, confirm
from viewer.widgets import theme

if TYPE_CHECKING:
    from viewer.main_window import MainWindow

_BURNT_IN = (
    "Identity is hidden, so names, ids, dates, notes and file names are left out. Text burnt into "
    "the pixels stays."
)


class ExportActions:
    """With identity hidden on screen, it is hidden in every export too."""

    def __init__(self, window: MainWindow) -> None:
        self._window, self._session = window, window.session
        self.formats, self.exporting = ["pdf"], 0

    def export_report(self) -> None:
        """Ask for formats and a folder, and write the open image's report."""
        if (case := self._open_case()) is None:
            return
        if case.blinded or (case.question and not case.declined):
            self._window.banner.say(
                "Record your reading first." if case.blinded else "Answer the question in the panel first."
            )
        elif self._ask_for_formats() and (
            folder := QFileDialog.getExistingDirectory(self._window, "Export into")
        ):
            self.write_report(case, Path(folder))

    def write_report(self, case: OpenImage, folder: Path) -> None:
        """Write a case's report in the chosen formats."""
        assert case.loaded is not None
        alias = "image" if self._window.state.anonymous else None
        inference, store = case.loaded.inference, self._session.store
        request = Request(
            store, next(iter(case.asked), None) if case.question is None and len(case.asked) == 1 else None
        )
        exporter, readings = Exporter(folder, self.formats), self._session.recorder.reading_store

        def write() -> list[Path]:
            result = analyze(Picture(case.source, inference), request)
            subject = Analysed(Series((case.source,)), result, store, readings, {0: inference})
            report = Report([subject], None, Deidentifier() if alias else None)
            return exporter.write(report, alias or case.name).paths

        self.run(write)

    def export_table(self) -> None:
        """Write the opinions of the listed images, as far as they are scored and may be seen."""
        session, navigator, anonymous = self._session, self._window.navigator, self._window.state.anonymous
        if not session.batch_scoring.results:
            self._window.banner.say("There is no list to export. Open a folder first.")
            return
        listed = [(number, navigator.series[number]) for number in navigator.order]
        results, task = dict(session.batch_scoring.results), session.task

        def write(path: Path) -> list[Path]:
            with opinion_table(path, task, all_models=False, overwrite=True) as add:  # the dialog asked
                for number, series in listed:
                    shown, several = bool(item_state(session, series).opinions), len(series.sources) > 1
                    for index, source in enumerate(series.sources, 1):
                        name = f"Item {number + 1}" if anonymous else source.path
                        opinions = results[source].opinions if shown and source in results else ()
                        for opinion in opinions or [None]:
                            add(name, index if several else None, opinion)
            return [path]

        if path := ask_for_file(self._window, "Export the list", "opinions.csv", "Table (*.csv)"):
            self.run(lambda: write(path))

    def export_case(self) -> None:
        """Write the open image, or all of its case, to one file for a colleague."""
        if (case := self._open_case()) is None:
            return
        anonymous, sources = self._window.state.anonymous, [source for _, source in self._members(case)]
        if path := ask_for_file(
            self._window, "Export the case", f"case{case_file.SUFFIX}", f"Case (*{case_file.SUFFIX})"
        ):
            from core.export.deidentify import Deidentifier

            reading_store = self._session.recorder.reading_store
            copy = Deidentifier().copy if anonymous else None
            self.run(lambda: [case_file.export_case(path, sources, reading_store, copy)])

    def delete_case(self) -> None:
        """Forget everything that was recorded about the open image, or about all of its case."""
        if (case := self._open_case()) is None:
            return
        members = self._members(case)
        what = "this image" if len(members) == 1 else f"the {len(members)} images of this case"
        if confirm(
            self._window, f"Delete every reader's readings, notes and marks on {what}? The image files stay."
        ):
            self._session.recorder.delete([key for key, _ in members])
            self._session.open(case.series, case.index)
            self._window.worklist.refresh()

    def run(self, write: Callable[[], list[Path]]) -> None:
        """Write files once every earlier change has been stored, and say what came of it."""
        window, recorder, workers = self._window, self._session.recorder, self._session.workers

        def start(_: None) -> None:
            workers.submit(Stamp(), Priority.RESULT, write, done, failed)

        def done(paths: list[Path]) -> None:
            self.exporting -= 1
            window.status.hint.setText(_written(paths, window.state.anonymous))

        def failed(error: Exception) -> None:
            self.exporting -= 1
            window.status.hint.clear()
            window.banner.failed(error)

        self.exporting += 1
        window.status.hint.setText("Exporting…")
        workers.submit(Stamp(), Priority.STORE, recorder.flush, start, failed)

    def _open_case(self) -> OpenImage | None:
        case = self._session.case
        if case is None or case.record is None or case.tasks is None:
            self._window.banner.say("Open an image first.")
            return None
        return case

    def _members(self, case: OpenImage) -> list[tuple[Key, Source]]:
        members = {case.key: case.source}
        if group := item_state(self._session, case.series).group:
            for series in self._window.navigator.series:
                if series.patient == case.series.patient and item_state(self._session, series).group == group:
                    scored = (
                        (self._session.batch_scoring.results.get(each), each) for each in series.sources
                    )
                    members |= {each.key: source for each, source in scored if each and each.key}
        return list(members.items())

    def _ask_for_formats(self) -> bool:
        dialog = QDialog(self._window)
        dialog.setWindowTitle("Export the report")
        boxes = {name: QCheckBox(words) for name, words in FORMATS.items()}
        for name in self.formats:
            boxes[name].setChecked(True)
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        buttons.accepted.connect(dialog.accept)
        buttons.rejected.connect(dialog.reject)
        note = (
            _BURNT_IN
            if self._window.state.anonymous
            else "The files will name the patient. Hide identity (N) first to leave that out."
        )
        dialog.setLayout(
            theme.column(*boxes.values(), theme.label(note, "notice"), buttons, margin=14, spacing=8)
        )
        if accepted := bool(dialog.exec()):
            self.formats = [name for name, box in boxes.items() if box.isChecked()]
        dialog.deleteLater()
        return accepted and bool(self.formats)


def _written(paths: list[Path], anonymous: bool) -> str:
    if not paths:
        return "Wrote nothing: a refused image has no mask."
    if anonymous:  # a folder's name can be a patient's
        return "Wrote the export."
    return f"Wrote {paths[0].name if len(paths) == 1 else f'{len(paths)} files'} to {paths[0].parent}"
