"""Pages to read, and the small questions that several parts of the window ask."""

from collections.abc import Iterable
from html import escape
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QAction, QTextDocument
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QTextBrowser, QWidget

from core.inference.store import PAGE, ModelStore
from viewer.canvas import gestures
from viewer.widgets import theme


def open_page(parent: QWidget, title: str, width: int) -> QTextBrowser:
    """Open an empty page in a window of its own."""
    dialog, page = QDialog(parent), QTextBrowser(openLinks=False)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(theme.column(page, margin=8))
    dialog.resize(QSize(width, 680).boundedTo(parent.screen().availableSize() * 0.9))
    dialog.show()
    return page


def show_card(parent: QWidget, store: ModelStore, name: str, title: str) -> None:
    """Open the card of the models in the folder of this name."""
    page, file = (
        open_page(parent, f"Model card: {title}", 1000),
        store.root(name) / name / PAGE,
    )
    if store.card(name) is None or not file.exists():
        page.setPlainText("These models have no card yet. `consilium evaluate` writes one.")
        return
    page.document().setBaseUrl(QUrl.fromLocalFile(str(file)))
    show_markdown(page, file.read_text("utf-8", "replace"))


def show_markdown(page: QTextBrowser, text: str) -> None:
    """Fill a page. HTML in the text stays text."""
    features = QTextDocument.MarkdownFeature
    page.document().setMarkdown(text, features.MarkdownDialectGitHub | features.MarkdownNoHTML)


def confirm(parent: QWidget, question: str) -> bool:
    """Ask before something that cannot be undone."""
    buttons = QMessageBox.StandardButton
    box = QMessageBox(QMessageBox.Icon.Warning, "Consilium", question, buttons.Yes | buttons.No, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(buttons.No)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box.exec() == buttons.Yes


def ask_for_file(parent: QWidget, title: str, name: str, kinds: str) -> Path | None:
    """Ask where to save. The suffix is added if it is missing, and no file is replaced without a yes."""
    if not (chosen := QFileDialog.getSaveFileName(parent, title, name, kinds)[0]):
        return None
    if chosen.lower().endswith(suffix := Path(name).suffix):
        return Path(chosen)
    path = Path(chosen + suffix)
    return path if not path.exists() or confirm(parent, f"Replace {path.name}?") else None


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
    open_page(parent, "Mouse and keys", 640).setHtml(f'<table cellpadding="3">{rows}</table>')
