"""A strip above the images for what must not be missed."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QPushButton

from core.session.notices import Notices
from viewer.widgets import theme


class Banner(QFrame):
    """Hidden while there is nothing to say."""

    def __init__(self, notices: Notices) -> None:
        super().__init__()
        self.setObjectName("banner")
        self._notices = notices
        self.text, self.button = theme.label(), QPushButton()
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.button.clicked.connect(lambda: notices.acknowledge())
        self.setLayout(theme.row(self.text, self.button, margin=6))
        notices.changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        self.text.setText(text := self._notices.text)
        self.button.setText("Try again" if self._notices.urgent else "Close")
        self.setVisible(bool(text))
