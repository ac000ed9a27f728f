"""The panel's opinions of the open image, or the reason that there are none."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QScrollArea, QWidget

from core.inference import wording
from core.inference.opinion import summary
from core.session.controller import Session
from core.session.open_image import OpenImage
from core.support.errors import sentence
from core.tasks.declaration import Task
from viewer.dialogs.common import show_card
from viewer.panels.task_card import TaskCard
from viewer.widgets import theme


class OpinionPanel(QScrollArea):
    """Cards are made anew for each case, so nothing of one image can linger beside the next."""

    def __init__(self, session: Session, survey: QWidget) -> None:
        super().__init__(widgetResizable=True)
        self._session, self._case = session, session.case
        self.cards: dict[Task, TaskCard] = {}
        self.headline, self.message, self.notices = (
            theme.label(role="headline"),
            theme.label(),
            theme.label(role="notice"),
        )
        self.yes, self.no, self.force = QPushButton("Yes"), QPushButton("No"), QPushButton("Score it anyway")
        self.yes.clicked.connect(lambda: session.answer(True))
        self.no.clicked.connect(lambda: session.answer(False))
        self.force.clicked.connect(session.force)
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
        self.refresh()

    def refresh(self) -> None:
        """Bring the panel up to date with the case."""
        case = self._session.case
        if (shown := None if case and case.blinded else case) is not self._case:
            self._case = shown
            for card in self.cards.values():
                card.hide()
                card.deleteLater()
            self.cards = {}
        headline, message = _status(case)
        theme.set_text(self.headline, headline)
        theme.set_text(self.message, message)
        self.yes.setVisible(bool(case and case.question))
        self.no.setVisible(bool(case and case.question and not case.declined))
        self.force.setVisible(bool(case and case.objection and not case.forced and headline))
        notices = list(case.image.notices) if case and case.image else []
        if case is not None and not case.blinded:
            for task in case.asked:
                opinion = case.opinions.get(task)
                if opinion and opinion.status == "error" and not opinion.members:
                    notices.append(f"{task.title}: {opinion.reason}.")
                else:
                    members = [case.members[member] for member in task.members if member in case.members]
                    self._card(task).show_results(opinion, members)
        theme.set_text(self.notices, "\n".join(notices))
        self._footnote.setVisible(bool(self.cards))

    def _card(self, task: Task) -> TaskCard:
        if task not in self.cards:
            self.cards[task] = card = TaskCard(task, self._session.store)
            card.card_requested.connect(partial(show_card, self, self._session.store, task))
            self._cards.addWidget(card)
        return self.cards[task]


def _status(case: OpenImage | None) -> tuple[str | None, str | None]:
    if case is None:
        return None, "The models' opinions will appear here."
    if case.error:
        return "No opinion", sentence(case.error)
    if case.image and case.image.slide:
        return None, None
    if case.tasks is None:
        return None, "Checking what kind of image this is…"
    if case.question:
        return (
            ("No opinion", f"You answered no. {case.question}")
            if case.declined
            else ("One question first", case.question)
        )
    if case.objection and not case.forced:
        return "Refused", f"{sentence(case.objection)} You can still view and process it."
    if case.blinded:
        return "Blind reading", "The opinion is hidden until you record your own under My reading (F5)."
    return None, summary([case.opinions[task] for task in case.asked if task in case.opinions])
