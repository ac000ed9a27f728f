"""The summary of how readers agree with the models and with each other."""

from html import escape

from PySide6.QtWidgets import QWidget

from core.storage.agreement import Agreement
from core.storage.records import in_words, installed_task
from viewer.dialogs.common import open_page
from viewer.widgets import theme

_EMPTY = "Nothing to compare yet. Record some readings, or open a colleague's case file."
_NOTE = (
    "Kappa is agreement beyond chance: 1 is perfect and 0 is none. It is unsteady on a few dozen images. "
    "Only coded diagnoses count, never free text or withdrawn readings. The models' uncertain answers count; "
    "refused images do not. Two readers are compared by their first readings."
)


def show_agreement(parent: QWidget, found: list[Agreement]) -> None:
    """Open a page of confusion matrices."""
    note = f'<p style="color: {theme.MUTED}">{_NOTE}</p>'
    open_page(parent, "Agreement", 760).setHtml("".join(map(_section, found)) + note if found else _EMPTY)


def _section(each: Agreement) -> str:
    task = installed_task(each.task)
    names = {name: escape(in_words(task, name)) for name in each.diagnoses}
    rows = "".join(
        f'<tr><th align="left">{words}</th>'
        + "".join(
            f'<td align="center" bgcolor="{theme.TRACK if one == other else "transparent"}">'
            f"{each.counts[one, other]}</td>"
            for other in names
        )
        + "</tr>"
        for one, words in names.items()
    )
    heads = "".join(f"<th>{words}</th>" for words in names.values())
    kappa = "undefined" if each.kappa is None else f"{each.kappa:.2f}"
    return (
        f"<h3>{escape(task.title if task else each.task or 'Other images')}: {escape(each.rows)} (rows) "
        f"and {escape(each.columns)}</h3>"
        f"<p>Agreement on {each.share:.0%} of {each.counts.total()}, <b>kappa {kappa}</b></p>"
        f'<table cellpadding="5"><tr><th></th>{heads}</tr>{rows}</table>'
    )
