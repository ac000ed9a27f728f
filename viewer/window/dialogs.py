"""Pages to read: a model card, and the keys and gestures."""

from collections.abc import Iterable
from html import escape

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QAction, QTextDocument
from PySide6.QtWidgets import QDialog, QTextBrowser, QWidget

from core.models.store import ModelStore
from core.tasks.declaration import Task
from viewer.window import gestures, theme


def _page(parent: QWidget, title: str, width: int) -> QTextBrowser:
    dialog, page = QDialog(parent), QTextBrowser(openLinks=False)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(theme.column(page, margin=8))
    dialog.resize(width, 680)
    dialog.show()
    return page


def show_card(parent: QWidget, store: ModelStore, task: Task) -> None:
    """Open a task's model card."""
    page, file = (
        _page(parent, f"Model card: {task.title}", 1000),
        store.root(task.name) / task.name / "card.md",
    )
    if store.card(task.name) is None or not file.exists():
        page.setPlainText("These models have no card yet. `consilium evaluate` writes one.")
        return
    page.document().setBaseUrl(QUrl.fromLocalFile(str(file)))
    features = QTextDocument.MarkdownFeature
    page.document().setMarkdown(
        file.read_text("utf-8"), features.MarkdownDialectGitHub | features.MarkdownNoHTML
    )


def show_shortcuts(parent: QWidget, actions: Iterable[QAction]) -> None:
    """List every gesture and key."""
    keys = [
        (", ".join(key.toString() for key in each.shortcuts()), each.text())
        for each in actions
        if each.shortcuts()
    ]
    rows = "".join(
        f"<tr><td><b>{escape(how)}</b></td><td>{escape(what)}</td></tr>"
        for how, what in (*gestures.HELP, *keys)
    )
    _page(parent, "Mouse and keys", 640).setHtml(f'<table cellpadding="3">{rows}</table>')
