"""The small forms of the reading room: a case's details, a photo's person, a span of days."""

from collections.abc import Callable, Mapping
from datetime import date
from html import escape

from msgspec.structs import replace
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from core.session.reading.history.trends import Trend
from core.storage.records import LONGEST_NAME, Assignment, Case
from core.tasks import all_tasks
from viewer.dialogs.common import open_page
from viewer.widgets import theme

_LONGEST_QUESTION = 2000
_SITES = (
    *("scalp", "face", "neck", "chest", "abdomen", "upper back", "lower back"),
    *(f"{side} {part}" for part in ("arm", "hand", "leg", "foot") for side in ("left", "right")),
)


class FormDialog(QDialog):
    """Some labelled fields. It stays open, and says why, while `objection` has something to say."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        about: str,
        fields: Mapping[str, QWidget],
        objection: Callable[[], str] = str,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.fields, self._objection, self.problem = fields, objection, theme.label(role="notice")
        form, button = QFormLayout(), QDialogButtonBox.StandardButton
        for name, field in fields.items():
            form.addRow(name, field)
        buttons = QDialogButtonBox(button.Ok | button.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.setLayout(theme.column(theme.label(about), form, self.problem, buttons, margin=14, spacing=10))
        self.setMinimumWidth(420)
        self.problem.hide()

    def accept(self) -> None:
        """Close, unless something is wrong."""
        theme.set_text(self.problem, problem := self._objection())
        if not problem:
            super().accept()

    def ask(self) -> bool:
        """Show the dialog. True if the user has accepted it."""
        accepted = bool(self.exec())
        self.deleteLater()
        return accepted


def ask_for_case(parent: QWidget, about: str, case: Case) -> Case | None:
    """Ask for a case's name, accession number, organ and question."""
    name, accession, organ = _line(case.name), _line(case.accession), QComboBox()
    question = _line(case.question, "Optional; a colleague sees it first", _LONGEST_QUESTION)
    organ.addItem("Not named, or not tissue", "")
    for task in all_tasks():
        if task.confirmation:
            organ.addItem(task.title, task.name)
    if organ.findData(case.organ) < 0:
        organ.addItem(f"{case.organ} (not installed)", case.organ)
    organ.setCurrentIndex(organ.findData(case.organ))
    fields = {"Name": name, "Accession number": accession, "Organ": organ, "Question": question}

    def objection() -> str:
        return "" if _text(name) or _text(accession) else "Give the case a name or an accession number."

    if not FormDialog(parent, "Case", about, fields, objection).ask():
        return None
    named = {"name": _text(name) or _text(accession), "accession": _text(accession)}
    return replace(case, **named, organ=organ.currentData(), question=_text(question))


def ask_for_question(parent: QWidget, about: str, question: str) -> str | None:
    """Ask what a colleague is to be asked."""
    line = _line(question, "Optional", _LONGEST_QUESTION)
    return _text(line) if FormDialog(parent, "Export the case", about, {"Question": line}).ask() else None


def ask_for_person(parent: QWidget, about: str, earlier: Assignment | None) -> Assignment | None:
    """Ask whose photos some are. Leaving the name and the id empty takes an assignment back."""
    was = earlier or Assignment("", "")
    name, number, site = _line(was.name), _line(was.patient_id), QComboBox(editable=True)
    born, taken = _line(was.birth_date, "YYYY-MM-DD, optional"), _line(was.date, "YYYY-MM-DD")
    site.addItems(_SITES)
    site.setCurrentText(was.site)
    if not was.site:
        site.setCurrentIndex(-1)
    fields = {"Name": name, "Id": number, "Birth date": born, "Body site": site, "Taken on": taken}

    def objection() -> str:
        if not (_text(name) or _text(number)):
            return "" if earlier else "Give the person's name and id."
        return _bad_days(born, taken) or ("" if _text(taken) else "Say on which day the photos were taken.")

    if not FormDialog(parent, "Assign to a person", about, fields, objection).ask():
        return None
    if not (_text(name) or _text(number)):
        return Assignment("", "")
    return Assignment(
        _text(name), _text(number), _day(born), site.currentText().strip()[:LONGEST_NAME], _day(taken)
    )


def ask_for_days(parent: QWidget, since: str, until: str) -> tuple[str, str] | None:
    """Ask for a first and a last day."""
    first, last = _line(since, "YYYY-MM-DD"), _line(until, "YYYY-MM-DD")
    about, fields = "Leave one empty for no limit on that side.", {"From": first, "To": last}
    dialog = FormDialog(parent, "Study dates", about, fields, lambda: _bad_days(first, last))
    return (_day(first), _day(last)) if dialog.ask() else None


def show_trend(parent: QWidget, trend: Trend) -> QWidget:
    """Open a patient's table of readings, scores and measurements."""
    heads = "".join(f'<th align="left">{escape(each)}</th>' for each in trend.dates)
    rows = "".join(
        f'<tr bgcolor="{"transparent" if number % 2 else theme.TRACK}"><th align="left">{escape(name)}</th>'
        f"{''.join(f'<td>{escape(each)}</td>' for each in cells)}</tr>"
        for number, (name, cells) in enumerate(trend.rows.items())
    )
    note = (
        "Scores are today's models' for every date. A score ranks a picture; its change does not measure "
        "disease. Sizes compare only between pictures with a true scale and a like view."
    )
    page = open_page(parent, "Over time", min(360 + 170 * len(trend.dates), 1200))
    page.setHtml(
        f"<h3>{'<br>'.join(map(escape, trend.patient.splitlines()))}</h3>"
        f'<table cellpadding="5" cellspacing="0" width="100%"><tr><th></th>{heads}</tr>{rows}</table>'
        f'<p style="color: {theme.MUTED}">{note}</p>'
    )
    return page.window()


def _line(text: str, hint: str = "", longest: int = LONGEST_NAME) -> QLineEdit:
    return QLineEdit(text, placeholderText=hint, maxLength=longest)


def _text(line: QLineEdit) -> str:
    return " ".join(line.text().split())


def _day(line: QLineEdit) -> str:
    return str(date.fromisoformat(_text(line))) if _text(line) else ""


def _bad_days(first: QLineEdit, last: QLineEdit) -> str:
    """Only ISO dates are taken, since 03/04 is another day in each country."""
    try:
        days = _day(first), _day(last)
    except ValueError:
        return "Write dates as year-month-day, such as 2026-03-31."
    return "The second date lies before the first." if all(days) and days[0] > days[1] else ""
