"""The panel's opinions of the open image, or the reason that there are none."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QScrollArea, QWidget

from core.inference import wording
from core.inference.opinion import summary
from core.session.open_image import OpenImage
from core.session.opinions import Opinions
from core.support.errors import sentence
from core.tasks.declaration import Task
from viewer.dialogs.common import show_card
from viewer.panels.task_card import TaskCard
from viewer.widgets import theme


class OpinionPanel(QScrollArea):
    """Cards are made anew for each opened, so nothing of one image can linger beside the next."""

    def __init__(self, opinions: Opinions, survey: QWidget) -> None:
        super().__init__(widgetResizable=True)
        self._opinions, self._opened = opinions, opinions.image
        self.cards: dict[Task, TaskCard] = {}
        self.headline, self.message, self.notices = (
            theme.label(role="headline"),
            theme.label(),
            theme.label(role="notice"),
        )
        self.yes, self.no, self.force = QPushButton("Yes"), QPushButton("No"), QPushButton("Score it anyway")
        self.yes.clicked.connect(lambda: opinions.answer(True))
        self.no.clicked.connect(lambda: opinions.answer(False))
        self.force.clicked.connect(lambda: opinions.force())
        self._footnote, self._cards = theme.label(wording.NOT_A_RISK, "small"), theme.column()
        buttons = theme.row(self.yes, self.no, self.force, stretch=-1)
        layout = theme.column(
            survey,
            self.headline,
            self.message,
            buttons,
            self.notices,
            self._cards,
            self._footnote,
            margin=8,
            spacing=8,
        )
        layout.addStretch(1)
        self.setWidget(content := QWidget())
        content.setLayout(layout)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        opinions.changed.connect(self.refresh)

    def refresh(self) -> None:
        """Bring the panel up to date with the opened."""
        opened = self._opinions.image
        if (shown := None if opened and opened.blinded else opened) is not self._opened:
            self._opened = shown
            for card in self.cards.values():
                card.hide()
                card.deleteLater()
            self.cards = {}
        headline, message = _status(opened)
        theme.set_text(self.headline, headline)
        theme.set_text(self.message, message)
        self.yes.setVisible(bool(opened and opened.question))
        self.no.setVisible(bool(opened and opened.question and not opened.declined))
        self.force.setVisible(bool(opened and opened.objection and not opened.forced and headline))
        notices = list(opened.image.notices) if opened and opened.image else []
        if opened is not None and not opened.blinded:
            for task in opened.asked:
                opinion = opened.opinions.get(task)
                if opinion and opinion.status == "error" and not opinion.members:
                    notices.append(f"{task.title}: {opinion.reason}.")
                else:
                    members = [opened.members[member] for member in task.members if member in opened.members]
                    self._card(task).show_results(opinion, members)
        theme.set_text(self.notices, "\n".join(notices))
        self._footnote.setVisible(bool(self.cards))

    def _card(self, task: Task) -> TaskCard:
        if task not in self.cards:
            self.cards[task] = card = TaskCard(task, self._opinions.store)
            card.card_requested.connect(partial(show_card, self, self._opinions.store, task))
            self._cards.addWidget(card)
        return self.cards[task]


def _status(opened: OpenImage | None) -> tuple[str | None, str | None]:
    if opened is None:
        return None, "The models' opinions will appear here."
    if opened.problem:
        return "No opinion", sentence(opened.problem)
    if opened.image and opened.image.slide:
        return None, None
    if opened.tasks is None:
        return None, "Checking what kind of image this is…"
    if opened.question:
        return (
            ("No opinion", f"You answered no. {opened.question}")
            if opened.declined
            else ("One question first", opened.question)
        )
    if opened.objection and not opened.forced:
        return "Refused", f"{sentence(opened.objection)} You can still view and process it."
    if opened.blinded:
        return "Blind reading", "The opinion is hidden until you record your own under My reading (F5)."
    return None, summary([opened.opinions[task] for task in opened.asked if task in opened.opinions])
