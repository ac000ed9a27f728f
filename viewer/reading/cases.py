"""The commands on the selected studies, and on the list as a whole."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from core.session.reading.form.sheet import patient_line
from core.session.reading.room import ReadingRoom
from core.storage.case_file import SUFFIX
from core.storage.records import Case
from core.storage.studies import Study
from core.support.errors import UsageError
from viewer.dialogs.common import ask_for_file, confirm
from viewer.reading.dialogs import ask_for_case, ask_for_person, ask_for_question
from viewer.shell import Shell


class CaseCommands:
    """`for_selection` are the commands that the list's own menu offers."""

    def __init__(self, shell: Shell, room: ReadingRoom) -> None:
        self._parent, self._room, self._cases, self._worklist = shell.parent, room, room.cases, room.worklist
        self._privacy = room.session.privacy

        def add(menu: str, text: str, act: Callable[[], None], *keys: str) -> None:
            action = shell.menus.add(menu, text, partial(self._run, act), *keys, repeat=False)
            if menu == "Case" and keys:
                self.for_selection.append(action)

        self.for_selection = shell.menus.actions[:0]
        add("Case", "Group into a case, or edit the case…", self._group, "Ctrl+G")
        add(
            "Case",
            "Take the case apart",
            lambda: self._cases.ungroup(self._worklist.selected()),
            "Ctrl+Shift+G",
        )
        add("Case", "Assign photos to a person…", self._assign, "Ctrl+N")
        add("Case", "Export the case for a colleague…", self._export_case, "Ctrl+Shift+S")
        add("Case", "Remove from the list", self._remove, "Shift+Del")
        add("Case", "Delete what is recorded…", self._delete, "Ctrl+Del")
        shell.menus.separate("Case")
        add("Case", "Clear the list", partial(self._worklist.clear, False))
        add("Case", "Clear the list and patients' histories…", self._forget)
        add(
            "File",
            "Export the screening register…",
            partial(self._export, "register", room.tables.export_register),
        )
        table = partial(self._export, "opinions", room.tables.export_opinions)
        add("File", "Export the list as a table…", table, "Ctrl+Shift+E")

    def _run(self, act: Callable[[], None]) -> None:
        try:
            act()
        except UsageError as error:
            self._room.session.notices.failed(error)

    def _about(self, studies: Sequence[Study]) -> str:
        return patient_line(studies[0], self._privacy) + f"\nand {len(studies) - 1} more" * (len(studies) > 1)

    def _require_identity(self) -> None:
        if self._privacy.hide_identity:
            raise UsageError("this form names the patient, so show identity (N) first")

    def _one(self) -> Study:
        if len(studies := self._worklist.selected()) != 1:
            raise UsageError("select one study or case; Ctrl+G makes a case of several images")
        return studies[0]

    def _group(self) -> None:
        self._cases.check_group(studies := self._worklist.selected())
        self._require_identity()
        cases = {each.case.id: each.case for each in studies if each.case}
        new = Case("", studies[0].accession, self._cases.organ(studies[0]))
        if case := ask_for_case(
            self._parent, self._about(studies), cases.popitem()[1] if len(cases) == 1 else new
        ):
            self._cases.group(studies, case)

    def _assign(self) -> None:
        self._cases.check_assign(studies := self._worklist.selected())
        self._require_identity()
        if (subject := ask_for_person(self._parent, self._about(studies), studies[0].subject)) is not None:
            self._cases.assign(studies, subject)

    def _export_case(self) -> None:
        from viewer.dialogs import burnt_in  # pydicom is kept off the path to the first window

        study, mask = self._one(), self._privacy.mask
        note = mask(
            "The file will name the patient. Hide identity (N) first to leave that out.",
            "Identity is hidden, so names, dates and notes are left out. The question is sent as typed, and "
            "so is a diagnosis that has no code.",
        )
        earlier = mask(study.case.question if study.case else "")
        if (question := ask_for_question(self._parent, f"{self._about([study])}\n\n{note}", earlier)) is None:
            return
        if path := ask_for_file(self._parent, "Export the case", f"case{SUFFIX}", f"Case (*{SUFFIX})"):
            write = partial(self._cases.write, study, path, question)
            burnt_in.export(
                self._parent, self._room.session.exports, lambda hider: write(hider.copy if hider else None)
            )

    def _remove(self) -> None:
        self._worklist.remove(self._worklist.selection or list(filter(None, [self._worklist.open])))

    def _delete(self) -> None:
        study = self._one()
        what = "this image" if study.pictures == 1 else f"these {study.pictures} images"
        question = (
            f"Delete every reader's readings, notes and marks on {what}? Image files and signed reports stay."
        )
        if confirm(self._parent, f"{self._about([study])}\n\n{question}"):
            self._cases.delete(study)

    def _forget(self) -> None:
        question = (
            "Forget every study that has been opened? Earlier studies will not be found until they are "
        )
        if confirm(self._parent, f"{question}opened again. Image files, readings and reports stay."):
            self._worklist.clear(True)

    def _export(self, name: str, write: Callable[[Path], None]) -> None:
        if not len(self._worklist.ids):
            raise UsageError("the list shows no study, so there is nothing to export")
        if path := ask_for_file(self._parent, f"Export the {name}", f"{name}.csv", "Table (*.csv)"):
            write(path)
